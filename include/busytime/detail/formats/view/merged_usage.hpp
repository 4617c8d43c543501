// Adds up the counters, energy, memory, host gaps and declared work of two rows.
#pragma once

#include <algorithm>
#include <optional>

#include "../../../report/report.hpp"
#include "../../base/strings.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output::merge {

/// A total with an unknown part is unknown.
template <class Number>
void add_known(std::optional<Number>& to, const std::optional<Number>& more) {
  to&& more ? void(*to += *more) : to.reset();
}

/// `weight` is the share of `more` in the mean.
inline void mix(std::optional<double>& to, const std::optional<double>& more, double weight) {
  to&& more ? void(*to += (*more - *to) * weight) : to.reset();
}

/// Returns the share of `more` in the time of both.
inline double add_quality(sample_quality& to, const sample_quality& more) {
  to.time += more.time;
  const double weight = to.time.count() > 0 ? more.time / to.time : 0;
  to.alone += (more.alone - to.alone) * weight;
  to.estimate |= more.estimate;
  return weight;
}

BUSYTIME_COLD void add(counter_figures& to, const counter_figures& more) {
  const double weight = add_quality(to, more);
  add_known(to.dram_read_bytes, more.dram_read_bytes);
  add_known(to.dram_write_bytes, more.dram_write_bytes);
  mix(to.dram_bytes_per_second, more.dram_bytes_per_second, weight);
  mix(to.dram, more.dram, weight);
  mix(to.sm_active, more.sm_active, weight);
  mix(to.occupancy, more.occupancy,
      to.sm_active > 0.0 ? weight * *more.sm_active / *to.sm_active : weight);
  mix(to.issue, more.issue, weight);
  mix(to.tensor, more.tensor, weight);
  if (to.verdict == more.verdict) return;
  to.verdict = to.verdict && more.verdict ? std::optional{verdict::mixed} : std::nullopt;
}

BUSYTIME_COLD void add(energy_figures& to, const energy_figures& more) {
  const double weight = add_quality(to, more);
  add_known(to.joules, more.joules);
  add_known(to.self_joules, more.self_joules);
  add_known(to.throttled, more.throttled);
  mix(to.watts, more.watts, weight);
  mix(to.clock_hz, more.clock_hz, weight);
  mix(to.full_clock_hz, more.full_clock_hz, weight);
  if (to.throttle_reason.empty()) to.throttle_reason = more.throttle_reason;
}

inline void add(memory_figures& to, const memory_figures& more) {
  to.allocations += more.allocations;
  to.allocated_bytes += more.allocated_bytes;
  to.peak_bytes = std::max(to.peak_bytes, more.peak_bytes);
}

BUSYTIME_COLD void add(host_figures& to, const host_figures& more) {
  add_quality(to, more);
  to.computing += more.computing;
  to.waiting_for_cpu += more.waiting_for_cpu;
  to.in_system_calls += more.in_system_calls;
  to.unknown += more.unknown;
  for (const system_call_time& each : more.system_calls) {
    auto at = std::find_if(to.system_calls.begin(), to.system_calls.end(),
                           [&](const system_call_time& own) { return own.name == each.name; });
    if (at == to.system_calls.end()) at = to.system_calls.insert(at, {each.name, {}});
    at->time += each.time;
    for (; at != to.system_calls.begin() && at->time > (at - 1)->time; --at)
      std::iter_swap(at, at - 1);
  }
}

BUSYTIME_COLD void add(work_figures& to, const work_figures& more) {
  to = {to.bytes + more.bytes, to.flops + more.flops, to.busy + more.busy, {}, {}};
  if (to.busy.count() <= 0) return;
  if (to.bytes > 0) to.bytes_per_second = to.bytes * 1000 / to.busy.count();
  if (to.flops > 0) to.flops_per_second = to.flops * 1000 / to.busy.count();
}

/// A row that lacks a part either had nothing to measure, or makes the sum unknown.
template <class Part>
void add_part(std::optional<Part>& to, bool had_any, const std::optional<Part>& more,
              bool has_any) {
  if (to && more) return add(*to, *more);
  if (more && !had_any) to = more;
  if (!more && has_any) to.reset();
}

/// Before the rows' other figures are added up.
BUSYTIME_COLD void add_usage(figures& to, const figures& more) {
  const auto waited = [](const figures& of) {
    return of.gap_causes && of.gap_causes->host.count() > 0;
  };
  add_part(to.counters, to.operations > 0, more.counters, more.operations > 0);
  add_part(to.energy, to.operations > 0, more.energy, more.operations > 0);
  add_part(to.memory, false, more.memory, false);
  add_part(to.host_gaps, waited(to), more.host_gaps, waited(more));
  add_part(to.work, false, more.work, false);
  if (to.usage_reason.empty()) to.usage_reason = more.usage_reason;
}

}  // namespace output::merge
BUSYTIME_END_DETAIL
