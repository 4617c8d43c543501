// The times of a job's row, in one list for the reduction and the writers.
#pragma once

#include <optional>

#include "../../mpi/job_report.hpp"
#include "../../report/report.hpp"

BUSYTIME_BEGIN_DETAIL
namespace ranks {

struct time_figure {
  const char* json_key;
  std::optional<mpi::spread<duration>> mpi::job_row::*reduced;
  std::optional<duration> (*of_rank)(const scope_row&);
};

template <std::optional<duration> figures::*Member>
std::optional<duration> member_of(const scope_row& row) {
  return row.*Member;
}

/// "(unscoped)" and a scope that was only replayed have no host time, which is not one of 0.
inline std::optional<duration> host_of(const scope_row& row) {
  if (row.calls <= row.replayed_calls) return std::nullopt;
  return row.host;
}

inline constexpr time_figure time_figures[] = {
    {"busy", &mpi::job_row::busy, member_of<&figures::busy>},
    {"self_busy", &mpi::job_row::self_busy, member_of<&figures::self_busy>},
    {"sum", &mpi::job_row::sum, member_of<&figures::sum>},
    {"span", &mpi::job_row::span, member_of<&figures::span>},
    {"gaps", &mpi::job_row::gaps, member_of<&figures::gaps>},
    {"delay", &mpi::job_row::delay, member_of<&figures::delay>},
    {"shared", &mpi::job_row::shared, member_of<&figures::shared>},
    {"elapsed", &mpi::job_row::elapsed, member_of<&figures::elapsed>},
    {"host", &mpi::job_row::host, host_of},
};

}  // namespace ranks
BUSYTIME_END_DETAIL
