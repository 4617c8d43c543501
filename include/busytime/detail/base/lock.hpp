#pragma once

#include <mutex>

#include "../../version.hpp"

BUSYTIME_BEGIN_DETAIL

/// A std::lock_guard that also counts how many its thread holds.
class lock {
 public:
  explicit lock(std::mutex& mutex) : mutex_{mutex} {
    ++held_by_thread;
    mutex_.lock();
  }
  lock(const lock&) = delete;
  lock& operator=(const lock&) = delete;
  ~lock() {
    mutex_.unlock();
    --held_by_thread;
  }

  /// Tells exit handlers that a signal handler has called `exit` in the middle of busytime.
  static inline thread_local int held_by_thread = 0;

 private:
  std::mutex& mutex_;
};

BUSYTIME_END_DETAIL
