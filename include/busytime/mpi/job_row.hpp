// One scope over the ranks of a job, as plain data.
#pragma once

#include <cstdint>
#include <optional>

#include "../measurement.hpp"

BUSYTIME_BEGIN
namespace mpi {

/// One figure over the ranks that have it. A tie goes to the lowest rank.
template <class Value>
struct spread {
  int ranks = 0;
  Value min{}, mean{}, max{};
  int min_rank = 0, max_rank = 0;
};

/// The figure that ranks are compared by: the first of these that every rank with the scope has.
/// But `estimated_busy` comes first, as ranks that take turns trace unequal shares of their work.
enum class basis : std::uint8_t { busy, elapsed, host, estimated_busy };

/// How evenly a scope's time is spread over the ranks that have the scope.
struct balance {
  mpi::basis basis = mpi::basis::busy;
  double imbalance = 1;  ///< max over mean; 1 is even
  int slowest_rank = 0;
};

/// One path. Each rank's value is its report row's: the total over that rank's calls.
struct job_row {
  scope_path path;
  int ranks = 0;  ///< that have the scope
  spread<double> calls;
  std::optional<spread<double>> operations;
  std::optional<spread<duration>> busy, self_busy, sum, span, gaps, delay, shared, elapsed, host;
  std::optional<mpi::balance> balance;  ///< absent when no figure is common to the ranks

  // The figures of docs/usage.md. An `estimate` is 1 on a rank where its figures are one, else 0.
  std::optional<spread<double>> dram_read_bytes{}, dram_write_bytes{}, dram{}, sm_active{},
      occupancy{}, issue{}, tensor{}, counters_alone{}, counters_estimate{};
  std::optional<spread<double>> joules{}, watts{}, clock_hz{}, energy_alone{}, energy_estimate{};
  std::optional<spread<duration>> throttled{};
  std::optional<spread<double>> allocations{}, allocated_bytes{}, peak_bytes{};
  std::optional<spread<duration>> host_computing{}, host_waiting_for_cpu{}, host_system_calls{};
  std::optional<spread<double>> host_estimate{}, bytes_per_second{}, flops_per_second{};
  std::optional<spread<duration>> preempted{};
  /// Over traced and untraced turns, if any rank has the latter.
  std::optional<spread<double>> estimated_calls{};
  std::optional<spread<duration>> estimated_busy{};
  /// The time in which its collectives waited for a peer. It is no part of busy or of `sum` here.
  std::optional<spread<duration>> other_rank{};

  /// The spread of the figure that `basis` names.
  [[nodiscard]] const std::optional<spread<duration>>& of(basis figure) const {
    if (figure == basis::estimated_busy) return estimated_busy;
    return figure == basis::busy ? busy : figure == basis::elapsed ? elapsed : host;
  }
};

}  // namespace mpi
BUSYTIME_END
