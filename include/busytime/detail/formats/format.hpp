// What a file format is, and how a path picks one from a table of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "../../options.hpp"
#include "../../status.hpp"
#include "../base/unicode.hpp"
#include "../os/new_file.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

enum class timeline_use : std::uint8_t { none, if_kept, required };

/// A format for a `report` or for an `mpi::job_report`.
template <class Report>
struct file_format {
  std::string_view ending;
  std::string_view description;  ///< for busytime-run --help
  std::string (*render)(const Report&);
  timeline_use timeline = timeline_use::none;
  /// Replaces `render` in a format that needs its path or obeys `text_options`.
  std::string (*render_with)(const Report&, std::string_view path, const text_options&) = nullptr;
  /// Puts the rendered bytes at a path, and returns 0 or an errno value.
  int (*store)(const std::string& path, std::string_view bytes) = save;
};

/// The format with the longest ending that `path` has; null if it has none.
template <class Format, std::size_t Size>
const Format* format_of(std::string_view path, const Format (&formats)[Size]) {
  const Format* best = nullptr;
  for (const Format& each : formats) {
    if (!ends_with(path, each.ending)) continue;
    if (best == nullptr || each.ending.size() > best->ending.size()) best = &each;
  }
  return best;
}

/// "unknown ending; use .txt, .json or .csv".
template <class Format, std::size_t Size>
std::string unknown_ending(const Format (&formats)[Size]) {
  std::string list;
  for (std::size_t i = 0; i < Size; ++i) {
    put_item(list, i + 1 < Size ? ", " : " or ", {formats[i].ending});
  }
  return concat({"unknown ending; use ", list});
}

BUSYTIME_COLD status cannot_write(const std::string& path, std::string_view why) {
  return {concat({"cannot write the report to \"", printable(path), "\": ", why})};
}

template <class Report>
status write_as(const file_format<Report>& format, const Report& result, const std::string& path,
                const text_options& options = {}) {
  const int error =
      format.store(path, format.render_with != nullptr ? format.render_with(result, path, options)
                                                       : format.render(result));
  return error == 0 ? status{} : cannot_write(path, std::strerror(error));
}

/// The status for the errno value, or 0, that printing a report ended with.
BUSYTIME_COLD status print_status(int error) {
  return error == 0 ? status{}
                    : status{concat({"cannot print the report: ", std::strerror(error)})};
}

}  // namespace output
BUSYTIME_END_DETAIL
