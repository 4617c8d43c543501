// The finding about a scope that ran at a lowered clock.
#pragma once

#include <algorithm>

#include "yardstick.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

BUSYTIME_COLD void throttled(finding& found, const scope_row& row, const yardstick& scale) {
  if (!row.energy || !row.energy->clock_hz || !(row.energy->full_clock_hz > 0.0)) return;
  const energy_figures& energy = *row.energy;
  // The DRAM has a clock of its own.
  if (row.counters && row.counters->verdict == verdict::memory) return;
  // The board and reliability limits are the card's own, which no program or cooling lifts.
  if (ends_with(energy.throttle_reason, " limit")) return;
  // An idle GPU lowers its clock too, and a clock read every 100 ms says little of a short scope.
  constexpr double shortest = 300, least_busy = 0.8, least_throttled = 0.1;
  const double time = energy.time.count(), busy = ms(row.busy);
  if (time < shortest || busy < least_busy * time) return;
  const double share = ms(energy.throttled) / time;
  const double slowdown = std::min(share, 1 - *energy.clock_hz / *energy.full_clock_hz);
  const double stake = scale.at_most_busy(busy) * slowdown;
  if (share < least_throttled || !scale.matters(stake)) return;
  const bool power = contains(energy.throttle_reason, "power");
  state(found, "throttled", stake,
        {"The GPU was throttled for ", percent(share), " of its time",
         energy.throttle_reason.empty() ? "" : ", by ", energy.throttle_reason, ": the SMs ran at ",
         hertz_text(*energy.clock_hz), " and not ", hertz_text(*energy.full_clock_hz), "."},
        {power ? "At the power limit, only using less energy is faster: try a lower precision or "
                 "fewer bytes moved. "
               : "Check the GPU's cooling and power supply. ",
         "nvidia-smi -q -d POWER,PERFORMANCE shows the limits."});
}

}  // namespace output
BUSYTIME_END_DETAIL
