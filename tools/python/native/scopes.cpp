// The types `Scope` and `Call`. They are in C++ because an empty scope must cost under 1 us.
#include "python.hpp"

#include <busytime/report/write.hpp>
#include <optional>

#include "event_loop.hpp"
#include "origins.hpp"

namespace python {
namespace {

namespace abi = busytime::abi;

/// One opening of a scope.
struct call_object {
  PyObject head;
  const abi::table* engine;  ///< null if busytime is off
  abi::handle handle;
  call_object* earlier;  ///< while open: the scope's next open call, owned
  const void* frame;     ///< of the `with` statement; only compared
  unsigned long thread;
  std::uint64_t loop_turn;
  bool is_open, has_ticket, was_suspended;
};

struct scope_object {
  PyObject head;
  PyObject* arguments;  ///< owns the texts, and the object that owns the stream
  abi::text name;
  CUstream_st* stream;
  busytime::location origin;  ///< without a file, that of the `with` statement
  bool all_threads;
  call_object* latest;  ///< its open calls, owned
};

constexpr const char* suspended_reason =
    "was open across an await, so it also counts what other tasks launched meanwhile; decorate the "
    "coroutine function instead";

// Never destroyed, as the interpreter is gone by then.
origin_cache* origins = nullptr;
loop_watch* event_loop = nullptr;
PyTypeObject* call_type = nullptr;

call_object& as_call(PyObject* self) { return *reinterpret_cast<call_object*>(self); }
scope_object& as_scope(PyObject* self) { return *reinterpret_cast<scope_object*>(self); }

void free_object(PyObject* self) {
  PyTypeObject* const type = Py_TYPE(self);
  reinterpret_cast<freefunc>(PyType_GetSlot(type, Py_tp_free))(self);
  Py_DECREF(type);
}

void free_call(PyObject* self) {
  const call_object& call = as_call(self);
  if (call.has_ticket) call.engine->drop_ticket(call.handle);
  free_object(self);
}

/// (timeout in ms, negative for the default) -> None, or a report of one row in JSON.
PyObject* read_call(PyObject* self, PyObject* timeout) {
  const call_object& call = as_call(self);
  const double timeout_ms = PyFloat_AsDouble(timeout);
  if (PyErr_Occurred() != nullptr) return nullptr;
  if (call.is_open) {
    PyErr_SetString(PyExc_RuntimeError, "the scope is still open: read its result after the block");
    return nullptr;
  }
  std::optional<std::string> json;
  const bool read = wait_without_gil([&] {
    busytime::measurement figures;
    if (!call.has_ticket) {
      figures.reason = "busytime is switched off";
    } else if (!busytime::detail::query_ticket(*call.engine, call.handle, timeout_ms, figures) &&
               timeout_ms >= 0) {
      return;
    }
    if (call.was_suspended) {
      figures.reason.append(figures.reason.empty() ? "it " : "; it ").append(suspended_reason);
    }
    busytime::report one;
    one.complete = figures.complete && !call.was_suspended;
    static_cast<busytime::figures&>(one.scopes.emplace_back()) = figures;
    json = busytime::to_json(one);
  });
  if (!read) return nullptr;
  return json ? to_str(*json) : none();
}

/// (bytes, flops)
PyObject* add_work(PyObject* self, PyObject* arguments) {
  const call_object& call = as_call(self);
  double bytes = 0, flops = 0;
  if (PyArg_ParseTuple(arguments, "dd", &bytes, &flops) == 0) return nullptr;
  if (!call.is_open) {
    PyErr_SetString(PyExc_RuntimeError, "the scope has closed: add work inside the block");
    return nullptr;
  }
  if (call.handle.call != 0) {
    busytime::detail::declare_work(call.engine, call.handle.call, {bytes, flops});
  }
  return none();
}

/// (name, stream or 0, all_threads, the stream's owner), of which only the name is required.
PyObject* new_scope(PyTypeObject* type, PyObject* arguments, PyObject* /*keywords*/) {
  PyObject *name = nullptr, *owner = nullptr;
  unsigned long long stream = 0;
  int all_threads = 0;
  if (PyArg_ParseTuple(arguments, "U|KpO:scope", &name, &stream, &all_threads, &owner) == 0) {
    return nullptr;
  }
  Py_ssize_t length = 0;
  const char* text = PyUnicode_AsUTF8AndSize(name, &length);
  reference kept{Py_NewRef(arguments)};
  if (text == nullptr) {  // a lone surrogate, as in an undecodable file name
    PyErr_Clear();
    const reference bytes{PyUnicode_AsEncodedString(name, "utf-8", "backslashreplace")};
    kept.reset(bytes ? PyTuple_Pack(2, arguments, bytes.get()) : nullptr);
    if (!kept) return nullptr;
    text = PyBytes_AsString(bytes.get());
    length = PyBytes_Size(bytes.get());
  }
  PyObject* const self = PyType_GenericAlloc(type, 0);
  if (self == nullptr) return nullptr;
  scope_object& scope = as_scope(self);
  scope.arguments = kept.release();
  scope.name = {text, static_cast<abi::size>(length)};
  scope.stream = reinterpret_cast<CUstream_st*>(stream);  // NOLINT(performance-no-int-to-ptr)
  scope.all_threads = all_threads != 0;
  return self;
}

/// (file, line) -> the same scope, which stands there wherever it is entered.
PyObject* placed_at(PyObject* self, PyObject* place) {
  busytime::location origin{};
  if (PyArg_ParseTuple(place, "yi", &origin.file, &origin.line) == 0) return nullptr;
  reference kept{PyTuple_Pack(2, as_scope(self).arguments, place)};
  PyObject* const made = kept ? PyType_GenericAlloc(Py_TYPE(self), 0) : nullptr;
  if (made == nullptr) return nullptr;
  const scope_object& from = as_scope(self);
  scope_object& scope = as_scope(made);
  scope = {scope.head, kept.release(), from.name, from.stream, origin, from.all_threads, nullptr};
  return made;
}

/// For pickle, which takes a decorated function's scope along to another process.
PyObject* reduce(PyObject* self, PyObject* /*nothing*/) {
  const scope_object& scope = as_scope(self);
  if (scope.stream != nullptr) {
    PyErr_SetString(PyExc_TypeError, "a scope with a stream can't be pickled");
    return nullptr;
  }
  return Py_BuildValue("O(Nii)", Py_TYPE(self), to_str({scope.name.data, scope.name.length}), 0,
                       static_cast<int>(scope.all_threads));
}

PyObject* enter(PyObject* self, PyObject* /*nothing*/) {
  scope_object& scope = as_scope(self);
  PyObject* const made = PyType_GenericAlloc(call_type, 0);
  if (made == nullptr) return nullptr;
  call_object& call = as_call(made);
  PyFrameObject* const frame = PyEval_GetFrame();
  call.frame = frame;
  call.thread = PyThread_get_thread_ident();
  call.is_open = true;
  call.engine = busytime::detail::running_engine();
  if (call.engine != nullptr) {
    call.loop_turn = event_loop->begin();
    const busytime::location at = scope.origin.file != nullptr ? scope.origin : origins->of(frame);
    const bool shared = scope.all_threads && has(*call.engine, &abi::table::open_all_threads);
    const auto open = shared ? call.engine->open_all_threads : call.engine->open;
    call.handle = open(scope.name, scope.stream, at.file, at.line);
  }
  call.earlier = std::exchange(scope.latest, &call);
  return Py_NewRef(made);
}

/// Recursion, threads and tasks can have one scope object open several times.
call_object*& closing_call(scope_object& scope) {
  if (scope.latest == nullptr || scope.latest->earlier == nullptr) return scope.latest;
  const void* const frame = PyEval_GetFrame();
  const unsigned long thread = PyThread_get_thread_ident();
  call_object** of_thread = nullptr;
  for (call_object** link = &scope.latest; *link != nullptr; link = &(*link)->earlier) {
    if ((*link)->thread != thread) continue;
    if ((*link)->frame == frame) return *link;
    if (of_thread == nullptr) of_thread = link;
  }
  return of_thread != nullptr ? *of_thread : scope.latest;
}

void report_suspension(abi::text name) {
  const abi::table* engine = engine_with(&abi::table::report_loss);
  const reference text{to_str({name.data, name.length})};
  const reference why{text ? PyUnicode_FromFormat("scope \"%U\" %s", text.get(), suspended_reason)
                           : nullptr};
  Py_ssize_t length = 0;
  const char* const bytes = why ? PyUnicode_AsUTF8AndSize(why.get(), &length) : nullptr;
  if (bytes == nullptr) return PyErr_Clear();
  if (engine != nullptr) engine->report_loss({bytes, static_cast<abi::size>(length)});
}

void close(const scope_object& scope, call_object*& link) {
  call_object& call = *std::exchange(link, link->earlier);
  const reference owned{&call.head};
  call.is_open = false;
  if (call.engine == nullptr) return;
  // A ticket makes the next launch flush CUPTI's buffers. Only a call that is held can be read.
  call.has_ticket = Py_REFCNT(&call.head) > 1;
  call.engine->close(call.handle, call.has_ticket);
  call.was_suspended =
      loop_watch::has_turned_since(call.loop_turn) && call.thread == PyThread_get_thread_ident();
  if (call.was_suspended) report_suspension(scope.name);
}

PyObject* leave(PyObject* self, PyObject* const* /*exception*/, Py_ssize_t /*count*/) {
  scope_object& scope = as_scope(self);
  if (call_object*& link = closing_call(scope); link != nullptr) close(scope, link);
  return none();
}

void free_scope(PyObject* self) {
  scope_object& scope = as_scope(self);
  while (scope.latest != nullptr) close(scope, scope.latest);
  Py_XDECREF(scope.arguments);
  free_object(self);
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

template <class Function>
void* slot(Function* function) {
  return reinterpret_cast<void*>(function);
}

PyMethodDef call_methods[] = {
    {"_read", read_call, METH_O, nullptr}, {"_add_work", add_work, METH_VARARGS, nullptr}, {}};
PyType_Slot call_slots[] = {{Py_tp_dealloc, slot(free_call)}, {Py_tp_methods, call_methods}, {}};
PyType_Spec call_spec{"busytime._native.Call", sizeof(call_object), 0,
                      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, call_slots};

PyMethodDef scope_methods[] = {
    {"_at", placed_at, METH_VARARGS, nullptr},
    {"__reduce__", reduce, METH_NOARGS, nullptr},
    {"__enter__", enter, METH_NOARGS, nullptr},
    {"__exit__", reinterpret_cast<PyCFunction>(slot(leave)), METH_FASTCALL, nullptr},
    {}};
PyType_Slot scope_slots[] = {{Py_tp_new, slot(new_scope)},
                             {Py_tp_dealloc, slot(free_scope)},
                             {Py_tp_methods, scope_methods},
                             {}};
PyType_Spec scope_spec{"busytime._native.Scope", sizeof(scope_object), 0,
                       Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, scope_slots};

PyMethodDef functions[] = {{"set_call_type", set_call_type, METH_O, nullptr}, {}};

}  // namespace

bool add_scopes(PyObject* module) {
  origins = new origin_cache;
  event_loop = new loop_watch;
  call_type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&call_spec));
  const reference scope_type{PyType_FromSpec(&scope_spec)};
  return PyErr_Occurred() == nullptr && PyModule_AddType(module, call_type) == 0 &&
         PyModule_AddObjectRef(module, "Scope", scope_type.get()) == 0 &&
         PyModule_AddFunctions(module, functions) == 0;
}

}  // namespace python
