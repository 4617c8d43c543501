// The text report's tables of kernels, copies, API calls and unified memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include <string>
#include <string_view>
#include <vector>

#include "../values/kernel_labels.hpp"
#include "../values/source_lines.hpp"
#include "../values/units.hpp"
#include "page.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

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

BUSYTIME_COLD void put_statistics_table(text_page& page, text_table& table) {
  constexpr std::size_t median = 4, min = 5, stddev = 7;
  for (const std::size_t column : {stddev, min, median}) table.hide_if_tight(column);
  page.out.push_back('\n');
  table.put_into(page.out);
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

BUSYTIME_COLD void put_launch(text_table& table, const text_page& page, const launch_row& launch,
                              bool one_of_several) {
  std::string text;
  if (one_of_several) put(text, {time_text(launch.sum), " in ", count(launch.calls, "call"), ": "});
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
  put(text, {", occupancy limit ", launch.occupancy ? percent(*launch.occupancy) : "n/a"});
  if (!launch.limiter.empty()) put(text, {" (", page.cut(launch.limiter, 100), ")"});
  table.note({text});
}

/// Returns how many configurations it left out.
BUSYTIME_COLD std::size_t put_launches(text_table& table, const text_page& page,
                                       const kernel_row& row, bool wanted) {
  const std::size_t launches = row.launches.size();
  const std::size_t shown = wanted ? std::min(launches, page.limits.per_entry) : 0;
  for (std::size_t i = 0; i < shown; ++i) put_launch(table, page, row.launches[i], launches > 1);
  return launches - shown;
}

/// Where a kernel or a copy is launched most.
BUSYTIME_COLD void put_launch_line(text_table& table, const text_page& page,
                                   const std::vector<source_line>& lines, duration whole) {
  if (lines.empty()) return;
  const double share = lines[0].time / whole;
  table.note({"at ", page.cut(line_text(lines[0]), page_width - 14), line_share_text(share)});
}

/// How many of the kernels are listed, and how many of those with their details.
struct kernel_room {
  std::size_t listed, detailed;
};

/// The kernels that hold 90% of the time get the lines of the details first.
BUSYTIME_COLD kernel_room room_for_kernels(const text_page& page) {
  const text_limits& limits = page.limits;
  if (page.is_full()) return {unlimited, unlimited};
  std::size_t needed = 0;
  for (double share = 0; needed < page.result.kernels.size() && share < 0.9; ++needed)
    share += page.result.kernels[needed].share;
  constexpr std::size_t lines_of_details = 3;
  const std::size_t room = limits.kernels + lines_of_details * limits.configured_kernels;
  const std::size_t listed = std::clamp(needed, limits.kernels, room);
  return {listed, (room - listed) / lines_of_details};
}

BUSYTIME_COLD void put_kernels(text_page& page) {
  const std::vector<kernel_row>& kernels = page.result.kernels;
  if (kernels.empty()) return;
  text_table table = page.table(56);
  put_statistics_header(table, "kernel");
  unlisted_rows rest;
  bool any_slowed = false;
  std::size_t unlisted_launches = 0;
  const kernel_room room = room_for_kernels(page);
  const std::size_t listed = page.listed(kernels.size(), room.listed, "kernel");
  const std::vector<std::string> labels = kernel_labels(kernels, listed, page.is_full() ? 100 : 52);
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const kernel_row& row = kernels[i];
    const bool slowed = std::any_of(row.launches.begin(), row.launches.end(),
                                    [](const launch_row& each) { return each.slowed_by_tracing; });
    any_slowed |= slowed;
    if (i >= listed) {
      rest.marked |= slowed;
      rest.add(row, row.share);
      continue;
    }
    put_statistics(table, concat({labels[i], slowed ? " *" : ""}), fine_percent(row.share), row);
    // The top kernels say where they are launched even if there is no room for details.
    if (i < room.detailed || i < std::min<std::size_t>(page.limits.configured_kernels, 3))
      put_launch_line(table, page, row.lines, row.sum);
    unlisted_launches += put_launches(table, page, row, i < room.detailed);
  }
  page.leave_out(unlisted_launches, "launch configuration");
  rest.put_into(table);
  put_statistics_table(page, table);
  if (any_slowed) put_paragraph(page.out, "  * ", {slowed_by_tracing_note});
}

BUSYTIME_COLD std::string copy_label(const copy_row& row) {
  if (row.memory == "device" || row.memory == "unknown") return row.kind;
  return concat({row.kind, " ", row.memory});
}

BUSYTIME_COLD void put_copies(text_page& page) {
  const std::vector<copy_row>& copies = page.result.copies;
  if (copies.empty()) return;
  text_table table = page.table(24);
  put_statistics_header(table, "copy or memset");
  const std::size_t listed = page.listed(copies.size(), page.limits.api_calls, "copy kind");
  for (std::size_t i = 0; i < listed; ++i) {
    const copy_row& row = copies[i];
    put_statistics(table, copy_label(row), fine_percent(row.share), row);
    std::string each;
    if (row.calls > 1) put(each, {" (", bytes_text(row.bytes / row.calls), " per call)"});
    table.note({bytes_text(row.bytes), each, " at ", rate_text(row.bytes_per_second), "; device ",
                time_text(row.sum), ", host ", time_text(row.host)});
    const bool matters = i < page.limits.configured_kernels && row.share >= 0.1;
    if (matters || page.is_full()) put_launch_line(table, page, row.lines, row.sum);
  }
  put_statistics_table(page, table);
}

BUSYTIME_COLD void put_api(text_page& page) {
  if (page.result.api.empty()) return;
  text_table table = page.table(40);
  put_statistics_header(table, "API call");
  unlisted_rows rest;
  std::size_t listed = 0;
  std::string startup;
  for (const api_row& row : page.result.api) {
    if (row.startup) {
      put_item(startup, ", ", {row.name, " ", time_text(row.sum)});
    } else if (listed++ < page.limits.api_calls) {
      put_statistics(table, row.name, fine_percent(row.share), row);
    } else {
      rest.add(row, row.share);
    }
  }
  rest.put_into(table);
  page.leave_out(rest.rows, "API call");
  listed > 0 ? put_statistics_table(page, table) : page.out.push_back('\n');
  if (!startup.empty()) put_paragraph(page.out, "start-up, set apart: ", {page.cut(startup, 150)});
}

BUSYTIME_COLD std::string faults_text(const unified_memory_figures& memory) {
  return concat({count(memory.gpu_fault_groups, "GPU fault group"), " (",
                 time_text(memory.gpu_fault_time), "), ", count(memory.cpu_faults, "CPU fault"),
                 ", ", count(memory.thrashing, "thrashing event"), ", ",
                 count(memory.evictions, "eviction")});
}

BUSYTIME_COLD void put_unified_memory(text_page& page) {
  const report& result = page.result;
  std::string& out = page.out;
  if (!result.unified_memory) {
    if (result.unified_memory_reason.empty()) return;
    out.push_back('\n');
    put_paragraph(out, "unified memory: ",
                  {"unavailable: ", page.cut(result.unified_memory_reason, page.limits.prose)});
    return;
  }
  out.push_back('\n');
  put_paragraph(out, "unified memory: ", {faults_text(*result.unified_memory)});
  const std::vector<migration_row>& migrations = result.unified_memory->migrations;
  if (migrations.empty()) return;
  text_table table = page.table(24);
  table.row("migration (not part of busy)", {"count", "bytes", "time"});
  const std::size_t listed =
      page.listed(migrations.size(), page.limits.api_calls, "migration kind");
  for (std::size_t i = 0; i < listed; ++i) {
    const migration_row& row = migrations[i];
    table.row(concat({row.direction, " ", row.cause}),
              {count(row.count), bytes_text(row.bytes), time_text(row.time)});
  }
  table.put_into(out);
}

}  // namespace output
BUSYTIME_END_DETAIL
