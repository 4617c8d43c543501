// The pipeline stays `clock_slack` behind, and much further behind a long kernel. Tickets,
// snapshots and intervals can't wait for it, so they add the operations that it holds back to
// copies of the totals. The neighbours of those operations may not all have arrived.
#pragma once

#include <algorithm>

#include "../correlate/awaited_launches.hpp"
#include "pipeline.hpp"

BUSYTIME_BEGIN_DETAIL

/// Changes nothing but its copies, the sink and the period that it is given.
class look_ahead {
 public:
  explicit look_ahead(const pipeline& behind, operation_sink* sink = nullptr)
      : tree_{behind.tree_},
        history_{behind.history_},
        first_{behind.next_},
        accumulator_{behind.accumulator_.fork()} {
    accumulator_.sink = sink;
  }

  /// From now on, `add` adds to this part of the call `index`.
  void follow(std::uint32_t index, const call_part& part) {
    slots_.set(key_of(index, part), uncopied);
  }

  /// Adds the operation `at` to the parts that are followed; with a `period`, to that and all
  /// parts.
  void add(sequence at, period_totals* period = nullptr) {
    if (history_[at].accumulated) return;
    accumulator_.accumulate(at, tree_.calls, period,
                            [&](std::uint32_t index, const call_part& part) {
                              std::uint32_t slot = slots_.get(key_of(index, part));
                              if (slot == uncopied || (slot == none && period != nullptr)) {
                                slots_.set(key_of(index, part), slot = copies_.acquire());
                                copies_[slot] = tree_.calls.totals(part);
                              }
                              return slot != none ? &copies_[slot] : nullptr;
                            });
  }

  /// With the operations that have been added.
  [[nodiscard]] const call_totals& totals(std::uint32_t index, const call_part& part) const {
    const std::uint32_t slot = slots_.get(key_of(index, part));
    return slot < uncopied ? copies_[slot] : tree_.calls.totals(part);
  }

  /// Frees the part's copy for another.
  void drop(std::uint32_t index, const call_part& part) {
    if (const std::uint32_t slot = slots_.erase(key_of(index, part)); slot < uncopied)
      copies_.release(slot);
  }

  /// The call's totals with all its operations that have arrived. A sink gets the others' too.
  const call_totals& finish_call(std::uint32_t index) {
    const scope_call& call = tree_.calls[index];
    follow(index, call);
    if (accumulator_.sink != nullptr) {
      for (sequence at = first_; at < history_.end(); ++at) add(at);
    } else if (call.refs > 0) {
      sequence at = std::max(first_, history_.first_from(call.first_start));
      for (; at < history_.end() && history_[at].start <= call.last_end; ++at) add(at);
    }
    return totals(index, call);
  }

  /// Adds to a period, or a copy of one, all that it would get if every scope call ended `now`.
  void finish_period(period_totals& period, const launch_table& launches, nanoseconds now) {
    const bool is_interval = period.interval != none;
    // An interval may have had some operations already, but the sink needs the gaps before all.
    period_totals for_gaps;
    for_gaps.since = tree_.periods.current().since;
    for (sequence at = first_; at < history_.end(); ++at) {
      add(at, is_interval ? &for_gaps : &period);
      if (is_interval && !history_[at].in_intervals)
        accumulator_.add_to_device(history_[at], period);
    }
    scope_call_state outside = tree_.outside;
    tree_.count_time(outside, now, {&period, &period + 1});
    const vector<bool> pending = find_pending_calls(launches, tree_.calls, for_gaps.since);
    for (std::uint32_t index = 0; index < tree_.calls.extent(); ++index) {
      const scope_call_state& alive = tree_.calls[index];
      if (alive.refs == 0 || (is_interval && alive.in_intervals)) continue;
      scope_call_state call = alive;
      call.pending = pending[index];
      if (call.closed == never) tree_.end_at(call, now, {&period, &period + 1});
      if (is_interval) call = tree_.calls.unbroken(call);
      period.add(call, totals(index, call), now);
    }
  }

 private:
  static constexpr std::uint32_t uncopied = none - 1;

  static std::uint64_t key_of(std::uint32_t index, const call_part& part) {
    return pair_key(part.is_second ? 1 : 0, index);
  }

  scope_call_tree& tree_;
  const operation_history& history_;
  sequence first_;  ///< of the operations that wait
  accumulator accumulator_;
  index_map slots_;
  pool<call_totals> copies_;
};

BUSYTIME_END_DETAIL
