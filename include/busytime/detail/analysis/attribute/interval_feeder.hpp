// Brings the intervals up to date before one is read.
#pragma once

#include "../../base/containers/vector.hpp"
#include "look_ahead.hpp"

BUSYTIME_BEGIN_DETAIL

/// Calls and operations go to the intervals as they go to the current period. But a reading looks
/// ahead for those that have finished, and marks what it has handed over.
class interval_feeder {
 public:
  /// How long a finished call waits for the records of the work around it.
  static constexpr nanoseconds patience = 100 * millisecond;

  interval_feeder(scope_call_tree& tree, operation_history& history, pipeline& operations)
      : tree_{tree}, history_{history}, pipeline_{operations} {}

  /// Every operation launched before `known` has come. Returns what is left for later intervals.
  interval_facts run(const launch_table& launches, nanoseconds known, nanoseconds now) {
    awaited_work awaited{launches};
    awaited.follows = last_start_before(awaited);
    interval_facts left;
    left.unsettled_operations = feed_devices(awaited.first == never ? never : known);
    due_.assign(tree_.calls.extent(), {});
    for (std::uint32_t index = 0; index < tree_.calls.extent(); ++index) {
      scope_call& call = tree_.calls[index];
      if (call.refs == 0 || call.in_intervals) continue;
      const nanoseconds end = tree_.calls.unbroken_part(call).last_end;
      const bool early =
          call.producers == 0 &&
          (call.second_part != none ? awaited.first < end : may_be_affected(call, awaited));
      if (call.producers > 0 || (early && end > now - patience && !is_unread())) {
        left.calls_in_flight += call.continuation ? 0U : 1U;
        continue;
      }
      call.in_intervals = true;
      due_[index] = {!is_unread(), early};
    }
    feed_calls();
    return left;
  }

  /// In a forked child, just after its reset: all that came before is the parent's.
  void forget_parent(nanoseconds time) {
    for (period_totals& each : tree_.periods.intervals()) each.take(time);
    for (std::uint32_t index = 0; index < tree_.calls.extent(); ++index) {
      tree_.calls.drop_second_part(tree_.calls[index]);
      tree_.calls[index].in_intervals |= tree_.calls[index].before_reset;
    }
    for (sequence at = pipeline_.next(); at < history_.end(); ++at)
      history_[at].in_intervals = true;
  }

 private:
  struct due_call {
    bool due = false, early = false;
    sequence last = 0;  ///< of its operations that wait
  };

  /// What finished before the first interval was opened is only marked.
  [[nodiscard]] bool is_unread() const { return !tree_.periods.has_intervals(); }

  /// Whether awaited work can have run beside the call's, or been in its way. In the call's own
  /// stream, a programmatic dependent launch can overlap the operation before it.
  [[nodiscard]] bool may_be_affected(const scope_call& call, const awaited_work& awaited) const {
    if (call.last_order == none) return false;
    const bool same_stream = history_.orders.stream_of(call.last_order) == awaited.stream;
    const bool far_behind = same_stream && awaited.follows >= call.last_end;
    return (far_behind ? awaited.first_elsewhere : awaited.first) < call.last_end;
  }

  [[nodiscard]] nanoseconds last_start_before(const awaited_work& awaited) const {
    for (sequence at = history_.end(); at-- > pipeline_.next();) {
      const operation& op = history_[at];
      if (op.launched < awaited.first && history_.orders.stream_of(op.order) == awaited.stream) {
        return op.start;
      }
    }
    return -never;
  }

  /// A device's union needs its operations in order. Returns how many have to wait.
  std::uint64_t feed_devices(nanoseconds known) {
    std::uint64_t waiting = 0;
    for (sequence at = pipeline_.next(); at < history_.end(); ++at) {
      operation& op = history_[at];
      if (op.accumulated || op.in_intervals) continue;
      if (op.start < known || is_unread()) {
        pipeline_.add_to_intervals(op);
      } else {
        ++waiting;
      }
    }
    return waiting;
  }

  /// A copy lives only from a call's first waiting operation to its last.
  void feed_calls() {
    look_ahead ahead{pipeline_};
    for (sequence at = pipeline_.next(); at < history_.end(); ++at) {
      const operation& op = history_[at];
      if (op.accumulated) continue;
      for (std::uint32_t i = op.scope_call; i != none; i = tree_.calls[i].parent) {
        const call_part& part = tree_.calls.unbroken_part(tree_.calls[i]);
        if (due_[i].due && op.launched >= part.since && std::exchange(due_[i].last, at) == 0)
          ahead.follow(i, part);
      }
    }
    for (std::uint32_t index = 0; index < due_.size(); ++index) {
      if (due_[index].due && due_[index].last == 0) hand_over(index, ahead);
    }
    for (sequence at = pipeline_.next(); at < history_.end(); ++at) {
      if (history_[at].accumulated) continue;
      ahead.add(at);
      for (std::uint32_t i = history_[at].scope_call; i != none; i = tree_.calls[i].parent) {
        if (due_[i].last == at) hand_over(i, ahead);
      }
    }
  }

  void hand_over(std::uint32_t index, look_ahead& ahead) {
    const scope_call_state call = tree_.calls.unbroken(tree_.calls[index]);
    for (period_totals& each : tree_.periods.intervals()) {
      each.add(call, ahead.totals(index, call), 0);
      if (due_[index].early) ++each.row(call.row).early;
    }
    ahead.drop(index, call);
  }

  scope_call_tree& tree_;
  operation_history& history_;
  pipeline& pipeline_;
  vector<due_call> due_;
};

BUSYTIME_END_DETAIL
