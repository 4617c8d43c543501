// A device's collectives in the text report.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>

#include "../values/scope_paths.hpp"
#include "page.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// Lines for the device's account.
BUSYTIME_COLD void put_communication(text_page& page, const device_row& device) {
  if (!device.communication) return;
  const communication_figures& split = *device.communication;
  put_paragraph(page.out, "  ",
                {"computing ", time_text(split.computing), ", communication hidden by it ",
                 time_text(split.hidden), ", exposed communication ", time_text(split.exposed)});
}

BUSYTIME_COLD void put_collectives(text_page& page) {
  text_table table = page.table(40);
  table.row("collective", {"communicator", "calls", "bytes/call", "total", "average"});
  std::size_t rows = 0;
  for (const device_row& device : page.result.devices) {
    if (!device.communication) continue;
    for (const collective_row& row : device.communication->collectives) {
      if (++rows > page.limits.api_calls) continue;
      const std::uint64_t calls = std::max<std::uint64_t>(row.calls, 1);
      // The innermost scope is often NCCL's own range, which only repeats the name.
      scope_path path = row.path;
      if (!path.empty() && starts_with(path.back(), "nccl")) path.pop_back();
      table.row(concat({row.name, path.empty() ? "" : " in ", joined(path)}),
                {row.communicator.empty() ? "n/a" : fitted(row.communicator, 18), count(row.calls),
                 row.bytes ? bytes_text(*row.bytes / calls) : "n/a", time_text(row.sum),
                 time_text(row.sum / static_cast<double>(calls))});
    }
  }
  if (page.listed(rows, page.limits.api_calls, "collective") == 0) return;
  page.out.push_back('\n');
  table.put_into(page.out);
  page.out.append(
      "  A collective's time includes waiting for peers, which busytime-run --job takes out.\n");
}

}  // namespace output
BUSYTIME_END_DETAIL
