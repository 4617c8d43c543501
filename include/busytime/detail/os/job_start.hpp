// Tells a file of an earlier run, which may be replaced, from one that another worker has left.
#pragma once

#include <unistd.h>
#include <cstdlib>
#include <string>

#include "../base/strings.hpp"
#include "clock.hpp"
#include "process.hpp"

BUSYTIME_BEGIN_DETAIL

/// A number in the text of /proc/PID/stat, counted as in proc(5); 0 if there is none.
inline long long stat_field(const std::string& text, int field) {
  std::size_t at = text.rfind(')');  // the end of the second, a name that may hold anything
  for (int i = 2; i < field && at != std::string::npos; ++i) at = text.find(' ', at + 1);
  return at != std::string::npos ? std::strtoll(&text[at], nullptr, 10) : 0;
}

/// The Unix time at which this process's job began; `never` if the process is alone in it. The job
/// takes in the ancestors that were started with the same value of `variable`, within the process
/// group: an interactive shell gives each command a group of its own.
inline nanoseconds job_start(const char* variable) {
  constexpr int parent_field = 4, start_field = 22;
  constexpr std::size_t largest_environment = 1U << 20U;
  const std::string entry = '\0' + concat({variable, "=", environment(variable)}) + '\0';
  const nanoseconds boot = unix_time() - read_clock(CLOCK_BOOTTIME);
  nanoseconds start = never;
  for (pid_t process = getppid(); process > 0 && getpgid(process) == getpgrp();) {
    const std::string folder = "/proc/" + std::to_string(process);
    const std::string inherited = '\0' + read_small_file(folder + "/environ", largest_environment);
    const std::string facts = read_small_file(folder + "/stat");
    const long long ticks = stat_field(facts, start_field);
    if (ticks == 0 || inherited.find(entry) == std::string::npos) break;
    // Rounded up, as the run before may have ended within the same tick.
    start = boot + (ticks + 1) * (second / sysconf(_SC_CLK_TCK));
    process = static_cast<pid_t>(stat_field(facts, parent_field));
  }
  return start;
}

BUSYTIME_END_DETAIL
