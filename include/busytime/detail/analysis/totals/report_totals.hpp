// The totals of finished scope calls, from which a report is made.
#pragma once

#include "../../base/containers/vector.hpp"
#include "../correlate/scope_call.hpp"
#include "../names/catalog.hpp"
#include "../usage/usage_totals.hpp"
#include "device_totals.hpp"
#include "quantile_sketch.hpp"

BUSYTIME_BEGIN_DETAIL

struct row_totals {
  call_totals totals;  ///< its slices are those of the slowest call
  quantile_sketch busy_per_call;
  nanoseconds host = 0, elapsed = 0;
  nanoseconds first_opened = never, first_host = 0;
  nanoseconds slowest_span = -1, slowest_busy = 0;
  std::uint64_t calls = 0, open = 0, pending = 0, partial = 0, lost_records = 0, replayed = 0;
  std::uint64_t with_events = 0, elapsed_calls = 0;
  std::uint64_t early = 0;  ///< calls that an interval took before the work around them was known
};

struct raw_host_range {
  nanoseconds start, end;
  std::uint32_t row;
  std::uint16_t thread;
};

struct raw_host_wait {
  nanoseconds start, end;
  std::uint32_t text;
  std::uint16_t thread;
};

struct report_totals {
  vector<row_totals> rows;  ///< the root's row has the unscoped work
  vector<device_totals> devices;
  usage_totals usage;

  bool keeps_timeline = false;
  ring<raw_slice> slices;
  ring<raw_host_range> ranges;
  ring<raw_host_wait> waits;

  row_totals& row(std::uint32_t index) {
    if (index >= rows.size()) rows.resize(index + 1);
    return rows[index];
  }

  void merge_streams(const stream_merges& merges) {
    for (row_totals& each : rows) each.totals.merge_streams(merges);
    for (sequence i = slices.first(); i < slices.end(); ++i) {
      slices[i].stream = merges[slices[i].stream];
    }
  }

  /// In a snapshot, a scope call may still be open; it then counts up to `now`.
  void add(const scope_call_state& done, const call_totals& totals, nanoseconds now) {
    const coverage& covered = totals.all;
    const bool had_work = covered.operations > 0 || !totals.unrecorded.empty();
    if (done.before_reset || ((done.unobserved || done.in_capture) && !had_work)) return;
    row_totals& into = row(done.row);
    into.totals.add_call(totals);
    into.lost_records += done.lost_records ? 1 : 0;
    if (done.continuation || done.closed < done.since) return;

    const bool open = done.closed == never;
    const bool partial = done.partial || done.unobserved;
    const nanoseconds opened = std::max(done.opened, done.since);
    const nanoseconds host = done.host(now);
    ++into.calls;
    into.host += host;
    into.open += open ? 1 : 0;
    into.pending += done.pending ? 1 : 0;
    into.partial += partial ? 1 : 0;
    into.replayed += done.replayed ? 1 : 0;
    into.with_events += done.has_events ? 1 : 0;
    if (done.opened < into.first_opened) {
      into.first_opened = done.opened;
      into.first_host = host;
    }
    const bool lacks_records = done.pending || done.lost_records || !totals.unrecorded.empty();
    if (!open && !partial && !lacks_records) into.busy_per_call.add(covered.busy);
    if (done.declared.any() && !partial && !lacks_records && !done.spans_reset()) {
      usage.work[done.row].add({done.declared, covered.busy});
    }
    if (covered.operations > 0 && covered.span() > into.slowest_span) {
      into.slowest_span = covered.span();
      into.slowest_busy = covered.busy;
      into.totals.slices = totals.slices;
      into.totals.slices_truncated = totals.slices_truncated;
    }
    if (keeps_timeline && !done.replayed) {
      ranges.push_within(limit::timeline, {opened, opened + host, done.row, done.thread});
    }
  }
};

BUSYTIME_END_DETAIL
