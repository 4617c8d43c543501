// Splits a sample among what ran in it.
#pragma once

#include <algorithm>

#include "../../base/containers/vector.hpp"
#include "waiting_samples.hpp"

BUSYTIME_BEGIN_DETAIL

/// Whatever has this share of a sample's time has it alone.
inline constexpr double alone_share = 0.95;

/// An operation's part of a sample, or that of a gap.
struct sample_part {
  /// Values of `work`: the device was idle, or it ran something that has no record.
  static constexpr std::uint32_t idle = none - 1, unseen = none - 2;

  std::uint32_t work, label, row, call;  ///< `call` is a stand-in, or `none`
  nanoseconds launched;
  double time;        ///< a moment in which several operations ran is divided equally among them
  double missed = 0;  ///< earlier time, which had been shared out before its record came
  amounts values{};
};

/// Splitting by time alone would credit a copy's bytes to the arithmetic that follows it. So each
/// kernel is expected to go on at the rates of the latest samples that it had alone, and whatever
/// has never had one gets the rest. The parts always add up to the sample.
class sample_splitter {
 public:
  explicit sample_splitter(sampler kind) : kind_{kind} {}

  /// Sets the parts' values. Returns whether one kernel, or idleness, had the sample alone.
  bool split(const device_sample& sample, vector<sample_part>& parts) {
    double all = 0, unknown = 0;
    amounts expected{};
    const sample_part* longest = &parts.front();
    for (sample_part& part : parts) {
      all += part.time;
      if (part.time > longest->time) longest = &part;
      const rate* known = rates_.find(part.work);
      if (known == nullptr) unknown += part.time;
      for (std::size_t i = 0; i < expected.size(); ++i) {
        part.values[i] = known != nullptr ? known->values[i] / known->time * part.time : -1;
        if (known != nullptr) expected[i] += part.values[i];
      }
    }
    if (all <= 0) {
      for (sample_part& part : parts) part.values = {};
      return false;
    }
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const weights of = weigh(i, sample, expected[i], unknown, all);
      for (sample_part& part : parts) {
        double& value = part.values[i];
        value = of.time * part.time + (value < 0 ? of.unknown * part.time : of.expected * value);
      }
    }
    return learn(longest->work, parts, all);
  }

 private:
  struct rate {
    amounts values{};
    double time = 0;
  };
  /// What a part gets per nanosecond, per nanosecond if it has no rate, and per expected unit.
  struct weights {
    double time, unknown, expected;
  };

  [[nodiscard]] weights weigh(std::size_t slot, const device_sample& sample, double expected,
                              double unknown, double all) const {
    const double value = sample.values[slot];
    const bool is_energy = kind_ == sampler::energy;
    // The clock and the DRAM's capacity are the same for whatever runs.
    if (is_energy ? slot != slot_of(counter::energy) : slot == slot_of(counter::dram_capacity)) {
      return {value / sample.length(), 0, 0};
    }
    // The rest holds the others' noise too, which must not make a short kernel draw kilowatts.
    const double rest = std::clamp(value - expected, 0.0, highest_rate(slot, sample) * unknown);
    const double for_unknown = unknown > 0 ? rest / unknown : 0;
    if (expected <= 0) return {(value - rest) / all, for_unknown, 0};
    return {0, for_unknown, (value - rest) / expected};
  }

  [[nodiscard]] double highest_rate(std::size_t slot, const device_sample& sample) const {
    constexpr double full_to_idle_power = 8;
    if (kind_ == sampler::energy) return full_to_idle_power * sample.values[slot] / sample.length();
    if (slot > slot_of(counter::dram_capacity)) return 1e6;
    return sample.has(counter::dram_capacity) ? sample[counter::dram_capacity] / sample.length()
                                              : sample.values[slot];
  }

  bool learn(std::uint32_t work, const vector<sample_part>& parts, double all) {
    constexpr double kept = 0.75;
    rate seen;
    for (const sample_part& part : parts) {
      if (part.work != work) continue;
      seen.time += part.time;
      for (std::size_t i = 0; i < seen.values.size(); ++i) seen.values[i] += part.values[i];
    }
    if (seen.time < alone_share * all || work == sample_part::unseen) return false;
    rate& known = rates_[work];
    known.time = known.time * kept + seen.time;
    for (std::size_t i = 0; i < seen.values.size(); ++i) {
      known.values[i] = known.values[i] * kept + seen.values[i];
    }
    return true;
  }

  sampler kind_;
  sparse_totals<rate> rates_;  ///< by work
};

BUSYTIME_END_DETAIL
