// Moves the totals of the rows that have merged, such as "step 1" and "step 2", to their new row.
#pragma once

#include <algorithm>
#include <utility>

#include "../../base/containers/vector.hpp"
#include "../totals/period_totals.hpp"
#include "scope_call_tree.hpp"

BUSYTIME_BEGIN_DETAIL

inline void add_row(row_totals& into, const row_totals& from) {
  into.totals.add_call(from.totals);
  into.busy_per_call.merge(from.busy_per_call);
  into.host += from.host;
  into.elapsed += from.elapsed;
  for (const auto count :
       {&row_totals::calls, &row_totals::open, &row_totals::pending, &row_totals::partial,
        &row_totals::lost_records, &row_totals::replayed, &row_totals::with_events,
        &row_totals::elapsed_calls, &row_totals::early}) {
    into.*count += from.*count;
  }
  if (from.first_opened < into.first_opened) {
    into.first_opened = from.first_opened;
    into.first_host = from.first_host;
  }
  if (from.slowest_span <= into.slowest_span) return;
  into.slowest_span = from.slowest_span;
  into.slowest_busy = from.slowest_busy;
  into.totals.slices = from.totals.slices;
  into.totals.slices_truncated = from.totals.slices_truncated;
}

inline bool has_row(const blame_entry& entry, const catalog& names) {
  return entry.kind != blame_entry::role::stall && entry.row < names.rows.size();
}

inline void merge_blamed_rows(blame_list& blame, const catalog& names) {
  const blame_list old = std::exchange(blame, {});
  for (blame_entry each : old.entries()) {
    if (has_row(each, names)) each.row = names.current_row(each.row);
    blame.add(each);
  }
}

inline void merge_summaries(summary_totals& summaries, catalog& names) {
  const summary_totals old = std::exchange(summaries, {});
  for (const summary_totals::entry& from : old.entries()) {
    summary_totals::entry& into =
        summaries.at(names.current_row(from.row), from.subject, names.warnings);
    into.times.merge(from.times);
    into.bytes += from.bytes;
    into.host += from.host;
  }
}

/// Work that was in flight at a merge still names its old rows, as a blocker or as the host's
/// scope.
inline void merge_named_rows(report_totals& overall, const catalog& names) {
  const auto is_old = [&](const blame_entry& each) {
    return has_row(each, names) && names.rows[each.row].merged;
  };
  for (row_totals& row : overall.rows) {
    const vector<blame_entry>& blamed = row.totals.blame.entries();
    if (std::any_of(blamed.begin(), blamed.end(), is_old))
      merge_blamed_rows(row.totals.blame, names);
  }
  for (device_totals& device : overall.devices) device.merge_rows(names);
}

inline void merge_rows(report_totals& overall, const catalog& names) {
  vector<row_totals>& rows = overall.rows;
  rows.resize(names.rows.size());
  merge_named_rows(overall, names);
  for (std::uint32_t i = 0; i < rows.size(); ++i) {
    if (names.rows[i].merged) add_row(rows[names.current_row(i)], std::exchange(rows[i], {}));
  }
}

[[gnu::cold]] inline void merge_totals(catalog& names, scope_call_tree& tree,
                                       period_totals& current) {
  names.has_new_merges = false;
  for (std::uint32_t i = 0; i < tree.calls.extent(); ++i) {
    tree.calls[i].row = names.current_row(tree.calls[i].row);
  }
  tree.add_everywhere(current, true, [&](report_totals& overall, period_totals& period) {
    merge_rows(overall, names);
    merge_summaries(period.summaries, names);
  });
}

BUSYTIME_END_DETAIL
