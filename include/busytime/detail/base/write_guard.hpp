// Every write of busytime's is made under a `write_guard`, so that none can kill the program.
#pragma once

#include <signal.h>
#include <cerrno>
#include <cstdio>
#include <ctime>
#include <string_view>

#include "../../version.hpp"

BUSYTIME_BEGIN_DETAIL

/// While one lives, a closed pipe or a file-size limit fails this thread's write and does not kill
/// the program.
class write_guard {
 public:
  write_guard() {
    sigemptyset(&held_);
    pthread_sigmask(SIG_BLOCK, nullptr, &before_);
    // A signal that the program blocks itself is the program's to collect.
    for (const int number : {SIGPIPE, SIGXFSZ}) {
      if (sigismember(&before_, number) == 0) sigaddset(&held_, number);
    }
    pthread_sigmask(SIG_BLOCK, &held_, nullptr);
  }

  write_guard(const write_guard&) = delete;
  write_guard& operator=(const write_guard&) = delete;

  ~write_guard() {
    const timespec no_wait{};
    while (sigtimedwait(&held_, nullptr, &no_wait) > 0) {
    }
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  sigset_t held_{}, before_{};
};

/// Returns 0 or an errno value.
inline int write_stream(std::FILE* to, std::string_view bytes) {
  const write_guard held;
  errno = 0;
  if (std::fwrite(bytes.data(), 1, bytes.size(), to) == bytes.size() && std::fflush(to) == 0) {
    return 0;
  }
  return errno != 0 ? errno : EIO;
}

BUSYTIME_END_DETAIL
