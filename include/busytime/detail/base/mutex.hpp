// The engine's locks. Each one lists itself, so that none can be forgotten at a fork.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <new>

#include "../../version.hpp"

BUSYTIME_BEGIN_DETAIL

/// Locks are taken in this order.
enum class lock_rank : std::uint8_t {
  control,   ///< held while CUPTI is switched on or off
  delivery,  ///< held while CUPTI's buffers are read
  analysis,  ///< from here on, never held across a call of CUDA, CUPTI or the loader, or a write
  table,     ///< guards one table, and may take a `leaf`
  leaf,
};

/// Must live as long as the process, as the engine does.
class mutex {
 public:
  explicit mutex(lock_rank rank) noexcept : rank_{rank}, next_{all_} {
    while (!all_.compare_exchange_weak(next_, this)) {
    }
  }
  mutex(const mutex&) = delete;
  mutex& operator=(const mutex&) = delete;
  ~mutex() = default;

  /// A `control` lock is not waited for, as its holder may be waiting for the GPU. It guards
  /// nothing that a child uses.
  static void before_fork() {
    for (const lock_rank rank :
         {lock_rank::delivery, lock_rank::analysis, lock_rank::table, lock_rank::leaf}) {
      for (mutex* each = all_; each != nullptr; each = each->next_) {
        if (each->rank_ == rank) each->native_.lock();
      }
    }
  }

  static void after_fork(bool in_child) {
    for (mutex* each = all_; each != nullptr; each = each->next_) {
      if (each->rank_ != lock_rank::control) {
        each->native_.unlock();
      } else if (in_child) {
        new (&each->native_) std::mutex;
      }
    }
  }

 private:
  friend class lock;

  static inline std::atomic<mutex*> all_{nullptr};

  std::mutex native_;
  lock_rank rank_;
  mutex* next_;
};

/// A std::lock_guard that also counts how many locks its thread holds.
class lock {
 public:
  explicit lock(mutex& wanted) : native_{wanted.native_} {
    ++held_by_thread;
    native_.lock();
  }
  lock(mutex& wanted, std::try_to_lock_t /*only*/) : native_{wanted.native_} {
    ++held_by_thread;
    is_held_ = native_.try_lock();
  }
  lock(const lock&) = delete;
  lock& operator=(const lock&) = delete;
  ~lock() {
    if (is_held_) native_.unlock();
    --held_by_thread;
  }

  explicit operator bool() const { return is_held_; }

  /// Tells exit handlers that a signal handler has called `exit` in the middle of busytime.
  static inline thread_local int held_by_thread = 0;

 private:
  std::mutex& native_;
  bool is_held_ = true;
};

/// Sets `done`, and is true for the one caller that found it clear. Later callers only read it.
inline bool is_first(std::atomic<bool>& done) {
  return !done.load(std::memory_order_relaxed) && !done.exchange(true);
}

/// For a count of things whose beginning may have gone unseen.
inline void decrement_unless_zero(std::atomic<int>& count) {
  for (int seen = count; seen > 0 && !count.compare_exchange_weak(seen, seen - 1);) {
  }
}

/// A value that any thread may read or replace.
template <class T>
class locked {
 public:
  [[nodiscard]] T get() const {
    const lock held{mutex_};
    return value_;
  }
  void set(T value) {
    const lock held{mutex_};
    value_ = std::move(value);
  }

 private:
  mutable mutex mutex_{lock_rank::leaf};
  T value_{};
};

BUSYTIME_END_DETAIL
