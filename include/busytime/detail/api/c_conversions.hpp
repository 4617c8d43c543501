// Between the structs and error codes of busytime.h and their C++ twins.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <exception>
#include <optional>
#include <string_view>

#include "../../busytime.h"
#include "../../measurement.hpp"
#include "../../options.hpp"
#include "../../status.hpp"

BUSYTIME_BEGIN_DETAIL

namespace c_api {

// Members are only ever appended to the structs, so no caller's is smaller than it was at first.
constexpr std::size_t first_options_size = offsetof(busytime_options, sample) + sizeof(uint32_t);
constexpr std::size_t first_measurement_size =
    offsetof(busytime_measurement, reason) + sizeof(busytime_measurement::reason);

inline thread_local char last_error[512];

/// Cuts `text` to fit, between UTF-8 characters.
template <std::size_t Size>
void copy_text(std::string_view text, char (&to)[Size]) noexcept {
  std::size_t length = std::min(text.size(), Size - 1);
  while (length > 0 && length < text.size() && (text[length] & 0xc0) == 0x80) --length;
  to[text.copy(to, length)] = '\0';
}

inline int fail(std::string_view why) noexcept {
  copy_text(why, last_error);
  return BUSYTIME_FAILED;
}

inline int code_of(const status& outcome) noexcept {
  return outcome ? BUSYTIME_OK : fail(outcome.error);
}

/// What `work` returns, or a failure if it throws.
template <class Work>
int without_throwing(Work work) noexcept {
#ifdef __cpp_exceptions
  try {
    return work();
  } catch (const std::exception& error) {
    return fail(error.what());
  }
#else
  return work();
#endif
}

/// The stream's explicit handle; null for none.
inline CUstream_st* stream_or_default(CUstream_st* stream, int default_stream) noexcept {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): CUDA's default streams are small integers
  return stream != nullptr ? stream : reinterpret_cast<CUstream_st*>(intptr_t{default_stream});
}

inline status read_options(const busytime_options& given, options& to) {
  if (given.size < first_options_size) return {"busytime_options::size is not the struct's size"};
  busytime_options from{};
  std::memcpy(&from, &given, std::min(given.size, sizeof from));
  switch (from.mode) {
    case BUSYTIME_MODE_ON: to.mode = mode::on; break;
    case BUSYTIME_MODE_EVENTS: to.mode = mode::events; break;
    case BUSYTIME_MODE_OFF: to.mode = mode::off; break;
    default: return {"busytime_options::mode is none of the BUSYTIME_MODE values"};
  }
  if (from.report != nullptr) to.report = from.report;
  if (from.cupti != nullptr) to.cupti = from.cupti;
  if (from.record != nullptr) to.record = from.record;
  if (from.window != nullptr) to.window = from.window;
  if (from.timeout_ms != 0) to.timeout = duration{from.timeout_ms};
  if (from.sample != 0) to.sample = from.sample;
  to.import_nvtx = from.import_nvtx != 0;
  to.api = from.api != 0;
  to.unified_memory = from.unified_memory != 0;
  to.timeline = from.timeline != 0;
  to.every_ms = from.every_ms;
  to.graphs = from.whole_graphs != 0 ? graph_tracing::whole : graph_tracing::nodes;
  to.detach = from.detach != 0;
  to.counters = from.counters != 0;
  to.counters_interval_us = from.counters_interval_us;
  to.energy = from.energy != 0;
  to.memory = from.memory != 0;
  to.host = from.host != 0;
  to.graph_nodes_every = from.graph_nodes_every;
  to.detach_records = from.detach_records != 0;
  to.arguments = from.arguments != 0;
  return {};
}

inline void write_measurement(const measurement& from, busytime_measurement& given) noexcept {
  const auto ms = [](std::optional<duration> time) { return time ? time->count() : -1; };
  busytime_measurement to{};
  to.size = std::min(given.size, sizeof to);
  to.operations = from.operations;
  to.busy_ms = ms(from.busy);
  to.self_busy_ms = ms(from.self_busy);
  to.sum_ms = ms(from.sum);
  to.span_ms = ms(from.span);
  to.gaps_ms = ms(from.gaps);
  to.delay_ms = ms(from.delay);
  to.shared_ms = ms(from.shared);
  to.elapsed_ms = ms(from.elapsed);
  to.host_ms = ms(from.host);
  to.loading_ms = ms(from.loading);
  to.preempted_ms = ms(from.preempted);
  to.complete = from.complete ? 1 : 0;
  copy_text(from.reason, to.reason);
  std::memcpy(&given, &to, to.size);
}

/// Fills `result` with the measurement that `read` returns, if it returns one.
template <class Read>
int read_into(busytime_measurement* result, Read read) noexcept {
  if (result == nullptr) return fail("the busytime_measurement is null");
  if (result->size < first_measurement_size) {
    return fail("busytime_measurement::size is not the struct's size");
  }
  return without_throwing([&] {
    const std::optional<measurement> measured = read();
    if (measured) write_measurement(*measured, *result);
    return measured ? BUSYTIME_OK : BUSYTIME_PENDING;
  });
}

}  // namespace c_api

BUSYTIME_END_DETAIL
