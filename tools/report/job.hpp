// Makes a job's report from the files of its ranks.
#pragma once

#include <busytime/mpi/job_report.hpp>
#include <string>
#include <vector>

namespace reports {

/// A file that can't be read is named in the job's warnings, and its error is added to `errors`.
busytime::mpi::job_report job_of(std::vector<std::string> paths, std::vector<std::string>& errors);

}  // namespace reports
