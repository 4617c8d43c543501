// The collectives that a reduction needs, on one communicator.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "../../version.hpp"

BUSYTIME_BEGIN_DETAIL
namespace ranks {

/// The layout of MPI_DOUBLE_INT.
struct ranked_value {
  double value;
  int rank;
};

/// A list of figures, each reduced over the ranks that have it.
struct reduced_values {
  std::vector<ranked_value> minima, maxima;
  std::vector<double> sums;
  std::vector<int> counts;
};

/// Every rank makes the same calls in the same order. After an error the calls do nothing.
class collectives {
 public:
  explicit collectives(MPI_Comm communicator) : communicator_{communicator} {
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
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  /// The number of ranks on which `holds` is true.
  int count(bool holds) {
    int total = holds ? 1 : 0;
    combine(&total, 1, MPI_INT, MPI_SUM);
    return total;
  }

  /// The lowest rank on which `holds` is true.
  std::optional<int> first(bool holds) {
    int lowest = holds ? rank_ : size_;
    combine(&lowest, 1, MPI_INT, MPI_MIN);
    if (!ok() || lowest == size_) return std::nullopt;
    return lowest;
  }

  std::size_t least(std::size_t own) {
    unsigned long long value = own;
    combine(&value, 1, MPI_UNSIGNED_LONG_LONG, MPI_MIN);
    return static_cast<std::size_t>(value);
  }

  /// The `bytes` of rank `from`.
  std::string broadcast(std::string bytes, int from) {
    int length = static_cast<int>(bytes.size());
    if (!ok() || !check(MPI_Bcast(&length, 1, MPI_INT, from, communicator_))) return {};
    bytes.resize(static_cast<std::size_t>(length));
    if (!check(MPI_Bcast(bytes.data(), length, MPI_BYTE, from, communicator_))) return {};
    return bytes;
  }

  reduced_values reduce(const std::vector<std::optional<double>>& values) {
    constexpr double largest = std::numeric_limits<double>::max();
    reduced_values all;
    for (const std::optional<double>& value : values) {
      all.minima.push_back({value.value_or(largest), rank_});
      all.maxima.push_back({value.value_or(-largest), rank_});
      all.sums.push_back(value.value_or(0));
      all.counts.push_back(value ? 1 : 0);
    }
    combine(all.minima.data(), values.size(), MPI_DOUBLE_INT, MPI_MINLOC);
    combine(all.maxima.data(), values.size(), MPI_DOUBLE_INT, MPI_MAXLOC);
    combine(all.sums.data(), values.size(), MPI_DOUBLE, MPI_SUM);
    combine(all.counts.data(), values.size(), MPI_INT, MPI_SUM);
    return all;
  }

 private:
  void combine(void* data, std::size_t items, MPI_Datatype type, MPI_Op operation) {
    if (!ok() || items == 0) return;
    check(
        MPI_Allreduce(MPI_IN_PLACE, data, static_cast<int>(items), type, operation, communicator_));
  }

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

}  // namespace ranks
BUSYTIME_END_DETAIL
