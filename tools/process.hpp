// Runs the program as a child, with its signals and exit status passed through.
#pragma once

#include <functional>

namespace launcher {

/// Calls `exec_program`, which must not return, in a child process. Forwards signals to the
/// child until it ends, and returns its wait status. Throws std::system_error.
int run_child(const std::function<void()>& exec_program);

/// Ends this process as the child ended: with its exit status, or by its signal.
[[noreturn]] void exit_like_child(int wait_status);

}  // namespace launcher
