#include "exit_hook.hpp"

#include <unistd.h>

#include <atomic>
#include <busytime/detail/os/immediate_exit.hpp>
#include <csignal>
#include <cstdlib>
#include <string_view>

#include "ending_signals.hpp"

namespace injection {
namespace {

namespace detail = busytime::detail;

std::atomic<pid_t> hooked_process{0};
std::atomic<void (*)()> before_exit{nullptr}, before_signalled_end{nullptr};

bool is_ending_signal(int signal) { return signal == SIGTERM || signal == SIGINT; }

sighandler_t handler_of(int signal) {
  struct sigaction action {};
  return sigaction(signal, nullptr, &action) == 0 ? action.sa_handler : SIG_IGN;
}

void call_once(std::atomic<void (*)()>& pending) {
  if (const auto action = pending.exchange(nullptr)) action();
}

/// The child of a vfork comes here with its parent's memory, and must change nothing.
void act_before_exit() {
  if (getpid() != hooked_process) return;
  if (detail::may_be_handling(SIGTERM) || detail::may_be_handling(SIGINT)) {
    call_once(before_signalled_end);
  } else if (!detail::may_be_handling_any()) {
    call_once(before_exit);
  }
  await_ending_signal();
}

[[noreturn]] void exit_after_action(int status) {
  act_before_exit();
  _exit(status);
}

void before_signal_to_self(int signal) {
  if (getpid() == hooked_process && is_ending_signal(signal) && handler_of(signal) == SIG_DFL) {
    call_once(before_signalled_end);
  }
}

int kill_after_action(pid_t process, int signal) {
  if (process == getpid()) before_signal_to_self(signal);
  return kill(process, signal);
}

int raise_after_action(int signal) {
  before_signal_to_self(signal);
  return raise(signal);
}

/// Null for a function that is left alone.
void* replacement_of(std::string_view name) {
  if (detail::is_immediate_exit(name)) return reinterpret_cast<void*>(exit_after_action);
  if (name == "sigaction") return reinterpret_cast<void*>(sigaction_as_if_default);
  if (name == "signal") return reinterpret_cast<void*>(signal_as_if_default);
  if (name == "kill") return reinterpret_cast<void*>(kill_after_action);
  return name == "raise" ? reinterpret_cast<void*>(raise_after_action) : nullptr;
}

}  // namespace

void call_before_immediate_exit(exit_actions actions) {
  before_exit = actions.before_exit;
  before_signalled_end = actions.before_signalled_end;
  hooked_process = getpid();
  std::at_quick_exit(act_before_exit);
  detail::redirect_calls(replacement_of);
}

}  // namespace injection
