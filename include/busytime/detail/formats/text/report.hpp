// The text report. docs/reports.md says how to read it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>

#include "../../../options.hpp"
#include "../../base/containers/vector.hpp"
#include "critical_path.hpp"
#include "estimates.hpp"
#include "latency.hpp"
#include "page.hpp"
#include "scope_contents.hpp"
#include "scope_table.hpp"
#include "summaries.hpp"
#include "usage.hpp"
#include "verdict.hpp"
#include "waits.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

inline bool selects_scopes(const text_options& options) {
  return options.depth > 0 || !options.filter.empty() || !options.domain.empty();
}

BUSYTIME_COLD void put_scopes(text_page& page, const vector<shown_scope>& scopes) {
  std::size_t shown = 0, folded = 0;
  for (const shown_scope& scope : scopes) {
    if (scope.rank >= page.limits.scopes) continue;
    page.scopes.push_back(&scope);
    shown += scope.rows;
    if (scope.rows > 1) folded += scope.rows;
  }
  page.leave_out(page.result.scopes.size() - shown, "scope");
  page.leave_out(folded, "folded scope", "the rows of ");
  if (page.scopes.empty()) {
    page.out.append(page.result.scopes.empty() ? "\nno scopes\n" : "\nno scope was selected\n");
    return;
  }
  put_scope_table(page);
  put_scope_notes(page);
  put_latencies(page);
  put_waits(page);
}

inline std::size_t lines_of(const std::string& text) {
  return static_cast<std::size_t>(std::count(text.begin(), text.end(), '\n'));
}

/// `asked_for` is set to the lines of the opt-in sections, which come on top of the page's length.
BUSYTIME_COLD std::string text_within(const text_limits& limits, const report& result,
                                      const vector<shown_scope>& scopes,
                                      const text_options& options, std::size_t& asked_for) {
  text_page page{result, limits};
  put_header(page);
  const std::size_t header = lines_of(page.out);
  put_cost(page);
  put_estimates(page, scopes,
                page.is_full() ? unlimited : std::min<std::size_t>(limits.scopes, 12));
  asked_for = lines_of(page.out) - header;
  put_devices(page);
  put_critical_path(page);
  put_findings(page);
  put_warnings(page);
  put_scopes(page, scopes);
  const std::size_t before = lines_of(page.out);
  usage_sections{page, page.is_full() ? unlimited : short_limits[0].kernels}.put_all();
  asked_for += lines_of(page.out) - before;
  put_kernels(page);
  put_collectives(page);
  put_copies(page);
  put_api(page);
  put_unified_memory(page);
  put_scope_contents(page);
  if (!page.left_out.empty()) {
    page.out.push_back('\n');
    put_paragraph(page.out, "left out: ",
                  {page.left_out,
                   result.recording ? ". busytime-report --full" : ". BUSYTIME_FULL=1 or --full",
                   selects_scopes(options) ? ", with no depth, filter or domain," : "",
                   " shows everything."});
  }
  return std::move(page.out);
}

BUSYTIME_COLD std::string text_report_with(const report& result, const text_options& options) {
  std::size_t asked_for = 0;
  if (options.full) {
    return text_within(no_limits, result, scope_view{result, options, {}}.scopes(), options,
                       asked_for);
  }
  // A few numbered siblings, such as "conv1" to "conv3", are more likely parts than repetitions.
  const fold_rules rules{short_limits[0].scopes, 4,
                         options.filter.empty() && options.domain.empty()};
  const vector<shown_scope> scopes = scope_view{result, options, rules}.scopes();
  std::string text;
  for (const text_limits& limits : short_limits) {
    text = text_within(limits, result, scopes, options, asked_for);
    if (lines_of(text) <= page_length + asked_for) break;
  }
  return text;
}

inline std::string text_report(const report& result) { return text_report_with(result, {}); }

}  // namespace output
BUSYTIME_END_DETAIL
