// The type `Call`: one opening of a scope.
#pragma once

#include "python.hpp"

#include "contexts.hpp"

namespace python {

struct call_object {
  PyObject head;
  const abi::table* engine;  ///< null if busytime is off
  abi::handle handle;
  call_link* link;       ///< owned; null if the call belongs to its thread
  PyObject* texts;       ///< owns its name and its stream while it is open
  call_object* earlier;  ///< while open: the scope's next open call, owned
  const void* frame;     ///< of a `with` statement that can be suspended; only compared
  unsigned long thread;
  bool is_open, has_ticket, is_unfollowed, is_in_series;
};

/// A new reference, or null with an exception set. `frame` may be null.
call_object* open_call(scope_settings scope, PyObject* texts, PyFrameObject* frame, bool in_steps);

/// It keeps a ticket if the call has another reference than the caller's.
void close_call(call_object& call, bool by_exception);

/// Null, with an exception set, unless `object` is a `Call`.
call_object* checked_call(PyObject* object);

/// Why a closed call's figures may be wrong, to follow "it"; null if nothing says so.
const char* doubt_of(const call_object& call);

}  // namespace python
