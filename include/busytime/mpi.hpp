// Optional: one report for all ranks of an MPI job. The program links MPI; see docs/interface.md.
#pragma once

#include "mpi/job_report.hpp"
#include "mpi/reduce.hpp"
#include "mpi/write.hpp"
