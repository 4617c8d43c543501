// Gives each of the processes that were told the same path a file of its own.
#pragma once

#include <algorithm>
#include <atomic>
#include <string>

#include "../base/containers.hpp"
#include "../base/mutex.hpp"
#include "../os/file_claim.hpp"
#include "../os/job_start.hpp"
#include "output_paths.hpp"

BUSYTIME_BEGIN_DETAIL

/// Set when the engine's module is loaded. A child that is forked later keeps it.
inline nanoseconds loaded_at = never;

class own_files {
 public:
  /// On one of the program's threads, as it reads the environment.
  void find_job() { since_ = std::min(loaded_at, job_start("BUSYTIME_REPORT")); }

  /// `wanted`, unless that is another process's. The first to write a file keeps it. One thread at
  /// a time may ask.
  std::string path_for(const std::string& wanted) {
    entry& own = entry_of(wanted);
    if (own.claim.is_held()) return own.path;
    // Containers that share a folder can have the same process id.
    std::string path = own.path;
    while (!own.claim.take(path, since_)) path = with_process_id(path);
    if (path == own.path) return path;
    complain(printable(
        concat({wanted, " is the report of another process, so this one writes ", path})));
    const lock held{mutex_};
    return own.path = path;
  }

  void after_fork() { entries_ = {}; }

 private:
  struct entry {
    std::string path;
    file_claim claim;
  };

  entry& entry_of(const std::string& wanted) {
    const lock held{mutex_};
    entry& found = entries_[wanted];
    if (found.path.empty()) found.path = wanted;
    return found;
  }

  mutex mutex_{lock_rank::leaf};  ///< so that a forked child finds the entries intact
  sorted_map<std::string, entry> entries_;
  std::atomic<nanoseconds> since_{never};
};

BUSYTIME_END_DETAIL
