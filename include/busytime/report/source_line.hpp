// A place in the program's own source.
#pragma once

#include <string>

#include "../duration.hpp"

BUSYTIME_BEGIN

/// A line of the program's own code, and its part of a finding, an idle time, a kernel or a copy.
struct source_line {
  /// Without debug information, a module and an offset such as "/opt/solver+0x1a2b", and line 0.
  std::string file;
  int line = 0;
  std::string function;     ///< that holds the line; empty if it is unknown
  std::string callee;       ///< the library's function that the line called; may be empty
  std::string caller_file;  ///< of the program's own line that led there; may be empty
  int caller_line = 0;
  duration time{};  ///< an estimate from sampled stacks
};

BUSYTIME_END
