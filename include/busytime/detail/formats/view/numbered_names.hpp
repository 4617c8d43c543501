// Names that differ only by numbers, such as "step 1" and "step 2".
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "../../../measurement.hpp"
#include "../../base/numbered_names.hpp"
#include "../../base/strings.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// Equal for names that differ only by numbers, and for no name that holds a '#' of its own.
BUSYTIME_COLD std::string name_pattern(std::string_view name) {
  return detail::name_pattern(name, "0");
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
    const std::string_view token = next_name_token(own).text;
    out.append(token == next_name_token(other).text ? token : "*");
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
