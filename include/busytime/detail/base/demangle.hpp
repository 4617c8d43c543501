// Names of kernels and functions for people, from those of the Itanium C++ ABI.
#pragma once

#include <cxxabi.h>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>

#include "strings.hpp"

BUSYTIME_BEGIN_DETAIL

/// Removes a length and that many letters from the front of `rest`. Empty if they are not there.
inline std::string_view next_identifier(std::string_view& rest) {
  std::size_t length = 0;
  const char* end = std::from_chars(rest.data(), rest.data() + rest.size(), length).ptr;
  const auto digits = static_cast<std::size_t>(end - rest.data());
  if (length == 0 || length > rest.size() - digits) return {};
  const std::string_view identifier = rest.substr(digits, length);
  rest.remove_prefix(digits + length);
  return identifier;
}

/// FNV-1a in hexadecimal: unlike std::hash, it is the same in every build.
inline std::string stable_hash(std::string_view text) {
  std::uint64_t hash = 0xCBF29CE484222325U;
  for (const char letter : text)
    hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001B3U;
  std::string digits;
  for (; digits.size() < 16; hash <<= 4U) digits += "0123456789abcdef"[hash >> 60U];
  return digits;
}

/// The function's qualified name, with a hash of `mangled` in place of its template arguments or
/// parameters. `mangled` itself if even the name can't be read.
inline std::string demangle_name_only(std::string_view mangled) {
  std::string_view rest = mangled.substr(2);
  const auto skip = [&](std::string_view code) {
    const bool found = starts_with(rest, code);
    if (found) rest.remove_prefix(code.size());
    return found;
  };
  const bool nested = skip("N");
  std::string name = skip("St") ? "std" : "";
  do {
    skip("L");  // internal linkage
    const std::string_view part = next_identifier(rest);
    if (part.empty()) break;
    if (!name.empty()) name += "::";
    name += starts_with(part, "_GLOBAL__N") ? "(anonymous namespace)" : part;
    while (skip("B")) next_identifier(rest);  // ABI tags
  } while (nested);
  if (name.empty()) return std::string{mangled};
  const std::string elided = "...#" + stable_hash(mangled);
  return name + (starts_with(rest, "I") ? '<' + elided + '>' : '(' + elided + ')');
}

inline std::string demangle(const std::string& name) {
  // Without the prefix, a C kernel called "f" would be read as the type "float".
  if (!starts_with(name, "_Z")) return name;
  // The C++ library refuses names of over 1,024 bytes, as CUTLASS has, and those that were cut.
  const std::unique_ptr<char, void (*)(void*)> plain{
      __cxxabiv1::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), &std::free};
  return plain ? plain.get() : demangle_name_only(name);
}

BUSYTIME_END_DETAIL
