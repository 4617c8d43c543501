// The text report. docs/reports.md says how to read it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "../figures/table.hpp"
#include "../values/names.hpp"
#include "scope_table.hpp"
#include "summaries.hpp"
#include "waits.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

BUSYTIME_COLD std::string losses_text(const losses& lost) {
  std::string list;
  for (const loss_figure& each : loss_figures) {
    if (lost.*each.number > 0) put_item(list, ", ", {count(lost.*each.number), " ", each.label});
  }
  return list;
}

BUSYTIME_COLD void put_header(std::string& out, const report& result) {
  std::string title = concat({result.recording ? "a recording; " : "", "source ",
                              result.source == source::cupti    ? "CUPTI"
                              : result.source == source::events ? "events"
                                                                : "none (host time only)"});
  if (result.rank) put(title, {"; rank ", decimal(*result.rank)});
  put(title, {"; wall ", time_text(result.wall)});
  if (result.observed.count() > 0 && result.observed < result.wall * 0.99) {
    put(title, {", observed ", time_text(result.observed)});
  }
  const std::string lost = losses_text(result.lost);
  if (!result.complete) title.append("; INCOMPLETE");
  if (!lost.empty()) {
    put(title, {result.complete ? "; " : ": ", lost});
  } else if (result.complete && result.source == source::cupti) {
    title.append("; nothing dropped, untimed, pending or late");
  }
  put_paragraph(out, "busytime: ", {title});

  if (result.sample > 1) {
    put_paragraph(out, "sampled: ",
                  {"one window in ", count(result.sample), "; totals cover only those windows"});
  }
  if (!result.reason.empty()) {
    put_paragraph(out,
                  result.source == source::cupti ? "reason: " : "busy is n/a: ", {result.reason});
  }
  for (const device_row& device : result.devices) {
    if (device.operations == 0 && result.devices.size() > 1) continue;
    put_paragraph(
        out, concat({"GPU ", decimal(device.id), ": "}),
        {device.name, device.name.empty() ? "" : ", ", "busy ", time_text(device.busy),
         device.busy ? " in " : "", device.busy ? count(device.operations, "operation") : ""});
  }
}

BUSYTIME_COLD void put_findings(std::string& out, const report& result) {
  if (result.findings.empty()) return;
  out.append("\nfindings\n");
  std::size_t number = 0;
  for (const finding& found : result.findings) {
    std::string kind = found.kind;
    std::replace(kind.begin(), kind.end(), '_', ' ');
    std::string location;
    if (!found.path.empty()) put(location, {" in ", fitted(joined(found.path), 160)});
    if (!found.file.empty()) {
      const std::string_view file = std::string_view{found.file}.substr(found.file.rfind('/') + 1);
      put(location, {" (", file, ":", decimal(found.line), ")"});
    }
    put_paragraph(out, concat({"  ", count(++number), ". "}),
                  {kind, location, ": ", time_text(found.at_stake), " at stake"});
    put_paragraph(out, "     ", {found.evidence});
    put_paragraph(out, "     ", {found.remedy});
  }
}

BUSYTIME_COLD std::string text_report(const report& result) {
  std::string out;
  put_header(out, result);
  for (const std::string& warning : result.warnings) put_paragraph(out, "warning: ", {warning});
  if (result.scopes.empty()) {
    out.append("\nno scopes\n");
  } else {
    put_scope_table(out, result);
    put_scope_notes(out, result);
  }
  put_scope_blocks(out, result, "why scopes waited", put_waits_of);
  put_kernels(out, result);
  put_copies(out, result);
  put_api(out, result);
  put_unified_memory(out, result);
  if (contents_differ(result)) put_scope_blocks(out, result, "what scopes ran", put_contents_of);
  put_findings(out, result);
  return out;
}

}  // namespace output
BUSYTIME_END_DETAIL
