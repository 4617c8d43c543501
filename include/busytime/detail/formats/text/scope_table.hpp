// The text report's table of scopes, and the notes under it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "../figures/table.hpp"
#include "../values/names.hpp"
#include "../values/scope_paths.hpp"
#include "layout.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

inline constexpr std::size_t deepest_indent = 8;

/// A row's name, indented. Below `deepest_indent`, the depth is shown as a number instead.
BUSYTIME_COLD std::string tree_label(std::size_t depth, std::string_view name) {
  std::string out(2 * std::min(depth, deepest_indent), ' ');
  if (depth > deepest_indent) put(out, {"[", count(depth + 1), "] "});
  out.append(name);
  return out;
}

/// "-" marks a figure that does not apply, and "n/a" one that could not be measured.
BUSYTIME_COLD std::string scope_cell(const figure& shown, const report& result,
                                     const scope_row& row) {
  const row_test applies = shown.column.applies;
  if (applies != nullptr && !applies(result, row)) return "-";
  const figure_value value = shown.read(row);
  if (is_present(value)) return shown.unit.text(value);
  const bool explained = !row.reason.empty() || result.source != source::cupti;
  return applies != nullptr || (row.calls > 0 && explained) ? "n/a" : "-";
}

/// Like `scope_cell`, but blank where the figure does not apply.
BUSYTIME_COLD std::string stream_cell(const figure& shown, const report& result,
                                      const scope_row& stream) {
  std::string cell = shown.is_per_stream ? scope_cell(shown, result, stream) : "";
  return cell == "-" ? "" : cell;
}

BUSYTIME_COLD void put_scope_rows(text_table& table, const std::vector<const figure*>& columns,
                                  const report& result, const scope_row& row) {
  const auto add = [&](std::size_t depth, std::string_view name, const scope_row& from, auto cell) {
    std::vector<std::string> cells;
    cells.reserve(columns.size());
    for (const figure* column : columns) cells.push_back(cell(*column, result, from));
    table.row(tree_label(depth, name), std::move(cells));
  };
  const std::size_t depth = row.path.empty() ? 0 : row.path.size() - 1;
  add(depth, row.path.empty() ? "" : std::string_view{row.path.back()}, row, scope_cell);
  if (row.streams.size() < 2) return;

  constexpr std::size_t listed_streams = 16;
  const std::size_t stream_depth = std::min(depth + 1, deepest_indent);
  for (std::size_t i = 0; i < std::min(row.streams.size(), listed_streams); ++i) {
    const stream_figures& stream = row.streams[i];
    std::string label = concat({"| ", stream_label(stream)});
    if (result.devices.size() > 1) put(label, {", GPU ", decimal(stream.device)});
    add(stream_depth, label, as_row(stream), stream_cell);
  }
  if (row.streams.size() > listed_streams) {
    const std::string rest = count(row.streams.size() - listed_streams, "more stream");
    table.row(tree_label(stream_depth, concat({"| and ", rest})), {});
  }
}

/// A column that would only repeat another, or be empty, is left out.
BUSYTIME_COLD bool is_wanted(const figure& shown, const report& result) {
  if (shown.column.wanted == nullptr) return any_row_has(result, shown);
  return std::any_of(result.scopes.begin(), result.scopes.end(),
                     [&](const scope_row& row) { return shown.column.wanted(result, row); });
}

BUSYTIME_COLD void put_scope_table(std::string& out, const report& result) {
  std::vector<const figure*> columns;
  std::vector<std::string> headings;
  int last_to_drop = 0;
  for (const figure* each : column_figures()) {
    if (!is_wanted(*each, result)) continue;
    columns.push_back(each);
    headings.emplace_back(each->column.heading);
    last_to_drop = std::max(last_to_drop, each->column.drop_order);
  }
  text_table table;
  table.row("scope", std::move(headings));
  for (const scope_row& row : result.scopes) put_scope_rows(table, columns, result, row);
  for (int turn = 1; turn <= last_to_drop; ++turn) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (columns[i]->column.drop_order == turn) table.hide_if_tight(i);
    }
  }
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
