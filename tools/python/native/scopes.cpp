// The type `Scope`. It is in C++ because an empty scope must cost under 1 us.
#include "python.hpp"

#include <busytime/detail/base/framework_domains.hpp>

#include "calls.hpp"

namespace python {
namespace {

struct scope_object {
  PyObject head;
  PyObject* arguments;      ///< owns the texts, and the object that owns the stream
  scope_settings settings;  ///< without a file, its origin is that of the `with` statement
  call_object* latest;      ///< its open calls, owned
};

scope_object& as_scope(PyObject* self) { return *reinterpret_cast<scope_object*>(self); }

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
  scope.settings.name = {text, static_cast<abi::size>(length)};
  scope.settings.stream =
      reinterpret_cast<CUstream_st*>(stream);  // NOLINT(performance-no-int-to-ptr)
  scope.settings.all_threads = all_threads != 0;
  return self;
}

/// (file, line) -> the same scope, which stands there wherever it is entered.
PyObject* placed_at(PyObject* self, PyObject* place) {
  busytime::location origin{};
  if (PyArg_ParseTuple(place, "yi", &origin.file, &origin.line) == 0) return nullptr;
  reference kept{PyTuple_Pack(2, as_scope(self).arguments, place)};
  PyObject* const made = kept ? PyType_GenericAlloc(Py_TYPE(self), 0) : nullptr;
  if (made == nullptr) return nullptr;
  scope_object& scope = as_scope(made);
  scope.arguments = kept.release();
  scope.settings = as_scope(self).settings;
  scope.settings.origin = origin;
  return made;
}

/// Makes it a scope of PyTorch's, which stands nowhere in the program. Returns it.
PyObject* of_pytorch(PyObject* self, PyObject* /*nothing*/) {
  as_scope(self).settings.origin = {"", 0};
  as_scope(self).settings.domain = busytime::detail::pytorch_domain;
  return Py_NewRef(self);
}

/// For pickle, which takes a decorated function's scope along to another process.
PyObject* reduce(PyObject* self, PyObject* /*nothing*/) {
  const scope_object& scope = as_scope(self);
  if (scope.settings.stream != nullptr) {
    PyErr_SetString(PyExc_TypeError, "a scope with a stream can't be pickled");
    return nullptr;
  }
  return Py_BuildValue("O(Nii)", Py_TYPE(self),
                       to_str({scope.settings.name.data, scope.settings.name.length}), 0,
                       static_cast<int>(scope.settings.all_threads));
}

PyObject* enter(PyObject* self, PyObject* /*nothing*/) {
  scope_object& scope = as_scope(self);
  call_object* const call = open_call(scope.settings, scope.arguments, PyEval_GetFrame(), false);
  if (call == nullptr) return nullptr;
  call->earlier = std::exchange(scope.latest, call);
  return Py_NewRef(&call->head);
}

/// A call that closes when it is freed, on any thread. One for steps is not put into the context.
template <bool InSteps>
PyObject* open(PyObject* self, PyObject* /*nothing*/) {
  const scope_object& scope = as_scope(self);
  return reinterpret_cast<PyObject*>(open_call(scope.settings, scope.arguments, nullptr, InSteps));
}

/// Recursion, threads and tasks can have one scope object open several times.
call_object*& closing_call(scope_object& scope) {
  if (scope.latest == nullptr || scope.latest->earlier == nullptr) return scope.latest;
  const void* const frame = PyEval_GetFrame();
  const call_link* const innermost = innermost_link();
  const unsigned long thread = PyThread_get_thread_ident();
  call_object **of_context = nullptr, **of_thread = nullptr;
  for (call_object** each = &scope.latest; *each != nullptr; each = &(*each)->earlier) {
    const call_object& call = **each;
    if (call.frame == frame) return *each;
    if (call.link == innermost && innermost != nullptr) of_context = each;
    if (call.thread == thread && of_thread == nullptr) of_thread = each;
  }
  if (of_context != nullptr) return *of_context;
  return of_thread != nullptr ? *of_thread : scope.latest;
}

void close(call_object*& listed, bool by_exception) {
  call_object& call = *std::exchange(listed, listed->earlier);
  const reference owned{&call.head};
  close_call(call, by_exception);
}

PyObject* leave(PyObject* self, PyObject* const* exception, Py_ssize_t count) {
  call_object*& listed = closing_call(as_scope(self));
  if (listed != nullptr) close(listed, count > 0 && exception[0] != Py_None);
  return none();
}

void free_scope(PyObject* self) {
  scope_object& scope = as_scope(self);
  while (scope.latest != nullptr) close(scope.latest, true);
  Py_XDECREF(scope.arguments);
  free_object(self);
}

PyMethodDef methods[] = {
    {"_at", placed_at, METH_VARARGS, nullptr},
    {"_of_pytorch", of_pytorch, METH_NOARGS, nullptr},
    {"_open", open<false>, METH_NOARGS, nullptr},
    {"_open_for_steps", open<true>, METH_NOARGS, nullptr},
    {"__reduce__", reduce, METH_NOARGS, nullptr},
    {"__enter__", enter, METH_NOARGS, nullptr},
    {"__exit__", reinterpret_cast<PyCFunction>(slot(leave)), METH_FASTCALL, nullptr},
    {}};
PyType_Slot slots[] = {
    {Py_tp_new, slot(new_scope)}, {Py_tp_dealloc, slot(free_scope)}, {Py_tp_methods, methods}, {}};
PyType_Spec spec{"busytime._native.Scope", sizeof(scope_object), 0,
                 Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};

}  // namespace

bool add_scopes(PyObject* module) {
  const reference type{PyType_FromSpec(&spec)};
  return type && PyModule_AddObjectRef(module, "Scope", type.get()) == 0;
}

}  // namespace python
