#include "process.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <system_error>

namespace launcher {
namespace {

sigset_t awaited_signals() {
  sigset_t signals;
  sigfillset(&signals);
  // Job control has to stop the launcher too, or the shell would not get the terminal back.
  for (const int stop : {SIGTSTP, SIGTTIN, SIGTTOU}) sigdelset(&signals, stop);
  return signals;
}

// A terminal signals the whole process group, so the child has had its Ctrl-C already. Only a
// hang-up goes to the session's leader alone.
bool needs_forwarding(const siginfo_t& signal, pid_t child) {
  if (signal.si_code <= SI_USER) return signal.si_pid != child && signal.si_pid != getpid();
  return signal.si_signo == SIGHUP && getsid(0) == getpid();
}

void forward(const siginfo_t& signal, pid_t child) {
  if (needs_forwarding(signal, child)) kill(child, signal.si_signo);
}

void handle(const siginfo_t& signal, pid_t child, const signal_hook& on_signal) {
  const sigset_t awaited = awaited_signals();
  siginfo_t next{};
  const auto wait = [&] {
    const timespec moment{0, 2'000'000};
    if (sigtimedwait(&awaited, &next, &moment) <= 0) return true;
    if (is_ending_signal(next.si_signo)) return false;
    if (next.si_signo != signal.si_signo) forward(next, child);
    return true;
  };
  if (on_signal(signal.si_signo, wait)) forward(signal, child);
  if (!is_ending_signal(next.si_signo)) return;
  is_ending_signal(signal.si_signo) ? forward(next, child) : handle(next, child, on_signal);
}

}  // namespace

int run_child(const std::function<void()>& exec_program, const signal_hook& on_signal) {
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

  // Close our copies, so that the other end of a pipe notices when the program closes it.
  close(STDIN_FILENO);
  close(STDOUT_FILENO);
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t signal{};
    if (sigwaitinfo(&awaited, &signal) > 0) handle(signal, child, on_signal);
  }
  return status;
}

void exit_like_child(int wait_status) {
  if (WIFEXITED(wait_status)) std::exit(WEXITSTATUS(wait_status));
  const int signal = WTERMSIG(wait_status);
  prctl(PR_SET_DUMPABLE, 0);  // the launcher's core would replace the program's
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  raise(signal);
  std::exit(128 + signal);  // a container's first process survives its own signals
}

}  // namespace launcher
