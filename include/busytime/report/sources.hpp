// What a report says in general of the optional samplers, and of detaching.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "../measurement.hpp"

BUSYTIME_BEGIN

struct source_state {
  bool asked = false;
  std::string reason;  ///< why it has no figures, or lacks some; empty while all is well
};

struct usage_sources {
  source_state counters, energy, memory, host;
};

/// How often a pause has got rid of CUPTI's cost since tracing began, in each of the two ways.
struct detachments {
  std::uint64_t finalized = 0, records_disabled = 0;
};

struct memory_holder {
  scope_path path;  ///< the innermost scope in which the memory was allocated
  std::uint64_t bytes = 0;
};

/// The memory that this process has allocated on a device since tracing began.
struct device_memory {
  std::uint64_t held_bytes = 0;  ///< now
  std::uint64_t peak_bytes = 0;
  std::vector<memory_holder> at_peak;  ///< they add up to the peak; largest first
};

BUSYTIME_END
