// The reports of all ranks, reduced, as plain data. docs/jobs.md defines the figures.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "../report/report.hpp"
#include "../status.hpp"
#include "job_row.hpp"

BUSYTIME_BEGIN
namespace mpi {

/// What one rank's GPUs did.
struct rank_row {
  int rank = 0;
  std::string host;
  duration computing{}, hidden{}, exposed{};  ///< as in `communication_figures`
  /// The part of hidden and exposed that waited for a peer. Absent unless a collective was matched.
  std::optional<duration> other_rank;
  duration idle{};
  std::optional<duration> late;  ///< by how much it held up the job, if that is of note
};

/// The collectives of one name and about one size, in all communicators of as many ranks.
struct job_collective {
  std::string name;
  int ranks = 0;                       ///< per communicator; 0 if that is unknown
  std::uint64_t calls = 0;             ///< each rank's counts, here and in the times
  std::optional<std::uint64_t> bytes;  ///< per call, on average
  duration sum{};
  /// These add up to `sum`. They are absent if the ranks' calls could not be matched.
  std::optional<duration> transfer, other_rank;
  bool estimate = false;  ///< they come from a sample of the calls
  std::optional<double> bus_bytes_per_second;
};

/// A finding of the kind "straggler". Its path is the scope in which the rank lost the time.
struct straggler : finding {
  int rank = 0;
  /// "loader", "host", "collection", "more_work", "slower_kernels", "throttling", "other_process"
  /// or "other"
  std::string cause;
};

struct job_report {
  status outcome;            ///< why the reduction failed; the rest is then empty
  int ranks = 0;             ///< of the job, missing ones included
  int traced_ranks = 0;      ///< whose source is CUPTI
  int incomplete_ranks = 0;  ///< whose report is not complete
  int sampled_ranks = 0;     ///< whose totals cover only traced turns
  /// The lowest rank's reason, among those that give one, as "rank 3: ...".
  std::string reason;
  bool truncated = false;       ///< the ranks have more distinct paths than the limit
  std::vector<job_row> scopes;  ///< depth first: each row is followed by its descendants

  int missing_ranks = 0;
  std::vector<std::string> warnings;        ///< they name the missing ranks and the files left out
  std::vector<straggler> findings;          ///< at most three, the most time at stake first
  std::vector<job_collective> collectives;  ///< the most time first
  std::vector<rank_row> by_rank;            ///< those whose GPUs ran anything

  /// The row whose names, joined by '/', spell `path`; null if there is none.
  [[nodiscard]] const job_row* find(std::string_view path) const {
    for (const job_row& row : scopes) {
      std::string joined;
      for (const std::string& name : row.path) joined.append(name).push_back('/');
      if (!joined.empty()) joined.pop_back();
      if (joined == path) return &row;
    }
    return nullptr;
  }
};

}  // namespace mpi
BUSYTIME_END
