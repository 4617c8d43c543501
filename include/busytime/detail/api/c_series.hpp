// The definitions of busytime.h for a series.
#pragma once

#include <new>
#include <optional>
#include <vector>

#include "../../busytime.h"
#include "../../results.hpp"
#include "c_conversions.hpp"

BUSYTIME_BEGIN_DETAIL

namespace c_api {

inline series* object(const busytime_series* handle) noexcept {
  return reinterpret_cast<series*>(const_cast<busytime_series*>(handle));
}

}  // namespace c_api

BUSYTIME_END_DETAIL

// clang-format off

BUSYTIME_C_FUNCTION busytime_series* (busytime_series_create)(size_t capacity) {
  busytime::series* made = nullptr;
  busytime::detail::c_api::without_throwing([&] {
    made = new busytime::series{capacity > 0 ? capacity : busytime::series::default_capacity};
    return BUSYTIME_OK;
  });
  return reinterpret_cast<busytime_series*>(made);
}

BUSYTIME_C_FUNCTION void (busytime_series_add)(busytime_series* series, busytime_ticket* ticket,
                                               int64_t number) {
  auto* const call = reinterpret_cast<busytime::ticket*>(ticket);
  if (series != nullptr) {
    busytime::detail::c_api::object(series)->add(
        call != nullptr ? std::move(*call) : busytime::ticket{}, number);
  }
  delete call;
}

BUSYTIME_C_FUNCTION int (busytime_series_take)(busytime_series* series, double timeout_ms,
                                               busytime_measurement* result) {
  namespace c_api = busytime::detail::c_api;
  if (const char* fault = c_api::fault_of(result)) return c_api::fail(fault);
  if (series == nullptr) return BUSYTIME_PENDING;
  return c_api::without_throwing([&] {
    const std::vector<busytime::measurement> taken =
        c_api::object(series)->take(c_api::timeout_of(timeout_ms), 1);
    if (!taken.empty()) c_api::write_measurement(taken[0], *result);
    return taken.empty() ? BUSYTIME_PENDING : BUSYTIME_OK;
  });
}

BUSYTIME_C_FUNCTION size_t (busytime_series_size)(const busytime_series* series) {
  return series != nullptr ? busytime::detail::c_api::object(series)->size() : 0;
}

BUSYTIME_C_FUNCTION uint64_t (busytime_series_lost)(const busytime_series* series) {
  return series != nullptr ? busytime::detail::c_api::object(series)->lost() : 0;
}

BUSYTIME_C_FUNCTION void (busytime_series_free)(busytime_series* series) {
  delete busytime::detail::c_api::object(series);
}

// clang-format on
