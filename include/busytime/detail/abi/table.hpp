// The only way into the engine. Modules built from different releases, compilers and standard
// libraries share one engine, so this is plain C: members are only ever appended, and `size` tells
// a later release which of them exist.
#pragma once

#include "../../version.hpp"

struct CUstream_st;

BUSYTIME_BEGIN

namespace abi {

using size = decltype(sizeof 0);
using id = unsigned long long;

struct text {
  const char* data;
  size length;
};

/// An open scope. `call` is 0 when there is none.
struct handle {
  id call;
  void* events;
};

/// What `current` hands to `adopt`.
struct position {
  id call;
  unsigned site;
};

/// Receives a value in the encoding of engine/wire.hpp.
struct receiver {
  void (*take)(void* target, text bytes);
  void* target;
};

/// For `timeout_ms`: the one from the options.
constexpr double default_timeout = -1;

/// Called between the polls of a wait. True ends the wait as its timeout would.
using wait_check = bool (*)();

/// A scope that belongs to a context, such as a Python task, and not to a thread.
struct movable {
  handle scope;
  unsigned site;
};

/// Calls `move_to` with the scope of the context that this thread is running. It is called in
/// launches, so it must not wait for the program. `caller` is 0, or the Linux id of the thread that
/// this one works for; the result is false if that thread's stack is out of date.
using context_hook = bool (*)(int caller);

struct table {
  size bytes;
  /// Starts with the environment's settings if need be. False when switched off for good.
  bool (*active)();
  /// A null `stream` means none; callers pass the default streams by their explicit handles.
  handle (*open)(text name, CUstream_st* stream, const char* file, int line);
  void (*close)(handle scope, bool keep_ticket);
  void (*push)(text name, CUstream_st* stream, const char* file, int line);
  bool (*pop)();
  position (*current)();
  handle (*adopt)(position where);
  void (*name_stream)(CUstream_st* stream, text name);
  /// Sends a measurement, and returns whether it is final.
  bool (*read_ticket)(handle ticket, double timeout_ms, receiver to);
  void (*drop_ticket)(handle ticket);
  /// Takes options and sends a status.
  void (*start)(text options, receiver to);
  void (*read_report)(double timeout_ms, receiver to);
  void (*reset)();
  void (*set_paused)(bool paused);
  /// Negative when unified memory is not being counted.
  long long (*evictions)();
  /// For an injection library: NVTX's `InitializeInjectionNvtx2`.
  int (*inject_nvtx)(void* get_export_table);

  // An engine of 0.1 lacks the rest.
  handle (*open_all_threads)(text name, CUstream_st* stream, const char* file, int line);
  /// For an injection library: NVTX's `InitializeInjectionNvtxExtension`.
  int (*inject_nvtx_extension)(void* module_info);
  /// For an injection library: the process is about to call `_exit`. True if it owes no report now.
  bool (*before_immediate_exit)();
  /// Returns 0 if it can't.
  id (*open_interval)();
  /// Sends a report.
  void (*read_interval)(id interval, double timeout_ms, receiver to);
  void (*close_interval)(id interval);
  /// For an injection library: writes the files of BUSYTIME_REPORT, and returns whether it could.
  /// The `last` ones are those of the exit, after which nothing is traced.
  bool (*write_reports)(bool last);
  /// `call` is 0 for the innermost scope of this thread.
  void (*add_work)(id call, double bytes, double flops);
  /// Sets the check of this thread's waits, which may be null, and returns the one before.
  wait_check (*check_waits)(wait_check check);
  /// Makes reports incomplete until the next reset, for a fault that only the caller can see.
  void (*report_loss)(text why);
  /// The hook is called before each launch and scope from now on, and must stay loaded.
  void (*follow_contexts)(context_hook hook);
  /// Moves to `parent` first.
  movable (*open_movable)(position parent, text name, CUstream_st* stream, const char* file,
                          int line, bool all_threads);
  /// On any thread, and in any order. False if the thread may not be back in the parent.
  bool (*close_movable)(movable scope, bool keep_ticket);
  /// Makes this open scope the thread's innermost movable one; none, if its call is 0.
  void (*move_to)(position scope);
  /// For an injection library, inside cuInit and before its `start`.
  void (*on_cuda_init)();
};

/// Whether the engine, which may be of an earlier release, has this member.
template <class Member>
bool has(const table& engine, Member table::*member) noexcept {
  const auto* const start = reinterpret_cast<const char*>(&engine);
  return reinterpret_cast<const char*>(&(engine.*member)) < start + engine.bytes;
}

}  // namespace abi

BUSYTIME_END
