// Opens and closes a `Call`, and reads its figures.
#include "calls.hpp"

#include "origins.hpp"

namespace python {
namespace {

constexpr const char* unfollowed =
    "is in a generator or coroutine, and may count other code's work: the engine can't "
    "follow the contexts of this interpreter";

// Never destroyed, as the interpreter is gone by then.
origin_cache* origins = nullptr;
PyTypeObject* call_type = nullptr;

call_object& as_call(PyObject* self) { return *reinterpret_cast<call_object*>(self); }

void free_call(PyObject* self) {
  call_object& call = as_call(self);
  close_call(call, true);
  if (call.has_ticket) call.engine->drop_ticket(call.handle);
  Py_XDECREF(reinterpret_cast<PyObject*>(call.link));
  free_object(self);
}

/// (timeout in ms, negative for the default) -> None, or a dict.
PyObject* read_call(PyObject* self, PyObject* timeout) {
  const call_object& call = as_call(self);
  const double timeout_ms = PyFloat_AsDouble(timeout);
  if (PyErr_Occurred() != nullptr) return nullptr;
  if (call.is_open) {
    PyErr_SetString(PyExc_RuntimeError, "the scope is still open: read its result after the block");
    return nullptr;
  }
  if (call.is_in_series) {
    PyErr_SetString(PyExc_RuntimeError, "the call was added to a series: take it from there");
    return nullptr;
  }
  const char* const doubt = doubt_of(call);
  // Waiting would stop the event loop that has to end it.
  const bool is_outlived = call.link != nullptr && call.link->open_inside != 0;
  busytime::measurement figures;
  bool is_ready = false;
  const bool read = wait_without_gil([&] {
    if (!call.has_ticket) {
      figures.reason = call.engine == nullptr ? busytime::detail::why_inactive()
                                              : "a limit was reached; see the report's warnings";
    } else if (is_outlived && timeout_ms < 0) {
      figures.reason = "a task or thread that it started still has a scope open; read it later";
    } else if (!busytime::detail::queries<>::read_ticket(*call.engine, call.handle, timeout_ms,
                                                         figures) &&
               timeout_ms >= 0) {
      return;
    }
    if (doubt != nullptr) {
      figures.reason.append(figures.reason.empty() ? "it " : "; it ").append(doubt);
      figures.complete = false;
    }
    is_ready = true;
  });
  if (!read) return nullptr;
  return is_ready ? to_dict(figures) : none();
}

/// (bytes, flops, items)
PyObject* add_work(PyObject* self, PyObject* arguments) {
  const call_object& call = as_call(self);
  double bytes = 0, flops = 0, items = 0;
  if (PyArg_ParseTuple(arguments, "ddd", &bytes, &flops, &items) == 0) return nullptr;
  if (!call.is_open) {
    PyErr_SetString(PyExc_RuntimeError, "the scope has closed: add work inside the block");
    return nullptr;
  }
  if (call.handle.call == 0) return none();
  call.engine->add_work(call.handle.call, bytes, flops);
  if (items != 0) call.engine->add_items(call.handle.call, items);
  return none();
}

/// (last) -> what the context is to hold during the step, or False if it needs a new call.
PyObject* resume(PyObject* self, PyObject* last) {
  call_link* const link = as_call(self).link;
  if (link == nullptr) return none();
  return Py_NewRef(resume_link(*link, last == Py_True) ? &link->head : Py_False);
}

PyObject* suspend(PyObject* self, PyObject* /*nothing*/) {
  if (call_link* const link = as_call(self).link) link->is_resumed = false;
  return none();
}

/// Unlike freeing it, this keeps its ticket.
PyObject* close(PyObject* self, PyObject* /*nothing*/) {
  close_call(as_call(self), false);
  return none();
}

/// (text)
PyObject* warn(PyObject* /*module*/, PyObject* text) {
  Py_ssize_t length = 0;
  const char* const letters = PyUnicode_AsUTF8AndSize(text, &length);
  if (letters == nullptr) return nullptr;
  if (const abi::table* engine = busytime::detail::running_engine()) {
    engine->warn({letters, static_cast<abi::size>(length)});
  }
  return none();
}

/// Makes `__enter__` return this subclass of `Call`.
PyObject* set_call_type(PyObject* /*module*/, PyObject* type) {
  if (!PyType_Check(type) || !PyType_IsSubtype(reinterpret_cast<PyTypeObject*>(type), call_type)) {
    PyErr_SetString(PyExc_TypeError, "expected a subclass of Call");
    return nullptr;
  }
  call_type = reinterpret_cast<PyTypeObject*>(Py_NewRef(type));
  return none();
}

PyMethodDef methods[] = {
    {"_read", read_call, METH_O, nullptr},       {"_add_work", add_work, METH_VARARGS, nullptr},
    {"_resume", resume, METH_O, nullptr},        {"_close", close, METH_NOARGS, nullptr},
    {"_suspend", suspend, METH_NOARGS, nullptr}, {}};
PyType_Slot slots[] = {{Py_tp_dealloc, slot(free_call)}, {Py_tp_methods, methods}, {}};
PyType_Spec spec{"busytime._native.Call", sizeof(call_object), 0,
                 Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};

PyMethodDef functions[] = {
    {"set_call_type", set_call_type, METH_O, nullptr}, {"warn", warn, METH_O, nullptr}, {}};

}  // namespace

call_object* open_call(scope_settings scope, PyObject* texts, PyFrameObject* frame, bool in_steps) {
  reference made{PyType_GenericAlloc(call_type, 0)};
  if (!made) return nullptr;
  call_object& call = as_call(made.get());
  call.thread = PyThread_get_thread_ident();
  call.texts = Py_NewRef(texts);
  call.is_open = true;
  call.engine = busytime::detail::running_engine();
  if (call.engine == nullptr) return &as_call(made.release());

  const bool follows = can_follow(*call.engine);
  call_place place{in_steps ? call_place::kind::steps : call_place::kind::block};
  if (!in_steps && (!follows || is_in_generator())) {
    if (origins->can_suspend(frame)) call.frame = frame;
    place = origins->place_of(frame);
  }
  if (scope.origin.file == nullptr) scope.origin = origins->of(frame);
  if (follows) {
    call.link = open_link(scope, place, &call.head);
    if (call.link == nullptr) return nullptr;
    call.handle = call.link->call.scope;
  } else {
    call.handle = call.engine->open(scope.name, scope.stream, scope.origin.file, scope.origin.line,
                                    scope.all_threads);
    call.is_unfollowed = call.frame != nullptr || place.what != call_place::kind::block;
    if (call.is_unfollowed) report_doubt(*call.engine, scope.name, unfollowed);
  }
  return &as_call(made.release());
}

void close_call(call_object& call, bool by_exception) {
  if (!std::exchange(call.is_open, false)) return;
  if (call.link != nullptr) {
    close_link(*call.link, by_exception);
    call.has_ticket = call.link->has_ticket;
  } else if (call.engine != nullptr) {
    call.has_ticket = is_held(call.head);
    call.engine->close(call.handle, call.has_ticket);
  }
  Py_CLEAR(call.texts);
}

call_object* checked_call(PyObject* object) {
  if (PyObject_TypeCheck(object, call_type) != 0) return &as_call(object);
  PyErr_SetString(PyExc_TypeError, "expected the call that `with scope(...) as call` gives");
  return nullptr;
}

const char* doubt_of(const call_object& call) {
  if (call.link != nullptr) return doubt_about(*call.link);
  return call.is_unfollowed ? unfollowed : nullptr;
}

bool add_calls(PyObject* module) {
  origins = new origin_cache;
  call_type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
  return call_type != nullptr && PyModule_AddType(module, call_type) == 0 &&
         PyModule_AddFunctions(module, functions) == 0;
}

}  // namespace python
