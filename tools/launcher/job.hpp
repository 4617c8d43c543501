// The processes of a job, as the launcher sees them through the folder of markers.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace launcher {

/// Waits a moment, and returns whether it is worth waiting longer.
using waiting = std::function<bool()>;

/// The `waiting` that always goes on.
bool short_sleep();

class job {
 public:
  struct answers {
    std::vector<std::string> processes;  ///< the ids of those that answered, in order
    std::vector<std::string> silent;     ///< those that are alive and did not
    bool files_failed = false;
  };

  explicit job(std::filesystem::path folder) : folder_{std::move(folder)} {}

  /// The job of a running busytime-run. Throws if that process is none.
  static job of_launcher(pid_t launcher);

  /// Asks every process that has used CUDA for `what`, the bits of `mailbox`, and waits up to 5 s.
  [[nodiscard]] answers ask(std::uint32_t what, const waiting& wait,
                            std::uint32_t table_lines = 0) const;

  /// Waits for the processes that a signal will end once they have written their reports.
  void await_ending() const;

  [[nodiscard]] bool exists() const;
  [[nodiscard]] bool has(const char* marker) const;
  [[nodiscard]] bool is_running(const std::string& process) const;

  /// The ids of the processes that have this marker, in order.
  [[nodiscard]] std::vector<std::string> with(const char* marker) const;

  /// What the process wrote into its marker; empty if it has none.
  [[nodiscard]] std::string read(const char* marker, const std::string& process) const;

 private:
  [[nodiscard]] std::filesystem::path path_of(const char* marker, const std::string& process) const;

  std::filesystem::path folder_;
};

}  // namespace launcher
