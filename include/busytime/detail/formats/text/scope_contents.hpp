// The section "what scopes ran" of the text report.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "scope_blocks.hpp"
#include "summaries.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// A scope's summaries, one line per table.
BUSYTIME_COLD duration put_contents_of(std::string& out, const text_page& page,
                                       const scope_row& row) {
  const std::size_t most = page.limits.per_entry;
  const duration busy = row.self_busy.value_or(duration{});
  std::string list;
  for (std::size_t i = 0; i < row.kernels.size() && i < most; ++i) {
    const kernel_row& kernel = row.kernels[i];
    put_item(list, ", ",
             {page.cut(short_kernel_name(kernel.name), 70), " ", time_text(kernel.sum)});
  }
  if (row.kernels.size() > most) {
    put(list, {" and ", count(row.kernels.size() - most), " more"});
  }
  if (!list.empty()) put_paragraph(out, "    kernels  ", {list});

  list.clear();
  for (const copy_row& copy : row.copies) {
    put_item(list, ", ",
             {copy_label(copy), " ", bytes_text(copy.bytes), " in ", time_text(copy.sum), " (host ",
              time_text(copy.host), ")"});
  }
  if (!list.empty()) put_paragraph(out, "    copies   ", {list});

  list.clear();
  std::size_t listed = 0;
  for (const api_row& call : row.api) {
    if (call.startup || listed++ >= most) continue;
    put_item(list, ", ", {call.name, " ", time_text(call.sum)});
  }
  if (listed > most) put(list, {" and ", count(listed - most), " more"});
  if (!list.empty()) put_paragraph(out, "    API      ", {list});

  if (!row.unified_memory) return busy;
  const unified_memory_figures& memory = *row.unified_memory;
  std::uint64_t bytes = 0;
  for (const migration_row& migration : memory.migrations) bytes += migration.bytes;
  if (bytes + memory.gpu_fault_groups + memory.cpu_faults + memory.thrashing == 0) return busy;
  put_paragraph(out, "    unified  ",
                {"an estimate: ", bytes_text(bytes), " migrated, ", faults_text(memory)});
  return busy;
}

/// Whether the scopes' own summaries would say more than the tables above them do.
BUSYTIME_COLD bool contents_differ(const report& result) {
  if (result.unified_memory) return true;
  std::size_t launching = 0;
  for (const scope_row& row : result.scopes) {
    if (row.self_busy.value_or(duration{}).count() > 0) ++launching;
    if (row.calls > 0 && !row.api.empty()) return true;
  }
  return launching > 1 && (result.kernels.size() > 1 || result.copies.size() > 1);
}

BUSYTIME_COLD void put_scope_contents(text_page& page) {
  if (!page.is_full() && !contents_differ(page.result)) return;
  page.leave_out(
      put_scope_blocks(page, "what scopes ran", page.limits.scope_contents, put_contents_of),
      "scope", "the contents of ");
}

}  // namespace output
BUSYTIME_END_DETAIL
