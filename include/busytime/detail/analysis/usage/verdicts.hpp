// Tells from the counters what limited kernels. docs/usage.md lists the thresholds.
#pragma once

#include <algorithm>
#include <optional>

#include "waiting_samples.hpp"

BUSYTIME_BEGIN_DETAIL

/// The verdict on a sample in which kernels ran for `time`; absent if it lacks a counter that could
/// change it. The mean of different phases looks like a lack of all of them, so a scope is judged
/// sample by sample.
inline std::optional<verdict> judge_sample(const device_sample& sample, double time,
                                           bool one_kernel) {
  // Well-tuned kernels reach about 1.5 times these. Double precision issues at half the rate.
  constexpr double high_dram = 0.6, high_issue = 0.45, high_tensor = 0.4, few_sms = 0.5;
  const auto level = [&](counter what) { return sample[what] / time / 1e6; };
  const double capacity = sample[counter::dram_capacity] * time / sample.length();
  const double bytes = sample[counter::dram_read] + sample[counter::dram_write];
  const double memory = (capacity > 0 ? bytes / capacity : level(counter::dram)) / high_dram;
  const double arithmetic = level(counter::issue) / high_issue;
  const double tensor = level(counter::tensor) / high_tensor;

  if (memory >= 1 && memory >= tensor && memory >= arithmetic) return verdict::memory;
  if (sample.has(counter::sm_active) && level(counter::sm_active) < few_sms) {
    return verdict::too_small;
  }
  if (tensor >= 1 && tensor >= arithmetic) return verdict::tensor_cores;
  if (arithmetic >= 1) return verdict::arithmetic;
  const bool has_bytes = sample.has(counter::dram_read) && sample.has(counter::dram_write);
  if (!sample.has(counter::dram) && !(has_bytes && capacity > 0)) return std::nullopt;
  for (const counter needed : {counter::sm_active, counter::issue, counter::tensor}) {
    if (!sample.has(needed)) return std::nullopt;
  }
  return !one_kernel && memory + arithmetic + tensor >= 1 ? verdict::mixed : verdict::latency;
}

/// The verdict that most of the judged samples have; absent if too few were judged.
inline std::optional<verdict> overall_verdict(const share_totals& of) {
  constexpr double least_judged = 0.5, majority = 0.6;
  double judged = 0;
  for (const double time : of.verdicts) judged += time;
  if (judged <= 0 || judged < least_judged * of.time) return std::nullopt;
  const auto* most = std::max_element(of.verdicts.begin(), of.verdicts.end());
  return *most >= majority * judged ? static_cast<verdict>(most - of.verdicts.begin())
                                    : verdict::mixed;
}

BUSYTIME_END_DETAIL
