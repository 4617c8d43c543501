#pragma once

#include <string>
#include <vector>

#include "support/child.hpp"

/// The variables under which a child process takes the fake GPU for a real one.
inline std::vector<std::string> with_fake_gpu(std::vector<std::string> more = {}) {
  const std::string folder = support::sibling("engine_fakes");
  more.push_back("LD_LIBRARY_PATH=" + folder);
  more.push_back("BUSYTIME_CUPTI=" + folder + "/libengine_fake_cupti.so");
  return more;
}
