// Finds the part of a call's busy time that it shared with others' kernels.
#pragma once

#include <algorithm>
#include <vector>

#include "../totals/call.hpp"
#include "history.hpp"

BUSYTIME_BEGIN_DETAIL

inline bool is_within(const operation& op, std::uint32_t index, const call_pool& calls) {
  if (op.let_go) return op.row == calls[index].row;  // only a late operation meets such a one
  std::uint32_t owner = op.call;
  while (owner != none && owner != index) owner = calls[owner].parent;
  return owner != none;
}

class overlap_finder {
 public:
  explicit overlap_finder(const history& past) : past_{past} {}

  /// Turns to the operation `at`.
  void move_to(place at) {
    at_ = at;
    const operation& op = past_[at];
    alone_ = !starts_during(at + 1) && past_.last_ending_after(at, op.start) < past_.first();
  }

  [[nodiscard]] bool alone() const { return alone_; }

  /// Adds what the operation shared to `into`, which holds the earlier operations of the call
  /// `index`. Each moment counts once, for the neighbour that started first.
  void add_shared(std::uint32_t index, const call_pool& calls, tally& into) {
    const operation& op = past_[at_];
    const bool one_device = !into.devices.has_other_than(op.device);
    // While an earlier operation ran on the same device, it had the same neighbours.
    const bool across_devices = op.start < into.all.end && !one_device;
    nanoseconds from = across_devices ? op.start : std::max(op.start, into.all.end);
    if (from >= op.end) return;
    counted_.clear();
    next_counted_ = 0;
    if (across_devices) find_counted(index, calls);

    const auto share_with = [&](const operation& other) {
      if (other.end <= from) return;
      const nanoseconds until = std::min(other.end, op.end);
      const nanoseconds time = uncounted(std::max(other.start, from), until);
      from = until;
      if (time == 0) return;
      into.shared += time;
      into.culprits.add(
          {culprit::role::neighbour, ordering::none, other.row, other.label, none, time, 0});
    };
    find_earlier_neighbours(from, index, calls);
    for (std::size_t i = earlier_.size(); i-- > 0 && from < op.end;) share_with(past_[earlier_[i]]);

    place later = at_ + 1;
    if (one_device && starts_during(later) && past_[later].start < into.neighbours_from) {
      later = past_.first_from(into.neighbours_from);
    }
    for (; from < op.end && starts_during(later); ++later) {
      into.neighbours_from = past_[later].start;
      if (is_neighbour(past_[later], index, calls)) share_with(past_[later]);
    }
  }

 private:
  struct stretch {
    nanoseconds from, to;
  };

  /// So many of the neighbours that started earlier are all considered; see below for the rest.
  static constexpr std::size_t few_neighbours = 8;

  [[nodiscard]] bool is_neighbour(const operation& other, std::uint32_t index,
                                  const call_pool& calls) const {
    return other.kind == work_kind::kernel && other.device == past_[at_].device &&
           !is_within(other, index, calls);
  }

  [[nodiscard]] bool starts_during(place later) const {
    return later < past_.end() && past_[later].start < past_[at_].end;
  }

  /// Gathers the neighbours that started earlier and end after `from`, newest first. Beyond the
  /// first few, only those that end later than all so far: the others add no shared time.
  void find_earlier_neighbours(nanoseconds from, std::uint32_t index, const call_pool& calls) {
    earlier_.clear();
    nanoseconds last_end = from;
    for (place i = at_; (i = past_.last_ending_after(i, from)) >= past_.first();) {
      if (!is_neighbour(past_[i], index, calls)) continue;
      earlier_.push_back(i);
      last_end = std::max(last_end, past_[i].end);
      if (earlier_.size() >= few_neighbours) from = last_end;
    }
  }

  /// The stretches that the call's earlier operations have counted already, in order.
  void find_counted(std::uint32_t index, const call_pool& calls) {
    earlier_.clear();
    past_.find_running(at_, past_[at_].start, earlier_);
    own_ends_.clear();
    nanoseconds last_end = -never;
    for (const place each : earlier_) {
      const operation& own = past_[each];
      if (own.launched < calls[index].since || !is_within(own, index, calls)) continue;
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
    for (const place each : earlier_) count(past_[each]);
    for (place i = at_ + 1; starts_during(i) && past_[i].start < last_end; ++i) count(past_[i]);
  }

  /// How much of a stretch is new. Stretches must be asked about in order.
  nanoseconds uncounted(nanoseconds from, nanoseconds to) {
    nanoseconds time = 0;
    for (; next_counted_ < counted_.size() && counted_[next_counted_].from < to; ++next_counted_) {
      const stretch& taken = counted_[next_counted_];
      time += std::max<nanoseconds>(taken.from - from, 0);
      from = std::max(from, taken.to);
      if (from >= to) return time;
    }
    return time + to - from;
  }

  const history& past_;
  place at_ = 0;
  bool alone_ = true;
  std::vector<place> earlier_;
  std::vector<nanoseconds> own_ends_;  ///< per device, of the call's running operations
  std::vector<stretch> counted_;
  std::size_t next_counted_ = 0;
};

BUSYTIME_END_DETAIL
