// Adds counters, energy, memory, the host's time and declared work to a report.
#pragma once

#include <array>
#include <string>

#include "../../../report/report.hpp"
#include "../../base/containers/vector.hpp"
#include "../usage/usage_figures.hpp"

BUSYTIME_BEGIN_DETAIL

class usage_builder {
 public:
  /// The rows of `totals` must have been merged.
  usage_builder(const usage_totals& totals, const catalog& names, label_cache& labels)
      : totals_{totals}, names_{names}, labels_{labels} {
    for (const auto& [key, got] : totals.kernel_counters.entries()) {
      if (const std::optional<counter_figures> made = counters_of(got)) {
        kernels_[low_half(key)].push_back({high_half(key), *made});
      }
    }
  }

  /// After its tables. `lacks_records`: some of its work is unknown, and so passes for another's.
  void fill_row(scope_row& row, std::uint32_t index, bool lacks_records, const report& result) {
    const usage_sources& sources = result.sources;
    if (const work_totals* declared = totals_.work.find(index)) row.work = work_of(*declared);
    if (sources.memory.asked && result.source == source::cupti) {
      const memory_totals* allocated = totals_.memory.find(index);
      row.memory = allocated != nullptr ? *allocated : memory_totals{};
    }
    const auto explain = [&](const char* what, const share_totals& got, const source_state& state) {
      add_reason(row.usage_reason, why_absent(what, got, !state.reason.empty()));
    };
    const share_totals* counted = totals_.counters.find(index);
    const share_totals* used = totals_.energy.find(index);
    if (counted != nullptr && !(row.counters = counters_of(*counted))) {
      explain("counters", *counted, sources.counters);
    }
    if (used != nullptr && !(row.energy = energy_of(*used, names_))) {
      explain("energy", *used, sources.energy);
    }
    if (counted != nullptr && row.busy && row.calls > 0 &&
        (!row.counters || row.counters->estimate)) {
      const double busy = row.busy->count() * 1e6 / static_cast<double>(row.calls);
      add_reason(row.usage_reason, interval_advice(*counted, busy));
    }
    if (used != nullptr && row.energy && index != catalog::root &&
        !has_most_of_its_samples(*used)) {
      row.energy->joules.reset();
      row.energy->watts.reset();
      add_reason(row.usage_reason, "no energy: it had under half of the readings that it was in");
    }
    if (const host_totals* gaps = totals_.host_gaps.find(index)) {
      row.host_gaps = host_of(*gaps, names_);
      if (!row.host_gaps)
        add_reason(row.usage_reason, why_absent(*gaps, !sources.host.reason.empty()));
    }
    if (result.interval &&
        ((sources.counters.asked && !row.kernels.empty() && counted == nullptr) ||
         (sources.energy.asked && row.operations > 0 && used == nullptr))) {
      add_reason(row.usage_reason, "its samples are left to a later interval");
    }
    if (!result.interval) {
      add_energy_per_item(row);
    } else if (row.energy && row.work && row.work->items > 0) {
      add_reason(row.usage_reason,
                 "no energy per item: an interval's samples lag behind its calls");
    }
    if (lacks_records && row.counters) row.counters->estimate = true;
    if (lacks_records && row.energy) row.energy->estimate = true;
    fill_kernels(row, index);
  }

  [[nodiscard]] unified_memory_figures paging_of(std::uint32_t row) const {
    const paging_totals* found = totals_.paging.find(row);
    return found != nullptr ? found->figures() : unified_memory_figures{};
  }

  /// After the report's tables, devices and timeline.
  void fill_report(report& into, nanoseconds run_start) {
    fill_kernels(into, none);
    for (device_row& device : into.devices) {
      const auto id = static_cast<std::uint64_t>(device.id);
      if (const share_totals* got = totals_.device_counters.find(id))
        device.counters = counters_of(*got);
      if (const share_totals* got = totals_.device_energy.find(id))
        device.energy = energy_of(*got, names_);
      if (into.sources.memory.asked && into.source == source::cupti) device.memory = memory_of(id);
    }
    into.host_threads = host_of(totals_.threads, names_);
    if (into.timeline) fill_tracks(*into.timeline, run_start);
  }

 private:
  struct kernel_counters {
    std::uint32_t label;
    counter_figures counters;
  };

  void fill_kernels(summaries& into, std::uint32_t row) {
    const vector<kernel_counters>* known = kernels_.find(row);
    if (known == nullptr) return;
    for (const kernel_counters& each : *known) {
      const std::string name = labels_.of(each.label);
      for (kernel_row& kernel : into.kernels) {
        if (kernel.name == name && kernel.variant.empty()) kernel.counters = each.counters;
      }
    }
  }

  [[nodiscard]] device_memory memory_of(std::uint64_t device) const {
    device_memory made;
    if (const memory_level* held = totals_.memory_held.find(device)) made.held_bytes = held->bytes;
    const memory_level* peak = totals_.memory_peaks.find(device);
    if (peak == nullptr) return made;
    made.peak_bytes = peak->bytes;
    sparse_totals<std::uint64_t> rows;
    for (const held_memory& each : peak->holders) {
      if (each.bytes > 0) rows[names_.current_row(each.row)] += each.bytes;
    }
    auto largest = rows.entries();
    sort_by_key(largest, [](const auto& each) { return ~each.totals; });
    for (const auto& each : largest)
      made.at_peak.push_back({names_.path_of(low_half(each.key)), each.totals});
    return made;
  }

  void fill_tracks(timeline_window& into, nanoseconds run_start) const {
    struct track_kind {
      const char *name, *unit;
      double factor;  ///< for an amount, applied to its rate per nanosecond
    };
    static constexpr std::array<track_kind, 12> kinds{{{"DRAM read", "GB/s", 1},
                                                       {"DRAM write", "GB/s", 1},
                                                       {nullptr, nullptr, 0},
                                                       {"active SMs", "%", 1e-4},
                                                       {"warp slots in use", "%", 1e-4},
                                                       {"issue slots in use", "%", 1e-4},
                                                       {"tensor cores active", "%", 1e-4},
                                                       {"DRAM bandwidth", "%", 1e-4},
                                                       {"power", "W", 1e3},
                                                       {"SM clock", "MHz", 1e-6},
                                                       {nullptr, nullptr, 0},
                                                       {"throttled", "%", 100}}};
    static_assert(kinds.size() == static_cast<std::size_t>(counter::computing));
    constexpr track_kind memory{"allocated memory", "MiB", 1.0 / (1U << 20U)};
    const ring<raw_point>& points = totals_.points;
    into.truncated |= points.first() > 1;
    index_map tracks;
    for (sequence i = points.first(); i < points.end(); ++i) {
      const raw_point& point = points[i];
      const std::uint32_t what = point.is_memory ? none : static_cast<std::uint32_t>(point.what);
      const track_kind& kind = point.is_memory ? memory : kinds[what];
      if (kind.name == nullptr) continue;
      const std::uint64_t key = pair_key(point.device, what);
      if (tracks.get(key) == none) {
        tracks.set(key, size32(into.tracks));
        into.tracks.push_back({static_cast<int>(point.device), kind.name, kind.unit, {}});
      }
      double value = static_cast<double>(point.value) * kind.factor;
      if (!point.is_memory && !is_level(point.what))
        value /= static_cast<double>(point.end - point.start);
      into.tracks[tracks.get(key)].points.push_back(
          {to_duration(point.start - run_start), to_duration(point.end - run_start), value});
    }
  }

  const usage_totals& totals_;
  const catalog& names_;
  label_cache& labels_;
  sparse_totals<vector<kernel_counters>> kernels_;  ///< by row
};

BUSYTIME_END_DETAIL
