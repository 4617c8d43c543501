// All that a report is made from, for one period: the time since the last reset, or since an
// interval was last read.
#pragma once

#include <algorithm>
#include <utility>

#include "../../../report/report.hpp"
#include "call_histograms.hpp"
#include "device_totals.hpp"
#include "row_totals.hpp"
#include "run_stretch.hpp"
#include "scope_call.hpp"
#include "steps/step_totals.hpp"
#include "summary_totals.hpp"
#include "turn_totals.hpp"
#include "usage_totals.hpp"

BUSYTIME_BEGIN_DETAIL

/// A stretch of a thread's time in the timeline.
struct host_stretch {
  nanoseconds start, end;
  std::uint32_t name;  ///< the row of a scope, or the text of an API call
  std::uint16_t thread;
};

struct period_totals {
  std::uint32_t interval = none;  ///< its id
  std::uint64_t number = 1;       ///< of the interval's reading
  nanoseconds since = -never;     ///< the last reset; what was launched before it does not count
  nanoseconds began = 0;          ///< that reset, or else the start of the run or of the interval
  nanoseconds paused_at = 0, paused_for = 0;  ///< `paused_for` sums the pauses that have ended
  nanoseconds untraced_turns = 0;             ///< the part of `paused_for` that is due to sampling

  vector<row_totals> rows;  ///< the root's row has the unscoped work
  vector<device_totals> devices;
  summary_totals summaries;
  usage_totals usage;
  turn_totals turns;
  step_totals steps;  ///< an interval has none
  run_stretch stretch;

  /// An interval for Prometheus needs no tables, streams, blame, slices, percentiles or findings.
  bool only_metrics = false;
  vector<call_histograms> histograms;  ///< then by row, in place of the rows' sketches
  bool keeps_timeline = false;
  ring<raw_slice> slices;
  ring<host_stretch> ranges, waits;

  losses lost;
  unrecorded_list unrecorded;
  std::uint64_t without_records = 0;  ///< kernel launches that never got a record
  std::uint64_t dropped_before = 0;   ///< in earlier intervals, from launches not yet settled then
  std::uint64_t orphans = 0;          ///< records that arrived after their launch was freed
  bool warned_of_old_graph = false, warned_of_tickets = false;

  row_totals& row(std::uint32_t index) {
    if (index >= rows.size()) rows.resize(index + 1);
    return rows[index];
  }

  /// What `add` will change. Of many scopes, a row has left the cache by its next call.
  BUSYTIME_INLINE void prefetch(std::uint32_t index) const {
    constexpr std::size_t line = 64, lines_of_sums = 6;
    if (index >= rows.size()) return;
    const auto* const first = reinterpret_cast<const char*>(&rows[index]);
    for (std::size_t i = 0; i < lines_of_sums; ++i) __builtin_prefetch(first + i * line);
    if (index >= histograms.size()) return;
    __builtin_prefetch(&histograms[index].busy);
    __builtin_prefetch(&histograms[index].latency);
  }

  /// In a snapshot, a scope call may still be open; it then counts up to `now`.
  void add(const scope_call_state& call, const call_totals& work, nanoseconds now) {
    const coverage& covered = work.all;
    const bool had_work = covered.operations > 0 || !work.unrecorded.empty();
    if (call.before_reset || (call.in_capture && !had_work)) return;
    if (call.unobserved && !had_work) return add_unobserved(call, now);
    row_totals& into = row(call.row);
    row_counts one;
    one.lost_records = call.lost_records;
    if (!call.continuation && call.closed >= call.since) {
      one.calls = 1;
      one.host = one.first_host = call.host(now);
      one.first_opened = call.opened;
      one.open = call.closed == never;
      one.pending = call.pending;
      one.partial = call.partial || call.unobserved;
      one.replayed = call.replayed;
      one.with_events = call.has_events;
      one.slowest_span = covered.operations > 0 && !only_metrics ? covered.span() : -1;
      one.slowest_busy = covered.busy;
    }
    into.add(one, work, !only_metrics);
    const bool has_all_records = !call.pending && !call.lost_records && work.unrecorded.empty();
    turns.add_call(call, covered, has_all_records && one.open == 0 && !call.spans_reset());
    if (one.calls == 0) return;

    if (one.partial == 0 && has_all_records) {
      if (one.open == 0) add_times(call, covered);
      if (call.declared.any() && !call.spans_reset())
        usage.work[call.row].add({call.declared, covered.busy});
    }
    if (!keeps_timeline || call.replayed) return;
    const nanoseconds opened = std::max(call.opened, call.since);
    ranges.push_within(limit::timeline, {opened, opened + one.host, call.row, call.thread});
  }

  void add_times(const scope_call_state& call, const coverage& work) {
    const bool has_latency = work.operations > 0 && !call.spans_reset();
    if (only_metrics) {
      if (call.row >= histograms.size()) histograms.resize(rows.size());
      histograms[call.row].busy.add(work.busy);
      if (has_latency) histograms[call.row].latency.add(call.latency(work));
    } else {
      rows[call.row].busy_per_call.add(work.busy);
      if (has_latency) rows[call.row].latency_per_call.add(call.latency(work));
    }
  }

  void add_unobserved(const scope_call_state& call, nanoseconds now) {
    if (!call.untraced || call.closed < call.since) return;
    row_totals& into = row(call.row);
    ++into.untraced_calls;
    into.untraced_host += call.host(now);
    turns.add_untraced_call(call);
  }

  /// Counts the current pause up to `time`.
  void count_pause(nanoseconds time, bool due_to_sampling) {
    paused_for += time - paused_at;
    if (due_to_sampling) untraced_turns += time - paused_at;
    paused_at = time;
  }

  /// Returns an interval's totals so far, and begins its next period at `now`. They have their
  /// `turns` only `with_turns`.
  period_totals take(nanoseconds now, bool with_turns = false) {
    period_totals taken = std::exchange(*this, {});
    std::swap(turns, taken.turns);
    if (with_turns) taken.turns = turns;
    turns.begin_period();
    interval = taken.interval;
    only_metrics = taken.only_metrics;
    number = taken.number + 1;
    began = paused_at = now;
    // A dropped record is counted at once, and its launch is missed later. It is one loss.
    const std::uint64_t dropped = taken.dropped_before + taken.lost.dropped;
    dropped_before = dropped - std::min(dropped, taken.without_records);
    rows.reserve(taken.rows.size());
    histograms.reserve(taken.histograms.size());
    for (const device_totals& device : taken.devices) devices.emplace_back().continue_after(device);
    return taken;
  }

  void merge_streams(const stream_merges& merges) {
    for (row_totals& each : rows) each.totals.merge_streams(merges);
    for (sequence i = slices.first(); i < slices.end(); ++i)
      slices[i].stream = merges[slices[i].stream];
  }

  /// Moves the totals of the rows that have merged, such as "step 1" and "step 2", to their new
  /// row.
  [[gnu::cold]] void merge_rows(catalog& names) {
    rename_merged_rows(names);
    for (std::uint32_t i = 0; i < rows.size(); ++i) {
      if (!names.rows[i].merged) continue;
      const row_totals old = std::exchange(rows[i], {});
      rows[names.current_row(i)].add(old, old.totals);
      rows[names.current_row(i)].busy_per_call.merge(old.busy_per_call);
      rows[names.current_row(i)].latency_per_call.merge(old.latency_per_call);
      if (!only_metrics) continue;
      histograms.resize(rows.size());
      const call_histograms times = std::exchange(histograms[i], {});
      histograms[names.current_row(i)].busy.merge(times.busy);
      histograms[names.current_row(i)].latency.merge(times.latency);
    }
    summaries.merge_rows(names);
    turns.merge_rows(names);
  }

  /// Work that was in flight at a merge still names its old rows, as a blocker or the host's scope.
  void rename_merged_rows(const catalog& names) {
    rows.resize(names.rows.size());
    for (row_totals& each : rows) each.totals.blame.merge_rows(names);
    for (device_totals& device : devices) device.merge_rows(names);
  }

  /// Adds all that is missing to `into`, and returns the counts of it.
  losses add_losses(loss_set& into, const catalog& names) const {
    losses all = lost;
    into.add_count(loss::dropped, all.dropped);
    if (without_records > all.dropped + dropped_before) {
      into.add_count(loss::without_records, without_records - all.dropped - dropped_before);
      all.dropped = without_records - dropped_before;
    }
    into.add_count(loss::untimed, all.untimed);
    into.add_count(loss::late, all.late);
    into.add_count(loss::orphans, orphans);
    all.late += orphans;
    unrecorded.add_to(into, names);
    return all;
  }
};

BUSYTIME_END_DETAIL
