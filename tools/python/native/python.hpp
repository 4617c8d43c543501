// What the files of the extension module share. It uses only the stable ABI of Python 3.10.
#pragma once

#include <Python.h>

#include <sys/syscall.h>
#include <unistd.h>

#include <busytime/results.hpp>
#include <chrono>
#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace python {

/// Each adds its part to the module, and returns false with an exception set.
bool add_contexts(PyObject* module);
bool add_calls(PyObject* module);
bool add_scopes(PyObject* module);
bool add_reports(PyObject* module);
bool add_collections(PyObject* module);
bool add_series(PyObject* module);
bool add_modules(PyObject* module);

/// The fields of a measurement, under their keys in JSON. Null with an exception set.
PyObject* to_dict(const busytime::measurement& call);

struct release_reference {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using reference = std::unique_ptr<PyObject, release_reference>;

/// The Py_RETURN_NONE of Python 3.12's headers would free None in earlier releases.
inline PyObject* none() { return Py_NewRef(Py_None); }

inline void free_object(PyObject* self) {
  PyTypeObject* const type = Py_TYPE(self);
  reinterpret_cast<freefunc>(PyType_GetSlot(type, Py_tp_free))(self);
  Py_DECREF(type);
}

template <class Function>
void* slot(Function* function) {
  return reinterpret_cast<void*>(function);
}

inline PyObject* to_str(std::string_view text) {
  return PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace");
}

/// The state of a thread that has let go of the GIL.
struct released_thread {
  PyThreadState* state;
  std::chrono::steady_clock::time_point checked = std::chrono::steady_clock::now();
  bool raised = false;
};
inline thread_local released_thread* released = nullptr;

/// Runs the handlers of the signals that have come, and returns whether one has raised.
inline bool is_interrupted() {
  released_thread& me = *released;
  const auto now = std::chrono::steady_clock::now();
  if (me.raised || now - me.checked < std::chrono::milliseconds{20}) return me.raised;
  me.checked = now;
  PyEval_RestoreThread(me.state);
  me.raised = PyErr_CheckSignals() != 0;
  me.state = PyEval_SaveThread();
  return me.raised;
}

/// Runs `work` without the GIL. Returns false with an exception set.
///
/// Python ends a daemon thread that takes the GIL during shutdown by unwinding it, so no destructor
/// takes it back, and nothing catches everything.
template <class Work>
bool without_gil(Work work) {
  released_thread me{PyEval_SaveThread()};
  released_thread* const outer = std::exchange(released, &me);
  bool out_of_memory = false;
  try {
    work();
  } catch (const std::bad_alloc&) {
    out_of_memory = true;
  }
  released = outer;
  PyEval_RestoreThread(me.state);
  if (out_of_memory) PyErr_NoMemory();
  return !out_of_memory && !me.raised;
}

/// The same for work that waits in the engine. Ctrl-C ends the wait.
template <class Work>
bool wait_without_gil(Work work) {
  // Only the main thread handles signals, and it is never unwound through the engine.
  const bool is_main = syscall(SYS_gettid) == getpid();
  const auto* engine = is_main ? busytime::detail::running_engine() : nullptr;
  const auto outer = engine != nullptr ? engine->check_waits(is_interrupted) : nullptr;
  const bool done = without_gil(work);
  if (engine != nullptr) engine->check_waits(outer);
  return done;
}

/// The string that `make` returns, made without the GIL.
template <class Make>
PyObject* text_from(Make make) {
  std::string text;
  return without_gil([&] { text = make(); }) ? to_str(text) : nullptr;
}

}  // namespace python
