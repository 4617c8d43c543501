#include "process.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <system_error>

#include "default_action.hpp"
#include "witness.hpp"

namespace launcher {
namespace {

sigset_t awaited_signals() {
  sigset_t signals;
  sigfillset(&signals);
  // Job control has to stop the launcher too, or the shell would not get the terminal back.
  for (const int stop : {SIGTSTP, SIGTTIN, SIGTTOU}) sigdelset(&signals, stop);
  return signals;
}

/// The launcher has had a signal twice if it was sent to it and also to its group.
void drop_pending(int signal) {
  const sigset_t only = set_of_signals({signal});
  const timespec no_wait{};
  while (sigtimedwait(&only, nullptr, &no_wait) > 0) {
  }
}

struct relay {
  /// Must be asked as soon as the signal has come.
  [[nodiscard]] bool needs_forwarding(const siginfo_t& signal) const {
    const bool in_group = getpgid(child) == getpgrp();
    if (signal.si_code > SI_USER) {
      // A terminal signals the whole process group. Only a hang-up goes to the session's leader.
      if (signal.si_signo == SIGHUP && getsid(0) == getpid()) return true;
      return !in_group && (signal.si_signo == SIGINT || signal.si_signo == SIGQUIT);
    }
    if (signal.si_pid == child || signal.si_pid == getpid()) return false;
    if (!beside.saw(signal)) return true;
    drop_pending(signal.si_signo);
    return !in_group;
  }

  void forward(const siginfo_t& signal) const {
    if (needs_forwarding(signal)) kill(child, signal.si_signo);
  }

  void handle(const siginfo_t& signal) const {
    const bool needed = needs_forwarding(signal);
    const sigset_t awaited = awaited_signals();
    siginfo_t next{};
    const auto wait = [&] {
      const timespec moment{0, 2'000'000};
      if (sigtimedwait(&awaited, &next, &moment) <= 0) return true;
      if (is_ending_signal(next.si_signo)) return false;
      if (next.si_signo != signal.si_signo) forward(next);
      return true;
    };
    if (on_signal(signal.si_signo, wait) && needed) kill(child, signal.si_signo);
    if (!is_ending_signal(next.si_signo)) return;
    is_ending_signal(signal.si_signo) ? forward(next) : handle(next);
  }

  pid_t child;
  const witness& beside;
  const signal_hook& on_signal;
};

}  // namespace

int run_child(const std::function<void()>& exec_program, const signal_hook& on_signal,
              const std::string& witness_file, char** program) {
  const sigset_t awaited = awaited_signals();
  sigset_t inherited_mask;
  sigprocmask(SIG_BLOCK, &awaited, &inherited_mask);
  const auto inherited_action = std::signal(SIGCHLD, SIG_DFL);  // SIG_IGN would lose the status

  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) throw std::system_error{errno, std::generic_category(), "cannot start a process"};
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // the one signal that can't be forwarded
    if (getppid() != parent) raise(SIGKILL);
    std::signal(SIGCHLD, inherited_action);
    sigprocmask(SIG_SETMASK, &inherited_mask, nullptr);
    exec_program();
  }

  // After the program, so that it sees no signal that the program has missed.
  const witness beside{witness_file, program};
  const relay signals{child, beside, on_signal};
  // Close our copies, so that the other end of a pipe notices when the program closes it.
  close(STDIN_FILENO);
  close(STDOUT_FILENO);
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t signal{};
    if (sigwaitinfo(&awaited, &signal) > 0) signals.handle(signal);
  }
  return status;
}

void exit_like_child(int wait_status) {
  if (WIFEXITED(wait_status)) std::exit(WEXITSTATUS(wait_status));
  const int signal = WTERMSIG(wait_status);
  prctl(PR_SET_DUMPABLE, 0);  // the launcher's core would replace the program's
  take_default_action(signal);
  std::exit(128 + signal);  // a container's first process survives its own signals
}

}  // namespace launcher
