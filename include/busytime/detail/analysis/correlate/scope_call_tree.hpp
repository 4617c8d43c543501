// The scope calls that are alive, and the sinks that each goes to when its work is done.
#pragma once

#include "../../base/containers/vector.hpp"
#include "../totals/period_set.hpp"

BUSYTIME_BEGIN_DETAIL

class scope_call_tree {
 public:
  explicit scope_call_tree(const run_record& run) : periods{run}, clock{run.start} {}
  scope_call_tree(const scope_call_tree&) = delete;
  scope_call_tree& operator=(const scope_call_tree&) = delete;
  ~scope_call_tree() = default;

  /// What a captured scope declares is done at each replay, and not by the calls around the
  /// capture.
  void add_declared(std::uint32_t index, const declared_work& work) {
    const bool captured = index != none && calls[index].in_capture;
    for (; index != none && calls[index].in_capture == captured; index = calls[index].parent) {
      calls[index].declared.add(work);
      if (calls[index].captured) calls[index].captured->declared.add(work);
    }
  }

  /// A new call, which has one producer.
  std::uint32_t begin(std::uint32_t parent, std::uint32_t row, nanoseconds time) {
    const std::uint32_t index = calls.acquire();
    scope_call_state& added = calls[index];
    added = {};
    added.parent = parent;
    added.row = row;
    added.serial = ++serials_;
    added.opened = time;
    added.counted = clock.at(time);
    added.producers = added.refs = 1;
    added.pause_changes = pause_changes;
    added.lost_records = tracing_lost;
    if (parent != none) {
      added.depth = calls[parent].depth + 1;
      ++calls[parent].producers;
      ++calls[parent].refs;
    }
    return index;
  }

  void drop_producer(std::uint32_t index) {
    while (index != none && --calls[index].producers == 0) {
      const std::uint32_t parent = calls[index].parent;
      drop_ref(index);
      index = parent;
    }
  }

  void drop_ref(std::uint32_t index) {
    while (index != none && --calls[index].refs == 0) {
      for (call_sink* sink : sinks) sink->on_call(calls[index], calls);
      calls.drop_second_part(calls[index]);
      const std::uint32_t parent = calls[index].parent;
      if (calls[index].ticketed) {
        calls.edit_totals(calls[index]).slices = vector<raw_slice>{};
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
      calls.for_each_part(index, time, [](call_part& part) { part.lost_records = true; });
    }
  }

  void mark_unrecorded(std::uint32_t index, nanoseconds time, const unrecorded_work& work) {
    for (; index != none; index = calls[index].parent) {
      calls.for_each_part(index, time,
                          [&](call_part& part) { calls.edit_totals(part).unrecorded.add(work); });
    }
  }

  /// Follows the rows that have merged.
  [[gnu::cold]] void merge_rows(catalog& names) {
    for (std::uint32_t i = 0; i < calls.extent(); ++i)
      calls[i].row = names.current_row(calls[i].row);
    for (period_totals& period : periods.all()) period.merge_rows(names);
  }

  /// Notes the pauses and turns that a call has seen, which ends at `time` or is taken to.
  void end_at(scope_call_state& seen, nanoseconds time, period_span told) const {
    seen.partial = seen.pause_changes != pause_changes;
    seen.unobserved = !seen.partial && paused();
    if (seen.continuation) return;
    count_time(seen, time, told);
    seen.untraced = seen.spent.untraced > 0 || clock.is_in_untraced_turn();
  }

  /// Tells periods of an open call's host time since it last did so.
  void count_time(scope_call_state& call, nanoseconds time, period_span told) const {
    const turn_times reading = clock.at(time);
    const turn_times more{std::max<nanoseconds>(reading.traced - call.counted.traced, 0),
                          std::max<nanoseconds>(reading.untraced - call.counted.untraced, 0)};
    call.counted = reading;
    call.spent.traced += more.traced;
    call.spent.untraced += more.untraced;
    for (period_totals& period : told) period.turns.add_time(call.row, more);
  }

  /// Must precede a new turn or period, so that each gets its part of the long calls.
  void count_open_calls(nanoseconds time) {
    count_time(outside, time, periods.all());
    for (std::uint32_t index = 0; index < calls.extent(); ++index) {
      scope_call& call = calls[index];
      if (call.refs > 0 && call.closed == never && !call.continuation)
        count_time(call, time, periods.all());
    }
  }

  /// Tells an interval of the work so far of the calls that are open, or were when its period
  /// began.
  void count_calls_going_on(period_totals& interval) const {
    for (std::uint32_t index = 0; index < calls.extent(); ++index) {
      const scope_call& call = calls[index];
      if (call.refs == 0 || call.in_intervals) continue;
      if (call.closed != never && call.opened >= interval.began) continue;
      const coverage& work = calls.totals(calls.unbroken_part(call)).all;
      interval.turns.row(call.row).going_on.add(work_sums::of(work, 0));
    }
  }

  /// A pause begins, changes its reason or ends.
  void set_paused(nanoseconds time, bool is_paused, bool is_untraced_turn) {
    for (period_totals& period : periods.all()) {
      if (paused()) period.count_pause(time, clock.is_in_untraced_turn());
      period.paused_at = time;
      if (is_untraced_turn) period.turns.end_turn(time);
    }
    clock.change(time, !is_paused, is_untraced_turn);
    if (is_paused != paused()) ++pause_changes;
    if (is_paused || !periods.current().turns.has_turn_ended()) return;
    count_open_calls(time);
    for (period_totals& period : periods.all()) period.turns.begin_turn(pause_changes);
  }

  [[nodiscard]] bool paused() const { return pause_changes % 2 == 1; }

  void reset(nanoseconds time) {
    count_open_calls(time);
    periods.reset(time);
    for (std::uint32_t index = 0; index < calls.extent(); ++index) calls[index].before_reset = true;
  }

  /// Lets a call and those around it go on after a reset at `time`.
  void restart(std::uint32_t index, nanoseconds time) {
    for (; index != none && calls[index].before_reset; index = calls[index].parent) {
      scope_call& each = calls[index];
      if (periods.has_intervals() || each.second_part != none) {
        call_part& unbroken = calls.keep_unbroken(each);
        unbroken.partial |= each.closed == never && each.pause_changes != pause_changes;
        unbroken.lost_records |= each.lost_records;
      }
      calls.clear_totals(each);
      each.before_reset = false;
      each.since = time;
      each.first_launch = each.first_start = never;
      each.last_end = -never;
      each.pause_changes = pause_changes;
      each.lost_records = tracing_lost;
    }
  }

  scope_call_pool calls;
  period_set periods;
  turn_clock clock;
  scope_call_state outside;  ///< stands for the time of the unscoped row
  vector<call_sink*> sinks{&periods};
  std::uint32_t pause_changes = 0;  ///< pauses and resumptions so far
  bool tracing_lost = false;

 private:
  void recycle(std::uint32_t index) {
    calls.clear_totals(calls[index]);
    calls[index].captured = nullptr;
    calls.release(index);
  }

  std::uint32_t serials_ = 0;
};

BUSYTIME_END_DETAIL
