#pragma once

#include <csignal>
#include <initializer_list>

inline sigset_t set_of_signals(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

/// Lets a signal do to this process what it does by default. Safe in a signal handler.
inline void take_default_action(int signal) {
  std::signal(signal, SIG_DFL);
  const sigset_t only = set_of_signals({signal});
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  raise(signal);
}
