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
    running_.clear();
    past_.find_running(at, past_[at].start, running_);
    alone_ = beside(0) == nullptr;
  }

  [[nodiscard]] bool alone() const { return alone_; }

  /// Adds what the operation shared to `into`, which holds the earlier operations of the call
  /// `index`. Each moment counts once, for the neighbour that started first.
  void add_shared(std::uint32_t index, const call_pool& calls, tally& into) {
    const operation& op = past_[at_];
    // While an earlier operation ran on the same device, it had the same neighbours.
    const bool across_devices = op.start < into.all.end && into.devices.has_other_than(op.device);
    nanoseconds from = across_devices ? op.start : std::max(op.start, into.all.end);
    if (from >= op.end) return;
    counted_.clear();
    if (across_devices) find_counted(index, calls);

    next_counted_ = 0;
    for (std::size_t i = 0; from < op.end; ++i) {
      const operation* other = beside(i);
      if (other == nullptr) break;
      if (other->end <= from || !is_neighbour(*other, op, index, calls)) continue;
      const nanoseconds until = std::min(other->end, op.end);
      const nanoseconds time = uncounted(std::max(other->start, from), until);
      from = until;
      if (time == 0) continue;
      into.shared += time;
      add_culprit(into.culprits, {culprit::role::neighbour, ordering::none, other->row,
                                  other->label, none, time, 0});
    }
  }

 private:
  struct stretch {
    nanoseconds from, to;
  };

  static bool is_neighbour(const operation& other, const operation& own, std::uint32_t index,
                           const call_pool& calls) {
    return other.kind == work_kind::kernel && other.device == own.device &&
           !is_within(other, index, calls);
  }

  /// The operations that overlap this one, in order of their start; null after the last.
  [[nodiscard]] const operation* beside(std::size_t i) const {
    if (i < running_.size()) return &past_[running_[i]];
    const place later = at_ + 1 + (i - running_.size());
    return later < past_.end() && past_[later].start < past_[at_].end ? &past_[later] : nullptr;
  }

  /// The stretches that the call's earlier operations have counted already, in order.
  void find_counted(std::uint32_t index, const call_pool& calls) {
    for (std::size_t i = 0; const operation* other = beside(i); ++i) {
      nanoseconds until = other->start;
      for (const place earlier : running_) {
        const operation& own = past_[earlier];
        if (own.end > until && own.launched >= calls[index].since &&
            is_neighbour(*other, own, index, calls) && is_within(own, index, calls)) {
          until = own.end;
        }
      }
      if (until > other->start) counted_.push_back({other->start, std::min(until, other->end)});
    }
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
  std::vector<place> running_;  ///< those that started earlier and had not ended
  std::vector<stretch> counted_;
  std::size_t next_counted_ = 0;
};

BUSYTIME_END_DETAIL
