// The text report's table of scopes, and the notes under it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "../values/names.hpp"
#include "../values/scope_paths.hpp"
#include "../values/units.hpp"
#include "layout.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// A row's name, indented. Past a depth, a number stands in for more indentation.
BUSYTIME_COLD std::string tree_label(std::size_t depth, std::string_view name) {
  constexpr std::size_t deepest = 8;
  std::string out(2 * std::min(depth, deepest), ' ');
  if (depth > deepest) put(out, {"[", count(depth + 1), "] "});
  out.append(name);
  return out;
}

/// "-" marks a figure that does not apply, and "n/a" one that could not be measured.
BUSYTIME_COLD std::string cell(const std::optional<duration>& time, bool applies) {
  return time || applies ? time_text(time) : "-";
}

BUSYTIME_COLD void put_scope_rows(text_table& table, const report& result, const scope_row& row) {
  const bool called = row.calls > 0;
  const bool explained = !row.reason.empty() || result.source != source::cupti;
  const bool applies = called && explained;
  const std::string none = "-";
  const std::string median =
      row.busy_per_call ? time_text(row.busy_per_call->median) : cell({}, applies);
  const std::string p99 = row.busy_per_call ? time_text(row.busy_per_call->p99) : cell({}, applies);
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
               "", stream.gaps ? time_text(stream.gaps) : ""});
  }
  if (row.streams.size() > most) {
    table.row(tree_label(depth < 8 ? depth + 1 : 8,
                         concat({"| and ", count(row.streams.size() - most, "more stream")})),
              {});
  }
}

BUSYTIME_COLD void put_scope_table(std::string& out, const report& result) {
  enum : std::uint8_t { ops = 1, busy, self, sum, median, p99, gaps, delay, shared, elapsed };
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

}  // namespace output
BUSYTIME_END_DETAIL
