// Reduces every rank's report to one row a scope.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "../detail/mpi/collectives.hpp"
#include "../detail/mpi/figures.hpp"
#include "../detail/mpi/paths.hpp"
#include "../report/report.hpp"
#include "job_report.hpp"

BUSYTIME_BEGIN_DETAIL
namespace ranks {

template <class Value>
std::optional<mpi::spread<Value>> spread_at(const extremes& all, std::size_t i) {
  if (all.counts[i] == 0) return std::nullopt;
  // Rounding in the sum could otherwise put the mean of equal values beside them.
  const double mean =
      std::clamp(all.sums[i] / all.counts[i], all.least[i].value, all.most[i].value);
  return mpi::spread<Value>{all.counts[i],     Value{all.least[i].value},
                            Value{mean},       Value{all.most[i].value},
                            all.least[i].rank, all.most[i].rank};
}

inline std::optional<mpi::balance> balance_of(const mpi::job_row& row) {
  for (const mpi::basis basis : {mpi::basis::busy, mpi::basis::elapsed, mpi::basis::host}) {
    const std::optional<mpi::spread<duration>>& time = row.of(basis);
    // A scope that runs nothing on any GPU is compared by its host time.
    if (time && time->ranks == row.ranks && time->mean > duration::zero()) {
      return mpi::balance{basis, time->max / time->mean, time->max_rank};
    }
  }
  return std::nullopt;
}

/// Reduces `value_of(row)`, a std::optional<double>, for every path.
template <class Getter>
extremes reduce_figure(const std::vector<agreed_path>& paths, collectives& all, Getter value_of) {
  std::vector<std::optional<double>> values(paths.size());
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (paths[i].own != nullptr) values[i] = value_of(*paths[i].own);
  }
  return all.reduce(values);
}

inline std::vector<mpi::job_row> reduce_rows(std::vector<agreed_path> paths, bool traced,
                                             collectives& all) {
  std::vector<mpi::job_row> rows(paths.size());
  for (const time_figure& figure : time_figures) {
    const extremes times = reduce_figure(paths, all, [&](const scope_row& row) {
      const std::optional<duration> time = figure.of_rank(row);
      return time ? std::optional{time->count()} : std::nullopt;
    });
    for (std::size_t i = 0; i < rows.size(); ++i) {
      rows[i].*figure.reduced = spread_at<duration>(times, i);
    }
  }
  const extremes calls = reduce_figure(
      paths, all, [](const scope_row& row) { return static_cast<double>(row.calls); });
  const extremes operations = reduce_figure(paths, all, [&](const scope_row& row) {
    return traced ? std::optional{static_cast<double>(row.operations)} : std::nullopt;
  });
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i].path = std::move(paths[i].path);
    rows[i].calls = spread_at<double>(calls, i).value_or(mpi::spread<double>{});
    rows[i].ranks = rows[i].calls.ranks;
    rows[i].operations = spread_at<double>(operations, i);
    rows[i].balance = balance_of(rows[i]);
  }
  return rows;
}

}  // namespace ranks
BUSYTIME_END_DETAIL

BUSYTIME_BEGIN
namespace mpi {

/// A collective call: every rank of `communicator` passes its own report, such as `collect()`, and
/// the same `max_scopes`, and all get the same result. Ranks may have different scopes; paths
/// beyond `max_scopes` are left out. Memory grows with the number of distinct paths only.
[[nodiscard]] inline job_report reduce(const report& own, MPI_Comm communicator,
                                       std::size_t max_scopes = 20000) {
  detail::ranks::collectives all{communicator};
  const bool traced = own.source == source::cupti;
  job_report job;
  job.ranks = all.size();
  job.traced_ranks = all.count(traced);
  job.incomplete_ranks = all.count(!own.complete);
  job.sampled_ranks = all.count(own.sample > 1);
  if (const std::optional<int> rank = all.first(!own.reason.empty())) {
    job.reason = "rank " + std::to_string(*rank) + ": " + all.broadcast(own.reason, *rank);
  }
  detail::ranks::agreement agreed = detail::ranks::agree_on_paths(own, max_scopes, all);
  job.truncated = agreed.truncated;
  job.scopes = detail::ranks::reduce_rows(std::move(agreed.paths), traced, all);
  if (!all.ok()) job = {};
  job.outcome.error = all.error();
  return job;
}

}  // namespace mpi
BUSYTIME_END
