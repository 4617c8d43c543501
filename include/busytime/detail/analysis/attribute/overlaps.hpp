// Finds the part of a scope call's busy time during which other kernels ran on the device.
#pragma once

#include <algorithm>

#include "../../base/containers/vector.hpp"
#include "../history/history.hpp"
#include "../totals/scope_call.hpp"

BUSYTIME_BEGIN_DETAIL

inline bool is_within(const operation& op, std::uint32_t index, const scope_call_pool& calls) {
  if (op.released) return op.row == calls[index].row;  // this happens only for late records
  std::uint32_t owner = op.scope_call;
  while (owner != none && owner != index) owner = calls[owner].parent;
  return owner != none;
}

class overlap_finder {
 public:
  explicit overlap_finder(const operation_history& history) : history_{history} {}

  /// Selects the operation `at`.
  void move_to(sequence at) {
    at_ = at;
    const operation& op = history_[at];
    alone_ = !starts_during(at + 1) && history_.last_ending_after(at, op.start) < history_.first();
  }

  [[nodiscard]] bool alone() const { return alone_; }

  /// Adds the operation's shared time to `into`, the totals of the scope call `index` so far. Each
  /// moment counts once, and is blamed on the neighbour that started first.
  /// The totals leave out what was launched before `since`.
  void add_shared(std::uint32_t index, nanoseconds since, const scope_call_pool& calls,
                  call_totals& into) {
    const operation& op = history_[at_];
    const bool one_device = !into.devices.has_other_than(op.device);
    // Time that overlaps the call's earlier operations on this device has been counted already.
    const bool across_devices = op.start < into.all.end && !one_device;
    nanoseconds from = across_devices ? op.start : std::max(op.start, into.all.end);
    if (from >= op.end) return;
    counted_.clear();
    next_counted_ = 0;
    if (across_devices) find_counted(index, since, calls);

    const auto share_with = [&](const operation& other) {
      if (other.end <= from) return;
      const nanoseconds until = std::min(other.end, op.end);
      from = std::max(other.start, from);
      const nanoseconds time = uncounted(from, until) - op.away(from, until);
      from = until;
      if (time <= 0) return;
      into.shared += time;
      into.blame.add(
          {blame_entry::role::neighbour, ordering::none, other.row, other.label, none, time, 0});
    };
    find_earlier_neighbours(from, index, calls);
    for (std::size_t i = earlier_.size(); i-- > 0 && from < op.end;)
      share_with(history_[earlier_[i]]);

    sequence later = at_ + 1;
    if (one_device && starts_during(later) && history_[later].start < into.neighbours_from) {
      later = history_.first_from(into.neighbours_from);
    }
    for (; from < op.end && starts_during(later); ++later) {
      into.neighbours_from = history_[later].start;
      if (is_neighbour(history_[later], index, calls)) share_with(history_[later]);
    }
  }

 private:
  struct interval {
    nanoseconds from, to;
  };

  /// Bounds the work per operation when many kernels run at once.
  static constexpr std::size_t few_neighbours = 8;

  [[nodiscard]] bool is_neighbour(const operation& other, std::uint32_t index,
                                  const scope_call_pool& calls) const {
    return other.kind == work_kind::kernel && other.device == history_[at_].device &&
           !is_within(other, index, calls);
  }

  [[nodiscard]] bool starts_during(sequence later) const {
    return later < history_.end() && history_[later].start < history_[at_].end;
  }

  /// Gathers the neighbours that started earlier and end after `from`, newest first. After the
  /// first few, it skips those that end no later than one already found: they add no shared time.
  void find_earlier_neighbours(nanoseconds from, std::uint32_t index,
                               const scope_call_pool& calls) {
    earlier_.clear();
    nanoseconds last_end = from;
    for (sequence i = at_; (i = history_.last_ending_after(i, from)) >= history_.first();) {
      if (!is_neighbour(history_[i], index, calls)) continue;
      earlier_.push_back(i);
      last_end = std::max(last_end, history_[i].end);
      if (earlier_.size() >= few_neighbours) from = last_end;
    }
  }

  /// Gathers, in order, the intervals that the call's earlier operations have counted already.
  void find_counted(std::uint32_t index, nanoseconds since, const scope_call_pool& calls) {
    earlier_.clear();
    history_.find_running(at_, history_[at_].start, earlier_);
    own_ends_.clear();
    nanoseconds last_end = -never;
    for (const sequence each : earlier_) {
      const operation& own = history_[each];
      if (own.launched < since || !is_within(own, index, calls)) continue;
      if (own.device >= own_ends_.size()) own_ends_.resize(own.device + 1U, -never);
      own_ends_[own.device] = std::max(own_ends_[own.device], own.end);
      last_end = std::max(last_end, own.end);
    }
    const auto count = [&](const operation& other) {
      if (other.kind == work_kind::kernel && other.device < own_ends_.size() &&
          own_ends_[other.device] > other.start && !is_within(other, index, calls)) {
        counted_.push_back({other.start, std::min(own_ends_[other.device], other.end)});
      }
    };
    for (const sequence each : earlier_) count(history_[each]);
    for (sequence i = at_ + 1; starts_during(i) && last_end > history_[i].start; ++i)
      count(history_[i]);
  }

  /// How much of an interval has not been counted. Intervals must be passed in order.
  nanoseconds uncounted(nanoseconds from, nanoseconds to) {
    nanoseconds time = 0;
    for (; next_counted_ < counted_.size() && counted_[next_counted_].from < to; ++next_counted_) {
      const interval& counted = counted_[next_counted_];
      time += std::max<nanoseconds>(counted.from - from, 0);
      from = std::max(from, counted.to);
      if (from >= to) return time;
    }
    return time + to - from;
  }

  const operation_history& history_;
  sequence at_ = 0;
  bool alone_ = true;
  vector<sequence> earlier_;
  vector<nanoseconds> own_ends_;  ///< per device: when the call's running operations end
  vector<interval> counted_;
  std::size_t next_counted_ = 0;
};

BUSYTIME_END_DETAIL
