// A job's report as text and JSON. docs/interface.md describes both.
#pragma once

#include <cstdio>
#include <string>

#include "../detail/mpi/writers.hpp"
#include "../status.hpp"
#include "job_report.hpp"

BUSYTIME_BEGIN
namespace mpi {

/// A table with, for each scope, the figure that its ranks are compared by.
[[nodiscard]] inline std::string to_text(const job_report& job) {
  return detail::output::job_text(job);
}

/// Every figure, as JSON.
[[nodiscard]] inline std::string to_json(const job_report& job) {
  return detail::output::job_json(job);
}

/// Prints `to_text(job)`. Call it on one rank.
inline status print(const job_report& job, std::FILE* to = stderr) {
  return detail::output::print_job(job, to);
}

/// Writes a .txt or .json file, whole or not at all. Call it on one rank.
inline status write(const job_report& job, const std::string& path) {
  return detail::output::write_job(job, path);
}

}  // namespace mpi
BUSYTIME_END
