#include "ending_signals.hpp"

#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <busytime/detail/os/clock.hpp>
#include <busytime/detail/os/process.hpp>
#include <cerrno>
#include <ctime>

#include "../default_action.hpp"

namespace injection {
namespace {

using busytime::detail::nanoseconds;
using busytime::detail::second;

constexpr time_t longest_delay_s = 10;

std::atomic<pid_t> owner{0};
std::atomic<int> received{0};
std::atomic<void (*)()> notify{nullptr};
/// Each sends its signal again, in case the report hangs.
timer_t term_timer, interrupt_timer;

void hold_thread(nanoseconds time) {
  const nanoseconds deadline = busytime::detail::now() + time;
  while (busytime::detail::now() < deadline) busytime::detail::sleep_for(second / 100);
}

/// Whether the handler's return would make a call such as `sleep` or `poll` fail with EINTR.
bool interrupted_a_wait([[maybe_unused]] const ucontext_t& thread) {
#if defined(__x86_64__)
  return thread.uc_mcontext.gregs[REG_RAX] == -EINTR;
#elif defined(__aarch64__)
  return static_cast<long long>(thread.uc_mcontext.regs[0]) == -EINTR;
#else
  return true;
#endif
}

void on_signal(int signal, siginfo_t* cause, void* thread) {
  const busytime::detail::errno_guard keep;
  struct sigaction current {};
  sigaction(signal, nullptr, &current);
  // A handler that the program set later calls its predecessor, where it would have found none.
  if (current.sa_sigaction != on_signal) return;
  if (getpid() != owner)
    return take_default_action(signal);  // a forked child has nobody to write its report
  // The program may have put this handler back with `signal`, and then it has only one argument.
  const bool has_cause = (current.sa_flags & SA_SIGINFO) != 0;

  if (int none = 0; received.compare_exchange_strong(none, signal)) {
    const itimerspec once{{}, {longest_delay_s, 0}};
    timer_settime(signal == SIGTERM ? term_timer : interrupt_timer, 0, &once, nullptr);
    notify.load()();
  } else if (!has_cause || cause->si_code == SI_TIMER || cause->si_code == SI_KERNEL) {
    // Only a second Ctrl-C counts: `timeout` and others send their signal twice.
    return take_default_action(received);
  }
  // A thread that goes on is as if the signal had come later, and it frees any lock that the report
  // needs. But these two would notice, so they stay for longer than a report takes.
  if (!has_cause) return hold_thread(4 * second);
  const bool sent_by_self = cause->si_code <= SI_USER && cause->si_pid == getpid();
  if (sent_by_self || interrupted_a_wait(*static_cast<ucontext_t*>(thread)))
    hold_thread(4 * second);
}

bool is_own_handler(sighandler_t handler) {
  return reinterpret_cast<void*>(handler) == reinterpret_cast<void*>(on_signal);
}

void catch_if_default(int signal) {
  struct sigaction action {};
  if (sigaction(signal, nullptr, &action) != 0) return;
  if (action.sa_handler != SIG_DFL && !is_own_handler(action.sa_handler)) return;
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK | SA_NODEFER;
  sigemptyset(&action.sa_mask);
  sigaction(signal, &action, nullptr);
}

/// A handler that sets the default is about to end the process, and must not be held up again.
void catch_again(int signal) {
  if ((signal != SIGTERM && signal != SIGINT) || getpid() != owner) return;
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  if (sigismember(&blocked, signal) == 0) catch_if_default(signal);
}

bool create_timer(int signal, timer_t& timer) {
  sigevent again{};
  again.sigev_notify = SIGEV_SIGNAL;
  again.sigev_signo = signal;
  return timer_create(CLOCK_MONOTONIC, &again, &timer) == 0;
}

bool is_signalled() { return received != 0 && getpid() == owner; }

}  // namespace

void delay_ending_signals(void (*on_signal)()) {
  if (getpid() == 1) return;  // signals do not end a container's first process
  if (!create_timer(SIGTERM, term_timer) || !create_timer(SIGINT, interrupt_timer)) return;
  notify = on_signal;
  received = 0;
  owner = getpid();
  catch_if_default(SIGTERM);
  catch_if_default(SIGINT);
}

void end_if_signalled() {
  if (is_signalled()) take_default_action(received);
}

void await_ending_signal() {
  if (!is_signalled()) return;
  hold_thread(longest_delay_s * second);
  take_default_action(received);
}

int sigaction_as_if_default(int signal, const struct sigaction* wanted, struct sigaction* before) {
  const bool restores = wanted != nullptr && wanted->sa_handler == SIG_DFL;
  if (sigaction(signal, wanted, before) != 0) return -1;
  if (before != nullptr && is_own_handler(before->sa_handler)) *before = {};
  if (restores) catch_again(signal);
  return 0;
}

sighandler_t signal_as_if_default(int signal, sighandler_t wanted) {
  const sighandler_t before = std::signal(signal, wanted);
  if (wanted == SIG_DFL) catch_again(signal);
  return is_own_handler(before) ? SIG_DFL : before;
}

}  // namespace injection
