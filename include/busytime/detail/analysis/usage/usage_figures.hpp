// Turns the totals of one scope call, row, kernel or device into the public figures.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "../names/catalog.hpp"
#include "../names/longest_first.hpp"
#include "host_samples.hpp"
#include "sample_fit.hpp"
#include "verdicts.hpp"

BUSYTIME_BEGIN_DETAIL

/// Shares of a figure's time. docs/usage.md states them for users.
namespace trust {
inline constexpr double exact = 0.75, exact_energy = 0.9;  ///< alone; below is an estimate
inline constexpr double least = 0.25;                      ///< alone; below is absent
inline constexpr double all_sampled = 0.98;                ///< below is an estimate
inline constexpr double least_sampled = 0.9;               ///< below, energy is absent
}  // namespace trust

inline duration as_duration(double time) { return duration{time / 1e6}; }

inline double most_sampled(const share_totals& of) {
  return *std::max_element(of.sampled.begin(), of.sampled.end());
}

inline void set_quality(sample_quality& of, double time, double alone, double sampled,
                        double exact) {
  of = {as_duration(time), time > 0 ? std::min(alone / time, 1.0) : 0,
        alone < exact * time || sampled < trust::all_sampled * time};
}

/// A counter per nanosecond, if nearly all samples have it.
inline std::optional<double> mean_of(const share_totals& of, counter what) {
  const double time = of.sampled[slot_of(what)];
  if (time <= 0 || time < trust::least_sampled * most_sampled(of)) return std::nullopt;
  return of.values[slot_of(what)] / time;
}

inline std::optional<counter_figures> counters_of(const share_totals& of) {
  if (of.alone <= 0 || of.alone < trust::least * of.time) return std::nullopt;
  const auto trusted = [&](counter what, double noise) {
    const bool is_sure =
        of.alone >= trust::exact * of.time || agrees_with_own_samples(of, what, noise);
    return is_sure ? mean_of(of, what) : std::nullopt;
  };
  const auto level = [&](counter what) -> std::optional<double> {
    const std::optional<double> mean = trusted(what, 0.02e6);
    return mean ? std::optional{std::min(*mean / 1e6, 1.0)} : std::nullopt;
  };
  const auto total = [&](double rate) {
    return static_cast<std::uint64_t>(std::min(std::round(rate * of.time), 1.8e19));
  };
  counter_figures made;
  set_quality(made, of.time, of.alone, most_sampled(of), trust::exact);
  const std::optional<double> read = trusted(counter::dram_read, 0);
  const std::optional<double> written = trusted(counter::dram_write, 0);
  const double capacity = mean_of(of, counter::dram_capacity).value_or(0);
  if (read) made.dram_read_bytes = total(*read);
  if (written) made.dram_write_bytes = total(*written);
  made.dram = level(counter::dram);
  if (read && written) {
    made.dram_bytes_per_second = (*read + *written) * 1e9;
    if (capacity > 0) made.dram = std::min((*read + *written) / capacity, 1.0);
  }
  made.sm_active = level(counter::sm_active);
  made.issue = level(counter::issue);
  made.tensor = level(counter::tensor);
  // Only NVML's GPM lacks the issue rate, and the times of its samples are uncertain.
  made.estimate |= !made.issue;
  // Under a tenth of one SM, the quotient would be noise.
  if (const auto warps = level(counter::occupancy); warps && made.sm_active > 0.0005) {
    made.occupancy = std::min(*warps / *made.sm_active, 1.0);
  }
  made.verdict = overall_verdict(of);
  return made;
}

/// The joules are given however little of them was measured alone, so that a row's own add up.
inline std::optional<energy_figures> energy_of(const share_totals& of, const catalog& names) {
  if (of.time <= 0 || most_sampled(of) < trust::least_sampled * of.time) return std::nullopt;
  energy_figures made;
  set_quality(made, of.time, of.alone, most_sampled(of), trust::exact_energy);
  if (const std::optional<double> rate = mean_of(of, counter::energy)) {
    made.joules = of.values[slot_of(counter::energy)] / 1e6;
    made.self_joules = of.own_energy / 1e6;
    if (made.alone >= trust::least) made.watts = *rate * 1e3;
  }
  made.clock_hz = mean_of(of, counter::clock);
  made.full_clock_hz = mean_of(of, counter::full_clock);
  if (const std::optional<double> share = mean_of(of, counter::throttled)) {
    made.throttled = as_duration(std::min(*share, 1.0) * of.time);
  }
  if (of.text != none) made.throttle_reason = names.texts[of.text];
  return made;
}

inline std::optional<host_figures> host_of(const host_totals& of, const catalog& names) {
  host_figures made;
  const double sampled = of.sampled();
  for (const host_totals::system_call& each : of.system_calls) {
    made.system_calls.push_back({names.texts[each.text], as_duration(each.time)});
    made.in_system_calls += as_duration(each.time);
  }
  if (sampled < 2 * host_samples::resolution || sampled < trust::least * of.time) {
    return std::nullopt;
  }
  set_quality(made, of.time, of.alone, sampled, trust::exact);
  made.computing = as_duration(of.computing);
  made.waiting_for_cpu = as_duration(of.waiting_for_cpu);
  made.unknown = as_duration(std::max(of.time - sampled, 0.0));
  sort_longest_first(made.system_calls, &system_call_time::time);
  return made;
}

inline std::optional<work_figures> work_of(const work_totals& of) {
  if (!of.declared.any()) return std::nullopt;
  work_figures made{of.declared.bytes, of.declared.flops, to_duration(of.busy), {}, {}};
  const double seconds = static_cast<double>(of.busy) / 1e9;
  if (of.busy > 0 && made.bytes > 0) made.bytes_per_second = made.bytes / seconds;
  if (of.busy > 0 && made.flops > 0) made.flops_per_second = made.flops / seconds;
  made.items = of.declared.items;
  if (of.busy > 0 && made.items > 0) {
    made.items_per_second = made.items / seconds;
    made.busy_per_item = made.busy / made.items;
  }
  return made;
}

/// Calls that declared nothing, or were measured only in part, have their share of the energy.
inline void add_energy_per_item(figures& to) {
  if (!to.work || !to.work->busy_per_item || !to.energy || !to.energy->joules) return;
  if (to.busy > duration{})
    to.work->joules_per_item = *to.energy->joules * (*to.work->busy_per_item / *to.busy);
}

/// Why the figures of `of` are absent. Nothing if the trouble of its sampler is the reason.
inline std::string why_absent(const char* what, const share_totals& of, bool sampler_has_trouble) {
  const auto share = [&](double part) {
    return std::to_string(static_cast<int>(100 * part / of.time)) + "% of its time";
  };
  if (of.time <= 0) return {};
  if (most_sampled(of) >= trust::least_sampled * of.time) {
    return concat({"no ", what, ": it had samples alone for ", share(of.alone)});
  }
  if (sampler_has_trouble) return {};
  return concat({"no ", what, ": samples cover ", share(most_sampled(of))});
}

inline std::string why_absent(const host_totals& of, bool sampler_has_trouble) {
  if (of.time <= 0) return {};
  if (of.time < 2 * host_samples::resolution) return "its host gaps are too short to split";
  return sampler_has_trouble ? "" : "too few samples cover its host gaps";
}

BUSYTIME_END_DETAIL
