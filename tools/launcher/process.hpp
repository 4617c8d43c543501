// Runs the program as a child, with its signals and exit status passed through.
#pragma once

#include <csignal>
#include <functional>
#include <string>

namespace launcher {

/// Is called before a signal is forwarded, and returns whether it should be. It may take its time,
/// if it calls `wait` meanwhile. That forwards other signals, and is false after a second SIGTERM
/// or SIGINT.
using signal_hook = std::function<bool(int signal, const std::function<bool()>& wait)>;

inline bool is_ending_signal(int signal) { return signal == SIGTERM || signal == SIGINT; }

/// Calls `exec_program`, which must not return, in a child process. Until the child ends, forwards
/// the signals that it has not had itself, for which it needs the file of a `witness`. Returns the
/// child's wait status. Throws std::system_error.
int run_child(const std::function<void()>& exec_program, const signal_hook& on_signal,
              const std::string& witness_file, char** program);

/// Ends this process as the child ended: with its exit status, or by its signal.
[[noreturn]] void exit_like_child(int wait_status);

}  // namespace launcher
