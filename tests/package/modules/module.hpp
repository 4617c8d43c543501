// What the host program knows of a piece of code that uses busytime, however that was built.
#pragma once

struct call_times {
  double host_ms, busy_ms;
};

struct module_calls {
  /// Calls `inside(depth)` within a scope.
  void (*within_scope)(const char* name, void (*inside)(unsigned), unsigned depth);
  /// The rest are null if the module includes only scope.hpp.
  bool (*write_report)(const char* path);
  bool (*report_at_exit)(const char* path);
  /// The times of a scope around `inside`, read from its ticket.
  call_times (*time_call)(void (*inside)());
};

/// Each module calls this as it is loaded, so it needs no exported name and one object file can be
/// linked in many ways.
[[gnu::visibility("default")]] bool enrol(const module_calls& calls);
