#include "input.hpp"

#include <iconv.h>

#include <algorithm>
#include <busytime/detail/base/strings.hpp>
#include <busytime/detail/base/unicode.hpp>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>

#include "reader.hpp"

namespace reports {
namespace {

namespace detail = busytime::detail;

/// Appends up to `most` bytes.
void read_more(std::FILE* from, std::string& to, std::size_t most) {
  char block[1 << 16];
  while (const std::size_t size = std::fread(block, 1, std::min(most, sizeof block), from)) {
    to.append(block, size);
    most -= size;
  }
  if (std::ferror(from) != 0) throw bad_input{std::strerror(errno)};
}

/// PowerShell's ">" writes UTF-16.
std::string from_utf16(std::string bytes) {
  std::string text(bytes.size() / 2 * 3, '\0');
  char *in = bytes.data(), *out = text.data();
  std::size_t in_left = bytes.size(), out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw bad_input{"it is UTF-16, which this system can't convert; save it as UTF-8"};
  }
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left > 0) throw bad_input{"it begins as UTF-16, but is cut short or damaged"};
  text.resize(text.size() - out_left);
  return text;
}

/// Without a byte-order mark.
std::string_view unmarked(std::string_view text) {
  return text.substr(detail::starts_with(text, "\xef\xbb\xbf") ? 3 : 0);
}

/// Without white space at its start.
std::string_view trimmed(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

bool is_recording(std::string_view start) {
  return detail::starts_with(trimmed(unmarked(start)), "busytime-recording");
}

input read(const std::string& path) {
  const bool is_piped = path == "-";
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file{
      is_piped ? stdin : std::fopen(path.c_str(), "re"), &std::fclose};
  if (!file) throw bad_input{std::strerror(errno)};
  std::string bytes;
  read_more(file.get(), bytes, 4096);
  if (is_recording(bytes)) {
    if (!is_piped && std::filesystem::is_regular_file(path)) return {busytime::replay(path)};
    throw bad_input{"a recording must be named as a regular file, and can't come through a pipe"};
  }
  const bool is_utf16 =
      detail::starts_with(bytes, "\xff\xfe") || detail::starts_with(bytes, "\xfe\xff");
  if (!is_utf16 && bytes.find('\0') != std::string::npos) {
    throw bad_input{
        "it is not text in UTF-8: it may be compressed, or UTF-16 with no byte-order mark"};
  }
  read_more(file.get(), bytes, SIZE_MAX);
  if (is_utf16) bytes = from_utf16(std::move(bytes));
  if (is_recording(bytes)) throw bad_input{"it is a recording in UTF-16; save it as UTF-8"};
  const std::string_view start = trimmed(unmarked(bytes));
  if (start.empty()) throw bad_input{"it is empty"};
  if (start[0] != '{' && start[0] != '[') {
    throw bad_input{"it is neither a JSON report nor a recording: it begins with \"" +
                    detail::printable(start.substr(0, 24)) + '"'};
  }
  return from_json(unmarked(bytes));
}

}  // namespace

input load(const std::string& path) {
  try {
    return read(path);
  } catch (const bad_input& why) {
    input nothing;
    nothing.outcome.error = "cannot read " + path + ": " + why.what();
    return nothing;
  }
}

}  // namespace reports
