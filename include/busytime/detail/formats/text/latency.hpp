// The text report's table of latency per call.
#pragma once

#include <algorithm>
#include <cstddef>

#include "../../base/containers/vector.hpp"
#include "../values/scope_paths.hpp"
#include "page.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// The short report has it for the main scopes that were called often enough for percentiles.
BUSYTIME_COLD void put_latencies(text_page& page) {
  constexpr std::uint64_t fewest_calls = 20;
  vector<const scope_row*> rows;
  vector<double> weights;
  for (const shown_scope* row : page.scopes) {
    if (!row->latency_per_call || (row->calls < fewest_calls && !page.is_full())) continue;
    rows.push_back(row);
    weights.push_back(-static_cast<double>(row->rank));
  }
  const std::size_t listed = std::min(rows.size(), page.limits.waiting_scopes);
  page.leave_out(rows.size() - listed, "scope", "the latency of ");
  if (listed == 0) return;
  const vector<std::size_t> order = largest_first(weights);
  for (std::size_t i = listed; i < order.size(); ++i) rows[order[i]] = nullptr;
  text_table table = page.table(40);
  table.row("latency per call", {"min", "median", "p95", "p99", "max"});
  for (const scope_row* row : rows) {
    if (row == nullptr) continue;
    const distribution& times = *row->latency_per_call;
    table.row(concat({"  ", joined(row->path)}),
              {time_text(times.min), time_text(times.median), time_text(times.p95),
               time_text(times.p99), time_text(times.max)});
  }
  page.out.push_back('\n');
  table.put_into(page.out);
}

}  // namespace output
BUSYTIME_END_DETAIL
