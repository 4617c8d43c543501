// Whether samples are short enough for a scope, and which interval would be.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "../../base/strings.hpp"
#include "../totals/usage_totals.hpp"

BUSYTIME_BEGIN_DETAIL

/// Whether a counter's mean is near that of the samples which `of` had alone, or within `noise` of
/// it. Otherwise much of it may be a neighbour's.
inline bool agrees_with_own_samples(const share_totals& of, counter what, double noise = 0) {
  const std::size_t slot = slot_of(what);
  if (of.alone <= 0 || of.sampled[slot] <= 0) return false;
  const double all = of.values[slot] / of.sampled[slot], own = of.own_values[slot] / of.alone;
  return std::abs(all - own) <= noise + std::min(all, own) / 2;
}

/// Whether it had at least half of the samples that it was in. Power differs severalfold between
/// kinds of work, so a smaller part of a sample says little.
inline bool has_most_of_its_samples(const share_totals& of) { return 2 * of.weighted >= of.time; }

/// For a scope whose calls are `busy` for so long each; empty unless shorter samples would help.
/// With eight samples per call, it has over three quarters of its time alone.
inline std::string interval_advice(const share_totals& of, double busy) {
  // NVML's GPM, which lacks the issue rate, has no interval to set.
  const double sampled = of.sampled[slot_of(counter::issue)];
  const double wanted = busy / 8 / microsecond;
  if (sampled <= 0 || wanted * microsecond >= of.sample_lengths / sampled) return {};
  for (const int interval : {5000, 2000, 1000, 500, 250, 100, 50, 20}) {
    if (interval <= wanted)
      return concat({"BUSYTIME_COUNTERS_INTERVAL_US=", std::to_string(interval), " would fit it"});
  }
  return "its calls are too short for any interval of the counters";
}

BUSYTIME_END_DETAIL
