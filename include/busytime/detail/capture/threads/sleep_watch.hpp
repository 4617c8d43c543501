// Tells a thread that sleeps until its next input from one that computes.
#pragma once

#include <algorithm>
#include <utility>

#include "../../os/clock.hpp"

BUSYTIME_BEGIN_DETAIL

/// One per thread. Reading the thread's CPU time takes a system call, so that is done only around
/// waits, and at most twice per `shortest_sleep`.
class sleep_watch {
 public:
  /// The thread has its results.
  void on_wait() {
    waited_ = now();
    if (waited_ - read_at_ >= shortest_sleep) read_time_off_cpu(waited_);
  }

  /// Whether the thread has slept for most of the time since then. A new one counts as woken.
  bool on_launch() { return waited_ != launched && has_slept(); }

 private:
  static constexpr nanoseconds launched = -1, shortest_sleep = 300 * microsecond;

  [[gnu::noinline]] bool has_slept() {
    const nanoseconds time = now(), gap = time - std::exchange(waited_, launched);
    return gap >= shortest_sleep && read_time_off_cpu(time) > gap / 2;
  }

  /// Since the last reading. Some systems count CPU time in steps of 10 ms, so only what exceeds
  /// all earlier readings counts.
  [[gnu::noinline]] nanoseconds read_time_off_cpu(nanoseconds time) {
    read_at_ = time;
    const nanoseconds before = off_cpu_;
    off_cpu_ = std::max(before, time - read_clock(CLOCK_THREAD_CPUTIME_ID));
    return off_cpu_ - before;
  }

  nanoseconds waited_ = 0;  ///< when its wait returned, unless it has `launched` since
  nanoseconds read_at_ = 0, off_cpu_ = 0;
};

BUSYTIME_END_DETAIL
