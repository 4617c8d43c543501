// Starting and waking threads, and hooks for their end and for fork.
#pragma once

#include <linux/futex.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <atomic>
#include <csignal>
#include <string>

#include "clock.hpp"
#include "process.hpp"

BUSYTIME_BEGIN_DETAIL

/// Lets one thread sleep until another notifies it. Unlike a condition variable, it survives a
/// fork.
class wakeup {
 public:
  void notify() noexcept {
    const errno_guard keep;
    if (notified_.exchange(1) == 0) syscall(SYS_futex, &notified_, FUTEX_WAKE_PRIVATE, 1);
  }

  void wait(nanoseconds at_most) noexcept {
    const timespec length{at_most / second, at_most % second};
    syscall(SYS_futex, &notified_, FUTEX_WAIT_PRIVATE, 0, &length);
    notified_ = 0;
  }

 private:
  std::atomic<int> notified_{0};
};

/// While one lives, this thread and those that it starts take none of the program's signals.
class signals_blocked {
 public:
  signals_blocked() noexcept {
    sigset_t all{};
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  signals_blocked(const signals_blocked&) = delete;
  signals_blocked& operator=(const signals_blocked&) = delete;
  ~signals_blocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

inline constexpr const char* report_thread_name = "busytime-report";

/// Starts a detached thread that takes none of the program's signals.
inline bool start_thread(void* (*run)(void*), void* argument,
                         const char* name = "busytime") noexcept {
  const signals_blocked inherited;
  pthread_t thread{};
  const bool started = pthread_create(&thread, nullptr, run, argument) == 0;
  if (started) {
    pthread_setname_np(thread, name);
    pthread_detach(thread);
  }
  return started;
}

inline std::string thread_name() {
  char name[17]{};
  prctl(PR_GET_NAME, name);
  return name;
}

/// Such a thread must not read the environment, as that races with the program's setenv.
inline bool is_own_thread() {
  return thread_name() == "busytime" || thread_name() == report_thread_name;
}

/// Calls a function when a thread ends, after the destructors of its thread_local objects, which
/// may still open scopes.
class thread_exit_hook {
 public:
  explicit thread_exit_hook(void (*ended)(void*))
      : has_key_{pthread_key_create(&key_, ended) == 0} {}
  void arm(void* argument) const noexcept {
    if (has_key_) pthread_setspecific(key_, argument);
  }

 private:
  pthread_key_t key_{};
  bool has_key_;
};

inline void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) noexcept {
  pthread_atfork(before, in_parent, in_child);
}

BUSYTIME_END_DETAIL
