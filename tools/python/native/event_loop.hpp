// Tells whether an asyncio task was suspended while one of its scopes was open.
//
// asyncio has no hook for that. But a loop runs its callbacks in order, so one that is scheduled
// as a scope opens has run before the task goes on after an await, and not otherwise.
#pragma once

#include "python.hpp"

#include <cstdint>

namespace python {

class loop_watch {
 public:
  /// The turn of this thread's event loop; 0 if none is running. Never raises.
  std::uint64_t begin() {
    if (running_loop_ == nullptr && !find_asyncio()) return 0;
    reference loop{PyObject_CallNoArgs(running_loop_)};
    if (loop.get() == Py_None) return 0;
    if (loop && loop.get() == watched) return turn;
    if (!loop || !reference{PyObject_CallMethod(loop.get(), "call_soon", "O", count_turn_)}) {
      PyErr_Clear();
      return 0;
    }
    // Another is watched still if it stopped before its next turn.
    const reference stopped{std::exchange(watched, loop.release())};
    return turn;
  }

  /// On the thread that called `begin`.
  static bool has_turned_since(std::uint64_t begun) { return begun != 0 && begun != turn; }

 private:
  /// A program that has not imported asyncio does not pay for its import.
  bool find_asyncio() {
    PyObject* const module = PyDict_GetItem(PyImport_GetModuleDict(), module_key_);
    if (module != nullptr) running_loop_ = PyObject_GetAttrString(module, "_get_running_loop");
    if (module != nullptr && running_loop_ == nullptr) PyErr_Clear();
    return running_loop_ != nullptr;
  }

  static PyObject* count_turn(PyObject* /*self*/, PyObject* /*nothing*/) {
    ++turn;
    Py_CLEAR(watched);
    return none();
  }

  static inline thread_local std::uint64_t turn = 1;
  static inline thread_local PyObject* watched = nullptr;  ///< the loop that will count a turn
  static inline PyMethodDef callback{"busytime_count_turn", count_turn, METH_NOARGS, nullptr};

  PyObject* count_turn_ = PyCFunction_New(&callback, nullptr);
  PyObject* module_key_ = PyUnicode_InternFromString("_asyncio");
  PyObject* running_loop_ = nullptr;
};

}  // namespace python
