// Reduces the ranks' reports, one figure at a time.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "../../mpi/job_report.hpp"
#include "../../report/report.hpp"
#include "../fields/figures.hpp"
#include "collectives.hpp"
#include "paths.hpp"

BUSYTIME_BEGIN_DETAIL
namespace ranks {

template <class Value>
std::optional<mpi::spread<Value>> spread_at(const reduced_values& all, std::size_t i) {
  if (all.counts[i] == 0) return std::nullopt;
  // Rounding in the sum could otherwise put the mean of equal values outside their range.
  const double mean =
      std::clamp(all.sums[i] / all.counts[i], all.minima[i].value, all.maxima[i].value);
  return mpi::spread<Value>{all.counts[i],      Value{all.minima[i].value},
                            Value{mean},        Value{all.maxima[i].value},
                            all.minima[i].rank, all.maxima[i].rank};
}

inline std::optional<mpi::balance> balance_of(const mpi::job_row& row) {
  for (const mpi::basis basis :
       {mpi::basis::estimated_busy, mpi::basis::busy, mpi::basis::elapsed, mpi::basis::host}) {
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
reduced_values reduce_figure(const std::vector<agreed_path>& paths, collectives& all,
                             Getter value_of) {
  std::vector<std::optional<double>> values(paths.size());
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (paths[i].own != nullptr) values[i] = value_of(*paths[i].own);
  }
  return all.reduce(values);
}

inline std::vector<mpi::job_row> reduce_rows(const report& own, std::vector<agreed_path> paths,
                                             collectives& all) {
  std::vector<mpi::job_row> rows(paths.size());
  const fields::part_set asked{own};
  fields::part part = fields::part::none;
  bool any_rank_asked = true;
  for (const fields::figure& each : fields::scope_figures) {
    if (each->job_time == nullptr && each->job_number == nullptr) continue;
    if (std::exchange(part, each.top->part) != each.top->part) {
      any_rank_asked = all.count(asked.has(part)) > 0;
    }
    if (!any_rank_asked) continue;
    const reduced_values values = reduce_figure(paths, all, [&](const scope_row& row) {
      // A rank that traced all the time knows what the others estimate.
      if (part == fields::part::estimated && !asked.has(part)) {
        if (each->job_time == nullptr) return std::optional{static_cast<double>(row.calls)};
        return row.busy ? std::optional{row.busy->count()} : std::nullopt;
      }
      const bool counts = each->counts_in_job == nullptr || each->counts_in_job(own, row);
      return counts ? number_of(each.in(&row)) : std::nullopt;
    });
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (each->job_time != nullptr) rows[i].*each->job_time = spread_at<duration>(values, i);
      if (each->job_number != nullptr) rows[i].*each->job_number = spread_at<double>(values, i);
    }
  }
  const reduced_values calls = reduce_figure(
      paths, all, [](const scope_row& row) { return static_cast<double>(row.calls); });
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i].path = std::move(paths[i].path);
    rows[i].calls = spread_at<double>(calls, i).value_or(mpi::spread<double>{});
    rows[i].ranks = rows[i].calls.ranks;
    rows[i].balance = balance_of(rows[i]);
  }
  return rows;
}

inline mpi::job_report reduce_reports(const report& own, MPI_Comm communicator,
                                      std::size_t max_scopes) {
  collectives all{communicator};
  mpi::job_report job;
  job.ranks = all.size();
  job.traced_ranks = all.count(own.source == source::cupti);
  job.incomplete_ranks = all.count(!own.complete);
  job.sampled_ranks = all.count(own.sample > 1 || own.scale);
  if (const std::optional<int> rank = all.first(!own.reason.empty())) {
    job.reason = "rank " + std::to_string(*rank) + ": " + all.broadcast(own.reason, *rank);
  }
  agreement agreed = agree_on_paths(own, all.least(max_scopes), all);
  job.truncated = agreed.truncated;
  job.scopes = reduce_rows(own, std::move(agreed.paths), all);
  if (!all.ok()) job = {};
  job.outcome.error = all.error();
  return job;
}

}  // namespace ranks
BUSYTIME_END_DETAIL
