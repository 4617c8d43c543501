// Adds the parts of one sample to the totals of their rows, kernels, scope calls and device.
#pragma once

#include <optional>

#include "../../base/containers/vector.hpp"
#include "../names/catalog.hpp"
#include "call_links.hpp"
#include "sample_splitter.hpp"

BUSYTIME_BEGIN_DETAIL

/// What the ticket of a scope call gets from samples.
struct call_shares {
  share_totals counters, energy;
  host_totals host_gaps;
};

/// A sample that has been split, or a stretch of time without one.
struct split_sample {
  sampler kind;
  std::uint32_t device;
  const device_sample& sample;
  const vector<sample_part>& parts;
  double time;  ///< of all parts
  std::optional<busytime::verdict> verdict{};
};

class share_adder {
 public:
  /// What was launched before `since` belongs to no scope.
  void add_to_rows(const split_sample& split, nanoseconds since, const catalog& names,
                   usage_totals& into) {
    const bool is_energy = split.kind == sampler::energy;
    share total = group_by_kernel(split, since);
    if (groups_.entries().empty()) return;
    rows_.clear();
    kernels_.clear();
    for (const auto& [key, got] : groups_.entries()) {
      const std::uint32_t label = is_energy ? none : low_half(key);
      if (label != none) kernels_[pair_key(label, none)].add(got);
      std::uint32_t row = names.current_row(high_half(key));
      if (is_energy) {
        const double own = got.values[slot_of(counter::energy)];
        rows_[row].own_energy += own;
        if (row == catalog::root) total.own_energy += own;
      }
      do {
        rows_[row].add(got);
        if (label != none) kernels_[pair_key(label, row)].add(got);
        row = names.rows[row].parent;
      } while (row != none && row != catalog::root);
    }
    for (const auto& [row, got] : rows_.entries()) {
      add(split, got, (is_energy ? into.energy : into.counters)[row]);
    }
    for (const auto& [key, got] : kernels_.entries()) {
      // Program-wide entries are bounded by the number of kernels.
      if (low_half(key) == none || into.kernel_counters.has_room_for(key, limit::summary_rows))
        add(split, got, into.kernel_counters[key]);
    }
    if (!is_energy) return add(split, total, into.device_counters[split.device]);
    if (split.sample.slots == 0) return;
    total.missed = 0;
    add(split, total, into.device_energy[split.device]);
  }

  void add_to_calls(const split_sample& split, call_links<call_shares>& links,
                    const scope_call_pool& calls) {
    rows_.clear();
    for (const sample_part& part : split.parts) {
      for (std::uint32_t i = part.call; i != none; i = links[i].parent) {
        if (part.launched < links[i].since || !links.may_be_read(i, calls)) continue;
        share& got = rows_[i];
        got.add(part);
        if (i == part.call) got.own_energy += part.values[slot_of(counter::energy)];
      }
    }
    for (const auto& [index, got] : rows_.entries()) {
      call_shares& totals = links.edit_totals(low_half(index));
      add(split, got, split.kind == sampler::energy ? totals.energy : totals.counters);
    }
  }

 private:
  struct share {
    double time = 0, missed = 0, own_energy = 0;
    amounts values{};

    template <class Part>
    void add(const Part& more, double factor = 1) {
      time += more.time * factor;
      missed += more.missed;
      for (std::size_t i = 0; i < values.size(); ++i) values[i] += more.values[i] * factor;
    }
  };

  /// Fills `groups_`, and returns their sum.
  share group_by_kernel(const split_sample& split, nanoseconds since) {
    share total, outside;
    groups_.clear();
    for (const sample_part& part : split.parts) {
      if (part.launched < since || (part.work >= sample_part::unseen && part.call == none)) {
        outside.add(part);
      } else {
        groups_[pair_key(part.row, part.label)].add(part);
        total.add(part);
      }
    }
    if (split.kind != sampler::energy || split.sample.slots == 0) return total;
    // The rows must add up to what the device has used since then, whatever it ran.
    const double rest =
        static_cast<double>(split.sample.end - std::max(split.sample.start, since)) - total.time;
    if (rest <= 0 || outside.time <= 0) return total;
    outside.missed = 0;
    groups_[pair_key(catalog::root, none)].add(outside, std::min(rest / outside.time, 1.0));
    total.add(outside, std::min(rest / outside.time, 1.0));
    return total;
  }

  static void add(const split_sample& split, const share& got, share_totals& into) {
    into.time += got.time + got.missed;
    if (split.sample.slots == 0) return;
    for (std::size_t i = 0; i < got.values.size(); ++i) {
      if (!split.sample.has(i)) continue;
      into.values[i] += got.values[i];
      into.sampled[i] += got.time;
    }
    into.own_energy += got.own_energy;
    into.add_throttling(split.sample.text, got.time);
    if (split.time > 0) into.weighted += got.time * got.time / split.time;
    into.sample_lengths += got.time * split.sample.length();
    if (got.time < alone_share * split.time) return;
    for (std::size_t i = 0; i < got.values.size(); ++i) into.own_values[i] += got.values[i];
    into.alone += got.time;
    if (split.verdict) into.verdicts[static_cast<std::size_t>(*split.verdict)] += got.time;
  }

  sparse_totals<share> groups_, rows_, kernels_;
};

BUSYTIME_END_DETAIL
