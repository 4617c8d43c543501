// The formats of a report. `write`, BUSYTIME_REPORT, their error messages, and busytime-run's
// checks and help all use this table. To add a format, write its function and add an entry here.
#pragma once

#include <string_view>

#include "../os/appended_file.hpp"
#include "csv.hpp"
#include "format.hpp"
#include "html/report.hpp"
#include "json/report.hpp"
#include "prometheus/text.hpp"
#include "text/report.hpp"
#include "trace.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

inline constexpr file_format<report> report_formats[] = {
    {".txt", "the text report", text_report, timeline_use::none,
     [](const report& result, std::string_view /*path*/, const text_options& options) {
       return text_report_with(result, options);
     }},
    {".json", "every figure, for scripts", json_report},
    {".csv", "the scope table, for spreadsheets", csv_report},
    {".trace.json", "a timeline of the latest activity, for Perfetto", trace_report,
     timeline_use::required},
    {".html", "an interactive page", html_report, timeline_use::if_kept},
    {".prom", "metrics, for node_exporter's textfile collector", nullptr, timeline_use::none,
     prometheus_report},
    {".jsonl", "a line of JSON per interval, appended", nullptr, timeline_use::none,
     [](const report& result, std::string_view /*path*/, const text_options& /*options*/) {
       return json_line(result);
     },
     append_line},
};

}  // namespace output

/// The ending of `path` that picks a format; empty if it has none.
inline std::string_view report_ending(std::string_view path) {
  const auto* format = output::format_of(path, output::report_formats);
  return format != nullptr ? format->ending : std::string_view{};
}

/// Whether a report can be written to `path` only if a timeline was kept.
inline bool needs_timeline(std::string_view path) {
  const auto* format = output::format_of(path, output::report_formats);
  return format != nullptr && format->timeline == output::timeline_use::required;
}

/// Whether a report that is written to `path` shows the timeline.
inline bool shows_timeline(std::string_view path) {
  const auto* format = output::format_of(path, output::report_formats);
  return format != nullptr && format->timeline != output::timeline_use::none;
}

BUSYTIME_END_DETAIL
