// The process of witness.hpp. It is a program of its own, or `killall busytime-run` and `pidof`
// would take it for the launcher. It starts with its signals blocked.
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <busytime/detail/os/clock.hpp>

#include "witness.hpp"

int main() {
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, nullptr, &blocked);
  const int signals = signalfd(-1, &blocked, 0);
  // The pipe has an error once the launcher is gone.
  pollfd awaited[] = {{signals, POLLIN, 0}, {STDOUT_FILENO, 0, 0}};
  signalfd_siginfo next{};
  while (signals >= 0 && poll(awaited, 2, -1) > 0 && awaited[1].revents == 0 &&
         read(signals, &next, sizeof next) > 0) {
    if (next.ssi_code > SI_USER) continue;  // a terminal's, about which the launcher never asks
    const launcher::sighting seen{static_cast<int>(next.ssi_signo),
                                  static_cast<pid_t>(next.ssi_pid), busytime::detail::now()};
    if (write(STDOUT_FILENO, &seen, sizeof seen) < 0) break;
  }
}
