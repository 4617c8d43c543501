// Turns a report into text and files. docs/formats.md describes the formats.
#pragma once

#include <cstdio>
#include <string>

#include "../options.hpp"
#include "../status.hpp"
#include "report.hpp"

#ifdef BUSYTIME_DECLARATIONS_ONLY

#include "write_declarations.hpp"

#else

#include "../detail/formats/write.hpp"

BUSYTIME_BEGIN

/// Prints the text report, in one write, and flushes `to`.
inline status print(const report& result, const text_options& options, std::FILE* to = stderr) {
  return detail::output::unless_out_of_memory(
      [&] { return detail::output::print_report(result, options, to); }, "out of memory");
}

inline status print(const report& result, std::FILE* to = stderr) {
  return print(result, text_options{}, to);
}

/// Writes a file whose ending picks the format: .txt, .json, .csv, .trace.json, .html or .prom;
/// or appends a line to a .jsonl file. It appears whole or not at all: after a failure, an older
/// file is as it was. A symbolic link is followed, and a device or pipe is written in place. Only
/// .txt obeys `options`.
inline status write(const report& result, const std::string& path, const text_options& options) {
  return detail::output::unless_out_of_memory(
      [&] { return detail::output::write_report(result, path, options); }, "out of memory");
}

inline status write(const report& result, const std::string& path) {
  return write(result, path, text_options{});
}

/// The report as JSON; empty if memory runs out.
[[nodiscard]] inline std::string to_json(const report& result) {
  return detail::output::unless_out_of_memory([&] { return detail::output::json_report(result); },
                                              "");
}

/// The text that `print` prints; empty if memory runs out.
[[nodiscard]] inline std::string to_text(const report& result, const text_options& options) {
  return detail::output::unless_out_of_memory(
      [&] { return detail::output::text_report_with(result, options); }, "");
}

[[nodiscard]] inline std::string to_text(const report& result) {
  return to_text(result, text_options{});
}

BUSYTIME_END

#endif
