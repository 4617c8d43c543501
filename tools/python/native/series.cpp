// A series of calls, in a capsule.
#include "python.hpp"

#include <pthread.h>

#include <iterator>
#include <vector>

#include "calls.hpp"

namespace python {
namespace {

constexpr const char* capsule_name = "busytime.series";

/// Takes over a call's ticket, and can then be read and freed without the GIL.
class call_ticket {
 public:
  explicit call_ticket(call_object& call)
      : ticket_{std::exchange(call.has_ticket, false) ? call.engine : nullptr, call.handle},
        doubt_{doubt_of(call)} {}

  bool read(double timeout_ms, busytime::measurement& result) const {
    if (!ticket_.read(timeout_ms, result)) return false;
    if (doubt_ == nullptr) return true;
    result.reason.append(result.reason.empty() ? "it " : "; it ").append(doubt_);
    result.complete = false;
    return true;
  }

 private:
  busytime::ticket ticket_;
  const char* doubt_;
};

struct series_state {
  explicit series_state(std::size_t capacity) : calls{capacity} {}

  busytime::basic_series<call_ticket> calls;
  /// Taken, but not handed out, as a signal's handler raised. The GIL guards it.
  std::vector<busytime::measurement> kept;
};

unsigned forks = 0;  ///< between the first process and this one

/// A forked child begins with an empty series. Another thread may have been in the middle of the
/// parent's, so that is not even destroyed.
class series_holder {
 public:
  explicit series_holder(std::size_t capacity) : capacity_{capacity} {}
  series_holder(const series_holder&) = delete;
  series_holder& operator=(const series_holder&) = delete;
  ~series_holder() { forget_parent(); }

  series_state& get() {
    forget_parent();
    if (!state_) state_ = std::make_unique<series_state>(capacity_);
    return *state_;
  }

 private:
  void forget_parent() {
    if (std::exchange(forks_, forks) != forks) static_cast<void>(state_.release());
  }

  std::size_t capacity_;
  unsigned forks_ = forks;
  std::unique_ptr<series_state> state_;
};

series_holder* holder_in(PyObject* capsule) {
  return static_cast<series_holder*>(PyCapsule_GetPointer(capsule, capsule_name));
}

/// Null with an exception set.
series_state* held_by(PyObject* capsule) try {
  series_holder* const holder = holder_in(capsule);
  return holder != nullptr ? &holder->get() : nullptr;
} catch (const std::bad_alloc&) {
  PyErr_NoMemory();
  return nullptr;
}

/// (capacity)
PyObject* open_series(PyObject* /*module*/, PyObject* number) try {
  const std::size_t capacity = PyLong_AsSize_t(number);
  if (PyErr_Occurred() != nullptr) return nullptr;
  auto made = std::make_unique<series_holder>(capacity);
  PyObject* const capsule =
      PyCapsule_New(made.get(), capsule_name, [](PyObject* self) { delete holder_in(self); });
  if (capsule != nullptr) static_cast<void>(made.release());
  return capsule;
} catch (const std::bad_alloc&) {
  return PyErr_NoMemory();
}

/// (series, call, number or None)
PyObject* add_to_series(PyObject* /*module*/, PyObject* arguments) {
  PyObject *capsule = nullptr, *added = nullptr, *given = nullptr;
  if (PyArg_ParseTuple(arguments, "OOO", &capsule, &added, &given) == 0) return nullptr;
  series_state* const series = held_by(capsule);
  call_object* const call = series != nullptr ? checked_call(added) : nullptr;
  if (call == nullptr) return nullptr;
  std::optional<std::int64_t> number;
  if (given != Py_None) number = PyLong_AsLongLong(given);
  if (PyErr_Occurred() != nullptr) return nullptr;
  if (call->is_open || call->is_in_series) {
    PyErr_SetString(PyExc_RuntimeError,
                    call->is_open ? "the scope is still open: add its call after the block"
                                  : "the call has been added to a series already");
    return nullptr;
  }
  call->is_in_series = true;
  series->calls.add(call_ticket{*call}, number);
  return none();
}

/// (series, timeout in ms, negative for the default) -> a list of dicts
PyObject* take_from_series(PyObject* /*module*/, PyObject* arguments) try {
  PyObject* capsule = nullptr;
  double timeout_ms = 0;
  if (PyArg_ParseTuple(arguments, "Od", &capsule, &timeout_ms) == 0) return nullptr;
  series_state* const series = held_by(capsule);
  if (series == nullptr) return nullptr;
  std::optional<busytime::duration> timeout;
  if (timeout_ms >= 0) timeout.emplace(timeout_ms);
  std::vector<busytime::measurement> taken;
  const auto take = [&] { taken = series->calls.take(timeout); };
  const bool is_done = timeout_ms == 0 ? without_gil(take) : wait_without_gil(take);
  std::move(taken.begin(), taken.end(), std::back_inserter(series->kept));
  if (!is_done) return nullptr;
  taken = std::exchange(series->kept, {});
  reference list{PyList_New(0)};
  for (const busytime::measurement& each : taken) {
    const reference fields{list ? to_dict(each) : nullptr};
    if (!fields || PyList_Append(list.get(), fields.get()) != 0) return nullptr;
  }
  return list.release();
} catch (const std::bad_alloc&) {
  return PyErr_NoMemory();
}

/// (series) -> (calls held, calls lost)
PyObject* count_series(PyObject* /*module*/, PyObject* capsule) {
  const series_state* const series = held_by(capsule);
  if (series == nullptr) return nullptr;
  return Py_BuildValue("NN", PyLong_FromSize_t(series->calls.size() + series->kept.size()),
                       PyLong_FromUnsignedLongLong(series->calls.lost()));
}

PyMethodDef functions[] = {{"open_series", open_series, METH_O, nullptr},
                           {"add_to_series", add_to_series, METH_VARARGS, nullptr},
                           {"take_from_series", take_from_series, METH_VARARGS, nullptr},
                           {"count_series", count_series, METH_O, nullptr},
                           {}};

}  // namespace

bool add_series(PyObject* module) {
  pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return PyModule_AddFunctions(module, functions) == 0;
}

}  // namespace python
