// For long runs: the CPU time and the resident memory of each fifth of the work.
#pragma once

#include <unistd.h>
#include <ctime>
#include <fstream>

#include "scenario.hpp"

namespace gpu {

inline long resident_bytes() {
  long size = 0;
  long resident = 0;
  std::ifstream{"/proc/self/statm"} >> size >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

template <class Fifth>
json in_fifths(Fifth run_fifth) {
  json resident = json::array(), cpu = json::array();
  const stopwatch running;
  for (int i = 0; i < 5; ++i) {
    const std::clock_t began = std::clock();
    run_fifth();
    static_cast<void>(busytime::collect());
    cpu.push_back(static_cast<double>(std::clock() - began) / CLOCKS_PER_SEC);
    resident.push_back(resident_bytes());
  }
  return {{"resident", resident}, {"cpu_seconds", cpu}, {"seconds", running.read() / 1s}};
}

}  // namespace gpu
