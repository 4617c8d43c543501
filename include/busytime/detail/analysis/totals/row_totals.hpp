// The totals of a report's row.
#pragma once

#include "call_totals.hpp"
#include "quantile_sketch.hpp"

BUSYTIME_BEGIN_DETAIL

/// What some calls of one path add up to, apart from their work.
struct row_counts {
  nanoseconds host = 0, elapsed = 0;
  nanoseconds first_opened = never, first_host = 0;
  nanoseconds slowest_span = -1, slowest_busy = 0;
  std::uint64_t calls = 0, open = 0, pending = 0, partial = 0, lost_records = 0, replayed = 0;
  std::uint64_t with_events = 0, elapsed_calls = 0;
  nanoseconds untraced_host = 0;
  std::uint64_t untraced_calls = 0;  ///< they are not among `calls`
  std::uint64_t early = 0;  ///< calls that an interval took before the work around them was known
};

struct row_totals : row_counts {
  call_totals totals;  ///< its slices are those of the slowest call
  quantile_sketch busy_per_call, latency_per_call;

  /// Adds one call, or the calls of another row. Inlining folds away what a single call never has.
  [[gnu::always_inline]] void add(const row_counts& more, const call_totals& work,
                                  bool with_details = true) {
    totals.add_call(work, with_details);
    host += more.host;
    elapsed += more.elapsed;
    calls += more.calls;
    open += more.open;
    pending += more.pending;
    partial += more.partial;
    lost_records += more.lost_records;
    replayed += more.replayed;
    with_events += more.with_events;
    elapsed_calls += more.elapsed_calls;
    early += more.early;
    untraced_host += more.untraced_host;
    untraced_calls += more.untraced_calls;
    if (more.first_opened < first_opened) {
      first_opened = more.first_opened;
      first_host = more.first_host;
    }
    if (more.slowest_span <= slowest_span) return;
    slowest_span = more.slowest_span;
    slowest_busy = more.slowest_busy;
    totals.slices = work.slices;
    totals.slices_truncated = work.slices_truncated;
  }

  [[nodiscard]] bool has_lost_work() const {
    return lost_records > 0 || !totals.unrecorded.empty();
  }
  [[nodiscard]] bool lacks_records() const { return pending > 0 || has_lost_work(); }
};

BUSYTIME_END_DETAIL
