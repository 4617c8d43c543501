// Opens and closes calls that follow Python's context. They need the GIL, unless they say not.
#pragma once

#include "python.hpp"

#include "open_calls.hpp"

namespace python {

struct scope_settings {
  abi::text name;
  CUstream_st* stream;
  busytime::location origin;
  const char* domain;  ///< null for a scope of the program's own
  bool all_threads;
};

/// Where a call opens.
struct call_place {
  enum class kind : std::uint8_t {
    block,
    block_in_generator,
    steps  ///< of a decorated generator, which puts the call into the context for each step
  };
  kind what = kind::block;
  bool is_async = false;
  int generators_up = 0;  ///< the running generators and coroutines inside that generator
};

/// A ticket makes the next launch flush CUPTI's buffers. Only a call that is held can be read.
inline bool is_held(PyObject& call) { return Py_REFCNT(&call) > 1; }

/// False for an engine of an earlier release, or if this interpreter's state can't be read.
bool can_follow(const abi::table& engine);

/// Whether this thread is in a generator or a coroutine. Needs `can_follow`.
bool is_in_generator();

/// A new reference, or null with an exception set. `holder` must keep the name alive.
call_link* open_link(const scope_settings& scope, call_place place, PyObject* holder);
void close_link(call_link& link, bool by_exception);

/// Null outside every scope.
call_link* innermost_link();

/// Where the call itself is, whatever stands in for it.
abi::position own_position(const call_link* link);

/// While `link` is this thread's innermost, its work goes to the scope `inner`, which the thread
/// has opened inside it. It lasts until the next one, or `end_stand_ins`. They need no GIL.
void stand_in_for(const call_link* link, abi::position inner);
void end_stand_ins();

/// Begins a step, unless the call has ended or the generator is now inside another. In its `last`
/// step, the call counts without being in the context.
bool resume_link(call_link& link, bool last);

/// Why the call's figures may be wrong, or null.
const char* doubt_about(const call_link& link);

void report_doubt(const abi::table& engine, abi::text name, const char* doubt);

}  // namespace python
