// Reduces every rank's report to one row per scope.
#pragma once

#include <mpi.h>

#include <cstddef>

#include "../detail/mpi/reduction.hpp"
#include "../report/report.hpp"
#include "job_report.hpp"

BUSYTIME_BEGIN
namespace mpi {

/// A collective call: every rank of `communicator` passes its own report, such as `collect()`, and
/// all get the same result. Ranks may have different scopes; paths beyond the lowest
/// `max_scopes` are left out. Memory grows with the number of distinct paths only.
[[nodiscard]] inline job_report reduce(const report& own, MPI_Comm communicator,
                                       std::size_t max_scopes = 20000) {
  return detail::ranks::reduce_reports(own, communicator, max_scopes);
}

}  // namespace mpi
BUSYTIME_END
