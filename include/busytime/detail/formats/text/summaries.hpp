// The text report's tables of kernels, copies, API calls and unified memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "../values/kernel_name.hpp"
#include "../values/units.hpp"
#include "scope_blocks.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// The text lists this many kernels and API calls; the files hold them all.
inline constexpr std::size_t listed_rows = 20;

/// Explains the "*" after a kernel's name, in the text report and in the HTML report.
inline constexpr char slowed_by_tracing_note[] =
    "Tracing adds work to every block, so kernels with many quick blocks run up to about 10% "
    "longer than untraced. Busy time includes that.";

BUSYTIME_COLD void put_statistics_header(text_table& table, std::string_view title) {
  table.row(title, {"share", "total", "calls", "average", "median", "min", "max", "stddev"});
}

BUSYTIME_COLD void put_statistics(text_table& table, std::string_view label,
                                  const std::string& share, const statistics& row) {
  table.row(label,
            {share, time_text(row.sum), count(row.calls), time_text(row.average),
             time_text(row.median), time_text(row.min), time_text(row.max), time_text(row.stddev)});
}

/// The rows that a table has no room for, added up.
struct unlisted_rows {
  std::uint64_t rows = 0, calls = 0;
  duration sum{};
  double share = 0;
  bool marked = false;  ///< one of them would have had a "*"

  void add(const statistics& row, double row_share) {
    ++rows;
    calls += row.calls;
    sum += row.sum;
    share += row_share;
  }

  BUSYTIME_COLD void put_into(text_table& table) const {
    if (rows == 0) return;
    table.row(concat({"(", count(rows), " more)", marked ? " *" : ""}),
              {fine_percent(share), time_text(sum), count(calls)});
  }
};

BUSYTIME_COLD std::string shape_text(const std::array<std::uint32_t, 3>& size) {
  std::string out = count(size[0]);
  if (size[1] > 1 || size[2] > 1) put(out, {"x", count(size[1])});
  if (size[2] > 1) put(out, {"x", count(size[2])});
  return out;
}

BUSYTIME_COLD void put_launch(text_table& table, const launch_row& launch, bool one_of_several) {
  std::string text;
  if (one_of_several) put(text, {count(launch.calls, "call"), ": "});
  put(text, {"grid ", shape_text(launch.grid), ", block ", shape_text(launch.block), ", ",
             count(launch.registers, "register")});
  const std::uint64_t shared = std::uint64_t{launch.static_shared} + launch.dynamic_shared;
  if (shared > 0) put(text, {", ", bytes_text(shared), " shared"});
  if (launch.multiprocessors) {
    put(text, {", green context of ", count(*launch.multiprocessors, "SM")});
  }
  if (launch.waves) {
    put(text, {", ", *launch.waves < 0.005 ? "<0.01" : significant(*launch.waves), " waves"});
  }
  put(text, {", occupancy ", launch.occupancy ? percent(*launch.occupancy) : "n/a"});
  if (!launch.limiter.empty()) put(text, {" (", launch.limiter, ")"});
  table.note({text});
}

BUSYTIME_COLD void put_kernels(std::string& out, const summaries& tables) {
  if (tables.kernels.empty()) return;
  text_table table;
  put_statistics_header(table, "kernel");
  unlisted_rows rest;
  std::string names[listed_rows];
  bool any_slowed = false;
  for (std::size_t i = 0; i < tables.kernels.size(); ++i) {
    const kernel_row& row = tables.kernels[i];
    const bool slowed = std::any_of(row.launches.begin(), row.launches.end(),
                                    [](const launch_row& each) { return each.slowed_by_tracing; });
    any_slowed |= slowed;
    if (i >= listed_rows) {
      rest.marked |= slowed;
      rest.add(row, row.share);
      continue;
    }
    names[i] = short_kernel_name(row.name);
    std::size_t alike = 1;
    for (std::size_t j = 0; j < i; ++j) alike += names[j] == names[i] ? 1U : 0U;
    const std::string number = alike > 1 ? concat({" #", count(alike)}) : "";
    put_statistics(table, concat({names[i], number, slowed ? " *" : ""}), fine_percent(row.share),
                   row);
    const std::size_t launches = row.launches.size();
    const std::size_t shown = launches > listed_per_scope ? listed_per_scope - 1 : launches;
    for (std::size_t j = 0; j < shown; ++j) put_launch(table, row.launches[j], launches > 1);
    if (shown < launches) table.note({"and ", count(launches - shown, "more configuration")});
  }
  rest.put_into(table);
  out.push_back('\n');
  table.put_into(out);
  if (any_slowed) put_paragraph(out, "  * ", {slowed_by_tracing_note});
}

BUSYTIME_COLD std::string copy_label(const copy_row& row) {
  if (row.memory == "device" || row.memory == "unknown") return row.kind;
  return concat({row.kind, " ", row.memory});
}

BUSYTIME_COLD void put_copies(std::string& out, const summaries& tables) {
  if (tables.copies.empty()) return;
  text_table table;
  put_statistics_header(table, "copy or memset");
  for (const copy_row& row : tables.copies) {
    put_statistics(table, copy_label(row), fine_percent(row.share), row);
    std::string each;
    if (row.calls > 1) put(each, {" (", bytes_text(row.bytes / row.calls), " per call)"});
    table.note({bytes_text(row.bytes), each, " at ", rate_text(row.bytes_per_second), "; device ",
                time_text(row.sum), ", host ", time_text(row.host)});
  }
  out.push_back('\n');
  table.put_into(out);
}

BUSYTIME_COLD void put_api(std::string& out, const summaries& tables) {
  if (tables.api.empty()) return;
  text_table table;
  put_statistics_header(table, "API call");
  unlisted_rows rest;
  std::size_t listed = 0;
  std::string startup;
  for (const api_row& row : tables.api) {
    if (row.startup) {
      put_item(startup, ", ", {row.name, " ", time_text(row.sum)});
    } else if (listed++ < listed_rows) {
      put_statistics(table, row.name, fine_percent(row.share), row);
    } else {
      rest.add(row, row.share);
    }
  }
  rest.put_into(table);
  out.push_back('\n');
  if (listed > 0) table.put_into(out);
  if (!startup.empty()) put_paragraph(out, "start-up, set apart: ", {startup});
}

BUSYTIME_COLD std::string faults_text(const unified_memory_figures& memory) {
  return concat({count(memory.gpu_fault_groups, "GPU fault group"), " (",
                 time_text(memory.gpu_fault_time), "), ", count(memory.cpu_faults, "CPU fault"),
                 ", ", count(memory.thrashing, "thrashing event"), ", ",
                 count(memory.evictions, "eviction")});
}

BUSYTIME_COLD void put_unified_memory(std::string& out, const report& result) {
  if (!result.unified_memory) {
    if (result.unified_memory_reason.empty()) return;
    out.push_back('\n');
    put_paragraph(out, "unified memory: ", {"unavailable: ", result.unified_memory_reason});
    return;
  }
  out.push_back('\n');
  put_paragraph(out, "unified memory: ", {faults_text(*result.unified_memory)});
  if (result.unified_memory->migrations.empty()) return;
  text_table table;
  table.row("migration (not part of busy)", {"count", "bytes", "time"});
  for (const migration_row& row : result.unified_memory->migrations) {
    table.row(concat({row.direction, " ", row.cause}),
              {count(row.count), bytes_text(row.bytes), time_text(row.time)});
  }
  table.put_into(out);
}

/// A scope's summaries, one line per table.
BUSYTIME_COLD void put_contents_of(std::string& out, const scope_row& row) {
  std::string list;
  for (std::size_t i = 0; i < row.kernels.size() && i < listed_per_scope; ++i) {
    const kernel_row& kernel = row.kernels[i];
    put_item(list, ", ", {fitted(short_kernel_name(kernel.name), 70), " ", time_text(kernel.sum)});
  }
  if (row.kernels.size() > listed_per_scope) {
    put(list, {" and ", count(row.kernels.size() - listed_per_scope), " more"});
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
    if (call.startup || listed++ >= listed_per_scope) continue;
    put_item(list, ", ", {call.name, " ", time_text(call.sum)});
  }
  if (listed > listed_per_scope) put(list, {" and ", count(listed - listed_per_scope), " more"});
  if (!list.empty()) put_paragraph(out, "    API      ", {list});

  if (!row.unified_memory) return;
  const unified_memory_figures& memory = *row.unified_memory;
  std::uint64_t bytes = 0;
  for (const migration_row& migration : memory.migrations) bytes += migration.bytes;
  if (bytes + memory.gpu_fault_groups + memory.cpu_faults + memory.thrashing == 0) return;
  put_paragraph(out, "    unified  ",
                {"an estimate: ", bytes_text(bytes), " migrated, ", faults_text(memory)});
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

}  // namespace output
BUSYTIME_END_DETAIL
