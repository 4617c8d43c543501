// The clock of the launch path. A scope around a launch reads it four times, so it is the bare
// cycle counter where the kernel trusts that; the analysis turns ticks into nanoseconds later.
#pragma once

#include <cstdint>

#include "clock.hpp"
#include "process.hpp"

BUSYTIME_BEGIN_DETAIL

enum class tick : std::int64_t {};

constexpr std::int64_t operator-(tick a, tick b) {
  return static_cast<std::int64_t>(a) - static_cast<std::int64_t>(b);
}

inline bool counts_cycles = false;

/// Before the first stamp.
inline void choose_clock() {
  counts_cycles =
      read_small_file("/sys/devices/system/clocksource/clocksource0/current_clocksource") ==
      "tsc\n";
}

/// May be taken some nanoseconds early, so it does not order events of different threads.
inline tick quick_stamp() noexcept {
#ifdef __x86_64__
  if (counts_cycles) {
    std::uint32_t low = 0;
    std::uint32_t high = 0;
    __asm__ volatile("rdtsc" : "=a"(low), "=d"(high));
    return tick{std::int64_t{high} << 32 | low};
  }
#endif
  return tick{now()};
}

/// Later than every stamp that another thread took before something that this one has seen.
inline tick stamp() noexcept {
#ifdef __x86_64__
  __asm__ volatile("lfence" ::: "memory");
#endif
  return quick_stamp();
}

/// Converts ticks by interpolating between readings of both clocks, so it needs no calibration.
class tick_converter {
 public:
  struct reading {
    tick ticks;
    nanoseconds time;
  };

  void start() { first_ = previous_ = latest_ = read(); }

  /// Takes a new reading; stamps up to it can then be converted.
  reading advance() {
    const reading next = read();
    if (next.ticks <= latest_.ticks || next.time < latest_.time) return latest_;
    previous_ = latest_;
    latest_ = next;
    recent_rate_ = rate(previous_, latest_);
    overall_rate_ = rate(first_, latest_);
    return latest_;
  }

  [[nodiscard]] nanoseconds time_of(std::int64_t ticks) const {
    const std::int64_t since = tick{ticks} - previous_.ticks;
    return previous_.time + scale(since, since >= 0 ? recent_rate_ : overall_rate_);
  }

  [[nodiscard]] nanoseconds length_of(std::int64_t ticks) const {
    return scale(ticks, overall_rate_);
  }

 private:
  static reading read() {
    constexpr std::int64_t undisturbed = 1000;
    for (int attempt = 0;; ++attempt) {
      const tick before = stamp();
      const nanoseconds time = now();
      const tick after = stamp();
      if (after - before > undisturbed && attempt < 8) continue;
      return {tick{static_cast<std::int64_t>(before) + (after - before) / 2}, time};
    }
  }

  static double rate(reading from, reading to) {
    return static_cast<double>(to.time - from.time) / static_cast<double>(to.ticks - from.ticks);
  }
  static nanoseconds scale(std::int64_t ticks, double by) {
    return static_cast<nanoseconds>(static_cast<double>(ticks) * by);
  }

  reading first_{}, previous_{}, latest_{};
  double recent_rate_ = 1, overall_rate_ = 1;
};

BUSYTIME_END_DETAIL
