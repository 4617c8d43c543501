// Turns a report into text and files. docs/formats.md describes the formats.
#pragma once

#include <cstdio>
#include <cstring>
#include <new>
#include <string>
#include <string_view>

#include "../detail/formats/csv.hpp"
#include "../detail/formats/html.hpp"
#include "../detail/formats/json.hpp"
#include "../detail/formats/text.hpp"
#include "../detail/formats/trace.hpp"
#include "../detail/os/file.hpp"
#include "../status.hpp"
#include "report.hpp"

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

BUSYTIME_BEGIN

/// Prints the text report, in one write, and flushes `to`.
inline status print(const report& result, std::FILE* to = stderr) {
  return detail::output::unless_out_of_memory(
      [&] { return detail::output::print_report(result, to); }, "out of memory");
}

/// Writes a file whose ending picks the format: .txt, .json, .csv, .trace.json or .html. The file
/// appears whole or not at all: after a failure, an older one is as it was. A symbolic link is
/// followed, and a device or pipe is written in place.
inline status write(const report& result, const std::string& path) {
  return detail::output::unless_out_of_memory(
      [&] { return detail::output::write_report(result, path); }, "out of memory");
}

/// The report as JSON; empty if memory runs out.
[[nodiscard]] inline std::string to_json(const report& result) {
  return detail::output::unless_out_of_memory([&] { return detail::output::json_report(result); },
                                              "");
}

/// The text that `print` prints; empty if memory runs out.
[[nodiscard]] inline std::string to_text(const report& result) {
  return detail::output::unless_out_of_memory([&] { return detail::output::text_report(result); },
                                              "");
}

BUSYTIME_END
