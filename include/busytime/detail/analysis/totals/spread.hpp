// Tells time that is lost again and again from time that is lost once, as in start-up.
#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "../../base/time.hpp"

BUSYTIME_BEGIN_DETAIL

/// A sum of times, split by how much work the device had done when each was added. Start-up does
/// little GPU work, so however long it takes, it falls into one or two parts.
class spread {
 public:
  static constexpr std::size_t size = 16;
  using parts = std::array<nanoseconds, size>;

  /// `progress` is the device's busy time so far.
  void add(nanoseconds progress, nanoseconds time) {
    widen_for(progress);
    parts_[static_cast<std::size_t>(progress >> shift_)] += time;
  }

  void merge(spread other) {
    widen_for(nanoseconds{size - 1} << other.shift_);
    other.widen_for(nanoseconds{size - 1} << shift_);
    for (std::size_t i = 0; i < size; ++i) parts_[i] += other.parts_[i];
  }

  /// Leaves what has been added since this was equal to `earlier`.
  void subtract(spread earlier) {
    for (nanoseconds& part : earlier.parts_) part = -part;
    merge(earlier);
  }

  /// The parts of a run that ended at `progress`. They are the same parts for all spreads.
  [[nodiscard]] parts until(nanoseconds progress) const {
    spread widened = *this;
    widened.widen_for(progress);
    return widened.parts_;
  }

  /// The most that one part can hold of a loss that recurs: twice the third largest. Where no
  /// start-up is among them, the two largest may also be the top of a loss that grows or shrinks.
  static nanoseconds recurring_limit(parts times, bool is_warm = false) {
    constexpr nanoseconds steepest = 5;
    std::array<nanoseconds, 3> largest{};
    for (nanoseconds& each : largest)
      each = std::exchange(*std::max_element(times.begin(), times.end()), 0);
    const auto [top, next, third] = largest;
    if (!is_warm || next > steepest * third) return 2 * third;
    return top <= steepest * next ? top : std::max(next, 2 * third);
  }

  /// The sum, without what one part has beyond that limit.
  [[nodiscard]] nanoseconds recurring(nanoseconds progress) const {
    const parts times = until(progress);
    const nanoseconds most = recurring_limit(times);
    nanoseconds sum = 0;
    for (const nanoseconds time : times) sum += std::min(time, most);
    return sum;
  }

 private:
  void widen_for(nanoseconds progress) {
    for (; progress >> shift_ >= static_cast<nanoseconds>(size); ++shift_) {
      for (std::size_t i = 0; i < size; ++i) {
        parts_[i] = 2 * i < size ? parts_[2 * i] + parts_[2 * i + 1] : 0;
      }
    }
  }

  parts parts_{};
  unsigned shift_ = 0;
};

BUSYTIME_END_DETAIL
