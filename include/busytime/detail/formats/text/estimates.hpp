// What the text report leads with when only some turns were traced: the cost, and the run's totals.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "page.hpp"
#include "scope_table.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

BUSYTIME_COLD void put_cost(text_page& page) {
  if (!page.result.cost) return;
  const cost_figures& cost = *page.result.cost;
  put_paragraph(page.out, "cost: ",
                {fine_percent(cost.share), " of the wall time (", time_text(cost.time), ") in ",
                 count(cost.turns, "traced turn"), "; the budget of ", fine_percent(cost.budget),
                 cost.reason.empty() ? "" : " was not held: ", page.cut(cost.reason, 400),
                 cost.reason.empty() ? " was held" : ""});
}

BUSYTIME_COLD vector<std::string> estimate_cells(const scope_row& row) {
  const std::uint64_t counted = row.calls + row.untraced_calls;
  vector<std::string> cells{
      counted > 0 ? count(counted) : "-",
      "n/a",
      "n/a",
      "n/a",
      "n/a",
      counted > row.replayed_calls ? time_text(row.host + row.untraced_host) : "-"};
  if (!row.estimated) return cells;
  const estimated_totals& all = *row.estimated;
  const std::uint64_t calls = all.calls.value_or(0);
  if (calls > counted) cells[0] = "~" + count(calls);
  // A stored report may be from a release that did not count in untraced turns.
  const bool is_uncounted =
      counted > 0 && row.replayed_calls == 0 && row.untraced_calls == 0 && calls != counted;
  if (is_uncounted) cells[5] = "n/a";
  if (is_uncounted && !all.calls) cells[0] = "n/a";
  const bool is_exact = row.busy && nearest_ns(*row.busy) == nearest_ns(all.busy) &&
                        row.untraced_calls + row.partial_calls == 0;
  const char* mark = is_exact ? "" : "~";
  cells[1] = mark + count(all.operations);
  cells[2] = mark + time_text(all.busy);
  cells[3] = is_exact && !(all.margin > duration{}) ? "-" : time_text(all.margin);
  cells[4] = calls > 0 ? mark + time_text(all.busy / static_cast<double>(calls)) : "-";
  return cells;
}

inline bool has_estimates(const report& result) {
  return fields::part_set{result}.has(fields::part::estimated);
}

/// Lists the `most` scopes that matter most.
BUSYTIME_COLD void put_estimate_table(text_page& page, const vector<shown_scope>& scopes,
                                      std::size_t most) {
  text_table table = page.table(40);
  table.row("estimated totals", {"calls", "operations", "busy", "margin", "busy/call", "host"});
  for (const shown_scope& row : scopes) {
    if (row.rank >= most || row.path.empty()) continue;
    table.row(tree_label(row.path.size() - 1, row.path.back()), estimate_cells(row));
  }
  page.leave_out(scopes.size() - std::min(scopes.size(), most), "scope", "the estimates of ");
  page.out.push_back('\n');
  table.put_into(page.out);
}

BUSYTIME_COLD void put_estimates(text_page& page, const vector<shown_scope>& scopes,
                                 std::size_t most) {
  if (scopes.empty() || !has_estimates(page.result)) return;
  put_estimate_table(page, scopes, most);
  put_paragraph(page.out, "  ~ ",
                {"An estimate for traced and untraced turns together. Busy is within its margin "
                 "about 95% of the time. Everything below covers only the traced turns."});
  page.out.push_back('\n');
}

}  // namespace output
BUSYTIME_END_DETAIL
