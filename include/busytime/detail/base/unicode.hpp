// Users' names are arbitrary bytes. This makes them safe to show, and measures them.
#pragma once

#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>

#include "strings.hpp"

BUSYTIME_BEGIN_DETAIL

struct character {
  char32_t code;     ///< the byte itself, if the sequence is not valid
  std::size_t size;  ///< in bytes
  bool valid;
};

/// The first character of `text`, which is not empty. Overlong forms and surrogates are invalid.
BUSYTIME_COLD character first_character(std::string_view text) {
  const char32_t lead = static_cast<unsigned char>(text[0]);
  const character byte{lead, 1, lead < 0x80};
  if (lead < 0xc2 || lead > 0xf4) return byte;
  const std::size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (text.size() < size) return byte;
  char32_t code = lead & (0x7fU >> size);
  for (std::size_t i = 1; i < size; ++i) {
    const char32_t next = static_cast<unsigned char>(text[i]);
    if ((next & 0xc0U) != 0x80) return byte;
    code = code << 6U | (next & 0x3fU);
  }
  const char32_t least = size == 2 ? 0x80 : size == 3 ? 0x800 : 0x10000;
  if (code < least || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) return byte;
  return {code, size, true};
}

/// `code` has at most 21 bits.
BUSYTIME_COLD void put_utf8(std::string& out, char32_t code) {
  unsigned rest = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  constexpr char32_t leads[] = {0, 0xc0, 0xe0, 0xf0};
  out.push_back(static_cast<char>(leads[rest] | code >> (6 * rest)));
  while (rest-- > 0) out.push_back(static_cast<char>(0x80 | (code >> (6 * rest) & 0x3f)));
}

struct code_range {
  char32_t first, last;
};

/// `ranges` must be in ascending order.
BUSYTIME_COLD bool in_ranges(char32_t code, std::initializer_list<code_range> ranges) {
  for (const code_range& range : ranges) {
    if (code <= range.last) return code >= range.first;
  }
  return false;
}

/// Characters that drive a terminal, break a line, reorder the text around them or hide in it.
BUSYTIME_COLD bool is_control(char32_t code) {
  if (code < 0x7f) return code < 0x20;
  // clang-format off
  return in_ranges(code, {{0x7f, 0x9f}, {0x61c, 0x61c}, {0x200b, 0x200b}, {0x200e, 0x200f},
                      {0x2028, 0x202e}, {0x2060, 0x206f}, {0xfeff, 0xfeff}, {0xfff9, 0xfffb},
                      {0xfffe, 0xffff}});
  // clang-format on
}

/// Terminal columns. wcwidth would depend on the program's locale. When in doubt this counts too
/// many, which can misalign a line but never makes it too long.
BUSYTIME_COLD std::size_t columns_of(char32_t code) {
  if (code < 0x300) return 1;
  // clang-format off
  if (in_ranges(code, {{0x300, 0x36f}, {0x483, 0x489}, {0x591, 0x5bd}, {0x610, 0x61a}, {0x64b, 0x65f},
                   {0x941, 0x948}, {0x94d, 0x94d}, {0xe31, 0xe31}, {0xe34, 0xe3a}, {0xe47, 0xe4e},
                   {0x1ab0, 0x1aff}, {0x1dc0, 0x1dff}, {0x200c, 0x200d}, {0x20d0, 0x20ff},
                   {0x3099, 0x309a}, {0xfe00, 0xfe0f}, {0xfe20, 0xfe2f}})) return 0;
  return in_ranges(code, {{0x1100, 0x115f}, {0x231a, 0x231b}, {0x2329, 0x232a}, {0x23e9, 0x23f3},
                      {0x25fd, 0x27bf}, {0x2b1b, 0x2b1c}, {0x2b50, 0x2b55}, {0x2e80, 0xa4cf},
                      {0xa960, 0xa97f}, {0xac00, 0xd7a3}, {0xf900, 0xfaff}, {0xfe10, 0xfe6f},
                      {0xff00, 0xff60}, {0xffe0, 0xffe6}, {0x16fe0, 0x1b2ff}, {0x1d300, 0x1d37f},
                      {0x1f000, 0x1faff}, {0x20000, 0x3fffd}}) ? 2 : 1;
  // clang-format on
}

BUSYTIME_COLD void put_escape(std::string& out, char letter, char32_t code) {
  char text[16];
  (void)std::snprintf(text, sizeof text, "\\%c%0*x", letter, letter == 'x' ? 2 : 4,
                      static_cast<unsigned>(code));
  out.append(text);
}

/// `text` as one line of valid UTF-8, with control characters and invalid bytes spelt as escapes.
BUSYTIME_COLD std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const character next = first_character(text);
    if (next.valid && !is_control(next.code)) {
      out.append(text.data(), next.size);
    } else if (next.code == '\n' || next.code == '\t') {
      out.append(next.code == '\n' ? "\\n" : "\\t");
    } else {
      put_escape(out, next.size == 1 ? 'x' : 'u', next.code);
    }
    text.remove_prefix(next.size);
  }
  return out;
}

BUSYTIME_COLD std::size_t width_of(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const character next = first_character(text);
    width += columns_of(next.code);
    text.remove_prefix(next.size);
  }
  return width;
}

/// The longest start of `text` that fits `columns`.
BUSYTIME_COLD std::string_view start_that_fits(std::string_view text, std::size_t columns) {
  std::size_t size = 0;
  for (std::size_t width = 0; size < text.size();) {
    const character next = first_character(text.substr(size));
    width += columns_of(next.code);
    if (width > columns) break;
    size += next.size;
  }
  return text.substr(0, size);
}

/// `printable(text)`, shortened to `columns`. The middle is cut out, because generated names tend
/// to differ at their ends.
BUSYTIME_COLD std::string fitted(std::string_view text, std::size_t columns) {
  std::string shown = printable(text);
  const std::size_t width = width_of(shown);
  if (width <= columns) return shown;
  const std::size_t end = columns / 3;
  const std::string_view tail =
      std::string_view{shown}.substr(start_that_fits(shown, width - end).size());
  return concat({start_that_fits(shown, columns - 3 - width_of(tail)), "...", tail});
}

BUSYTIME_END_DETAIL
