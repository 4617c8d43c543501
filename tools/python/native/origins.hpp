// Where a `with` statement stands: its file and line, and the generator that can suspend it.
#pragma once

#include "python.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include "contexts.hpp"

namespace python {

/// Finding a line takes time in proportion to the size of its function, so recent ones are kept.
/// The GIL guards them.
class origin_cache {
 public:
  /// Where `frame` stands. The file stays valid until the next call.
  busytime::location of(PyFrameObject* frame) {
    const entry known = find(reinterpret_cast<PyObject*>(frame));
    return {known.file != nullptr ? PyBytes_AsString(known.file) : nullptr, known.line};
  }

  /// Whether it is the frame of a generator or a coroutine.
  bool can_suspend(PyFrameObject* frame) {
    return (find(reinterpret_cast<PyObject*>(frame)).flags & resumable) != 0;
  }

  /// A context manager opens a scope for its caller, also if it is written as a generator.
  call_place place_of(PyFrameObject* start) {
    reference frame{Py_XNewRef(reinterpret_cast<PyObject*>(start))};
    for (int passed = 0; frame && frame.get() != Py_None;) {
      const entry own = find(frame.get());
      if (!own.enters && (own.flags & yields) == 0) break;
      frame.reset(PyObject_GetAttrString(frame.get(), "f_back"));
      if (!frame) PyErr_Clear();
      if (!own.enters && !find(frame.get()).enters) {
        return {call_place::kind::block_in_generator, (own.flags & async_generator) != 0, passed};
      }
      if ((own.flags & resumable) != 0) ++passed;
    }
    return {};
  }

 private:
  // Those of `inspect`.
  static constexpr long generator = 0x20, coroutine = 0x80, async_generator = 0x200;
  static constexpr long yields = generator | async_generator, resumable = yields | coroutine;

  struct entry {
    PyObject* code;
    long instruction;
    PyObject* file;
    int line;
    long flags;
    bool enters;
  };

  /// The last two run the fixtures and the hook wrappers of pytest.
  static bool enters(PyObject* function) {
    constexpr std::array names{"__enter__",           "__aenter__",        "enter_context",
                               "enter_async_context", "call_fixture_func", "_multicall"};
    return std::any_of(names.begin(), names.end(), [&](const char* name) {
      return PyUnicode_CompareWithASCIIString(function, name) == 0;
    });
  }

  entry find(PyObject* object) {
    if (object == nullptr || object == Py_None) return {};
    auto* const frame = reinterpret_cast<PyFrameObject*>(object);
    reference code{reinterpret_cast<PyObject*>(PyFrame_GetCode(frame))};
    const reference last{PyObject_GetAttr(object, instruction_key_)};
    if (!last) return unknown();
    const long instruction = PyLong_AsLong(last.get());
    const std::uintptr_t hash = reinterpret_cast<std::uintptr_t>(code.get()) / 16 * 31 +
                                static_cast<std::uintptr_t>(instruction) / 2;
    entry& known = entries_[hash % entries_.size()];
    if (known.code != code.get() || known.instruction != instruction) {
      const reference name{PyObject_GetAttrString(code.get(), "co_filename")};
      const reference function{name ? PyObject_GetAttrString(code.get(), "co_name") : nullptr};
      const reference flags{function ? PyObject_GetAttrString(code.get(), "co_flags") : nullptr};
      PyObject* const file = flags ? PyUnicode_EncodeFSDefault(name.get()) : nullptr;
      if (file == nullptr) return unknown();
      const entry replaced =
          std::exchange(known, {code.release(), instruction, file, PyFrame_GetLineNumber(frame),
                                PyLong_AsLong(flags.get()), enters(function.get())});
      Py_XDECREF(replaced.code);
      Py_XDECREF(replaced.file);
    }
    return known;
  }

  static entry unknown() {
    PyErr_Clear();
    return {};
  }

  PyObject* instruction_key_ = PyUnicode_InternFromString("f_lasti");
  std::array<entry, 509> entries_{};
};

}  // namespace python
