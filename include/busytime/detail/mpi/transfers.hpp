// Matches each collective across its ranks, by its communicator and its number there. The last
// rank to come waits for no one, so the shortest time is the transfer. That needs no common clock.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "../../mpi/job_report.hpp"
#include "../base/containers.hpp"
#include "../base/sorting.hpp"
#include "../base/time.hpp"
#include "../records/collectives.hpp"

BUSYTIME_BEGIN_DETAIL
namespace ranks {

/// The collectives of a communicator, or its sends and receives.
struct channel {
  struct member {
    int rank;
    std::vector<progress_mark> marks;
  };

  vector<member> members;
  std::uint64_t calls = 0;
  bool point_to_point = false, has_equal_calls = true;

  /// Sends and receives are numbered alike only where each call has both ranks in it.
  [[nodiscard]] bool is_matched() const {
    return point_to_point ? members.size() == 2 && has_equal_calls : members.size() > 1;
  }
};

/// What all ranks together tell about one rank's `collective_row`.
struct match {
  int ranks = 0;
  std::optional<duration> transfer{};
  bool estimate = false;
};

class transfer_table {
 public:
  void add(int rank, const communication_figures& device) {
    for (const communicator_row& each : device.communicators) {
      const std::uint32_t index = names_.add(name_of(each.id, each.point_to_point));
      if (index == channels.size()) channels.push_back({{}, each.calls, each.point_to_point});
      channels[index].has_equal_calls &= each.calls == channels[index].calls;
      channels[index].members.push_back({rank, each.marks});
    }
    for (const collective_row& row : device.collectives) {
      const std::uint32_t index = channel_of(row);
      for (std::size_t i = 0; index != none && i < samples_of(row); ++i) {
        const std::uint64_t key = key_of(index, row.sample_numbers[i]);
        if (indices_.get(key) == none) {
          // One that the channel's first rank lacks can't be on all ranks.
          if (channels[index].members.size() > 1) continue;
          indices_.set(key, size32(shortest_));
          shortest_.push_back({row.sample_ns[i], 0});
        }
        sampled& seen = shortest_[indices_.get(key)];
        seen = {std::min(seen.ns, row.sample_ns[i]), seen.ranks + 1};
      }
    }
  }

  /// Once all ranks have been added.
  [[nodiscard]] match of(const collective_row& row) const {
    const std::uint32_t index = channel_of(row);
    if (index == none) return {};
    const channel& shared = channels[index];
    match found{static_cast<int>(shared.members.size())};
    double ns = 0;
    std::uint64_t matched = 0;
    for (std::size_t i = 0; shared.is_matched() && i < samples_of(row); ++i) {
      const std::uint32_t at = indices_.get(key_of(index, row.sample_numbers[i]));
      if (at == none || shortest_[at].ranks != found.ranks) continue;
      ns += static_cast<double>(shortest_[at].ns);
      ++matched;
    }
    if (matched == 0) return found;
    const double scale = static_cast<double>(row.calls) / static_cast<double>(matched);
    found.transfer = std::min(row.sum, duration{ns * scale / 1e6});
    found.estimate = matched < row.calls;
    return found;
  }

  vector<channel> channels;

 private:
  struct sampled {
    std::uint64_t ns;
    int ranks;
  };

  static std::string name_of(const std::string& id, bool point_to_point) {
    return concat({id, point_to_point ? "+" : "-"});
  }
  static std::uint64_t key_of(std::uint32_t index, std::uint64_t number) {
    return index * golden_ratio + number;
  }
  static std::size_t samples_of(const collective_row& row) {
    return std::min(row.sample_numbers.size(), row.sample_ns.size());
  }

  [[nodiscard]] std::uint32_t channel_of(const collective_row& row) const {
    return names_.find(name_of(row.communicator, row.name == collective_names[send_or_receive]));
  }

  text_index names_;
  index_map indices_;
  vector<sampled> shortest_;
};

/// The job's table of collectives.
class collective_sums {
 public:
  void add(const collective_row& row, const match& found) {
    if (row.calls == 0) return;
    const std::uint32_t size_class = size_class_of(row.bytes.value_or(0) / row.calls);
    const std::uint32_t index =
        keys_.add(concat({row.name, found.transfer ? "+" : "-", std::to_string(found.ranks), " ",
                          std::to_string(size_class)}));
    if (index == rows_.size()) rows_.emplace_back();
    mpi::job_collective& into = rows_[index];
    into.name = row.name;
    into.ranks = found.ranks;
    into.calls += row.calls;
    into.sum += row.sum;
    into.estimate |= found.estimate;
    if (row.bytes) into.bytes = into.bytes.value_or(0) + *row.bytes;
    if (found.transfer) into.transfer = into.transfer.value_or(duration{}) + *found.transfer;
  }

  /// The bus bandwidth needs the true size of a communicator, and so `has_all_ranks`.
  void finish(mpi::job_report& job, bool has_all_ranks) {
    vector<double> sums;
    for (const mpi::job_collective& row : rows_) sums.push_back(row.sum.count());
    for (const std::size_t index : largest_first(sums)) {
      mpi::job_collective& row = job.collectives.emplace_back(rows_[index]);
      if (row.transfer) row.other_rank = row.sum - *row.transfer;
      if (!row.bytes) continue;
      if (has_all_ranks && row.transfer > duration{} && bus_factor(row) > 0) {
        row.bus_bytes_per_second =
            bus_factor(row) * static_cast<double>(*row.bytes) * 1000 / row.transfer->count();
      }
      *row.bytes /= std::max<std::uint64_t>(row.calls, 1);
    }
  }

 private:
  /// What a rank's link carries per byte that is passed to NCCL, as nccl-tests counts it.
  static double bus_factor(const mpi::job_collective& row) {
    const double peers = row.ranks - 1;
    if (row.name == collective_names[mixed_collectives]) return 0;
    if (row.name == "AllReduce") return 2 * peers / row.ranks;
    return row.name == "Broadcast" || row.name == "Reduce" ? 1 : peers;
  }

  text_index keys_;
  vector<mpi::job_collective> rows_;
};

}  // namespace ranks
BUSYTIME_END_DETAIL
