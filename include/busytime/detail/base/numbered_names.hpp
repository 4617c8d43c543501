// Names that differ only by their numbers, such as "step 1" and "step 2". A UUID, a hash and an
// address each count as one number.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "../../version.hpp"

BUSYTIME_BEGIN_DETAIL

// <cctype> depends on the program's locale.
inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_letter(char c) { return (c | ' ') >= 'a' && (c | ' ') <= 'z'; }
inline bool is_hex_digit(char c) { return is_digit(c) || ((c | ' ') >= 'a' && (c | ' ') <= 'f'); }

inline std::size_t count_leading(std::string_view text, bool (*matches)(char)) {
  std::size_t size = 0;
  while (size < text.size() && matches(text[size])) ++size;
  return size;
}

inline bool starts_with_uuid(std::string_view text, std::string_view shape) {
  const auto fits = [](char wanted, char c) { return wanted == '-' ? c == '-' : is_hex_digit(c); };
  return text.size() >= shape.size() && std::equal(shape.begin(), shape.end(), text.begin(), fits);
}

/// The length of the number with which `text` starts; 0 if there is none.
inline std::size_t number_length(std::string_view text) {
  constexpr std::string_view uuid = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
  constexpr std::size_t shortest_hash = 7;  // git's; shorter ones are often words, such as "fc1024"
  if (starts_with_uuid(text, uuid)) return uuid.size();
  const std::size_t prefix = text.substr(0, 2) == "0x" ? 2 : 0;
  const std::size_t end = prefix + count_leading(text.substr(prefix), is_hex_digit);
  const bool is_hex = end >= (prefix > 0 ? prefix + 1 : shortest_hash);
  if (is_hex && (end == text.size() || !is_letter(text[end]))) return end;
  return count_leading(text, is_digit);
}

struct name_token {
  std::string_view text;
  bool is_number;
};

/// Removes a number, a word or else one byte from the start of `text`, which is not empty.
inline name_token next_name_token(std::string_view& text) {
  const std::size_t number = number_length(text);
  const std::size_t size =
      number > 0 ? number : std::max<std::size_t>(count_leading(text, is_letter), 1);
  const name_token token{text.substr(0, size), number > 0};
  text.remove_prefix(size);
  return token;
}

inline bool is_numbered(std::string_view name) {
  while (!name.empty()) {
    if (next_name_token(name).is_number) return true;
  }
  return false;
}

/// The name with `mark` in place of each number.
inline std::string name_pattern(std::string_view name, std::string_view mark = "#") {
  std::string pattern;
  while (!name.empty()) {
    const name_token token = next_name_token(name);
    pattern.append(token.is_number ? mark : token.text);
  }
  return pattern;
}

BUSYTIME_END_DETAIL
