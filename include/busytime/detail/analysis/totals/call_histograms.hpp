// A row's busy time and latency per call, for a period that needs no percentiles. A sketch's
// counters lie behind a pointer, and missing them in the cache was most of what a call cost.
#pragma once

#include <cstdint>
#include <iterator>
#include <optional>

#include "../../../report/report.hpp"
#include "../../records/records.hpp"

BUSYTIME_BEGIN_DETAIL

class fixed_histogram {
 public:
  void add(nanoseconds value) {
    std::size_t below = 0;
    while (below < size - 1 && histogram::bounds_ns[below] < value) ++below;
    ++counts_[below];
    ++calls_;
    sum_ += value;
  }

  void merge(const fixed_histogram& other) {
    for (std::size_t i = 0; i < size; ++i) counts_[i] += other.counts_[i];
    calls_ += other.calls_;
    sum_ += other.sum_;
  }

  void fill(std::optional<histogram>& into) const {
    if (calls_ > 0) into = {{std::begin(counts_), std::end(counts_)}, to_duration(sum_)};
  }

 private:
  static constexpr std::size_t size = histogram::bounds_ns.size() + 1;

  std::uint64_t calls_ = 0;
  nanoseconds sum_ = 0;
  std::uint64_t counts_[size]{};
};

struct call_histograms {
  fixed_histogram busy, latency;
};

BUSYTIME_END_DETAIL
