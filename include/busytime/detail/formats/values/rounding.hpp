// Rounds times to whole nanoseconds so that parts still add up to their total. Rounding each part
// separately would not guarantee that.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>

#include "../../../measurement.hpp"
#include "numbers.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

using optional_ns = std::optional<std::int64_t>;

inline std::int64_t whole_ns(duration time) { return nearest(time.count() * 1e6); }

BUSYTIME_COLD optional_ns whole_ns_if(const std::optional<duration>& time) {
  if (!time) return std::nullopt;
  return whole_ns(*time);
}

/// Whether `error` in `total` can come from rounding. A larger error is left visible.
inline bool is_rounding(std::int64_t error, std::int64_t total) {
  return std::abs(error) <= 4 + total / 1'000'000'000'000;
}

/// The gaps that make busy + preempted + gaps equal span.
BUSYTIME_COLD optional_ns gaps_ns(const std::optional<duration>& busy,
                                  const std::optional<duration>& gaps,
                                  const std::optional<duration>& span, duration preempted) {
  if (!busy || !gaps || !span) return whole_ns_if(gaps);
  const std::int64_t rest = whole_ns(*span) - whole_ns(*busy) - whole_ns(preempted);
  return is_rounding(rest - whole_ns(*gaps), whole_ns(*span)) ? rest : whole_ns(*gaps);
}

inline constexpr std::size_t cause_count = static_cast<std::size_t>(cause::other_process) + 1;

/// In the order of `cause`.
inline std::array<duration, cause_count> parts_of(const causes& split) {
  return {split.host,   split.dependency, split.contention,
          split.launch, split.other,      split.other_process};
}

/// In the order of `cause`.
using causes_ns = std::array<std::int64_t, cause_count>;

/// The causes in nanoseconds. The largest absorbs the rounding error, so they add up to `total`.
BUSYTIME_COLD causes_ns split_ns(const causes& split, optional_ns total) {
  const std::array<duration, cause_count> exact = parts_of(split);
  causes_ns parts{};
  for (std::size_t i = 0; i < cause_count; ++i) parts[i] = whole_ns(exact[i]);
  if (!total) return parts;
  std::int64_t error = *total;
  for (const std::int64_t part : parts) error -= part;
  if (is_rounding(error, *total)) *std::max_element(parts.begin(), parts.end()) += error;
  return parts;
}

}  // namespace output
BUSYTIME_END_DETAIL
