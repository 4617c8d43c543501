// Joining, searching and hashing strings.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "../../version.hpp"

// For the writers, which a header-only build compiles in every file that includes busytime.hpp.
// Keeping them out of line and optimised for size saves a fifth of their compile time at -O2.
#define BUSYTIME_COLD [[gnu::cold]] [[gnu::noinline]] inline

BUSYTIME_BEGIN_DETAIL

using pieces = std::initializer_list<std::string_view>;

BUSYTIME_COLD void put(std::string& out, pieces parts) {
  for (const std::string_view part : parts) out.append(part);
}

BUSYTIME_COLD std::string concat(pieces parts) {
  std::string out;
  put(out, parts);
  return out;
}

/// Appends `parts` to a list, after `separator` unless they are its first item.
BUSYTIME_COLD void put_item(std::string& list, std::string_view separator, pieces parts) {
  if (!list.empty()) list.append(separator);
  put(list, parts);
}

inline bool starts_with(std::string_view text, std::string_view start) {
  return text.substr(0, start.size()) == start;
}

inline bool ends_with(std::string_view text, std::string_view end) {
  return text.size() >= end.size() && text.substr(text.size() - end.size()) == end;
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline bool starts_with_any(std::string_view text, pieces starts) {
  for (const std::string_view start : starts) {
    if (starts_with(text, start)) return true;
  }
  return false;
}

inline bool contains_any(std::string_view text, pieces parts) {
  for (const std::string_view part : parts) {
    if (contains(text, part)) return true;
  }
  return false;
}

inline void add_reason(std::string& reasons, const std::string& reason) {
  if (!reason.empty()) put_item(reasons, "; ", {reason});
}

/// FNV-1a, which unlike std::hash is the same in every build.
inline std::uint32_t checksum(std::string_view text) {
  std::uint32_t sum = 2166136261U;
  for (const char byte : text) sum = (sum ^ static_cast<unsigned char>(byte)) * 16777619U;
  return sum;
}

BUSYTIME_END_DETAIL
