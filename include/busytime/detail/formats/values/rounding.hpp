// Whole nanoseconds that still add up: parts rounded one by one can miss their rounded total.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "numbers.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

using optional_ns = std::optional<std::int64_t>;

BUSYTIME_COLD optional_ns whole_ns_if(const std::optional<duration>& time) {
  if (!time) return std::nullopt;
  return whole_ns(*time);
}

/// Whether `error` in `total` can come from rounding. A larger one is not ours to hide.
inline bool is_rounding(std::int64_t error, std::int64_t total) {
  return (error < 0 ? -error : error) <= 4 + total / 1'000'000'000'000;
}

/// The gaps that make busy + gaps equal span.
BUSYTIME_COLD optional_ns gaps_ns(const std::optional<duration>& busy,
                                  const std::optional<duration>& gaps,
                                  const std::optional<duration>& span) {
  if (!busy || !gaps || !span) return whole_ns_if(gaps);
  const std::int64_t rest = whole_ns(*span) - whole_ns(*busy);
  return is_rounding(rest - whole_ns(*gaps), whole_ns(*span)) ? rest : whole_ns(*gaps);
}

inline constexpr std::size_t cause_count = 5;

/// In the order of `cause`.
struct causes_ns {
  std::int64_t of[cause_count];
};

/// The causes, with the largest taking up what rounding leaves of `total`.
BUSYTIME_COLD causes_ns split_ns(const causes& split, optional_ns total) {
  causes_ns parts{{whole_ns(split.host), whole_ns(split.dependency), whole_ns(split.contention),
                   whole_ns(split.launch), whole_ns(split.other)}};
  if (!total) return parts;
  std::int64_t rest = *total;
  std::int64_t* largest = parts.of;
  for (std::int64_t& part : parts.of) {
    rest -= part;
    if (part > *largest) largest = &part;
  }
  if (is_rounding(rest, *total)) *largest += rest;
  return parts;
}

}  // namespace output
BUSYTIME_END_DETAIL
