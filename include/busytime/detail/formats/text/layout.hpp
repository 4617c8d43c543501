// Paragraphs and tables that fit a terminal.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "../../base/containers/vector.hpp"
#include "../../base/unicode.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

inline constexpr std::size_t page_width = 100;

/// Where to break `text`, whose first `fits` bytes fit the line. A number stays with its unit.
BUSYTIME_COLD std::size_t line_end(std::string_view text, std::size_t fits) {
  if (fits == text.size()) return fits;
  for (std::size_t end = fits; end > fits / 4; --end) {
    if (text[end] == ' ' && (text[end - 1] < '0' || text[end - 1] > '9')) return end;
  }
  return fits;
}

/// Appends `lead` and then `parts`, made printable and wrapped to hang under the end of `lead`.
BUSYTIME_COLD void put_paragraph(std::string& out, std::string_view lead, pieces parts) {
  const std::string text = printable(concat(parts));
  const std::size_t indent = width_of(lead);
  out.append(lead);
  for (std::string_view rest = text;; out.append(indent, ' ')) {
    const std::size_t end = line_end(rest, start_that_fits(rest, page_width - indent).size());
    put(out, {rest.substr(0, end), "\n"});
    rest.remove_prefix(end);
    while (starts_with(rest, " ")) rest.remove_prefix(1);
    if (rest.empty()) return;
  }
}

/// What a table does with a label that is too long for its column.
enum class long_labels : std::uint8_t {
  own_line,  ///< gives it one line
  wrap,      ///< gives it as many lines as it needs
  cut,       ///< shortens it
};

/// A column of labels, followed by columns of right-aligned cells. Cell columns count from 0.
class text_table {
 public:
  explicit text_table(long_labels style = long_labels::own_line, std::size_t room_for_labels = 24)
      : style_{style}, room_for_labels_{room_for_labels} {}

  /// The label may be any user's text. The cells must be short and printable ASCII.
  BUSYTIME_COLD void row(std::string_view label, vector<std::string> cells) {
    rows_.push_back({style_ == long_labels::own_line ? fitted(label, page_width) : printable(label),
                     std::move(cells),
                     {}});
    const line& added = rows_.back();
    label_width_ = std::max(label_width_, width_of(added.label));
    widths_.resize(std::max(widths_.size(), added.cells.size()));
    for (std::size_t i = 0; i < added.cells.size(); ++i) {
      widths_[i] = std::max(widths_[i], added.cells[i].size());
    }
  }

  /// Adds a paragraph under the last row.
  BUSYTIME_COLD void note(pieces parts) { put_paragraph(rows_.back().notes, "    ", parts); }

  /// Call it after the last row has been added.
  void hide(std::size_t column) { widths_[column] = 0; }

  /// Hides a column if the labels need its room.
  BUSYTIME_COLD void hide_if_tight(std::size_t column) {
    if (cells_width() + std::min(label_width_, room_for_labels_) > page_width) hide(column);
  }

  BUSYTIME_COLD void put_into(std::string& out) {
    // Only absurdly large figures leave no room for labels.
    for (std::size_t last = widths_.size(); cells_width() + 8 > page_width;) hide(--last);
    // Use one space between columns, not two, if that keeps every row on one line.
    const bool narrow =
        cells_width() + label_width_ > page_width && cells_width(1) + label_width_ <= page_width;
    const std::size_t gap = narrow ? 1 : 2;
    const std::size_t label_room = std::min(label_width_, page_width - cells_width(gap));
    for (const line& each : rows_) {
      // A label that would be cut to a stub gets its own line after all.
      const bool cuts = style_ == long_labels::cut && label_room >= 24 && !each.cells.empty();
      const std::string label = style_ == long_labels::wrap
                                    ? each.label
                                    : fitted(each.label, cuts ? label_room : page_width);
      if (width_of(label) <= page_width) {
        out.append(label);
      } else {
        put_paragraph(out, "", {label});
        out.pop_back();
      }
      if (!each.cells.empty()) put_cells(out, each, width_of(label), label_room, gap);
      put(out, {"\n", each.notes});
    }
  }

 private:
  struct line {
    std::string label;
    vector<std::string> cells;
    std::string notes;
  };

  BUSYTIME_COLD void put_cells(std::string& out, const line& each, std::size_t width,
                               std::size_t label_room, std::size_t gap) const {
    if (width > label_room) out.push_back('\n');
    std::size_t padding = width > label_room ? label_room : label_room - width;
    for (std::size_t i = 0; i < each.cells.size(); ++i) {
      if (widths_[i] == 0) continue;
      padding += gap + widths_[i] - each.cells[i].size();
      if (each.cells[i].empty()) continue;
      out.append(padding, ' ').append(each.cells[i]);
      padding = 0;
    }
  }

  [[nodiscard]] BUSYTIME_COLD std::size_t cells_width(std::size_t gap = 2) const {
    std::size_t total = 0;
    for (const std::size_t width : widths_) total += width > 0 ? width + gap : 0;
    return total;
  }

  long_labels style_;
  std::size_t room_for_labels_;
  vector<line> rows_;
  std::size_t label_width_ = 0;
  vector<std::size_t> widths_;  // 0 for a hidden column
};

}  // namespace output
BUSYTIME_END_DETAIL
