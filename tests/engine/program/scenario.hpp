// Scenarios that need a `main` of their own: those about a process's start, end and output.
#pragma once

#include <busytime/busytime.hpp>
#include <chrono>
#include <map>
#include <string>

#include "../fake/gpu.hpp"

namespace program {

using namespace std::chrono_literals;

/// Each returns the exit status.
using scenarios = std::map<std::string, int (*)()>;

scenarios exits();
scenarios forks();
scenarios outputs();

/// A scope around a kernel of 4 us.
inline void step(const char* name) {
  BUSYTIME_SCOPE(name);
  fake::kernel({4us});
}

}  // namespace program
