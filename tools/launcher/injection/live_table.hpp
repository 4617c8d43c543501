// What --live shows of one process: the parts of the text report that change, in a few lines.
#pragma once

#include <algorithm>
#include <busytime/detail/formats/text/report.hpp>
#include <string>

namespace injection {

/// The scopes that matter most, or the kernels of a program that has no scopes.
inline std::string live_table(const busytime::report& result, const busytime::text_options& options,
                              std::size_t lines) {
  using namespace busytime::detail;
  using namespace output;
  std::string title =
      concat({"busytime: process ", decimal(result.process), "; wall ", time_text(result.wall)});
  for (const busytime::device_row& device : result.devices) {
    if (!device.busy || device.operations == 0) continue;
    put(title, {"; GPU ", decimal(device.id), " busy ", time_text(*device.busy)});
  }
  const bool estimates = has_estimates(result);
  if (estimates) title.append(" in the traced turns");
  if (!result.lossless()) title.append("; INCOMPLETE");

  text_limits limits = short_limits[std::size(short_limits) - 1];
  // The title, the headings, and a line that says what is left out.
  limits.scopes = limits.kernels = std::max<std::size_t>(lines, 4) - 3;
  text_page page{result, limits};
  const fold_rules rules{limits.scopes, 4, options.filter.empty() && options.domain.empty()};
  const busytime::detail::vector<shown_scope> scopes = scope_view{result, options, rules}.scopes();
  std::size_t hidden = result.scopes.size();
  for (const shown_scope& scope : scopes) {
    page.scopes.push_back(&scope);
    hidden -= scope.rows;
  }
  const auto has_calls = [](const auto& row) { return row.calls + row.untraced_calls > 0; };
  if (std::any_of(scopes.begin(), scopes.end(), has_calls)) {
    estimates ? put_estimate_table(page, scopes, unlimited) : put_scope_table(page);
    if (hidden > 0) put(page.out, {"and ", count(hidden, "more scope"), "\n"});
  } else {
    put_kernels(page);
  }
  return title + (page.out.empty() ? "\n" : page.out);
}

}  // namespace injection
