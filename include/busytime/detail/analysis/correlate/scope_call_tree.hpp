// The scope calls that are alive, and the totals that each goes into when its work is done.
#pragma once

#include "../../base/containers/vector.hpp"
#include "../totals/interval_totals.hpp"
#include "../totals/report_totals.hpp"
#include "../usage/paging_channel.hpp"
#include "scope_call.hpp"

BUSYTIME_BEGIN_DETAIL

class scope_call_tree {
 public:
  explicit scope_call_tree(const run_record& run) { overall.keeps_timeline = run.timeline; }

  /// What a captured scope declares is done at each replay, and not by the calls around the
  /// capture.
  void add_declared(std::uint32_t index, const declared_work& work) {
    const bool captured = index != none && calls[index].in_capture;
    for (; index != none && calls[index].in_capture == captured; index = calls[index].parent) {
      calls[index].declared.add(work);
      if (calls[index].captured) calls[index].captured->declared.add(work);
    }
  }

  /// A new call, which has one source.
  std::uint32_t begin(std::uint32_t parent, std::uint32_t row, nanoseconds time) {
    const std::uint32_t index = calls.acquire();
    scope_call_state& added = calls[index];
    added = {};
    added.parent = parent;
    added.row = row;
    added.serial = ++serials_;
    added.opened = time;
    added.sources = added.refs = 1;
    added.pause_changes = pause_changes;
    added.lost_records = tracing_lost;
    if (parent != none) {
      added.depth = calls[parent].depth + 1;
      ++calls[parent].sources;
      ++calls[parent].refs;
    }
    return index;
  }

  void drop_source(std::uint32_t index) {
    while (index != none && --calls[index].sources == 0) {
      const std::uint32_t parent = calls[index].parent;
      drop_ref(index);
      index = parent;
    }
  }

  void drop_ref(std::uint32_t index) {
    while (index != none && --calls[index].refs == 0) {
      overall.add(calls[index], calls.totals(index), 0);
      if (paging != nullptr) paging->on_finished_call(calls[index]);
      if (!intervals.empty() && !calls[index].in_intervals) {
        intervals.add(calls, index, calls.whole_totals(index));
      }
      calls.drop_whole(index);
      const std::uint32_t parent = calls[index].parent;
      if (calls[index].ticketed) {
        calls.edit_totals(index).slices = vector<raw_slice>{};
      } else {
        recycle(index);
      }
      index = parent;
    }
  }

  void drop_ticket(std::uint32_t index) {
    calls[index].ticketed = false;
    if (calls[index].refs == 0) recycle(index);
  }

  /// Marks the calls that own the work launched in `index` at `time`.
  void mark_lost_records(std::uint32_t index, nanoseconds time) {
    for (; index != none; index = calls[index].parent) {
      if (time >= calls[index].since) calls[index].lost_records = true;
      if (whole_call* whole = calls.whole(index, time)) whole->lost_records = true;
    }
  }

  void mark_unrecorded(std::uint32_t index, nanoseconds time, const unrecorded_work& work) {
    for (; index != none; index = calls[index].parent) {
      calls.change_totals(index, time, [&](call_totals& totals) { totals.unrecorded.add(work); });
    }
  }

  /// Calls `add` with the `report_totals` and `period_totals` of each interval, and with those
  /// since the last reset if what it adds is `current`.
  template <class Add>
  void add_everywhere(period_totals& period, bool current, Add add) {
    if (current) add(overall, period);
    for (interval_totals& each : intervals) add(each.overall, each.period);
  }

  /// Sets `unobserved` and `partial` from the pauses that the call has seen so far.
  void classify_pauses(scope_call_state& seen) const {
    seen.partial = seen.pause_changes != pause_changes;
    seen.unobserved = !seen.partial && paused();
  }

  [[nodiscard]] bool paused() const { return pause_changes % 2 == 1; }

  void reset() {
    const bool keeps_timeline = overall.keeps_timeline;
    overall = {};
    overall.keeps_timeline = keeps_timeline;
    for (std::uint32_t index = 0; index < calls.extent(); ++index) calls[index].before_reset = true;
  }

  /// Lets a call and those around it go on after a reset at `time`.
  void restart(std::uint32_t index, nanoseconds time) {
    for (; index != none && calls[index].before_reset; index = calls[index].parent) {
      scope_call& each = calls[index];
      if (!intervals.empty() || each.whole != none) {
        whole_call& whole = calls.keep_whole(index);
        whole.partial |= each.closed == never && each.pause_changes != pause_changes;
        whole.lost_records |= each.lost_records;
      }
      calls.clear_totals(index);
      each.before_reset = false;
      each.since = time;
      each.first_launch = each.first_start = never;
      each.last_end = -never;
      each.pause_changes = pause_changes;
      each.lost_records = tracing_lost;
    }
  }

  scope_call_pool calls;
  report_totals overall;
  paging_channel* paging = nullptr;  ///< is told of finished calls
  interval_set intervals;
  std::uint32_t pause_changes = 0;  ///< pauses and resumptions so far
  bool tracing_lost = false;

 private:
  void recycle(std::uint32_t index) {
    calls.clear_totals(index);
    calls[index].captured = nullptr;
    calls.release(index);
  }

  std::uint32_t serials_ = 0;
};

BUSYTIME_END_DETAIL
