// Writes the samples that a source would.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "record_writer.hpp"

namespace sim {

inline constexpr run_record with_usage = [] {
  run_record run{origin};
  run.counters = run.energy = run.host = run.memory = true;
  return run;
}();

using readings = std::vector<std::pair<counter, double>>;

/// Samples of one `length` each, from `from` to at least `to`. Times count from the run's start.
inline void write_samples(batch& into, nanoseconds from, nanoseconds to, nanoseconds length,
                          const std::function<readings(nanoseconds, nanoseconds)>& read,
                          std::uint32_t device = 0, std::uint32_t text = 0) {
  for (nanoseconds start = from; start < to; start += length) {
    for (const auto& [what, value] : read(start, start + length)) {
      into.samples.push_back({origin + start, origin + start + length,
                              static_cast<std::uint64_t>(std::llround(value)), device,
                              what == counter::throttled ? text : 0, what});
    }
  }
}

inline double overlap(nanoseconds start, nanoseconds end, nanoseconds from, nanoseconds to) {
  return static_cast<double>(std::max<nanoseconds>(std::min(end, to) - std::max(start, from), 0));
}

inline double microjoules(double watts, double length) { return watts * length / 1e3; }

}  // namespace sim
