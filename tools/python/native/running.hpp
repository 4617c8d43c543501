// Which context and which generators a thread is running, read without the GIL.
//
// Frameworks launch without the GIL and with locks of their own, so taking it in a launch could
// deadlock. But only the thread itself changes what is read here. The stable ABI does not say where
// the members are, so `learn` finds them by looking for known objects.
#pragma once

#include "python.hpp"

#include <cstdint>
#include <vector>

namespace python {

/// A running generator or coroutine, by the exception state that it links into its thread's.
using generator_id = const void*;

class running_state {
 public:
  /// To be called in `context`, by a function that `inner` calls while `outer` runs it. `tree`
  /// lists the types that hold a context's variables.
  bool learn(PyObject* context, PyObject* outer, PyObject* inner, Py_ssize_t generator_size,
             PyObject* tree) {
    constexpr int state_words = 48, link_words = 4;
    const PyThreadState* const state = PyThreadState_Get();
    context_at_ = find(state, state_words, context, 1);
    generator_at_ = find(state, state_words, inner, generator_size);
    if (context_at_ < 0 || generator_at_ < 0) return false;
    caller_at_ = find(generator(state), link_words, outer, generator_size);
    context_type_ = kind_of(Py_TYPE(context));
    for (Py_ssize_t i = 0; i < PyList_Size(tree); ++i) {
      tree_types_.push_back(kind_of(reinterpret_cast<PyTypeObject*>(PyList_GetItem(tree, i))));
    }
    return caller_at_ >= 0;
  }

  /// Null until the thread first uses a context variable.
  [[nodiscard]] PyObject* context(const PyThreadState* state) const {
    return static_cast<PyObject*>(word(state, context_at_));
  }

  /// The innermost but `skipped`. The outermost is not a generator, but the thread itself.
  [[nodiscard]] generator_id generator(const PyThreadState* state, int skipped = 0) const {
    generator_id found = word(state, generator_at_);
    for (; skipped > 0 && caller(found) != nullptr; --skipped) found = caller(found);
    return found;
  }

  /// Null for the outermost. `running` must be running on this thread.
  [[nodiscard]] generator_id caller(generator_id running) const {
    return word(running, caller_at_);
  }

  struct contents {
    PyObject* value;  ///< of a variable, with the type that was asked for
    PyObject* outer;  ///< the context from which this one was entered
    bool is_shared;   ///< anything else holds the value, such as a copy; valid only with the GIL
  };

  /// `context` must be entered on this thread. It changes no reference count.
  [[nodiscard]] contents read(PyObject* context, PyTypeObject* type) const {
    search wanted{this, type, {}};
    const auto visit = [](PyObject* member, void* data) {
      search& state = *static_cast<search*>(data);
      if (Py_TYPE(member) == state.reader->context_type_.type) state.found.outer = member;
      if (state.found.value == nullptr) descend(member, data);
      return 0;
    };
    context_type_.traverse(context, visit, &wanted);
    return wanted.found;
  }

 private:
  struct kind {
    PyTypeObject* type;
    traverseproc traverse;
  };
  struct search {
    const running_state* reader;
    PyTypeObject* type;
    contents found;
  };

  static kind kind_of(PyTypeObject* type) {
    return {type, reinterpret_cast<traverseproc>(PyType_GetSlot(type, Py_tp_traverse))};
  }

  static void* word(const void* base, int index) {
    return __atomic_load_n(static_cast<void* const*>(base) + index, __ATOMIC_RELAXED);
  }

  /// The first word that points into `object`, or -1.
  static int find(const void* base, int words, const void* object, Py_ssize_t size) {
    for (int i = 0; i < words; ++i) {
      const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(word(base, i)) -
                                    reinterpret_cast<std::uintptr_t>(object);
      if (offset < static_cast<std::uintptr_t>(size)) return i;
    }
    return -1;
  }

  static int descend(PyObject* member, void* data) {
    search& state = *static_cast<search*>(data);
    if (Py_TYPE(member) == state.type) state.found.value = member;
    for (const kind& each : state.reader->tree_types_) {
      if (Py_TYPE(member) == each.type) each.traverse(member, descend, data);
    }
    if (state.found.value == nullptr) return 0;
    state.found.is_shared |= Py_REFCNT(member) > 1;
    return 1;
  }

  int context_at_ = -1, generator_at_ = -1, caller_at_ = -1;
  kind context_type_{};
  std::vector<kind> tree_types_;
};

}  // namespace python
