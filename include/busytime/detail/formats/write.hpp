// Writes a report to a file or a stream, and turns a failure into a status.
#pragma once

#include <cstdio>
#include <cstring>
#include <new>
#include <string>
#include <string_view>

#include "../../report/report.hpp"
#include "../../status.hpp"
#include "../os/file.hpp"
#include "csv.hpp"
#include "html/report.hpp"
#include "json/report.hpp"
#include "text/report.hpp"
#include "trace.hpp"

BUSYTIME_BEGIN_DETAIL

/// The ending of `path` that picks a format: ".trace.json", ".json", ".csv", ".html" or ".txt".
/// Empty if it has none of them.
inline std::string_view report_ending(std::string_view path) {
  for (const char* ending : {".trace.json", ".json", ".csv", ".html", ".txt"}) {
    if (detail::ends_with(path, ending)) return ending;
  }
  return {};
}

namespace output {

BUSYTIME_COLD status cannot_write(const std::string& path, std::string_view why) {
  return {concat({"cannot write the report to \"", printable(path), "\": ", why})};
}

BUSYTIME_COLD std::string in_format(const report& result, std::string_view ending) {
  if (ending == ".json") return json_report(result);
  if (ending == ".csv") return csv_report(result);
  if (ending == ".trace.json") return trace_report(result);
  if (ending == ".html") return html_report(result);
  return text_report(result);
}

BUSYTIME_COLD status write_report(const report& result, const std::string& path) {
  const std::string_view ending = report_ending(path);
  if (ending.empty()) {
    return cannot_write(path, "unknown ending; use .txt, .json, .csv, .trace.json or .html");
  }
  if (ending == ".trace.json" && !result.timeline) {
    return cannot_write(path,
                        "no timeline was kept; set BUSYTIME_TIMELINE=1 or options::timeline before "
                        "tracing begins, or name the file in BUSYTIME_REPORT");
  }
  const int error = save(path, in_format(result, ending));
  return error == 0 ? status{} : cannot_write(path, std::strerror(error));
}

BUSYTIME_COLD status print_report(const report& result, std::FILE* to) {
  if (to == nullptr) return {concat({"cannot print the report: the FILE* is null"})};
  const int error = write_stream(to, text_report(result));
  return error == 0 ? status{}
                    : status{concat({"cannot print the report: ", std::strerror(error)})};
}

/// What `action` returns, or `fallback`, which is short enough to need no allocation.
template <class Action>
auto unless_out_of_memory(Action action, [[maybe_unused]] const char* fallback) {
#ifdef __cpp_exceptions
  try {
    return action();
  } catch (const std::bad_alloc&) {
    return decltype(action()){fallback};
  }
#else
  return action();
#endif
}

}  // namespace output
BUSYTIME_END_DETAIL
