// Loads a file that busytime has written.
#pragma once

#include <busytime/mpi/job_report.hpp>
#include <busytime/replay.hpp>
#include <optional>
#include <string>

namespace reports {

/// One process's `result`, or else a `job`. The `outcome` says why it is damaged or missing.
struct input : busytime::replayed {
  std::optional<busytime::mpi::job_report> job{};

  /// A damaged recording still gives what came before the fault, marked as incomplete.
  [[nodiscard]] bool has_result() const {
    return !job && (outcome || !result.scopes.empty() || !result.devices.empty());
  }
};

/// A path of "-" is standard input.
input load(const std::string& path);

}  // namespace reports
