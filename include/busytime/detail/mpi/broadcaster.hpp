// Carries the ranks' reports to each other by MPI.
#pragma once

#include <mpi.h>

#include <climits>
#include <cstddef>
#include <string>

#include "reduction.hpp"

BUSYTIME_BEGIN_DETAIL
namespace ranks {

/// Every rank makes the same calls in the same order. After an error the calls do nothing.
class broadcaster {
 public:
  explicit broadcaster(MPI_Comm communicator) : communicator_{communicator} {
    int initialized = 0;
    int finalized = 0;
    int between_groups = 0;
    MPI_Initialized(&initialized);
    MPI_Finalized(&finalized);
    if (initialized == 0 || finalized != 0) {
      error_ = "busytime::mpi::reduce must be called between MPI_Init and MPI_Finalize";
    } else if (communicator == MPI_COMM_NULL) {
      error_ = "the communicator is MPI_COMM_NULL";
    } else if (check(MPI_Comm_test_inter(communicator, &between_groups)) && between_groups != 0) {
      error_ = "the communicator is an intercommunicator";
    }
    if (ok() && check(MPI_Comm_rank(communicator, &rank_))) {
      check(MPI_Comm_size(communicator, &size_));
    }
  }

  [[nodiscard]] bool ok() const { return error_.empty(); }
  [[nodiscard]] const std::string& error() const { return error_; }
  [[nodiscard]] int size() const { return size_; }

  std::size_t least(std::size_t own) {
    unsigned long long value = own;
    if (ok()) {
      check(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_UNSIGNED_LONG_LONG, MPI_MIN, communicator_));
    }
    return static_cast<std::size_t>(value);
  }

  /// The bytes that rank `from` passes; empty if they are too many for MPI.
  std::string broadcast(const std::string& own, int from) {
    int length = own.size() <= INT_MAX ? static_cast<int>(own.size()) : 0;
    if (!ok() || !check(MPI_Bcast(&length, 1, MPI_INT, from, communicator_))) return {};
    std::string bytes = from == rank_ ? own : std::string{};
    bytes.resize(static_cast<std::size_t>(length));
    if (!check(MPI_Bcast(bytes.data(), length, MPI_BYTE, from, communicator_))) return {};
    return bytes;
  }

 private:
  bool check(int code) {
    if (code == MPI_SUCCESS) return true;
    char text[MPI_MAX_ERROR_STRING] = {};
    int length = 0;
    MPI_Error_string(code, text, &length);
    error_.assign("an MPI call failed: ").append(text);
    return false;
  }

  MPI_Comm communicator_;
  int rank_ = 0;
  int size_ = 0;
  std::string error_;
};

inline mpi::job_report reduce_over(MPI_Comm communicator, const report& own,
                                   std::size_t max_scopes) {
  broadcaster all{communicator};
  const std::string share = share_of(copy_of(own));
  vector<int> ranks;
  for (int rank = 0; rank < all.size(); ++rank) ranks.push_back(rank);
  mpi::job_report job = reduce_shares(ranks, all.least(max_scopes),
                                      [&](int rank) { return all.broadcast(share, rank); });
  if (all.ok()) return job;
  job = {};
  job.outcome.error = all.error();
  return job;
}

}  // namespace ranks
BUSYTIME_END_DETAIL
