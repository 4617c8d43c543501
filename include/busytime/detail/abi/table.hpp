// The only way into the engine. Modules built with different compilers and standard libraries share
// one engine, so this is plain C. It may change with each minor release, as may the encodings.
#pragma once

#include <cstdio>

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

/// An option. Its type says which of the two values counts.
struct setting {
  const char* name;
  text letters;
  double number;
};

/// What is to become of a report.
struct output {
  enum { as_json, as_text, to_stream, to_file } kind;
  std::FILE* stream;
  text path;

  [[nodiscard]] bool gives_text() const { return kind == as_json || kind == as_text; }
};

/// Receives a text, or a struct in the encoding of wire.hpp.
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

/// Another client of CUPTI in the process. It is called on any thread, and must stay loaded.
struct guest {
  void (*on_callback)(void* self, unsigned domain, unsigned id, const void* data);
  /// Shows each buffer of records that CUPTI gives back.
  void (*on_buffer)(void* self, unsigned char* data, size used);
  void* self;
};

struct admission {
  bool is_admitted;  ///< if not, busytime has left CUPTI for good
  void* library;     ///< the CUPTI that busytime has used; null if there is none
  void* subscriber;  ///< null unless the subscription is of CUPTI's V2 interface
};

/// Serves one guest at a time through the engine's subscription. An int is a CUptiResult.
struct guest_table {
  /// True for the first caller alone, and only if busytime may use CUPTI.
  bool (*expect)();
  /// Whether every other user of CUPTI in the process comes as a guest.
  void (*set_all_known)(bool are_all_known);
  void* (*library)();
  /// Until `release`, CUPTI stays attached and records kernels, copies and memsets.
  admission (*admit)(const guest* hooks);
  void (*release)();
  /// These two leave alone what busytime itself needs.
  int (*switch_records)(unsigned kind, bool on);
  int (*switch_callback)(unsigned domain, unsigned id, bool on);
  void (*flush)(bool forced);
  /// For a client that can't be a guest. True if CUPTI is free, until `come_back`.
  bool (*step_aside)(const char* name);
  void (*come_back)();
};

struct table {
  /// Starts with the environment's settings if need be. False when switched off for good.
  bool (*active)();
  /// A null `stream` means none; callers pass the default streams by their explicit handles.
  handle (*open)(text name, CUstream_st* stream, const char* file, int line, bool all_threads);
  void (*close)(handle scope, bool keep_ticket);
  void (*push)(text name, CUstream_st* stream, const char* file, int line);
  bool (*pop)();
  position (*current)();
  handle (*adopt)(position where);
  void (*name_stream)(CUstream_st* stream, text name);
  /// `call` is 0 for the innermost scope of this thread.
  void (*add_work)(id call, double bytes, double flops);
  void (*add_items)(id call, double items);

  /// Returns whether the measurement is final. Sends it if so, or after the default timeout.
  bool (*read_ticket)(handle ticket, double timeout_ms, receiver to);
  void (*drop_ticket)(handle ticket);
  /// Returns 0 if it can't.
  id (*open_interval)();
  void (*close_interval)(id interval);
  /// Sends a report. `interval` is 0 for the totals.
  void (*read_report)(id interval, double timeout_ms, receiver to);
  /// Prints the totals to stderr, and sends the error.
  void (*print)(receiver error);
  /// Sends the text if `where` gives one, and otherwise the error. The engine need not be active.
  void (*render)(text report, const setting* options, output where, receiver to);
  /// Negative when unified memory is not being counted.
  long long (*evictions)();

  /// A null name ends the options.
  void (*start)(const setting* options, receiver error);
  void (*reset)();
  void (*set_paused)(bool paused);

  // For Python.
  /// Sets the check of this thread's waits, which may be null, and returns the one before.
  wait_check (*check_waits)(wait_check check);
  /// Makes reports incomplete until the next reset, for a fault that only the caller can see.
  void (*report_loss)(text why);
  /// Adds a warning to all later reports.
  void (*warn)(text warning);
  /// A garbage collection has just ended. The engine need not be active.
  void (*note_collection)(long long length_ns);
  /// The hook is called before each launch and scope from now on, and must stay loaded.
  void (*follow_contexts)(context_hook hook);
  /// Moves to `parent` first.
  movable (*open_movable)(position parent, text name, CUstream_st* stream, const char* file,
                          int line, const char* domain, bool all_threads);
  /// On any thread, and in any order. False if the thread may not be back in the parent.
  bool (*close_movable)(movable scope, bool keep_ticket);
  /// Makes this open scope the thread's innermost movable one; none, if its call is 0.
  void (*move_to)(position scope);

  // For an injection library.
  /// Inside cuInit, and before its `start`.
  void (*on_cuda_init)();
  /// NVTX's `InitializeInjectionNvtx2` and `InitializeInjectionNvtxExtension`.
  int (*inject_nvtx)(void* get_export_table);
  int (*inject_nvtx_extension)(void* module_info);
  /// The process is about to call `_exit`. True if it owes no report now.
  bool (*before_immediate_exit)();
  /// Writes the files of BUSYTIME_REPORT, and returns whether it could. The `last` ones are those
  /// of the exit, after which nothing is traced.
  bool (*write_reports)(bool last);

  const guest_table* guests;
};

}  // namespace abi

BUSYTIME_END
