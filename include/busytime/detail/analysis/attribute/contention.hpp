// Finds when other work held the SMs or the copy engine that a waiting operation needed.
#pragma once

#include <algorithm>

#include "../../base/containers/vector.hpp"
#include "../history/history.hpp"
#include "resource.hpp"

BUSYTIME_BEGIN_DETAIL

/// The intervals in which at least half of a resource was taken, with a running total of their
/// length. All operations that wait for the resource share it, so the history is swept only once.
class contention_timeline {
 public:
  /// Consecutive contention with the same largest user.
  struct blocker_run {
    nanoseconds total_before;
    std::uint32_t row, label, stream;
  };

  explicit contention_timeline(const resource& of) : resource_{of} {}

  [[nodiscard]] const resource& of() const { return resource_; }
  /// Whether the history has forgotten operations that this has not seen.
  [[nodiscard]] bool is_outdated(const operation_history& history) const {
    return next_ < history.first();
  }

  /// Extends the timeline to cover the time from `from` to the start of the operation `at`.
  void cover(const operation_history& history, sequence at, nanoseconds from) {
    const nanoseconds until = history[at].start;
    if (is_outdated(history) || until < end_) {
      restart(history, at, from);
    } else if (from < begin_) {
      restart(history, at, from - (until - from));  // doubling keeps the restarts few
    }
    for (; next_ < at; ++next_) add(history[next_], next_);
    advance_to(until);
    forget_before(history[history.first()].start);
  }

  [[nodiscard]] nanoseconds total() const { return total_; }

  /// The part of `total` that lies before `time`.
  [[nodiscard]] nanoseconds total_before(nanoseconds time) const {
    return sum_before(intervals_, total_, time);
  }

  [[nodiscard]] const ring<blocker_run>& blockers() const { return blockers_; }

 private:
  void restart(const operation_history& history, sequence at, nanoseconds from) {
    users_ = {};
    intervals_.clear();
    blockers_.clear();
    begin_ = end_ = from;
    running_.clear();
    history.find_running(at, from, running_);
    for (const sequence each : running_) add(history[each], each);
    next_ = at;
  }

  void add(const operation& op, sequence at) {
    const std::uint64_t share = resource_.taken_by(op);
    if (share == 0) return;
    advance_to(op.start);
    const std::uint32_t confined = resource_.green_context == none ? op.green_context : none;
    users_.add({op.end, share, at, op.row, op.label, op.stream, confined, op.context_share});
  }

  void advance_to(nanoseconds time) {
    while (end_ < time) {
      users_.remove_ended(end_);
      const nanoseconds until = std::min(time, users_.next_end());
      if (users_.use_half()) add_contention(until, users_.largest());
      end_ = until;
    }
  }

  void add_contention(nanoseconds until, const resource_users::user& largest) {
    if (intervals_.empty() || intervals_.back().to != end_) intervals_.push({end_, end_, total_});
    intervals_.back().to = until;
    if (blockers_.empty() || blockers_.back().row != largest.row ||
        blockers_.back().label != largest.label || blockers_.back().stream != largest.stream) {
      blockers_.push({total_, largest.row, largest.label, largest.stream});
    }
    total_ += until - end_;
  }

  void forget_before(nanoseconds time) {
    while (!intervals_.empty() && intervals_.front().to <= time) intervals_.pop_front();
    if (!intervals_.empty() && intervals_.front().from < time) {
      summed_stretch& oldest = intervals_[intervals_.first()];
      oldest = {time, oldest.to, total_before(time)};
    }
    const nanoseconds forgotten = total_before(-never);
    while (blockers_.size() > 1 && blockers_[blockers_.first() + 1].total_before <= forgotten) {
      blockers_.pop_front();
    }
  }

  resource resource_;
  resource_users users_;
  ring<summed_stretch> intervals_;
  ring<blocker_run> blockers_;
  vector<sequence> running_;
  sequence next_ = 0;  ///< the first operation that it has not seen
  nanoseconds begin_ = never, end_ = -never, total_ = 0;
};

/// One timeline per resource that operations have waited for lately.
class contention_finder {
 public:
  /// The timeline of what the operation `at` needs, from `from` to its start.
  const contention_timeline& find(const operation_history& history, sequence at, nanoseconds from) {
    const resource needed = resource::needed_by(history[at]);
    auto found = std::find_if(timelines_.begin(), timelines_.end(),
                              [&](const contention_timeline& each) { return each.of() == needed; });
    if (found == timelines_.end()) {
      found =
          std::find_if(timelines_.begin(), timelines_.end(),
                       [&](const contention_timeline& each) { return each.is_outdated(history); });
      if (found == timelines_.end()) {
        found = timelines_.insert(found, contention_timeline{needed});
      } else {
        *found = contention_timeline{needed};
      }
    }
    found->cover(history, at, from);
    return *found;
  }

  void clear() { timelines_.clear(); }

 private:
  vector<contention_timeline> timelines_;
};

BUSYTIME_END_DETAIL
