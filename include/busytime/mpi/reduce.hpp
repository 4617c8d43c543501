// Reduces every rank's report to one report of the job.
#pragma once

#include <mpi.h>

#include <cstddef>

#include "../detail/mpi/broadcaster.hpp"
#include "../report/report.hpp"
#include "job_report.hpp"

BUSYTIME_BEGIN
namespace mpi {

/// A collective call: every rank of `communicator` passes its own report, such as `collect()`, and
/// all get the same result. Ranks may have different scopes; paths beyond the lowest
/// `max_scopes` are left out. The ranks broadcast their reports in turn, so the time grows with
/// their number, but no rank holds more than a few reports.
[[nodiscard]] inline job_report reduce(const report& own, MPI_Comm communicator,
                                       std::size_t max_scopes = detail::ranks::most_scopes) {
  return detail::ranks::reduce_over(communicator, own, max_scopes);
}

}  // namespace mpi
BUSYTIME_END
