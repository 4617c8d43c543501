// `_exit` runs no exit handlers, and it is how the forked workers of Python and of servers end.
#pragma once

#include <dlfcn.h>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <string_view>

#include "redirected_calls.hpp"

BUSYTIME_BEGIN_DETAIL

/// Whether this thread seems to be in the program's handler of `signal`, which runs with its signal
/// blocked. It may block others too, so this is a guess.
inline bool may_be_handling(int signal) {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  struct sigaction action {};
  if (sigismember(&blocked, signal) != 1 || sigaction(signal, nullptr, &action) != 0) return false;
  // A one-shot handler has been reset by now, but its flags are still there.
  const bool ran_once = (static_cast<unsigned>(action.sa_flags) & SA_RESETHAND) != 0;
  return ran_once || (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN);
}

inline bool may_be_handling_any() {
  for (int signal = 1; signal < NSIG; ++signal) {
    if (may_be_handling(signal)) return true;
  }
  return false;
}

inline bool is_immediate_exit(std::string_view function) {
  return function == "_exit" || function == "_Exit";
}

/// Has `action` called before `quick_exit`, and before `_exit` as far as `redirect_calls` sees it,
/// but not in a signal handler. It is inherited by children, those of vfork too. Call this once.
inline void before_immediate_exit(void (*action)()) {
  static std::atomic<void (*)()> chosen;
  static std::atomic<void (*)(int)> real_exit;
  static constexpr void (*act)() = [] {
    if (!may_be_handling_any()) chosen.load()();
  };
  chosen = action;
  std::at_quick_exit(act);
  // If this code is in the executable, its own call of `_exit` would come back to it.
  real_exit = reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT, "_exit"));
  if (real_exit == nullptr) return;
  redirect_calls([](std::string_view name) {
    void (*const replacement)(int) = [](int status) {
      act();
      real_exit.load()(status);
    };
    return is_immediate_exit(name) ? reinterpret_cast<void*>(replacement) : nullptr;
  });
}

BUSYTIME_END_DETAIL
