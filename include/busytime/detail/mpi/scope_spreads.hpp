// Gives each scope path one row, with every figure's spread over the ranks.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>

#include "../../mpi/job_report.hpp"
#include "../abi/wire.hpp"
#include "../base/containers.hpp"
#include "../fields/figures.hpp"

BUSYTIME_BEGIN_DETAIL
namespace ranks {

/// Ranks must come in their order.
class scope_spreads {
 public:
  /// With `estimates`, some rank has untraced turns.
  scope_spreads(std::size_t limit, bool estimates) : limit_{limit}, estimates_{estimates} {}

  void add(int rank, const report& own, const scope_row& row, std::optional<duration> other_rank) {
    const std::string key = encode(row.path);
    if (rows_.size() >= limit_ && paths_.find(key) == none) {
      truncated_ = true;
      return;
    }
    const std::uint32_t index = paths_.add(key);
    if (index == rows_.size()) rows_.emplace_back().path = row.path;
    mpi::job_row& into = rows_[index];
    add(into.calls, static_cast<double>(row.calls), rank);
    add(into.other_rank, other_rank, rank);
    for (const fields::figure& each : fields::scope_figures) {
      if (each->job_time == nullptr && each->job_number == nullptr) continue;
      const std::optional<double> value = value_of(each, own, row);
      if (each->job_number != nullptr) add(into.*each->job_number, value, rank);
      if (each->job_time != nullptr && value) add(into.*each->job_time, {duration{*value}}, rank);
    }
  }

  /// Depth first, with siblings in the order in which they came.
  void finish(mpi::job_report& job) {
    job.truncated = truncated_;
    vector<vector<std::uint32_t>> children(rows_.size() + 1);
    for (std::uint32_t index = size32(rows_); index-- > 0;) {
      std::uint32_t parent = none;
      for (scope_path path = rows_[index].path; parent == none && !path.empty();) {
        path.pop_back();
        parent = paths_.find(encode(path));
      }
      children[parent != none ? parent : rows_.size()].push_back(index);
    }
    job.scopes.reserve(rows_.size());
    for (vector<std::uint32_t> stack = children.back(); !stack.empty();) {
      const std::uint32_t index = stack.back();
      stack.pop_back();
      stack.append(children[index]);
      mpi::job_row& row = job.scopes.emplace_back(std::move(rows_[index]));
      row.ranks = row.calls.ranks;
      row.balance = balance_of(row);
    }
  }

 private:
  [[nodiscard]] std::optional<double> value_of(const fields::figure& of, const report& own,
                                               const scope_row& row) const {
    // A rank that traced all the time knows what the others estimate.
    if (of.top->part == fields::part::estimated && estimates_ && !own.scale && !row.estimated &&
        row.untraced_calls == 0) {
      if (of->job_time == nullptr) return static_cast<double>(row.calls);
      return row.busy ? std::optional{row.busy->count()} : std::nullopt;
    }
    const bool counts = of->counts_in_job == nullptr || of->counts_in_job(own, row);
    return counts ? number_of(of.in(&row)) : std::nullopt;
  }

  template <class Value>
  static void add(mpi::spread<Value>& to, Value value, int rank) {
    if (to.ranks == 0 || value < to.min) to.min = value, to.min_rank = rank;
    if (to.ranks == 0 || value > to.max) to.max = value, to.max_rank = rank;
    to.mean += (value - to.mean) / ++to.ranks;
  }

  template <class Value>
  static void add(std::optional<mpi::spread<Value>>& to, std::optional<Value> value, int rank) {
    if (value) add(to ? *to : to.emplace(), *value, rank);
  }

  static std::optional<mpi::balance> balance_of(const mpi::job_row& row) {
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

  std::size_t limit_;
  bool estimates_, truncated_ = false;
  text_index paths_;
  vector<mpi::job_row> rows_;
};

}  // namespace ranks
BUSYTIME_END_DETAIL
