// Joining and comparing scope paths.
#pragma once

#include <algorithm>
#include <string>

#include "../../../measurement.hpp"
#include "../../base/strings.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// "step/solve".
BUSYTIME_COLD std::string joined(const scope_path& path) {
  std::string out;
  for (const std::string& name : path) put(out, {&name == path.data() ? "" : "/", name});
  return out;
}

/// Whether `path` is `outer` or lies inside it.
BUSYTIME_COLD bool within(const scope_path& path, const scope_path& outer) {
  // Innermost name first, because that is where paths usually differ.
  return path.size() >= outer.size() &&
         std::equal(outer.rbegin(), outer.rend(), path.rend() - (outer.end() - outer.begin()));
}

}  // namespace output
BUSYTIME_END_DETAIL
