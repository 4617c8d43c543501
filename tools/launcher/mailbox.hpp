// A page of shared memory through which the launcher asks one process of the job for a report.
// Unlike a signal or a pipe, it takes nothing that the program may use or close.
#pragma once

#include <semaphore.h>

#include <atomic>
#include <cstdint>

struct mailbox {
  /// What can be asked for, as bits.
  enum : std::uint32_t {
    files = 1,        ///< the files of --output
    text = 2,         ///< the text report, in markers::text
    signal_text = 4,  ///< the same, in markers::signal_text
    table = 8,        ///< a short table, in markers::table
    last = 16,        ///< the reports that the process would write at exit
  };

  /// Returns the ticket for `has_answered`. Safe in a signal handler.
  std::uint32_t ask(std::uint32_t what) {
    wanted |= what;
    const std::uint32_t ticket = ++asked;
    sem_post(&bell);
    return ticket;
  }

  [[nodiscard]] bool has_answered(std::uint32_t ticket) const {
    return static_cast<std::int32_t>(answered - ticket) >= 0;
  }

  sem_t bell;
  std::atomic<std::uint32_t> wanted, asked, answered;
  std::atomic<std::uint32_t> table_lines;  ///< that the table may take
  std::atomic<bool> files_failed;          ///< at the latest request for them
  std::atomic<bool> ending;                ///< a signal will end the process after its report
};

static_assert(std::atomic<std::uint32_t>::is_always_lock_free);
