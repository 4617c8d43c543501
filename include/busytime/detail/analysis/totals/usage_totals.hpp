// Running totals of counters, energy, memory, the host's time, unified memory and declared work.
// They hold nothing while those are off.
#pragma once

#include <algorithm>
#include <array>

#include "../../../usage.hpp"
#include "../../base/containers.hpp"
#include "../../records/samples.hpp"
#include "../history/declared_work.hpp"
#include "../names/catalog.hpp"
#include "paging_totals.hpp"

BUSYTIME_BEGIN_DETAIL

/// One number for each counter of a device's sampler. A level is multiplied by its nanoseconds, so
/// all of them add up.
using amounts = std::array<double, 8>;

constexpr std::size_t slot_of(counter what) {
  return static_cast<std::size_t>(what) -
         (what < counter::energy ? 0 : static_cast<std::size_t>(counter::energy));
}

/// What a scope call, a row, a kernel or a device got of one sampler's samples.
struct share_totals {
  amounts values{};
  amounts sampled{};  ///< the part of `time` that has a value of each counter
  double time = 0, alone = 0;
  amounts own_values{};  ///< the part of `values` from samples that it had alone
  /// Sums of its time in each sample, times its share of the sample and times the sample's length.
  double weighted = 0, sample_lengths = 0;
  double own_energy = 0;
  std::array<double, 6> verdicts{};  ///< the parts of `alone`, by `verdict`
  std::uint32_t text = none;         ///< the main reason for throttling
  double text_lead = 0;              ///< the time by which it is ahead of the others

  /// A running majority vote: a reason that held for over half of the throttled time wins.
  void add_throttling(std::uint32_t reason, double length) {
    if (reason == none) return;
    text_lead += reason == text ? length : -length;
    if (text_lead > 0) return;
    text = reason;
    text_lead = -text_lead;
  }

  void add(const share_totals& more) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] += more.values[i];
      sampled[i] += more.sampled[i];
      own_values[i] += more.own_values[i];
    }
    time += more.time;
    alone += more.alone;
    weighted += more.weighted;
    sample_lengths += more.sample_lengths;
    own_energy += more.own_energy;
    for (std::size_t i = 0; i < verdicts.size(); ++i) verdicts[i] += more.verdicts[i];
    add_throttling(more.text, more.text_lead);
  }
};

struct host_totals {
  struct system_call {
    std::uint32_t text;
    double time;
  };

  double time = 0, alone = 0, computing = 0, waiting_for_cpu = 0;
  vector<system_call> system_calls;

  [[nodiscard]] double sampled() const {
    double sum = computing + waiting_for_cpu;
    for (const system_call& each : system_calls) sum += each.time;
    return sum;
  }

  void add(counter what, std::uint32_t text, double length) {
    if (what != counter::system_call) {
      (what == counter::computing ? computing : waiting_for_cpu) += length;
      return;
    }
    auto found = std::find_if(system_calls.begin(), system_calls.end(),
                              [text](const system_call& each) { return each.text == text; });
    if (found == system_calls.end()) found = system_calls.insert(found, {text, 0});
    found->time += length;
  }

  void add(const host_totals& more) {
    time += more.time;
    alone += more.alone;
    computing += more.computing;
    waiting_for_cpu += more.waiting_for_cpu;
    for (const system_call& each : more.system_calls) {
      add(counter::system_call, each.text, each.time);
    }
  }
};

struct memory_totals : memory_figures {
  void add(const memory_totals& more) {
    allocations += more.allocations;
    allocated_bytes += more.allocated_bytes;
    peak_bytes = std::max(peak_bytes, more.peak_bytes);
  }
};

struct work_totals {
  declared_work declared;
  nanoseconds busy = 0;

  void add(const work_totals& more) {
    declared.add(more.declared);
    busy += more.busy;
  }
};

struct held_memory {
  std::uint32_t row;
  std::uint64_t bytes;
};

struct memory_level {
  std::uint64_t bytes = 0;
  vector<held_memory> holders;
};

/// A point of a counter track in the timeline.
struct raw_point {
  nanoseconds start, end;
  std::uint64_t value;  ///< as in its record
  std::uint32_t device;
  counter what;
  bool is_memory;  ///< it is not a sample, but the bytes held from `start` on
};

/// Adds up the totals of rows that have merged. The low half of each key must be a row, or `none`.
template <class Totals>
void merge_keyed_rows(sparse_totals<Totals>& totals, const catalog& names) {
  const sparse_totals<Totals> old = std::exchange(totals, {});
  for (const auto& [key, each] : old.entries()) {
    totals[low_half(key) != none ? pair_key(high_half(key), names.current_row(low_half(key))) : key]
        .add(each);
  }
}

/// A row's totals include those of its descendants, but the root's are only the unscoped ones.
struct usage_totals {
  sparse_totals<share_totals> counters, energy;  ///< these six: by row
  sparse_totals<host_totals> host_gaps;
  sparse_totals<memory_totals> memory;
  sparse_totals<work_totals> work;
  sparse_totals<paging_totals> paging;
  /// By the pair of a kernel's label and a row, or `none` for the program.
  sparse_totals<share_totals> kernel_counters;
  sparse_totals<share_totals> device_counters, device_energy;  ///< these three: by device
  sparse_totals<memory_level> memory_peaks, memory_held;
  host_totals threads;
  paging_totals all_paging;
  ring<raw_point> points;

  /// Whether a row has figures that came without a finished call or an operation.
  [[nodiscard]] bool has_row(std::uint32_t row) const {
    return counters.find(row) != nullptr || energy.find(row) != nullptr ||
           host_gaps.find(row) != nullptr || memory.find(row) != nullptr ||
           paging.find(row) != nullptr;
  }

  void merge_rows(const catalog& names) {
    for (auto* shares : {&counters, &energy, &kernel_counters}) merge_keyed_rows(*shares, names);
    merge_keyed_rows(host_gaps, names);
    merge_keyed_rows(memory, names);
    merge_keyed_rows(work, names);
    merge_keyed_rows(paging, names);
  }
};

BUSYTIME_END_DETAIL
