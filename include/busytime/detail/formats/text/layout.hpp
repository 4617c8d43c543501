// Paragraphs and tables that fit a terminal.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "../../base/unicode.hpp"
#include "../values/numbers.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

inline constexpr std::size_t page_width = 100;

/// Removes and returns what `text` holds before the first `end`, and removes that too.
BUSYTIME_COLD std::string_view take(std::string_view& text, char end) {
  const std::string_view part = text.substr(0, text.find(end));
  text.remove_prefix(part.size() < text.size() ? part.size() + 1 : part.size());
  return part;
}

/// Where to end a line of `text` of which `fits` bytes fit. A number stays with its unit.
BUSYTIME_COLD std::size_t line_end(std::string_view text, std::size_t fits) {
  if (fits == text.size()) return fits;
  for (std::size_t end = fits; end > fits / 4; --end) {
    if (text[end] == ' ' && (text[end - 1] < '0' || text[end - 1] > '9')) return end;
  }
  return fits;
}

/// Appends `lead` and then `parts`, made printable and wrapped to hang under the end of `lead`.
BUSYTIME_COLD void put_paragraph(std::string& out, std::string_view lead, pieces parts) {
  const std::string whole = printable(concat(parts));
  const std::size_t indent = width_of(lead);
  out.append(lead);
  for (std::string_view rest = whole;; out.append(indent, ' ')) {
    const std::size_t end = line_end(rest, start_that_fits(rest, page_width - indent).size());
    put(out, {rest.substr(0, end), "\n"});
    rest.remove_prefix(end);
    while (starts_with(rest, " ")) rest.remove_prefix(1);
    if (rest.empty()) return;
  }
}

/// A column of labels and up to 15 of right-aligned figures.
class text_table {
 public:
  /// The label is a user's text; the cells are printable and short.
  BUSYTIME_COLD void row(std::string_view label, pieces cells) {
    const std::string shown = fitted(label, page_width);
    lines_.append(shown);
    widen(0, width_of(shown));
    std::size_t column = 0;
    for (const std::string_view cell : cells) {
      put(lines_, {"\t", cell});
      widen(++column, cell.size());
    }
    lines_.push_back('\n');
  }

  /// A remark under the last row.
  BUSYTIME_COLD void note(pieces parts) { put_paragraph(lines_, "    ", parts); }

  /// Leaves out a column of figures; the first is 1.
  void hide(std::size_t column) { widths_[column] = 0; }

  /// Leaves out a column if the labels need its room.
  BUSYTIME_COLD void hide_if_tight(std::size_t column) {
    if (figures_width() + (widths_[0] < 24 ? widths_[0] : 24) > page_width) hide(column);
  }

  /// A label too long for its column gets a line to itself.
  BUSYTIME_COLD void put_into(std::string& out) {
    // Only absurd figures leave no room.
    for (std::size_t last = max_columns - 1; figures_width() + 8 > page_width; --last) hide(last);
    // Closer columns are worth it where they keep every row on one line.
    const bool close =
        figures_width() + widths_[0] > page_width && figures_width(1) + widths_[0] <= page_width;
    const std::size_t gap = close ? 1 : 2;
    const std::size_t room = page_width - figures_width(gap);
    const std::size_t labels = widths_[0] < room ? widths_[0] : room;
    for (std::string_view rest = lines_; !rest.empty(); out.push_back('\n')) {
      std::string_view line = take(rest, '\n');
      const std::string_view label = take(line, '\t');
      out.append(label);
      if (line.empty()) continue;
      const std::size_t width = width_of(label);
      if (width > labels) out.push_back('\n');
      std::size_t padding = width > labels ? labels : labels - width;
      for (std::size_t column = 1; !line.empty(); ++column) {
        const std::string_view cell = take(line, '\t');
        if (widths_[column] == 0) continue;
        padding += gap + widths_[column] - cell.size();
        if (cell.empty()) continue;
        out.append(padding, ' ').append(cell);
        padding = 0;
      }
    }
  }

 private:
  static constexpr std::size_t max_columns = 16;

  void widen(std::size_t column, std::size_t width) {
    if (width > widths_[column]) widths_[column] = width;
  }

  [[nodiscard]] BUSYTIME_COLD std::size_t figures_width(std::size_t gap = 2) const {
    std::size_t width = 0;
    for (std::size_t i = 1; i < max_columns; ++i) width += widths_[i] > 0 ? widths_[i] + gap : 0;
    return width;
  }

  std::string lines_;  // cells parted by tabs, which printable text never holds
  std::size_t widths_[max_columns] = {};
};

}  // namespace output
BUSYTIME_END_DETAIL
