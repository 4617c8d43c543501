// The scope table as CSV (RFC 4180), for spreadsheets.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "../base/containers/vector.hpp"
#include "../base/strings.hpp"
#include "../base/unicode.hpp"
#include "figures/table.hpp"
#include "values/names.hpp"
#include "values/scope_paths.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// Whether a spreadsheet could take a cell that starts like `text` for a formula. Some of them skip
/// spaces first, and some accept the full-width signs.
BUSYTIME_COLD bool starts_formula(std::string_view text) {
  for (character next{}; !text.empty(); text.remove_prefix(next.size)) {
    next = first_character(text);
    const char32_t code = next.code > 0xff00 && next.code < 0xff5f ? next.code - 0xfee0 : next.code;
    if (code == ' ' || code == '"' || code == 0xa0 || code == 0x3000) continue;
    return code == '=' || code == '+' || code == '-' || code == '@';
  }
  return false;
}

/// Whether a spreadsheet could turn `text`, such as the path "1/2", into a number or a date.
inline bool looks_numeric(std::string_view text) {
  return !text.empty() && text[0] >= '0' && text[0] <= '9' &&
         text.find_first_not_of("0123456789/.,:-+% eE") == std::string_view::npos;
}

/// A quoted cell on one line. An apostrophe goes before whatever could start a formula, also after
/// a semicolon or comma: a spreadsheet set to another separator starts a cell there.
BUSYTIME_COLD void csv_text(std::string& out, std::string_view text) {
  const std::string shown = printable(text);
  out.append(looks_numeric(shown) ? "\"'" : "\"");
  for (std::size_t i = 0; i < shown.size(); ++i) {
    const bool starts_cell = i == 0 || shown[i - 1] == ';' || shown[i - 1] == ',';
    if (starts_cell && starts_formula(std::string_view{shown}.substr(i))) out.push_back('\'');
    out.append(shown[i] == '"' ? 2 : 1, shown[i]);
  }
  out.push_back('"');
}

/// This many figures of the table come before the columns `file` to `reason`. Figures appended to
/// the table go after those, so that no column ever moves.
inline constexpr std::size_t figures_before_file = 32;

/// Appends `cell(figure)` for each figure, with `context` in its place among them.
template <class Cell>
void csv_figures(std::string& out, const vector<const figure*>& figures, std::string_view context,
                 Cell cell) {
  for (std::size_t i = 0; i < figures.size(); ++i) {
    if (figures[i]->in_csv) put(out, {",", cell(*figures[i])});
    if (i + 1 == figures_before_file) put(out, {",", context});
  }
}

BUSYTIME_COLD std::string csv_cell(const figure& written, const scope_row& row) {
  const figure_value value = written.read(row);
  if (const bool* flag = std::get_if<bool>(&value)) return *flag ? "1" : "0";
  return written.literal(row);
}

/// A table has no other place for what is wrong with a source as a whole.
BUSYTIME_COLD std::string csv_usage_reason(const report& result, const scope_row& row) {
  std::string reason = row.usage_reason;
  for (const usage_part part : usage_parts) {
    if (const source_state* source = source_of(result, part)) add_reason(reason, source->reason);
  }
  return reason;
}

BUSYTIME_COLD void csv_row(std::string& out, const report& result,
                           const vector<const figure*>& figures, const scope_row& row) {
  std::string context;
  csv_text(context, row.file);
  put(context, {",", row.file.empty() ? "" : decimal(row.line), ",", name_of(result.source), ",",
                result.complete ? "1" : "0", ",", count(result.sample), ",",
                result.recording ? "1" : "0", ","});
  csv_text(context, row.reason.empty() ? result.reason : row.reason);

  csv_text(out, joined(row.path));
  put(out, {",", count(row.path.size())});
  csv_figures(out, figures, context, [&](const figure& each) { return csv_cell(each, row); });
  if (asks_for_a_source(result)) {
    out.push_back(',');
    csv_text(out, csv_usage_reason(result, row));
  }
  out.append("\r\n");
}

BUSYTIME_COLD std::string csv_report(const report& result) {
  // Excel reads UTF-8 only after a byte-order mark.
  std::string out = "\xef\xbb\xbfpath,depth";
  const vector<const figure*> figures = figures_of(result);
  csv_figures(out, figures, "file,line,source,complete,sample,recording,reason",
              [](const figure& each) { return each.flat_key() + each.unit.suffix; });
  out.append(asks_for_a_source(result) ? ",usage_reason\r\n" : "\r\n");
  for (const scope_row& row : result.scopes) csv_row(out, result, figures, row);
  return out;
}

}  // namespace output
BUSYTIME_END_DETAIL
