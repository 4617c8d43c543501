// Turns the votes of sampled stacks into a report's source lines.
#pragma once

#include <vector>

#include "../../fields/merge.hpp"
#include "../../fields/report.hpp"
#include "../names/catalog.hpp"
#include "../totals/line_votes.hpp"

BUSYTIME_BEGIN_DETAIL

/// Adds up equal lines, and keeps the few largest, in that order.
BUSYTIME_COLD std::vector<source_line> largest_lines(const std::vector<source_line>& all) {
  constexpr std::size_t most = 5;
  std::vector<source_line> lines;
  merge_lists(fields::type_of<decltype(lines)>(), &lines, {&all});
  while (lines.size() > most) lines.pop_back();
  return lines;
}

/// Shares `whole` out. What has gone to stacks that have no line is left out.
BUSYTIME_COLD std::vector<source_line> lines_of(line_votes from, duration whole,
                                                const catalog& names) {
  std::vector<source_line> all;
  if (from.votes.empty()) return all;
  // Of equal lines, the first names the callee.
  sort_by_key(from.votes,
              [&](const line_votes::vote& each) { return -1e9 * each.weight / from.total; });
  for (const line_votes::vote& each : from.votes) {
    const line_record* at = names.lines.find(each.stack);
    if (at == nullptr) continue;
    all.push_back({names.texts[at->file], static_cast<int>(at->line), names.texts[at->function],
                   names.texts[at->callee], names.texts[at->caller_file],
                   static_cast<int>(at->caller_line), whole * (each.weight / from.total)});
  }
  return largest_lines(all);
}

/// Says that `part` of a finding's stake lies in an idle time, a kernel or a copy that has these
/// `lines` and takes `whole` in all. Only the ratios of a finding's parts matter.
BUSYTIME_COLD void rests_on(finding& found, const std::vector<source_line>& lines, duration whole,
                            double part) {
  if (!(whole.count() > 0 && part > 0)) return;
  duration located{};
  for (const source_line& each : lines) {
    found.lines.push_back(each);
    located += found.lines.back().time = duration{each.time / whole * part};
  }
  // The rest keeps the shares right, until `locate_findings` removes it.
  found.lines.emplace_back().time = duration{part} - located;
}

BUSYTIME_END_DETAIL
