// Tells the engine of Python's garbage collections.
#include "python.hpp"

namespace python {
namespace {

using clock = std::chrono::steady_clock;

/// (phase, details), as an entry of `gc.callbacks`. There is one collection at a time.
PyObject* on_collection(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count) {
  constexpr std::chrono::microseconds noticeable{20};
  static clock::time_point began = clock::time_point::max();
  const clock::time_point now = clock::now();
  const bool starts = count > 0 && PyUnicode_Check(arguments[0]) &&
                      PyUnicode_CompareWithASCIIString(arguments[0], "start") == 0;
  const std::chrono::nanoseconds length =
      now - std::exchange(began, starts ? now : clock::time_point::max());
  // Not `running_engine`: a collection is no reason to start.
  const auto* engine = !starts && length >= noticeable ? busytime::detail::any_engine() : nullptr;
  if (engine != nullptr) engine->note_collection(length.count());
  return none();
}

PyMethodDef functions[] = {
    {"on_collection", reinterpret_cast<PyCFunction>(slot(on_collection)), METH_FASTCALL, nullptr},
    {}};

}  // namespace

bool add_collections(PyObject* module) { return PyModule_AddFunctions(module, functions) == 0; }

}  // namespace python
