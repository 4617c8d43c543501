// The text report's table of scopes, and the notes under it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "../../base/containers/vector.hpp"
#include "../values/figures.hpp"
#include "../values/names.hpp"
#include "../values/scope_paths.hpp"
#include "page.hpp"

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

struct scope_column {
  figure shown;
  bool is_per_call;
};

/// "-" marks a figure that does not apply, and "n/a" one that could not be measured.
BUSYTIME_COLD std::string scope_cell(const scope_column& column, const report& result,
                                     const scope_row& row) {
  const fields::row_test applies = column.shown->column.applies;
  if (applies != nullptr && !applies(result, row)) return "-";
  const fields::value held = column.shown.in(&row);
  if (!held) {
    const bool explained = !row.reason.empty() || result.source != source::cupti;
    return applies != nullptr || (row.calls > 0 && explained) ? "n/a" : "-";
  }
  if (!column.is_per_call) return figure_text(column.shown, held);
  const std::uint64_t calls =
      row.calls - (applies == fields::when::called_on_host ? row.replayed_calls : 0);
  if (calls == 0) return "-";
  return number_text(column.shown->unit, *number_of(held) / static_cast<double>(calls));
}

/// Blank unless streams have a field with the column's key.
BUSYTIME_COLD std::string stream_cell(const figure& shown, const stream_figures& stream) {
  for (const fields::field& each : fields::type_of<stream_figures>()) {
    if (each.key == nullptr || std::string_view{each.key} != shown->key) continue;
    if (const fields::value held = read(each, &stream)) return figure_text(shown, held);
    return shown->column.applies != nullptr ? "n/a" : "";
  }
  return "";
}

/// Whether two streams did the same work, to within a tenth of the time.
BUSYTIME_COLD bool are_alike(const stream_figures& a, const stream_figures& b) {
  const duration first = a.busy.value_or(duration{}), second = b.busy.value_or(duration{});
  return a.device == b.device && a.operations == b.operations && second <= first * 1.1 &&
         first <= second * 1.1 &&
         fields::family_of(a.name.value_or("")) == fields::family_of(b.name.value_or(""));
}

/// A stream, and how many others it stands for.
struct shown_stream {
  const stream_figures* stream;
  std::size_t alike;
};

/// The streams to list. If they are many, the busiest come first, and stand for those like them.
BUSYTIME_COLD vector<shown_stream> shown_streams(const scope_row& row, std::size_t most) {
  const bool folds = most != unlimited && row.streams.size() > std::min<std::size_t>(most, 2);
  vector<double> weights;
  weights.reserve(row.streams.size());
  for (const stream_figures& each : row.streams) {
    weights.push_back(folds ? each.busy.value_or(duration{}).count() : 0);
  }
  vector<shown_stream> shown;
  for (const std::size_t index : largest_first(weights)) {
    const stream_figures& stream = row.streams[index];
    std::size_t i = folds ? 0 : shown.size();
    while (i < shown.size() && !are_alike(*shown[i].stream, stream)) ++i;
    if (i < shown.size()) {
      ++shown[i].alike;
    } else if (shown.size() < most) {
      shown.push_back({&stream, 0});
    }
  }
  return shown;
}

/// Returns whether one of the scope's streams has no row of its own.
BUSYTIME_COLD bool put_scope_rows(text_table& table, const vector<scope_column>& columns,
                                  const text_page& page, const shown_scope& row) {
  const std::size_t depth = row.path.empty() ? 0 : row.path.size() - 1;
  vector<std::string> cells;
  for (const scope_column& column : columns) cells.push_back(scope_cell(column, page.result, row));
  table.row(tree_label(depth, row.path.empty() ? "" : row.path.back()), std::move(cells));
  if (row.streams.size() < 2) return false;

  const std::size_t stream_depth = std::min(depth + 1, deepest_indent);
  const vector<shown_stream> shown = shown_streams(row, page.limits.streams);
  std::size_t rest = row.streams.size();
  for (const shown_stream& each : shown) {
    std::string label = concat({"| ", stream_label(*each.stream)});
    if (page.result.devices.size() > 1) put(label, {", GPU ", decimal(each.stream->device)});
    if (each.alike > 0) put(label, {", and ", count(each.alike), " alike"});
    vector<std::string> own;
    for (const scope_column& column : columns)
      own.push_back(stream_cell(column.shown, *each.stream));
    table.row(tree_label(stream_depth, label), std::move(own));
    rest -= 1 + each.alike;
  }
  if (rest > 0 && !shown.empty()) {
    table.row(tree_label(stream_depth, concat({"| and ", count(rest, "more stream")})), {});
  }
  return shown.size() < row.streams.size();
}

/// A column that would only repeat another, or be empty, is left out.
BUSYTIME_COLD vector<scope_column> wanted_columns(const text_page& page) {
  bool repeated = false;
  for (const scope_row* row : page.scopes) repeated |= row->calls > 1;
  vector<scope_column> columns;
  for (const figure* each : column_figures()) {
    const fields::column_rule& rule = each->leaf->column;
    bool wanted = false;
    for (const scope_row* row : page.scopes) {
      wanted |= rule.wanted != nullptr ? rule.wanted(page.result, *row) : bool{each->in(row)};
    }
    if (!wanted) continue;
    if (!repeated || rule.divided != fields::per_call::only) columns.push_back({*each, false});
    if (repeated && rule.divided != fields::per_call::no) columns.push_back({*each, true});
  }
  return columns;
}

BUSYTIME_COLD void put_scope_table(text_page& page) {
  const vector<scope_column> columns = wanted_columns(page);
  vector<std::string> headings;
  int last_to_drop = 0;
  for (const scope_column& column : columns) {
    headings.push_back(concat({column.shown->column.heading, column.is_per_call ? "/call" : ""}));
    last_to_drop = std::max(last_to_drop, column.shown->column.drop_order);
  }
  text_table table = page.table(40);
  table.row("scope", std::move(headings));
  std::size_t with_unlisted_streams = 0;
  for (const shown_scope* row : page.scopes) {
    if (put_scope_rows(table, columns, page, *row)) ++with_unlisted_streams;
  }
  page.leave_out(with_unlisted_streams, "scope", "streams of ");
  for (int turn = 1; turn <= last_to_drop; ++turn) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      // A figure that has two columns keeps the one per call.
      const bool is_twin = i > 0 && columns[i - 1].shown.leaf == columns[i].shown.leaf;
      const bool has_twin =
          i + 1 < columns.size() && columns[i + 1].shown.leaf == columns[i].shown.leaf;
      const fields::column_rule& rule = columns[i].shown->column;
      const bool stays = is_twin || (rule.divided == fields::per_call::also && !has_twin);
      if (rule.drop_order == turn && !stays) table.hide_if_tight(i);
    }
  }
  page.out.push_back('\n');
  table.put_into(page.out);
}

/// What a reader must know to trust a row's figures.
BUSYTIME_COLD void put_scope_notes(text_page& page) {
  const report& result = page.result;
  std::size_t noted = 0;
  std::string_view last_reason;
  for (const scope_row* shown : page.scopes) {
    const scope_row& row = *shown;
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
    if (notes.empty() || noted++ >= page.limits.notes) continue;
    put_paragraph(page.out, "  * ",
                  {page.cut(joined(row.path), 60), ": ", page.cut(notes, page.limits.prose)});
  }
  page.listed(noted, page.limits.notes, "note");
}

}  // namespace output
BUSYTIME_END_DETAIL
