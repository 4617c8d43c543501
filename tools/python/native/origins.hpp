// The file and line of a `with` statement.
#pragma once

#include "python.hpp"

#include <array>
#include <cstdint>

namespace python {

/// Finding a line takes time in proportion to the size of its function, so recent ones are kept.
/// The GIL guards them.
class origin_cache {
 public:
  /// Where `frame` stands. The file stays valid until the next call.
  busytime::location of(PyFrameObject* frame) {
    if (frame == nullptr) return {};
    reference code{reinterpret_cast<PyObject*>(PyFrame_GetCode(frame))};
    const reference last{PyObject_GetAttr(reinterpret_cast<PyObject*>(frame), instruction_key_)};
    if (!last) return unknown();
    const long instruction = PyLong_AsLong(last.get());
    const std::uintptr_t hash = reinterpret_cast<std::uintptr_t>(code.get()) / 16 * 31 +
                                static_cast<std::uintptr_t>(instruction) / 2;
    entry& known = entries_[hash % entries_.size()];
    if (known.code != code.get() || known.instruction != instruction) {
      const reference name{PyObject_GetAttrString(code.get(), "co_filename")};
      PyObject* const file = name ? PyUnicode_EncodeFSDefault(name.get()) : nullptr;
      if (file == nullptr) return unknown();
      const entry replaced =
          std::exchange(known, {code.release(), instruction, file, PyFrame_GetLineNumber(frame)});
      Py_XDECREF(replaced.code);
      Py_XDECREF(replaced.file);
    }
    return {PyBytes_AsString(known.file), known.line};
  }

 private:
  struct entry {
    PyObject* code;
    long instruction;
    PyObject* file;
    int line;
  };

  static busytime::location unknown() {
    PyErr_Clear();
    return {};
  }

  PyObject* instruction_key_ = PyUnicode_InternFromString("f_lasti");
  std::array<entry, 509> entries_{};
};

}  // namespace python
