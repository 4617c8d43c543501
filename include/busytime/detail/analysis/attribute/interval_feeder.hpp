// Brings the intervals up to date before one is read.
#pragma once

#include <algorithm>

#include "../../base/containers/vector.hpp"
#include "pipeline.hpp"

BUSYTIME_BEGIN_DETAIL

/// Calls and operations go to the intervals as they go to the totals. But the pipeline stays
/// `clock_slack` behind, and much further behind a long kernel. So a reading runs ahead of it, on
/// copies, and marks what it has handed over. The totals are not touched.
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
      const whole_call* whole = tree_.calls.whole(index);
      const nanoseconds end = whole != nullptr ? whole->last_end : call.last_end;
      const bool early = call.sources == 0 &&
                         (whole != nullptr ? awaited.first < end : may_be_affected(call, awaited));
      if (call.sources > 0 || (early && end > now - patience && !is_unread())) {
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
    for (interval_totals& each : tree_.intervals) each.take(time);
    for (std::uint32_t index = 0; index < tree_.calls.extent(); ++index) {
      tree_.calls.drop_whole(index);
      tree_.calls[index].in_intervals |= tree_.calls[index].before_reset;
    }
    for (sequence at = pipeline_.next(); at < history_.end(); ++at)
      history_[at].in_intervals = true;
  }

 private:
  /// The earliest launches whose records have not come.
  struct awaited_work {
    explicit awaited_work(const launch_table& launches) {
      launches.for_each([this](const launch& each) {
        const bool arrived = each.has_records && each.graph_id == 0;
        if ((each.flags & enter_note::submits) == 0 || arrived || each.in_pause()) return;
        const nanoseconds later = std::max(first, each.entered);
        if (each.stream != stream) first_elsewhere = std::min(first_elsewhere, later);
        if (each.entered < first) stream = each.stream;
        first = std::min(first, each.entered);
      });
    }

    nanoseconds first = never;
    std::uint64_t stream = 0;             ///< of the first
    nanoseconds first_elsewhere = never;  ///< in any other stream
    nanoseconds follows = -never;  ///< the start of the operation before the first, in its stream
  };

  struct due_call {
    bool due = false, early = false;
    std::uint32_t operations = 0;  ///< that are still to be added to its copy
    std::uint32_t copy = none;
  };

  /// What finished before the first interval was opened is only marked.
  [[nodiscard]] bool is_unread() const { return tree_.intervals.empty(); }

  /// Whether awaited work can have run beside the call's, or been in its way. In the call's own
  /// stream, a programmatic dependent launch can overlap the operation before it.
  [[nodiscard]] bool may_be_affected(const scope_call& call, const awaited_work& awaited) const {
    if (call.last_order == none) return false;
    const bool same_stream = history_.dependencies.stream_of(call.last_order) == awaited.stream;
    const bool far_behind = same_stream && awaited.follows >= call.last_end;
    return (far_behind ? awaited.first_elsewhere : awaited.first) < call.last_end;
  }

  [[nodiscard]] nanoseconds last_start_before(const awaited_work& awaited) const {
    for (sequence at = history_.end(); at-- > pipeline_.next();) {
      const operation& op = history_[at];
      if (op.launched < awaited.first &&
          history_.dependencies.stream_of(op.order) == awaited.stream) {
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

  template <class Visit>
  void for_each_due_owner(Visit visit) {
    for (sequence at = pipeline_.next(); at < history_.end(); ++at) {
      const operation& op = history_[at];
      if (op.accumulated) continue;
      for (std::uint32_t i = op.scope_call; i != none; i = tree_.calls[i].parent) {
        if (due_[i].due && op.launched >= tree_.calls.whole_since(i)) visit(at, i, due_[i]);
      }
    }
  }

  /// A copy lives only from a call's first waiting operation to its last.
  void feed_calls() {
    for_each_due_owner([](sequence, std::uint32_t, due_call& call) { ++call.operations; });
    for (std::uint32_t index = 0; index < due_.size(); ++index) {
      if (!due_[index].due || due_[index].operations > 0) continue;
      hand_over(index, tree_.calls.whole_totals(index));
    }
    accumulator ahead = pipeline_.fork();
    pool<call_totals> copies;
    for_each_due_owner([&](sequence at, std::uint32_t index, due_call& call) {
      if (call.copy == none) {
        call.copy = copies.acquire();
        copies[call.copy] = tree_.calls.whole_totals(index);
      }
      ahead.accumulate_whole(at, index, tree_.calls, copies[call.copy]);
      if (--call.operations > 0) return;
      hand_over(index, copies[call.copy]);
      copies.release(call.copy);
    });
  }

  void hand_over(std::uint32_t index, const call_totals& totals) {
    tree_.intervals.add(tree_.calls, index, totals);
    if (!due_[index].early) return;
    for (interval_totals& each : tree_.intervals) ++each.overall.row(tree_.calls[index].row).early;
  }

  scope_call_tree& tree_;
  operation_history& history_;
  pipeline& pipeline_;
  vector<due_call> due_;
};

BUSYTIME_END_DETAIL
