// Turns a report into text and files. docs/reports.md describes the formats.
#pragma once

#include <cstdio>
#include <string>

#include "../detail/api/queries.hpp"

BUSYTIME_BEGIN_DETAIL

// A call uses the file's own writers if write.hpp has declared a better `writers_of` by then, and
// otherwise the engine's. The choice is a template argument, so the two never share a symbol.
struct this_file {};

#ifdef BUSYTIME_DISABLE
struct no_writers {
  static std::string render(const report&, const text_options&, abi::output) { return {}; }
};
template <class File>
no_writers writers_of(File);
#else
template <class File>
queries<> writers_of(File);
#endif

#define BUSYTIME_WRITER \
  template <class File = detail::this_file, class Writers = decltype(writers_of(File{}))>

BUSYTIME_END_DETAIL

BUSYTIME_BEGIN_API

/// Prints the text report, in one write, and flushes `to`.
BUSYTIME_WRITER status print(const report& result, const text_options& options,
                             std::FILE* to = stderr) {
  return {Writers::render(result, options, {abi::output::to_stream, to, {}})};
}

BUSYTIME_WRITER status print(const report& result, std::FILE* to = stderr) {
  return print<File, Writers>(result, text_options{}, to);
}

/// Writes a file whose ending picks the format: .txt, .json, .csv, .trace.json, .html or .prom;
/// or appends a line to a .jsonl file. It appears in full or not at all: after a failure, an older
/// file is as it was. A symbolic link is followed, and a device or pipe is written in place. Only
/// .txt obeys `options`.
BUSYTIME_WRITER status write(const report& result, const std::string& path,
                             const text_options& options = {}) {
  const abi::output to{abi::output::to_file, nullptr, {path.data(), path.size()}};
  return {Writers::render(result, options, to)};
}

/// The report as JSON; empty if memory runs out, or if there is no engine.
BUSYTIME_WRITER [[nodiscard]] std::string to_json(const report& result) {
  return Writers::render(result, {}, {abi::output::as_json, nullptr, {}});
}

/// The text that `print` prints; empty if memory runs out, or if there is no engine.
BUSYTIME_WRITER [[nodiscard]] std::string to_text(const report& result,
                                                  const text_options& options = {}) {
  return Writers::render(result, options, {abi::output::as_text, nullptr, {}});
}

BUSYTIME_END_API

#undef BUSYTIME_WRITER
