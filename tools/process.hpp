// Runs the program as a child, with its signals and exit status passed through.
#pragma once

#include <csignal>
#include <functional>

namespace launcher {

/// Is called before a signal is forwarded, and returns whether it should be. It may take its time,
/// if it calls `wait` meanwhile. That forwards other signals, and is false after a second SIGTERM
/// or SIGINT.
using signal_hook = std::function<bool(int signal, const std::function<bool()>& wait)>;

inline bool is_ending_signal(int signal) { return signal == SIGTERM || signal == SIGINT; }

/// Calls `exec_program`, which must not return, in a child process. Forwards signals to the
/// child until it ends, and returns its wait status. Throws std::system_error.
int run_child(const std::function<void()>& exec_program, const signal_hook& on_signal);

/// Ends this process as the child ended: with its exit status, or by its signal.
[[noreturn]] void exit_like_child(int wait_status);

}  // namespace launcher
