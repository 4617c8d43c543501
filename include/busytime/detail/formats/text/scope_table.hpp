// The text report's tree of scopes, and why they waited.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "../values/kernel_name.hpp"
#include "../values/rounding.hpp"
#include "layout.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// How many blockers, stalls, neighbours or kernels the text names for one scope.
inline constexpr std::size_t named_for_a_scope = 3;

/// A row's name, indented. Past a depth, a number stands in for more indentation.
BUSYTIME_COLD std::string tree_label(std::size_t depth, std::string_view name) {
  constexpr std::size_t deepest = 8;
  std::string out(2 * (depth < deepest ? depth : deepest), ' ');
  if (depth > deepest) put(out, {"[", count(depth + 1), "] "});
  out.append(name);
  return out;
}

/// "-" marks a figure that does not apply, and "n/a" one that could not be measured.
BUSYTIME_COLD word cell(const std::optional<duration>& time, bool applies) {
  return time || applies ? time_text(time) : word{"-"};
}

BUSYTIME_COLD void put_scope_rows(text_table& table, const report& result, const scope_row& row) {
  const bool called = row.calls > 0;
  const bool explained = !row.reason.empty() || result.source != source::cupti;
  const bool applies = called && explained;
  const word none{"-"};
  const word median = row.busy_per_call ? time_text(row.busy_per_call->median) : cell({}, applies);
  const word p99 = row.busy_per_call ? time_text(row.busy_per_call->p99) : cell({}, applies);
  const std::size_t depth = row.path.empty() ? 0 : row.path.size() - 1;
  table.row(tree_label(depth, row.path.empty() ? "" : std::string_view{row.path.back()}),
            {called ? count(row.calls) : none, count(row.operations), time_text(row.busy),
             time_text(row.self_busy), time_text(row.sum), median, p99, cell(row.gaps, applies),
             cell(row.delay, applies), cell(row.shared, applies), cell(row.elapsed, applies),
             row.calls > row.replayed_calls ? time_text(row.host) : none});
  if (row.streams.size() < 2) return;

  constexpr std::size_t most = 16;
  for (std::size_t i = 0; i < row.streams.size() && i < most; ++i) {
    const stream_figures& stream = row.streams[i];
    std::string label = concat({"| ", stream_label(stream)});
    if (result.devices.size() > 1) put(label, {", GPU ", decimal(stream.device)});
    table.row(tree_label(depth < 8 ? depth + 1 : 8, label),
              {"", count(stream.operations), time_text(stream.busy), "", time_text(stream.sum), "",
               "", stream.gaps ? time_text(stream.gaps) : word{}});
  }
  if (row.streams.size() > most) {
    table.row(tree_label(depth < 8 ? depth + 1 : 8,
                         concat({"| and ", count(row.streams.size() - most, "more stream")})),
              {});
  }
}

BUSYTIME_COLD void put_scope_table(std::string& out, const report& result) {
  enum : std::uint8_t { ops = 2, busy, self, sum, median, p99, gaps, delay, shared, elapsed };
  text_table table;
  table.row("scope", {"calls", "ops", "busy", "self", "sum", "median", "p99", "gaps", "delay",
                      "shared", "elapsed", "host"});
  // A column that would only repeat another, or say nothing, is left out.
  bool wanted[elapsed + 1] = {};
  for (const scope_row& row : result.scopes) {
    put_scope_rows(table, result, row);
    const duration all = row.busy.value_or(duration{});
    const duration own = row.self_busy.value_or(duration{});
    wanted[ops] |= row.busy || row.operations > 0;
    wanted[self] |= whole_ns(own) > 0 && whole_ns(own) < whole_ns(all);
    wanted[sum] |= row.sum.value_or(duration{}) > all * 1.01;
    wanted[median] |= row.busy_per_call && row.calls > 1;
    wanted[p99] |= row.busy_per_call && row.calls >= 100;
    wanted[gaps] |= row.gaps.has_value();
    wanted[delay] |= row.delay.has_value();
    wanted[shared] |= row.shared.value_or(duration{}).count() > 0;
    wanted[elapsed] |= row.elapsed.has_value();
  }
  for (std::size_t column = ops; column <= elapsed; ++column) {
    if (!wanted[column] && column != busy) table.hide(column);
  }
  for (const std::size_t column : {p99, self, ops, sum, median}) table.hide_if_tight(column);
  out.push_back('\n');
  table.put_into(out);
}

/// What a reader must know to trust a row's figures.
BUSYTIME_COLD void put_scope_notes(std::string& out, const report& result) {
  std::string_view last_reason;
  for (const scope_row& row : result.scopes) {
    std::string notes;
    // The dashes already say what a row without calls cannot have.
    const bool self_evident = row.calls == 0 && row.busy && result.complete;
    if (!row.reason.empty() && row.reason != result.reason && !self_evident) {
      put(notes, {row.reason == last_reason ? "the same reason" : std::string_view{row.reason}});
      last_reason = row.reason;
    }
    if (row.open_calls > 0) put_item(notes, "; ", {count(row.open_calls, "call"), " still open"});
    if (row.reason.empty() && row.partial_calls > 0) {
      put_item(notes, "; ", {count(row.partial_calls, "call"), " measured only in part"});
    }
    if (row.replayed_calls > 0 && row.replayed_calls < row.calls) {
      put_item(notes, "; ", {"host leaves out ", count(row.replayed_calls, "graph replay")});
    }
    if (row.reason.empty() && row.elapsed_calls > 0 && row.elapsed_calls < row.calls) {
      put_item(notes, "; ",
               {"elapsed covers ", count(row.elapsed_calls), " of ", count(row.calls, "call")});
    }
    if (!notes.empty()) put_paragraph(out, "  * ", {fitted(joined(row.path), 60), ": ", notes});
  }
}

/// "host 900 us, launch 2.00 us": the causes that make up a hundredth or more, largest first.
BUSYTIME_COLD void put_causes(std::string& out, std::string_view lead,
                              const std::optional<causes>& split) {
  if (!split) return;
  causes_ns parts = split_ns(*split, {});
  const std::int64_t least = whole_ns(split->total()) / 100;
  std::string list;
  for (;;) {
    std::size_t top = 0;
    for (std::size_t i = 1; i < cause_count; ++i) top = parts.of[i] > parts.of[top] ? i : top;
    if (parts.of[top] <= least || parts.of[top] <= 0) break;
    const duration time{static_cast<double>(parts.of[top]) / 1e6};
    put_item(list, ", ", {name_of(static_cast<cause>(top)), " ", time_text(time)});
    parts.of[top] = 0;
  }
  if (!list.empty()) put_paragraph(out, lead, {list});
}

BUSYTIME_COLD const char* how_it_blocked(const blocker& other) {
  switch (other.via) {
    case ordering::stream: return "earlier in the stream";
    case ordering::event: return "an event wait";
    case ordering::default_stream: return "default-stream ordering";
    case ordering::graph: return "a graph edge";
    default: return name_of(other.cause);
  }
}

/// Waiting beyond the usual hand-over between operations.
inline duration unusual(const std::optional<causes>& split) {
  return split ? split->total() - split->launch : duration{};
}

BUSYTIME_COLD void put_waits_of(std::string& out, const scope_row& row) {
  // Less than this changes nobody's reading of the row.
  const duration least = row.busy.value_or(duration{}) / 20 + duration{0.005};
  const duration waited = unusual(row.gap_causes) + unusual(row.delay_causes);
  const bool launches = row.gap_causes && row.gap_causes->launch > 4 * least;
  if (waited > least || launches) {
    put_causes(out, "    gaps     ", row.gap_causes);
    put_causes(out, "    delay    ", row.delay_causes);
    for (std::size_t i = 0; i < row.blockers.size() && i < named_for_a_scope; ++i) {
      const blocker& other = row.blockers[i];
      if (other.time < waited / 50) break;
      std::string where;
      if (other.via != ordering::stream) put(where, {" on ", stream_label(other.stream)});
      put_paragraph(out, i == 0 ? "    behind   " : "             ",
                    {fitted(work_label(other.path, other.kernel), 160), where, ": ",
                     time_text(other.time), ", ", how_it_blocked(other)});
    }
    std::string stalls;
    for (std::size_t i = 0; i < row.host_stalls.size() && i < named_for_a_scope; ++i) {
      put_item(stalls, ", ", {row.host_stalls[i].call, " ", time_text(row.host_stalls[i].time)});
    }
    if (!stalls.empty()) put_paragraph(out, "    host in  ", {stalls});
  }
  if (row.loading && *row.loading > least && *row.loading > row.host / 20) {
    put_paragraph(out, "    loading  ", {"modules took ", time_text(row.loading), " of host time"});
  }
  for (std::size_t i = 0; i < row.shared_with.size() && i < named_for_a_scope; ++i) {
    const neighbour& other = row.shared_with[i];
    if (other.time < least) break;
    put_paragraph(out, i == 0 ? "    beside   " : "             ",
                  {fitted(work_label(other.path, other.kernel), 160), ": ", time_text(other.time)});
  }
}

/// A section with a block for each scope that `put_block` has something to say about.
BUSYTIME_COLD void put_scope_blocks(std::string& out, const report& result, const char* title,
                                    void (*put_block)(std::string&, const scope_row&)) {
  std::string last;
  const scope_path* last_path = nullptr;
  for (const scope_row& row : result.scopes) {
    std::string block;
    put_block(block, row);
    if (block.empty()) continue;
    if (last_path == nullptr) put(out, {"\n", title, "\n"});
    // A scope that only wraps another would say the same twice.
    if (last_path != nullptr && block == last && within(row.path, *last_path)) {
      out.resize(out.rfind('\n', out.size() - last.size() - 2) + 1);
    }
    put(out, {"  ", fitted(joined(row.path), page_width - 2), "\n", block});
    last.swap(block);
    last_path = &row.path;
  }
}

}  // namespace output
BUSYTIME_END_DETAIL
