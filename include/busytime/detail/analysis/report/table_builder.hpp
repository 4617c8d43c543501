// The tables of kernels, copies and API calls.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "../../../report/summaries.hpp"
#include "../../base/containers/vector.hpp"
#include "../names/catalog.hpp"
#include "../names/longest_first.hpp"
#include "../totals/summary_totals.hpp"
#include "line_builder.hpp"

BUSYTIME_BEGIN_DETAIL

/// Tracing adds about 80 ns per wave of blocks, which is 2% of a wave of 4 us. Small blocks hide
/// it, as the GPU can't start them fast enough anyway.
inline bool is_slowed_by_tracing(std::uint32_t threads_per_block, double waves, duration average) {
  constexpr std::uint32_t fewest_threads_per_block = 128;
  constexpr double fewest_waves = 8;
  constexpr std::chrono::microseconds slow_wave{4};
  return threads_per_block >= fewest_threads_per_block && waves >= fewest_waves &&
         average / waves < slow_wave;
}

/// Makes the tables of a report or a row from some of the summary totals.
class table_builder {
 public:
  table_builder(const summary_totals& totals, const catalog& names, label_cache& labels)
      : totals_{totals}, names_{names}, labels_{labels} {
    find_variants();
  }

  void fill(summaries& into, const vector<std::uint32_t>& entries) {
    sparse_totals<entry> subjects, kernels;
    index_map copies, positions;
    for (const std::uint32_t index : entries) {
      const auto& [key, each] = totals_.entries()[index];
      if (each.times.count() > 0) subjects[first_alike(low_half(key), copies)].add(each);
    }
    for (const auto& [subject, each] : subjects.entries()) {
      if ((subject & summary_totals::api) != 0) {
        into.api.push_back(api_row_of(low_half(subject), each));
        continue;
      }
      const work_record& work = names_.works[subject];
      if (work.kind != work_kind::kernel) {
        into.copies.push_back(copy_row_of(work, each));
        continue;
      }
      const std::uint32_t code = codes_[subject];
      if (kernels.find(code) == nullptr) positions.set(code, size32(into.kernels));
      kernels[code].add(each);
      into.kernels.resize(kernels.entries().size());
      if (work.block[0] != 0)
        into.kernels[positions.get(code)].launches.push_back(launch_row_of(work, each));
    }
    for (const auto& [code, each] : kernels.entries()) {
      kernel_row& row = into.kernels[positions.get(code)];
      const work_record& work = names_.works[code];
      static_cast<statistics&>(row) = each.times.summary();
      row.name = labels_.of(names_.labels[code]);
      if (has_variants_[names_.labels[code]]) row.variant = variant_of(work);
      row.whole_graph = work.whole_graph;
      row.lines = lines_of(each.lines, row.sum, names_);
      sort_longest_first(row.launches, &launch_row::sum);
    }
    rank(into.kernels);
    rank(into.copies);
    rank(into.api);
  }

 private:
  using entry = summary_totals::entry;

  /// An autotuner compiles one kernel into many modules. No record names the module, but registers
  /// and static shared memory are fixed when a kernel is compiled.
  void find_variants() {
    index_map firsts, of_label;
    has_variants_.resize(names_.works.size());
    for (std::uint32_t i = 0; i < names_.works.size(); ++i) {
      const work_record& work = names_.works[i];
      const std::uint32_t label = names_.labels[i];
      const std::uint64_t key = pair_key(label << 9U | work.registers, work.static_shared);
      if (firsts.get(key) == none) firsts.set(key, i);
      codes_.push_back(firsts.get(key));
      // Past the limit on configurations, neither is known.
      if (work.registers == 0) continue;
      const std::uint32_t other = of_label.set(label, codes_[i]);
      has_variants_[label] |= other != none && other != codes_[i];
    }
    for (std::uint32_t i = 0; i < codes_.size(); ++i) {
      if (!has_variants_[names_.labels[i]]) codes_[i] = names_.labels[i];
    }
  }

  static std::string variant_of(const work_record& work) {
    if (work.registers == 0) return "any variant";
    std::string text = concat({std::to_string(work.registers), " registers"});
    if (work.static_shared > 0) put(text, {", ", std::to_string(work.static_shared), " B shared"});
    return text;
  }

  /// Copies of one direction and kind of memory share a row, whatever their device.
  std::uint32_t first_alike(std::uint32_t subject, index_map& copies) const {
    if ((subject & summary_totals::api) != 0) return subject;
    const work_record& work = names_.works[subject];
    if (work.kind == work_kind::kernel) return subject;
    const std::uint64_t key = pair_key(work.name, work.detail);
    if (copies.get(key) == none) copies.set(key, subject);
    return copies.get(key);
  }

  template <class Row>
  static void rank(std::vector<Row>& rows) {
    const auto counts = []([[maybe_unused]] const Row& row) {
      bool counted = true;
      if constexpr (std::is_same_v<Row, api_row>) counted = !row.startup;
      return counted;
    };
    duration total{};
    for (const Row& row : rows) total += counts(row) ? row.sum : duration{};
    for (Row& row : rows) row.share = counts(row) && total.count() > 0 ? row.sum / total : 0;
    sort_longest_first(rows, &statistics::sum);
  }

  [[nodiscard]] api_row api_row_of(std::uint32_t subject, const entry& total) const {
    return {total.times.summary(), names_.texts[subject & (summary_totals::startup - 1)], 0,
            (subject & summary_totals::startup) != 0};
  }

  [[nodiscard]] copy_row copy_row_of(const work_record& work, const entry& total) const {
    copy_row row{
        total.times.summary(), names_.texts[work.name], names_.texts[work.detail], 0, total.bytes,
        std::nullopt,          to_duration(total.host)};
    row.lines = lines_of(total.lines, row.sum, names_);
    if (total.times.sum() > 0) {
      row.bytes_per_second =
          static_cast<double>(total.bytes) * 1e9 / static_cast<double>(total.times.sum());
    }
    return row;
  }

  [[nodiscard]] launch_row launch_row_of(const work_record& work, const entry& total) const {
    launch_row row{static_cast<int>(work.device),
                   work.grid,
                   work.block,
                   work.registers,
                   work.static_shared,
                   work.dynamic_shared,
                   total.times.count(),
                   to_duration(total.times.sum()),
                   std::nullopt,
                   std::nullopt,
                   names_.texts[work.detail]};
    if (work.multiprocessors != 0) row.multiprocessors = work.multiprocessors;
    if (work.resident_blocks == 0 || work.device >= names_.devices.size()) return row;
    const device_record& device = names_.devices[work.device];
    if (device.resident_threads == 0 || device.multiprocessors == 0) return row;
    constexpr std::uint32_t warp = 32;
    const std::uint32_t threads = work.block[0] * work.block[1] * work.block[2];
    const std::uint32_t warps = (threads + warp - 1) / warp;
    const std::uint32_t multiprocessors = row.multiprocessors.value_or(device.multiprocessors);
    const double resident = work.blocks_in_clusters != 0
                                ? 1.0 * work.blocks_in_clusters / multiprocessors
                                : work.resident_blocks;
    row.occupancy = resident * warps * warp / device.resident_threads;
    row.waves = 1.0 * work.grid[0] * work.grid[1] * work.grid[2] / resident / multiprocessors;
    row.slowed_by_tracing =
        is_slowed_by_tracing(threads, *row.waves, row.sum / static_cast<double>(row.calls));
    return row;
  }

  const summary_totals& totals_;
  const catalog& names_;
  label_cache& labels_;
  vector<std::uint32_t> codes_;  ///< for each work, the first one that has the same code
  vector<bool> has_variants_;    ///< by label
};

BUSYTIME_END_DETAIL
