// The time slices in which one device ran another process, from CUPTI's context switch records.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "../../base/containers.hpp"
#include "../../base/limits.hpp"
#include "../../records/records.hpp"

BUSYTIME_BEGIN_DETAIL

class switch_log {
 public:
  void add(const switch_record& next) {
    const switch_record before = std::exchange(last_, next);
    if (before.in || !next.in) return;
    const nanoseconds from =
        slices_.empty() ? before.time : std::max(before.time, slices_.back().to);
    // From one of our contexts to another, with no room for a third.
    if (next.time - from <= (before.context != next.context ? longest_switch : 0)) return;
    slices_.push_within(limit::time_slices, {from, next.time, total_});
    total_ += next.time - from;
  }

  [[nodiscard]] bool empty() const { return slices_.empty(); }

  /// Work on the SMs began or ended at `time`, so no other process ran then. CUPTI stamps switches
  /// some hundred microseconds apart from kernels, and these moments are all that tells how far.
  void align_with(nanoseconds time) {
    const sequence at = slices_.lower_bound(&slice::to, time + lag_);
    if (at == slices_.end()) return;
    const slice& around = slices_[at];
    const nanoseconds back = time + lag_ - around.from, forth = around.to - time - lag_;
    // In a short slice, the nearer edge may be the wrong one.
    if (back <= 0 || around.to - around.from < shortest_guide) return;
    const nanoseconds lag = forth < back ? lag_ + forth : lag_ - back;
    if (std::abs(lag) <= longest_lag) lag_ = lag;
  }

  /// How much of an interval, on the kernels' clock, went to other processes.
  [[nodiscard]] nanoseconds away(nanoseconds from, nanoseconds to) const {
    return from < to ? total_before(to + lag_) - total_before(from + lag_) : 0;
  }

 private:
  struct slice {
    nanoseconds from, to, total_before;
  };

  static constexpr nanoseconds longest_switch = 200 * microsecond, longest_lag = 3 * millisecond;
  static constexpr nanoseconds shortest_guide = millisecond;

  [[nodiscard]] nanoseconds total_before(nanoseconds time) const {
    const sequence at = slices_.lower_bound(&slice::to, time);
    if (at == slices_.end()) return total_;
    return slices_[at].total_before + std::max<nanoseconds>(time - slices_[at].from, 0);
  }

  ring<slice> slices_;
  switch_record last_{0, 0, 0, true};
  nanoseconds total_ = 0, lag_ = 0;
};

BUSYTIME_END_DETAIL
