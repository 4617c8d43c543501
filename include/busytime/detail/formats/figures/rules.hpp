// The functions that the table of figures refers to.
#pragma once

#include <cstddef>

#include "../../../report/report.hpp"
#include "../values/rounding.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

namespace when {

inline bool always(const report&, const scope_row&) { return true; }
inline bool traced(const report& whole, const scope_row&) { return whole.source == source::cupti; }
inline bool called(const report&, const scope_row& row) { return row.calls > 0; }

/// "(unscoped)" and a scope that was only replayed have no host time, which differs from having 0.
inline bool called_on_host(const report&, const scope_row& row) {
  return row.calls > row.replayed_calls;
}

inline bool operations_counted(const report&, const scope_row& row) {
  return row.busy || row.operations > 0;
}

/// The scope launched work both itself and in nested scopes.
inline bool partly_nested(const report&, const scope_row& row) {
  const auto own = whole_ns(row.self_busy.value_or(duration{}));
  return own > 0 && own < whole_ns(row.busy.value_or(duration{}));
}

inline bool operations_overlap(const report&, const scope_row& row) {
  return row.sum.value_or(duration{}) > row.busy.value_or(duration{}) * 1.01;
}

template <unsigned Calls>
bool calls_at_least(const report&, const scope_row& row) {
  return row.busy_per_call && row.calls >= Calls;
}

inline bool gpu_shared(const report&, const scope_row& row) {
  return row.shared.value_or(duration{}).count() > 0;
}

inline bool preempted(const report&, const scope_row& row) {
  return row.preempted.value_or(duration{}).count() > 0;
}

}  // namespace when

inline optional_ns rounded_gaps(const scope_row& row) {
  return gaps_ns(row.busy, row.gaps, row.span, row.preempted.value_or(duration{}));
}

template <cause Cause>
optional_ns rounded_gap_cause(const scope_row& row) {
  if (!row.gap_causes) return std::nullopt;
  return split_ns(*row.gap_causes, rounded_gaps(row))[static_cast<std::size_t>(Cause)];
}

template <cause Cause>
optional_ns rounded_delay_cause(const scope_row& row) {
  if (!row.delay_causes) return std::nullopt;
  return split_ns(*row.delay_causes, whole_ns_if(row.delay))[static_cast<std::size_t>(Cause)];
}

}  // namespace output
BUSYTIME_END_DETAIL
