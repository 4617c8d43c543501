// The findings that rest on one scope's figures.
#pragma once

#include <algorithm>
#include <cstdint>

#include "../../base/unicode.hpp"
#include "../../formats/values/kernel_name.hpp"
#include "../../formats/values/names.hpp"
#include "../../records/collectives.hpp"
#include "yardstick.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// Whether work in `path` waits on an event for work in `other`.
BUSYTIME_COLD bool waits_for(const report& result, const scope_path& path,
                             const scope_path& other) {
  for (const scope_row& row : result.scopes) {
    if (!within(row.path, path)) continue;
    for (const blocker& each : row.blockers) {
      if (each.via == ordering::event && within(each.path, other)) return true;
    }
  }
  return false;
}

/// The time that `other` cost `row`, leaving out what a healthy queue shows too.
BUSYTIME_COLD double unwanted_wait(const scope_row& row, const blocker& other,
                                   const yardstick& scale) {
  if (other.kernel.empty() || other.path.empty() || within(other.path, row.path)) return 0;
  if (!collective_in(other.kernel).empty()) return 0;
  if (other.cause == cause::contention) return other.time.count();
  // Ordered work shows up as delay whenever the host runs ahead, and stages of one outer scope
  // wait for each other by design.
  if (other.in_gaps.count() <= 0 || other.path[0] == row.path[0]) return 0;
  if (other.via == ordering::stream) return row.streams.size() == 1 ? other.in_gaps.count() : 0;
  return other.via == ordering::event && scale.idle >= scale.busy / 10 ? other.in_gaps.count() : 0;
}

BUSYTIME_COLD void blocked(finding& found, const scope_row& row, const yardstick& scale) {
  const auto is_long = [&](double wait) {
    return wait >= 2 * ms(row.busy) && scale.matters(wait, 0.01);
  };
  // `waits_for` reads every row, so it is asked only about the few that waited long enough.
  double at_most = 0;
  for (const blocker& other : row.blockers) at_most += unwanted_wait(row, other, scale);
  if (!is_long(at_most)) return;

  const blocker* worst = nullptr;
  double waited = 0;
  double longest = 0;
  for (const blocker& other : row.blockers) {
    const double time = unwanted_wait(row, other, scale);
    // The stages of a pipeline wait for each other's buffers.
    if (time > 0 && other.via == ordering::event && waits_for(scale.result, other.path, row.path)) {
      continue;
    }
    waited += time;
    if (time <= longest) continue;
    worst = &other;
    longest = time;
  }
  if (worst == nullptr || !is_long(waited)) return;
  found.latency = true;
  state(found, "blocked", scale.at_most_busy(waited),
        {"It ran for ", time_text(row.busy), " and waited ", ms_text(longest), " behind ",
         fitted(work_label(worst->path, worst->kernel), 160), " on ", stream_label(worst->stream),
         "."},
        {worst->cause == cause::contention
             ? "Give it a stream of higher priority, or make the other kernel's blocks shorter or "
               "fewer."
         : worst->via == ordering::event
             ? "Record the event earlier, or queue independent work ahead of the wait."
             : "Give it a stream of its own."});
}

/// How to leave warm-up out, for the way in which the program was run.
inline const char* warm_up_advice(const run_facts& run) {
  return run.injected ? "warm up first, and leave that out with --window."
         : run.python ? "warm up first, and leave that out with BUSYTIME_WINDOW."
                      : "warm up and call busytime::reset().";
}

/// How much longer a row's first call took on the host than the others; 0 unless it stands out.
BUSYTIME_COLD double first_call_excess(const scope_row& row, const yardstick& scale) {
  const std::uint64_t timed = row.calls - row.replayed_calls;
  // The first call of a later interval is no warm-up.
  const bool later = scale.result.interval && scale.result.interval->number > 1;
  if (timed < 3 || row.operations == 0 || later) return 0;
  const double first = row.first_call_host.count();
  const double usual = (row.host.count() - first) / static_cast<double>(timed - 1);
  // The first call may simply have waited for the GPU.
  double waiting = row.busy_per_call ? row.busy_per_call->max.count() : 0;
  if (row.delay_causes) waiting += scale.at_most_busy(row.delay_causes->dependency.count());
  const double excess = scale.at_most_idle(first - usual - waiting);
  return excess >= 50 && first >= 10 * usual ? excess : 0;
}

BUSYTIME_COLD void slow_first_call(finding& found, const scope_row& row, const yardstick& scale) {
  const double loading = ms(row.loading) >= 20 ? ms(row.loading) : 0;
  const double excess = first_call_excess(row, scale);
  const double stake = std::max(loading, excess);
  if (!scale.matters(stake)) return;
  const bool compiles = loading >= stake / 2 && !scale.run.python;
  state(found, "slow_first_call", stake, {},
        {compiles ? "Build for this GPU's architecture so that nothing is compiled at run time, or "
                  : "Do one-time set-up beforehand, or ",
         warm_up_advice(scale.run)});
  if (excess > 0) {
    const auto others = static_cast<double>(row.calls - row.replayed_calls - 1);
    put(found.evidence,
        {"The first call took ", time_text(row.first_call_host), " on the host, and the others ",
         time_text((row.host - row.first_call_host) / others), " on average."});
  }
  if (loading > 0) {
    put_item(found.evidence, " ",
             {"Loading or compiling modules took ", ms_text(loading),
              " of host time; the GPU work took ", time_text(row.busy), "."});
  }
}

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
  if (share < least_throttled || !scale.matters(busy * slowdown)) return;
  const double stake =
      gain_of_faster(scale.run, faster(scale.run, row, 1 - slowdown), ms(row.sum), row.operations);
  if (!scale.matters(stake)) return;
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
