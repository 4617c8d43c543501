// The functions that the lists of fields refer to.
#pragma once

#include "value.hpp"

BUSYTIME_BEGIN_DETAIL
namespace fields {

/// For the columns of the text report, and for MPI.
namespace when {

inline bool always(const report&, const scope_row&) { return true; }
inline bool traced(const report& of, const scope_row&) { return of.source == source::cupti; }
inline bool called(const report&, const scope_row& row) { return row.calls > 0; }

/// "(unscoped)" and a scope that was only replayed have no host time, which differs from having 0.
inline bool called_on_host(const report&, const scope_row& row) {
  return row.calls > row.replayed_calls;
}

inline bool operations_counted(const report&, const scope_row& row) {
  return row.busy || row.operations > 0;
}

inline double ms(const std::optional<duration>& time) { return time ? time->count() : 0; }

/// The scope launched work both itself and in nested scopes.
inline bool partly_nested(const report&, const scope_row& row) {
  constexpr double half_ns = 0.5e-6;
  return ms(row.self_busy) >= half_ns && ms(row.busy) - ms(row.self_busy) >= half_ns;
}

inline bool operations_overlap(const report&, const scope_row& row) {
  return ms(row.sum) > ms(row.busy) * 1.01;
}

template <unsigned Calls>
bool calls_at_least(const report&, const scope_row& row) {
  return row.busy_per_call && row.calls >= Calls;
}

template <auto Time>
bool above_zero(const report&, const scope_row& row) {
  return ms(row.*Time) > 0;
}

}  // namespace when

/// For merge rules.
namespace by {

inline double nothing(const void*) { return 0; }
inline double operations(const void* of) { return static_cast<double>(as<figures>(of).operations); }

inline double host_gaps(const void* of) {
  const std::optional<causes>& gaps = as<figures>(of).gap_causes;
  return gaps ? gaps->host.count() : 0;
}

template <class Sampled>
double time(const void* of) {
  return as<Sampled>(of).time.count();
}

inline double active_time(const void* of) {
  return time<counter_figures>(of) * as<counter_figures>(of).sm_active.value_or(1);
}

inline double items(const void* of) { return as<work_figures>(of).items; }

inline double busy_per_item(const void* of) {
  return items(of) > 0 ? as<work_figures>(of).busy.count() / items(of) : 0;
}

template <auto Amount>
double rate(const void* of) {
  const auto& work = as<work_figures>(of);
  return work.busy.count() > 0 ? work.*Amount * 1000 / work.busy.count() : 0;
}

}  // namespace by

template <class Located>
bool has_file(const void* of) {
  return !as<Located>(of).file.empty();
}

inline bool has_items(const void* of) { return by::items(of) > 0; }
inline bool is_wait(const void* of) { return as<slice>(of).kind == slice::type::wait; }
inline bool is_operation(const void* of) { return !is_wait(of); }

}  // namespace fields
BUSYTIME_END_DETAIL
