// A job's report as text, JSON and HTML. docs/jobs.md describes them.
#pragma once

#include <cstdio>
#include <string>

#include "../detail/mpi/writers.hpp"
#include "../options.hpp"
#include "../status.hpp"
#include "job_report.hpp"

BUSYTIME_BEGIN
namespace mpi {

/// The stragglers, the ranks, the collectives and the scopes. `options.domain` has no effect.
[[nodiscard]] inline std::string to_text(const job_report& job, const text_options& options = {}) {
  return detail::output::job_text(job, options);
}

/// Every figure, as JSON.
[[nodiscard]] inline std::string to_json(const job_report& job) {
  return detail::output::job_json(job);
}

/// Prints `to_text(job)`. Call it on one rank.
inline status print(const job_report& job, const text_options& options, std::FILE* to = stderr) {
  return detail::output::print_job(job, options, to);
}

inline status print(const job_report& job, std::FILE* to = stderr) {
  return print(job, text_options{}, to);
}

/// Writes a .txt, .json or .html file, whole or not at all. Call it on one rank.
inline status write(const job_report& job, const std::string& path,
                    const text_options& options = {}) {
  return detail::output::write_job(job, path, options);
}

}  // namespace mpi
BUSYTIME_END
