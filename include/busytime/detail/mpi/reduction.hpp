// Makes one report of a job from those of its ranks, whether they come by MPI or from files.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>

#include "../../mpi/job_report.hpp"
#include "../abi/wire.hpp"
#include "rank_waits.hpp"
#include "scope_spreads.hpp"
#include "straggler.hpp"

BUSYTIME_BEGIN_DETAIL
namespace ranks {

inline constexpr std::size_t most_scopes = 20000;

/// What the job needs of a rank's report, as bytes.
inline std::string share_of(report own) {
  own.timeline.reset();
  own.api.clear();
  for (scope_row& row : own.scopes) {
    if (!output::is_step_view(row.path)) static_cast<summaries&>(row) = {};
    row.slowest.reset();
    row.blockers.clear();
    row.shared_with.clear();
  }
  return encode(own);
}

/// It sees every rank twice, as a rank's waiting is known only once all have been seen. In between
/// it holds the ranks' marks, and no report.
class job_builder {
 public:
  void survey(int rank, const report& own) {
    add_missing(job_.ranks, rank);
    job_.ranks = rank + 1;
    expected_ = std::max(expected_, own.ranks.value_or(0));
    job_.traced_ranks += own.source == source::cupti ? 1 : 0;
    job_.incomplete_ranks += own.complete ? 0 : 1;
    job_.sampled_ranks += own.sample > 1 || own.scale ? 1 : 0;
    estimates_ |= fields::part_set{own}.has(fields::part::estimated);
    if (job_.reason.empty() && !own.reason.empty()) {
      job_.reason = concat({"rank ", std::to_string(rank), ": ", own.reason});
    }
    for (const device_row& device : own.devices) {
      if (!device.communication) continue;
      transfers_.add(rank, *device.communication);
      const std::size_t known = gpus_.size();
      shares_gpu_ |= !device.uuid.empty() && gpus_.add(device.uuid) < known;
    }
  }

  /// With `is_whole_job`, the ranks that the launcher has started and that never came are missing.
  void end_survey(std::size_t max_scopes, bool is_whole_job) {
    if (is_whole_job) add_missing(job_.ranks, expected_);
    if (is_whole_job) job_.ranks = std::max(job_.ranks, expected_);
    scopes_ = {max_scopes, estimates_};
    for (const channel& each : transfers_.channels)
      lateness_finder{each, shares_gpu_}.add_to(late_);
    sort_by_key(late_, [](const lateness& each) { return -output::nearest_ns(each.cost); });
    late_.erase_if([this](const lateness& each) {
      if (costs_.get(key_of(each.rank)) != none) return true;
      costs_.set(key_of(each.rank), static_cast<std::uint32_t>(costs_.size()));
      return false;
    });
    compared_.resize(2 * std::min(late_.size(), most_findings));
  }

  void add(int rank, report own) {
    for (std::size_t i = 0; i < compared_.size(); ++i) {
      if (rank == (i % 2 == 0 ? late_[i / 2].rank : late_[i / 2].peer)) compared_[i] = encode(own);
    }
    mpi::rank_row row;
    rank_waits waits;
    bool has_work = false;
    for (const device_row& device : own.devices) {
      if (device.account) add_device(device, row, waits);
      has_work |= device.account.has_value();
    }
    for (scope_row& scope : own.scopes) scopes_.add(rank, own, scope, waits.take_from(scope));
    row.rank = rank;
    row.host = own.host;
    row.other_rank = waits.total;
    if (const std::uint32_t at = costs_.get(key_of(rank)); at != none) row.late = late_[at].cost;
    if (has_work) job_.by_rank.push_back(std::move(row));
  }

  mpi::job_report finish() {
    scopes_.finish(job_);
    const bool has_all_ranks = job_.missing_ranks == 0 && expected_ <= job_.ranks;
    collectives_.finish(job_, has_all_ranks);
    for (std::size_t i = 0; i < compared_.size(); i += 2) explain(i);
    warn(job_.missing_ranks > 0,
         concat({"no report from rank", job_.missing_ranks > 1 ? "s " : " ", missing_}));
    warn(!has_all_ranks && transfers_.channels.size() > 0,
         "transfer includes the waiting for ranks that are not in this report");
    warn(shares_gpu_, "ranks share a GPU, so transfer and waiting include its time slices");
    warn(lacks_communicators_,
         "some collectives have no communicator, and so no match: that needs NCCL 2.25, its NVTX "
         "ranges (busytime-run or BUSYTIME_NVTX=import) and one GPU per process");
    return std::move(job_);
  }

 private:
  static constexpr std::size_t most_findings = 3;

  static std::uint64_t key_of(int rank) { return static_cast<std::uint64_t>(rank); }

  void warn(bool applies, std::string text) {
    if (applies) job_.warnings.push_back(std::move(text));
  }

  void add_missing(int first, int end) {
    if (first >= end) return;
    job_.missing_ranks += end - first;
    put_item(missing_, ", ", {std::to_string(first)});
    if (end - first > 1) put(missing_, {"-", std::to_string(end - 1)});
  }

  void add_device(const device_row& device, mpi::rank_row& row, rank_waits& waits) {
    row.idle += device.communication ? device.communication->idle : device.account->idle;
    row.computing +=
        device.communication ? device.communication->computing : device.account->kernels;
    if (!device.communication) return;
    row.hidden += device.communication->hidden;
    row.exposed += device.communication->exposed;
    for (const collective_row& each : device.communication->collectives) {
      const match found = transfers_.of(each);
      collectives_.add(each, found);
      lacks_communicators_ |= each.communicator.empty();
      waits.add(each, found.transfer, device.communication->hidden);
    }
  }

  void explain(std::size_t index) {
    report own, peer;
    decode(compared_[index], own);
    decode(compared_[index + 1], peer);
    const lateness& late = late_[index / 2];
    const std::optional<mpi::straggler> found = straggler_explainer{late, own, peer}.explain();
    for (mpi::rank_row& row : job_.by_rank) {
      if (row.rank == late.rank) row.late = found ? std::optional{found->at_stake} : std::nullopt;
    }
    if (!found) return;
    auto before = job_.findings.begin();
    while (before != job_.findings.end() && before->at_stake >= found->at_stake) ++before;
    job_.findings.insert(before, *found);
  }

  mpi::job_report job_;
  int expected_ = 0;
  bool estimates_ = false, shares_gpu_ = false, lacks_communicators_ = false;
  std::string missing_;
  text_index gpus_;
  transfer_table transfers_;
  collective_sums collectives_;
  scope_spreads scopes_{0, false};
  vector<lateness> late_;         ///< each rank once, the costliest first
  index_map costs_;               ///< from a rank to its place there
  vector<std::string> compared_;  ///< the shares of the first of those, each with its peer's
};

/// `fetch(rank)` gives a rank's `share_of`. It is called for all `ranks` in order, twice.
template <class Fetch>
mpi::job_report reduce_shares(const vector<int>& ranks, std::size_t max_scopes, Fetch fetch,
                              bool is_whole_job = false) {
  job_builder job;
  for (const bool surveys : {true, false}) {
    for (const int rank : ranks) {
      report own;
      if (!decode(fetch(rank), own)) continue;
      surveys ? job.survey(rank, own) : job.add(rank, std::move(own));
    }
    if (surveys) job.end_survey(max_scopes, is_whole_job);
  }
  return job.finish();
}

}  // namespace ranks
BUSYTIME_END_DETAIL
