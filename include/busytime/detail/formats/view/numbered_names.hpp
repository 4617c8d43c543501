// Names that differ only by numbers, such as "step 1" and "step 2".
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "../../../measurement.hpp"
#include "../../base/strings.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Removes a number, or else one byte, from the start of `text`, which is not empty.
inline std::string_view next_name_token(std::string_view& text) {
  std::size_t size = 1;
  while (is_digit(text[0]) && size < text.size() && is_digit(text[size])) ++size;
  const std::string_view token = text.substr(0, size);
  text.remove_prefix(size);
  return token;
}

/// Equal for names that differ only by numbers.
BUSYTIME_COLD std::string name_pattern(std::string_view name) {
  std::string out;
  while (!name.empty()) {
    const char first = next_name_token(name)[0];
    out.push_back(is_digit(first) ? '0' : first);
  }
  return out;
}

BUSYTIME_COLD std::string path_pattern(const scope_path& path) {
  std::string out;
  for (const std::string& name : path) put(out, {name_pattern(name), "\n"});
  return out;
}

/// Puts "*" for each number of `label` that differs in `other`, a name of the same pattern.
BUSYTIME_COLD void generalize(std::string& label, std::string_view other) {
  if (label == other) return;
  std::string out;
  for (std::string_view own = label; !own.empty() && !other.empty();) {
    const std::string_view token = next_name_token(own);
    out.append(token == next_name_token(other) ? token : "*");
  }
  label.swap(out);
}

BUSYTIME_COLD void generalize(scope_path& label, const scope_path& other) {
  for (std::size_t i = 0; i < std::min(label.size(), other.size()); ++i) {
    generalize(label[i], other[i]);
  }
}

}  // namespace output
BUSYTIME_END_DETAIL
