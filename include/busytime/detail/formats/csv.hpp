// The scope table as CSV (RFC 4180), for spreadsheets.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "../base/containers/vector.hpp"
#include "../base/strings.hpp"
#include "../base/unicode.hpp"
#include "json/report.hpp"
#include "values/figures.hpp"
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

/// These columns never move, as people read them by position. Other figures follow them.
inline constexpr std::string_view first_columns =
    "path,depth,calls,operations,busy_ns,self_busy_ns,sum_ns,span_ns,gaps_ns,delay_ns,shared_ns,"
    "elapsed_ns,loading_ns,host_ns,busy_min_ns,busy_median_ns,busy_p95_ns,busy_p99_ns,busy_max_ns,"
    "gap_host_ns,gap_dependency_ns,gap_contention_ns,gap_launch_ns,gap_other_ns,delay_host_ns,"
    "delay_dependency_ns,delay_contention_ns,delay_launch_ns,delay_other_ns,"
    "file,line,source,complete,sample,recording,reason,"
    "preempted_ns,gap_other_process_ns,delay_other_process_ns,"
    "latency_min_ns,latency_median_ns,latency_p95_ns,latency_p99_ns,latency_max_ns,";

/// Appends the headings, and returns the figure of each column. Null stands for `file` to `reason`.
BUSYTIME_COLD vector<const figure*> csv_columns(std::string& out, fields::part_set asked) {
  out.append(first_columns.substr(0, first_columns.size() - 1));
  const auto position = [](const figure* of) {
    const std::string key = concat({",", of != nullptr ? flat_key(*of) : "file", ","});
    return std::min(first_columns.find(key), first_columns.size());
  };
  vector<const figure*> columns{nullptr};
  for (const figure& each : scope_figures) {
    if (!asked.has(each.top->part)) continue;
    if (position(&each) == first_columns.size()) put(out, {",", flat_key(each)});
    columns.push_back(&each);
  }
  sort_by_key(columns, position);
  return columns;
}

/// As in JSON, but an absent figure is empty, and a flag is 1 or 0.
inline void csv_figure(std::string& out, const figure& written, const scope_row& row) {
  const fields::value held = written.in(&row);
  if (!held) return;
  if (held.of->what == fields::kind::flag)
    return out.push_back(fields::as<bool>(held.at) ? '1' : '0');
  json_writer cell{out, 0};
  const place in{written.holder, written.holder_in(&row), fields::offset_by(&row, written.base)};
  json_fields{cell}.put_value(nullptr, held, in);
  if (out.back() == 'l') out.resize(out.size() - 4);  // "null", for what is not finite
}

BUSYTIME_COLD void csv_context(std::string& out, const report& result, const scope_row& row) {
  csv_text(out, row.file);
  put(out, {",", row.file.empty() ? "" : decimal(row.line), ",", name_of(result.source), ",",
            result.complete ? "1" : "0", ",", count(result.sample), ",",
            result.recording ? "1" : "0", ","});
  csv_text(out, row.reason.empty() ? result.reason : row.reason);
}

/// A table has no other place for what is wrong with a sampler in general.
BUSYTIME_COLD std::string csv_usage_reason(const report& result, const scope_row& row) {
  std::string reason = row.usage_reason;
  for (const fields::field& each : fields::type_of<usage_sources>()) {
    add_reason(reason, sampler_of(result, each.part)->reason);
  }
  return reason;
}

BUSYTIME_COLD std::string csv_report(const report& result) {
  // Excel reads UTF-8 only after a byte-order mark.
  std::string out = "\xef\xbb\xbf";
  const fields::part_set asked{result};
  const vector<const figure*> columns = csv_columns(out, asked);
  out.append(asked.has(fields::part::samplers) ? ",usage_reason\r\n" : "\r\n");
  for (const scope_row& row : result.scopes) {
    csv_text(out, joined(row.path));
    put(out, {",", count(row.path.size())});
    for (const figure* each : columns) {
      out.push_back(',');
      each != nullptr ? csv_figure(out, *each, row) : csv_context(out, result, row);
    }
    if (asked.has(fields::part::samplers)) {
      out.push_back(',');
      csv_text(out, csv_usage_reason(result, row));
    }
    out.append("\r\n");
  }
  return out;
}

}  // namespace output
BUSYTIME_END_DETAIL
