// Turns a report into text and files. docs/formats.md describes the formats.
#pragma once

#include <cstdio>
#include <string>

#include "../status.hpp"
#include "report.hpp"

#ifdef BUSYTIME_DECLARATIONS_ONLY

#include "write_declarations.hpp"

#else

#include "../detail/formats/write.hpp"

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

#endif
