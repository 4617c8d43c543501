// Lets the injected library act before a process ends itself without its exit handlers: by `_exit`,
// as Python's forked workers do, or by raising a signal, as Python does after Ctrl-C.
#pragma once

namespace injection {

struct exit_actions {
  /// Before `_exit`, `_Exit` or `quick_exit`, but not in a signal handler, where it could deadlock.
  void (*before_exit)();
  /// Before `_exit` in a handler of SIGTERM or SIGINT, and before the process kills itself with
  /// either. It must be safe in a signal handler.
  void (*before_signalled_end)();
};

/// Only the calls of this process, and no child of it, from its executable or from libpython, are
/// seen.
void call_before_immediate_exit(exit_actions actions);

}  // namespace injection
