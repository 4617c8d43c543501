// The line of the text report that says where speed would pay.
#pragma once

#include <string>

#include "../../base/sorting.hpp"
#include "../../base/unicode.hpp"
#include "../values/kernel_name.hpp"
#include "page.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// "solve 62% (31.0 ms)".
BUSYTIME_COLD std::string critical_text(const std::string& name, const what_if_figures& of,
                                        duration run) {
  return concat({fitted(name, 22), " ", percent(of.critical / run), " (", time_text(of.gain), ")"});
}

/// Names the scopes that hold most of the critical path themselves, and the kernel that gains most.
BUSYTIME_COLD void put_critical_path(text_page& page) {
  const report& result = page.result;
  if (!result.untraced || !(result.untraced->count() > 0)) return;
  const duration run = *result.untraced, least = run / 20;
  vector<double> own(result.scopes.size());
  vector<std::size_t> outer;
  for (std::size_t i = 0; i < own.size(); ++i) {
    const scope_row& row = result.scopes[i];
    while (!outer.empty() && !within(row.path, result.scopes[outer.back()].path)) outer.pop_back();
    if (!row.what_if || !row.what_if->gain || row.what_if->critical < least || row.calls == 0)
      continue;
    own[i] = row.what_if->critical.count();
    if (!outer.empty()) own[outer.back()] -= own[i];
    outer.push_back(i);
  }
  const kernel_row* best = nullptr;
  for (const kernel_row& kernel : result.kernels) {
    if (!kernel.what_if || !(kernel.what_if->gain >= least / 2)) continue;
    if (best == nullptr || kernel.what_if->gain > best->what_if->gain) best = &kernel;
  }
  const std::string_view title = "critical path (gain at 2x): ";
  const std::string last =
      best != nullptr ? critical_text(short_kernel_name(best->name), *best->what_if, run) : "";
  std::string list;
  for (const std::size_t i : largest_first(own)) {
    if (own[i] < least.count()) break;
    const std::string next =
        critical_text(joined(result.scopes[i].path), *result.scopes[i].what_if, run);
    if (!list.empty() && title.size() + list.size() + next.size() + last.size() + 11 > page_width)
      break;
    put_item(list, ", ", {next});
  }
  if (best != nullptr) put_item(list, "; ", {"kernel ", last});
  if (!list.empty()) put_paragraph(page.out, title, {list});
}

}  // namespace output
BUSYTIME_END_DETAIL
