// Time inside the engine: whole nanoseconds.
#pragma once

#include <chrono>
#include <cstdint>

#include "../../version.hpp"

BUSYTIME_BEGIN_DETAIL

using nanoseconds = std::int64_t;
inline constexpr nanoseconds never = INT64_MAX / 2;
inline constexpr nanoseconds microsecond = 1000, millisecond = 1000000, second = 1000000000;

inline std::chrono::duration<double, std::milli> to_duration(nanoseconds time) {
  return std::chrono::duration<double, std::milli>{static_cast<double>(time) / 1e6};
}

BUSYTIME_END_DETAIL
