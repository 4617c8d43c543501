// --live: shows the tables of a job's processes on stderr while it runs.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <string>
#include <thread>

#include "job.hpp"

namespace launcher {

/// On a terminal, the tables keep to the bottom lines, and the program's output scrolls above them.
/// Elsewhere they follow one another. It has its own thread, as stderr may block.
class live_view {
 public:
  live_view(job watched, std::chrono::milliseconds period);
  live_view(const live_view&) = delete;
  live_view& operator=(const live_view&) = delete;
  /// Gives the terminal's lines back.
  ~live_view();

 private:
  void run();
  void refresh();
  [[nodiscard]] std::string tables(std::size_t lines) const;

  job job_;
  std::chrono::milliseconds period_;
  std::atomic<bool> stopped_{false};
  std::size_t height_ = 0;  ///< the lines of the terminal that are ours
  std::thread thread_;
};

}  // namespace launcher
