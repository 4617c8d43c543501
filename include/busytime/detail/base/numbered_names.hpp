// Names that differ only by their numbers, such as "step 1" and "step 2".
#pragma once

#include <string>
#include <string_view>

#include "../../version.hpp"

BUSYTIME_BEGIN_DETAIL

/// Whether the name holds a digit, and something else by which to know its family.
inline bool is_numbered(std::string_view name) {
  constexpr std::string_view digits = "0123456789";
  return name.find_first_of(digits) != std::string_view::npos &&
         name.find_first_not_of(digits) != std::string_view::npos;
}

/// The name with '#' in place of each run of digits.
inline std::string name_pattern(std::string_view name) {
  std::string pattern;
  bool in_number = false;
  for (const char letter : name) {
    const bool digit = letter >= '0' && letter <= '9';
    if (!digit || !in_number) pattern += digit ? '#' : letter;
    in_number = digit;
  }
  return pattern;
}

BUSYTIME_END_DETAIL
