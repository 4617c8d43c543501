// Lets the injected library act before `_exit`, by which Python's forked workers end.
#pragma once

namespace injection {

/// Has `action` called when this process, and no child of it, calls `_exit` or `_Exit` from its
/// executable or from libpython. It is not called from a signal handler, where it could deadlock.
void call_before_immediate_exit(void (*action)());

}  // namespace injection
