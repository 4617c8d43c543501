// The time slices in which one device ran another process, from CUPTI's context switch records.
#pragma once

#include <algorithm>
#include <cstdlib>

#include "../../base/containers.hpp"
#include "../../base/limits.hpp"
#include "../../records/records.hpp"

BUSYTIME_BEGIN_DETAIL

/// One of a series in order of time, with the total length of those before it.
struct summed_stretch {
  nanoseconds from, to, total_before;
};

/// The part of `total`, which is that of all of `stretches`, that lies before `time`.
inline nanoseconds sum_before(const ring<summed_stretch>& stretches, nanoseconds total,
                              nanoseconds time) {
  const sequence at = stretches.lower_bound(&summed_stretch::to, time);
  if (at == stretches.end()) return total;
  return stretches[at].total_before + std::max<nanoseconds>(time - stretches[at].from, 0);
}

/// CUPTI stamps switches up to some hundred microseconds apart from kernels, and only the moments
/// at which work began or ended tell how far. So a slice waits until there is work after it, and
/// then gets its place on the kernels' clock for good: a call reads the same whenever it is read.
class switch_log {
 public:
  void add(const switch_record& next) {
    const switch_record before = std::exchange(last_, next);
    if (before.in || !next.in) return;
    const nanoseconds from =
        waiting_.empty() ? before.time : std::max(before.time, waiting_.back().to);
    // From one of our contexts to another, with no room for a third.
    if (next.time - from <= (before.context != next.context ? longest_switch : 0)) return;
    waiting_.push_within(limit::time_slices, {from, next.time, 0});
  }

  [[nodiscard]] bool empty() const { return slices_.empty(); }

  /// Whether it has a slice after `since`, or else a switch near the end of our work, and nothing
  /// has come too late meanwhile.
  [[nodiscard]] bool is_kept(nanoseconds since, nanoseconds worked_until) const {
    const bool has_slice = !slices_.empty() && slices_.back().to > since;
    return (has_slice || last_.time + longest_turn > worked_until) && late_until_ < since;
  }

  /// Work on the SMs began or ended at `time`, so no other process ran then.
  void align_with(nanoseconds time) {
    const sequence at = waiting_.lower_bound(&summed_stretch::to, time + lag_);
    if (at == waiting_.end()) return;
    const summed_stretch& around = waiting_[at];
    const nanoseconds back = time + lag_ - around.from, forth = around.to - time - lag_;
    // In a short slice, the nearer edge may be the wrong one.
    if (back <= 0 || around.to - around.from < shortest_guide) return;
    const nanoseconds lag = forth < back ? lag_ + forth : lag_ - back;
    if (std::abs(lag) <= longest_lag) lag_ = lag;
  }

  /// Work that ended at `time` is about to be read.
  void place_before(nanoseconds time) {
    for (; !waiting_.empty() && waiting_.front().from - lag_ < time; waiting_.pop_front()) {
      const nanoseconds from = std::max(waiting_.front().from - lag_, placed_until_);
      const nanoseconds to = waiting_.front().to - lag_;
      if (to + 2 * longest_lag < placed_until_) late_until_ = placed_until_;
      if (to <= from) continue;
      slices_.push_within(limit::time_slices, {from, to, total_});
      total_ += to - from;
      placed_until_ = to;
    }
    placed_until_ = std::max(placed_until_, time);
  }

  /// How much of an interval went to other processes.
  [[nodiscard]] nanoseconds away(nanoseconds from, nanoseconds to) const {
    return from < to ? sum_before(slices_, total_, to) - sum_before(slices_, total_, from) : 0;
  }

 private:
  static constexpr nanoseconds longest_switch = 200 * microsecond, longest_lag = 3 * millisecond;
  static constexpr nanoseconds shortest_guide = millisecond, longest_turn = 20 * millisecond;

  ring<summed_stretch> waiting_;  ///< on the switches' clock
  ring<summed_stretch> slices_;
  switch_record last_{-never, 0, 0, true};
  nanoseconds total_ = 0, lag_ = 0, placed_until_ = -never, late_until_ = -never;
};

BUSYTIME_END_DETAIL
