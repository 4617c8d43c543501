// Writes a report to a file or a stream, and turns a failure into a status.
#pragma once

#include <cstdio>
#include <new>
#include <string>

#include "../../report/report.hpp"
#include "../../status.hpp"
#include "../os/file.hpp"
#include "formats.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

BUSYTIME_COLD status write_report(const report& result, const std::string& path,
                                  const text_options& options) {
  const file_format<report>* format = format_of(path, report_formats);
  if (format == nullptr) return cannot_write(path, unknown_ending(report_formats));
  if (format->timeline == timeline_use::required && !result.timeline) {
    if (result.recording)
      return cannot_write(
          path,
          "the run was recorded without a timeline; record it again with BUSYTIME_TIMELINE=1");
    return cannot_write(path,
                        "no timeline was kept; set BUSYTIME_TIMELINE=1 or options::timeline before "
                        "tracing begins, or name the file in BUSYTIME_REPORT");
  }
  return write_as(*format, result, path, options);
}

BUSYTIME_COLD status print_report(const report& result, const text_options& options,
                                  std::FILE* to) {
  if (to == nullptr) return {"cannot print the report: the FILE* is null"};
  return print_status(write_stream(to, text_report_with(result, options)));
}

/// Returns `action()`, or `fallback` if memory runs out. `fallback` must be short enough for a
/// std::string to hold it without allocating.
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
