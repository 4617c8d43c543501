// Picks the few API calls of a thread whose stacks are taken.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "../../base/containers.hpp"
#include "../../os/ticks.hpp"

BUSYTIME_BEGIN_DETAIL

/// From 0 to `count` - 1. The low bits of the clock are random enough to miss a loop's rhythm.
inline std::uint32_t random_below(std::uint32_t count, tick time) {
  return high_half(static_cast<std::uint64_t>(time) * golden_ratio) % count;
}

/// Calls are of one kind if they are the same function, on the same kernel or graph, and about as
/// slow. Each kind is picked at once, and then ever more rarely, until all kinds together take a
/// hundredth of the thread's time. All times are in ticks.
class call_picker {
 public:
  /// Returns 0, or else how many calls of its kind this one is to stand for.
  std::uint32_t pick(std::uint32_t function, std::uintptr_t subject, tick began, tick ended) {
    constexpr std::int64_t about_a_second = std::int64_t{1} << 31U;
    const std::int64_t length = ended - began;
    if (length >= 1 << 24) return 1;
    const std::uint32_t slowness = length >= 1 << 20 ? 2 : length >= 1 << 16 ? 1 : 0;
    kind& calls = kind_of(4 * function + slowness, subject);
    const std::int64_t age = ended - calls.picked_at;
    const std::int64_t period = 100 * cost_ * static_cast<std::int64_t>(kinds_.size());
    if (++calls.unpicked < calls.stride && age < std::max(4 * period, about_a_second)) return 0;
    calls.usual = age < period ? std::min(calls.usual + 1 + calls.usual / 2, 1U << 24U)
                               : std::max(std::min(calls.usual, calls.unpicked) * 3 / 4, 1U);
    calls.stride = 1 + calls.usual / 2 + random_below(calls.usual, ended);
    calls.picked_at = ended;
    return std::exchange(calls.unpicked, 0);
  }

  /// The first stacks are slow, and a thread can lose its CPU in any.
  void count_cost(std::int64_t ticks) { cost_ += (std::min(ticks, 2 * cost_) - cost_) / 8; }

  /// Has the next call of every kind picked.
  void begin_anew() {
    for (kind& each : kinds_) each.unpicked = each.stride = 0;
  }

 private:
  struct kind {
    tick picked_at{};
    std::uint32_t unpicked = 0, stride = 0, usual = 1;
  };

  kind& kind_of(std::uint32_t function, std::uintptr_t subject) {
    constexpr std::size_t most_kinds = 4096;
    std::uint64_t key = subject * golden_ratio + function;
    std::uint32_t index = indices_.get(key);
    if (index == none && kinds_.size() >= most_kinds) index = indices_.get(key = function);
    if (index != none) return kinds_[index];
    indices_.set(key, size32(kinds_));
    return kinds_.emplace_back();
  }

  vector<kind> kinds_;
  index_map indices_;
  std::int64_t cost_ = 1 << 15;  ///< of one stack
};

BUSYTIME_END_DETAIL
