// Moves the totals of the rows that have merged, such as "step 1" and "step 2", to their new row.
#pragma once

#include <utility>
#include <vector>

#include "../totals/period_totals.hpp"
#include "scope_call_tree.hpp"

BUSYTIME_BEGIN_DETAIL

inline void add_row(row_totals& into, const row_totals& from) {
  into.totals.add_call(from.totals);
  into.busy_per_call.merge(from.busy_per_call);
  into.host += from.host;
  into.elapsed += from.elapsed;
  for (const auto count : {&row_totals::calls, &row_totals::open, &row_totals::pending,
                           &row_totals::partial, &row_totals::lost_records, &row_totals::replayed,
                           &row_totals::with_events, &row_totals::elapsed_calls}) {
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

inline void merge_blamed_rows(blame_list& blame, const catalog& names) {
  const blame_list old = std::exchange(blame, {});
  for (blame_entry each : old.entries()) {
    const bool has_row = each.kind != blame_entry::role::stall && each.row < names.rows.size();
    if (has_row) each.row = names.current_row(each.row);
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

[[gnu::cold]] inline void merge_totals(catalog& names, scope_call_tree& tree,
                                       period_totals& period) {
  names.has_new_merges = false;
  for (std::uint32_t i = 0; i < tree.calls.extent(); ++i) {
    tree.calls[i].row = names.current_row(tree.calls[i].row);
  }
  std::vector<row_totals>& rows = tree.overall.rows;
  rows.resize(names.rows.size());
  for (row_totals& each : rows) merge_blamed_rows(each.totals.blame, names);
  for (std::uint32_t i = 0; i < rows.size(); ++i) {
    if (names.rows[i].merged) add_row(rows[names.current_row(i)], std::exchange(rows[i], {}));
  }
  merge_summaries(period.summaries, names);
  tree.unified_memory.merge_rows([&](std::uint32_t row) { return names.current_row(row); });
}

BUSYTIME_END_DETAIL
