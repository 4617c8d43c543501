// Percentiles in bounded memory.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "../../../report/report.hpp"
#include "../../base/containers.hpp"
#include "../../records/records.hpp"

BUSYTIME_BEGIN_DETAIL

/// The distribution of some durations, in at most 3,712 counters however many there are. A bucket
/// is at most 1/64 of its value wide, so a quantile is within 0.8%.
class quantile_sketch {
 public:
  void add(nanoseconds value) {
    ++counter(bucket_of(value));
    ++count_;
    sum_ += value;
    squares_ += static_cast<double>(value) * static_cast<double>(value);
    min_ = std::min(min_, value);
    max_ = std::max(max_, value);
  }

  void merge(const quantile_sketch& other) {
    for (std::uint32_t i = 0; i < other.counts_.size(); ++i) {
      counter(other.lowest_ + i) += other.counts_[i];
    }
    count_ += other.count_;
    sum_ += other.sum_;
    squares_ += other.squares_;
    min_ = std::min(min_, other.min_);
    max_ = std::max(max_, other.max_);
  }

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] nanoseconds sum() const { return sum_; }

  /// By nearest rank.
  [[nodiscard]] nanoseconds percentile(std::uint64_t percent) const {
    const std::uint64_t rank = (count_ * percent + 99) / 100;
    if (rank <= 1) return min_;
    if (rank >= count_) return max_;
    std::uint32_t at = 0;
    for (std::uint64_t seen = counts_[0]; seen < rank;) seen += counts_[++at];
    return std::clamp(middle_of(lowest_ + at), min_, max_);
  }

  [[nodiscard]] histogram in_fixed_buckets() const {
    histogram made{std::vector<std::uint64_t>(histogram::bounds_ns.size() + 1), to_duration(sum_)};
    std::size_t into = 0;
    for (std::uint32_t at = 0; at < counts_.size(); ++at) {
      if (counts_[at] == 0) continue;
      const nanoseconds value = std::clamp(middle_of(lowest_ + at), min_, max_);
      while (into < histogram::bounds_ns.size() && value > histogram::bounds_ns[into]) ++into;
      made.counts[into] += counts_[at];
    }
    return made;
  }

  [[nodiscard]] statistics summary() const {
    const auto count = static_cast<double>(count_);
    const double mean = static_cast<double>(sum_) / count;
    const double deviation =
        min_ == max_ ? 0 : std::sqrt(std::max(squares_ - count * mean * mean, 0.0) / (count - 1));
    return {count_,
            to_duration(sum_),
            duration{mean / 1e6},
            to_duration(percentile(50)),
            to_duration(min_),
            to_duration(max_),
            duration{deviation / 1e6}};
  }

 private:
  static constexpr std::uint32_t steps = 64;  // a power of two

  static std::uint32_t bucket_of(nanoseconds value) {
    const auto bits = static_cast<std::uint64_t>(value);
    const auto shift = static_cast<std::uint32_t>(57 - __builtin_clzll(bits | steps));
    return shift * steps + static_cast<std::uint32_t>(bits >> shift);
  }

  static nanoseconds middle_of(std::uint32_t bucket) {
    const std::uint32_t shift = std::max(bucket / steps, 1U) - 1;
    return (nanoseconds{bucket - shift * steps} << shift) + (nanoseconds{1} << shift) / 2;
  }

  std::uint64_t& counter(std::uint32_t bucket) {
    if (bucket - lowest_ >= counts_.size()) widen(bucket);
    return counts_[bucket - lowest_];
  }

  void widen(std::uint32_t bucket) {
    if (counts_.empty()) lowest_ = bucket;
    const std::uint32_t lowest = std::min(lowest_, bucket);
    std::vector<std::uint64_t> wider(std::max(lowest_ + size32(counts_), bucket + 1) - lowest);
    std::copy(counts_.begin(), counts_.end(), wider.begin() + (lowest_ - lowest));
    counts_.swap(wider);
    lowest_ = lowest;
  }

  std::vector<std::uint64_t> counts_;
  std::uint32_t lowest_ = 0;
  std::uint64_t count_ = 0;
  nanoseconds sum_ = 0, min_ = never, max_ = 0;
  double squares_ = 0;
};

BUSYTIME_END_DETAIL
