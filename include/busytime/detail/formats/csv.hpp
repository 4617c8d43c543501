// The scope table as CSV (RFC 4180), for spreadsheets.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "../base/unicode.hpp"
#include "values/names.hpp"
#include "values/rounding.hpp"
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

BUSYTIME_COLD void csv_ns(std::string& out, optional_ns time) {
  put(out, {",", time ? decimal(*time) : ""});
}

BUSYTIME_COLD void csv_causes(std::string& out, const std::optional<causes>& split,
                              optional_ns total) {
  if (!split) return put(out, {",,,,,"});
  for (const std::int64_t part : split_ns(*split, total)) csv_ns(out, part);
}

BUSYTIME_COLD void csv_row(std::string& out, const report& result, const scope_row& row) {
  csv_text(out, joined(row.path));
  put(out, {",", count(row.path.size()), ",", count(row.calls), ",", count(row.operations)});
  const optional_ns gaps = gaps_ns(row.busy, row.gaps, row.span);
  for (const auto* time : {&row.busy, &row.self_busy, &row.sum, &row.span}) {
    csv_ns(out, whole_ns_if(*time));
  }
  csv_ns(out, gaps);
  for (const auto* time : {&row.delay, &row.shared, &row.elapsed, &row.loading}) {
    csv_ns(out, whole_ns_if(*time));
  }
  csv_ns(out, whole_ns(row.host));
  if (row.busy_per_call) {
    const distribution& each = *row.busy_per_call;
    for (const duration time : {each.min, each.median, each.p95, each.p99, each.max}) {
      csv_ns(out, whole_ns(time));
    }
  } else {
    out.append(",,,,,");
  }
  csv_causes(out, row.gap_causes, gaps);
  csv_causes(out, row.delay_causes, whole_ns_if(row.delay));
  out.push_back(',');
  csv_text(out, row.file);
  put(out, {",", row.file.empty() ? "" : decimal(row.line), ",", name_of(result.source), ",",
            result.complete ? "1" : "0", ",", count(result.sample), ",",
            result.recording ? "1" : "0", ","});
  csv_text(out, row.reason.empty() ? result.reason : row.reason);
  out.append("\r\n");
}

BUSYTIME_COLD std::string csv_report(const report& result) {
  // Excel reads UTF-8 only after a byte-order mark.
  std::string out =
      "\xef\xbb\xbf"
      "path,depth,calls,operations,busy_ns,self_busy_ns,sum_ns,span_ns,gaps_ns,delay_ns,shared_ns,"
      "elapsed_ns,loading_ns,host_ns,busy_min_ns,busy_median_ns,busy_p95_ns,busy_p99_ns,"
      "busy_max_ns,gap_host_ns,gap_dependency_ns,gap_contention_ns,gap_launch_ns,gap_other_ns,"
      "delay_host_ns,delay_dependency_ns,delay_contention_ns,delay_launch_ns,delay_other_ns,"
      "file,line,source,complete,sample,recording,reason\r\n";
  for (const scope_row& row : result.scopes) csv_row(out, result, row);
  return out;
}

}  // namespace output
BUSYTIME_END_DETAIL
