#pragma once

#include <csignal>

/// Lets a signal do to this process what it does by default. Safe in a signal handler.
inline void take_default_action(int signal) {
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  raise(signal);
}
