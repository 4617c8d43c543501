// Delays the end of a process by SIGTERM or SIGINT until it has written its report. The launcher
// can't do that alone: terminals and schedulers signal every process of a job at once.
#pragma once

#include <csignal>

namespace injection {

/// Catches those of the two signals that would end the process now. `on_signal` is called in the
/// handler, and must have another thread call `end_if_signalled`. After 10 s the process ends
/// without that.
void delay_ending_signals(void (*on_signal)());

/// If such a signal has come, ends the process by it.
void end_if_signalled();

/// If such a signal has come, waits for it to end the process, which must not end otherwise.
void await_ending_signal();

/// Stand-ins for the program's calls, to which our handler looks like the default. A program may
/// end itself only if it finds that its handler had no predecessor.
int sigaction_as_if_default(int signal, const struct sigaction* wanted, struct sigaction* before);
sighandler_t signal_as_if_default(int signal, sighandler_t wanted);

}  // namespace injection
