// Reports and intervals, each in a capsule, and the formats of a report.
#include "python.hpp"

#include <busytime/detail/abi/wire.hpp>
#include <busytime/detail/formats/html/report.hpp>
#include <busytime/detail/formats/prometheus/text.hpp>
#include <busytime/replay.hpp>
#include <busytime/report/write.hpp>
#include <optional>
#include <stdexcept>

namespace python {
namespace {

using busytime::report;
using busytime::detail::output::metric_totals;

template <class Value>
constexpr const char* capsule_name = nullptr;
template <>
constexpr const char* capsule_name<report> = "busytime.report";
template <>
constexpr const char* capsule_name<busytime::interval> = "busytime.interval";
template <>
constexpr const char* capsule_name<metric_totals> = "busytime.metrics";

/// Null with an exception set.
template <class Value>
Value* held_by(PyObject* capsule) {
  return static_cast<Value*>(PyCapsule_GetPointer(capsule, capsule_name<Value>));
}

/// A capsule of what `make` returns. It may wait.
template <class Make, class Value = decltype(std::declval<Make>()())>
PyObject* capsule_from(Make make) {
  std::unique_ptr<Value> value;
  if (!wait_without_gil([&] { value = std::make_unique<Value>(make()); })) return nullptr;
  PyObject* const capsule = PyCapsule_New(value.get(), capsule_name<Value>,
                                          [](PyObject* self) { delete held_by<Value>(self); });
  if (capsule != nullptr) static_cast<void>(value.release());
  return capsule;
}

/// (timeout in ms, negative for the default)
PyObject* collect(PyObject* /*module*/, PyObject* timeout) {
  const double timeout_ms = PyFloat_AsDouble(timeout);
  if (PyErr_Occurred() != nullptr) return nullptr;
  return capsule_from([&] {
    return timeout_ms < 0 ? busytime::collect() : busytime::collect(busytime::duration{timeout_ms});
  });
}

PyObject* open_interval(PyObject* /*module*/, PyObject* /*nothing*/) {
  return capsule_from([] { return busytime::interval{}; });
}

PyObject* next_interval(PyObject* /*module*/, PyObject* capsule) {
  auto* const interval = held_by<busytime::interval>(capsule);
  return interval != nullptr ? capsule_from([&] { return interval->next(); }) : nullptr;
}

/// (path) -> (report, error)
PyObject* replay(PyObject* /*module*/, PyObject* arguments) {
  const char* path = nullptr;
  if (PyArg_ParseTuple(arguments, "y", &path) == 0) return nullptr;
  busytime::status outcome;
  PyObject* const capsule = capsule_from([&] {
    busytime::replayed made = busytime::replay(path);
    outcome = made.outcome;
    return std::move(made.result);
  });
  return capsule != nullptr ? Py_BuildValue("NN", capsule, to_str(outcome.error)) : nullptr;
}

/// For pickle. Other releases can read the encoding, as they do between modules.
PyObject* to_bytes(PyObject* /*module*/, PyObject* capsule) {
  report* const whole = held_by<report>(capsule);
  busytime::detail::wire out;
  if (whole == nullptr || !without_gil([&] { out(*whole); })) return nullptr;
  return PyBytes_FromStringAndSize(out.bytes().data, static_cast<Py_ssize_t>(out.bytes().length));
}

PyObject* from_bytes(PyObject* /*module*/, PyObject* bytes) {
  char* data = nullptr;
  Py_ssize_t length = 0;
  if (PyBytes_AsStringAndSize(bytes, &data, &length) != 0) return nullptr;
  bool is_damaged = false;
  reference capsule{capsule_from([&] {
    report whole;
    try {
      busytime::detail::wire{{data, static_cast<std::size_t>(length)}}(whole);
    } catch (const std::logic_error&) {
      is_damaged = true;
    }
    return whole;
  })};
  if (!is_damaged) return capsule.release();
  PyErr_SetString(PyExc_ValueError, "the pickled report is damaged");
  return nullptr;
}

PyObject* to_json(PyObject* /*module*/, PyObject* capsule) {
  const report* whole = held_by<report>(capsule);
  return whole != nullptr ? text_from([&] { return busytime::to_json(*whole); }) : nullptr;
}

PyObject* to_html(PyObject* /*module*/, PyObject* capsule) {
  const report* whole = held_by<report>(capsule);
  if (whole == nullptr) return nullptr;
  return text_from([&] { return busytime::detail::output::html_report(*whole); });
}

/// (report, full, depth, filter, domain)
PyObject* to_text(PyObject* /*module*/, PyObject* arguments) {
  PyObject* capsule = nullptr;
  int full = 0;
  unsigned depth = 0;
  const char *filter = nullptr, *domain = nullptr;
  if (PyArg_ParseTuple(arguments, "OpIss", &capsule, &full, &depth, &filter, &domain) == 0) {
    return nullptr;
  }
  const report* whole = held_by<report>(capsule);
  if (whole == nullptr) return nullptr;
  return text_from([&] { return busytime::to_text(*whole, {full != 0, depth, filter, domain}); });
}

/// (report, path) -> error
PyObject* write(PyObject* /*module*/, PyObject* arguments) {
  PyObject* capsule = nullptr;
  const char* path = nullptr;
  if (PyArg_ParseTuple(arguments, "Oy", &capsule, &path) == 0) return nullptr;
  const report* whole = held_by<report>(capsule);
  if (whole == nullptr) return nullptr;
  return text_from([&] { return busytime::write(*whole, path).error; });
}

PyObject* open_metrics(PyObject* /*module*/, PyObject* /*nothing*/) {
  return capsule_from([] { return metric_totals{}; });
}

/// (totals, an interval's report) -> Prometheus text. It keeps the GIL, which guards the totals.
PyObject* add_metrics(PyObject* /*module*/, PyObject* arguments) {
  PyObject *first = nullptr, *second = nullptr;
  if (PyArg_ParseTuple(arguments, "OO", &first, &second) == 0) return nullptr;
  auto* const totals = held_by<metric_totals>(first);
  const report* part = totals != nullptr ? held_by<report>(second) : nullptr;
  if (part == nullptr) return nullptr;
  try {
    std::string text;
    totals->add(*part);
    busytime::detail::output::write_metrics(text, *totals, "", true);
    return to_str(text);
  } catch (const std::bad_alloc&) {
    return PyErr_NoMemory();
  }
}

PyMethodDef functions[] = {{"collect", collect, METH_O, nullptr},
                           {"open_interval", open_interval, METH_NOARGS, nullptr},
                           {"next_interval", next_interval, METH_O, nullptr},
                           {"replay", replay, METH_VARARGS, nullptr},
                           {"to_bytes", to_bytes, METH_O, nullptr},
                           {"from_bytes", from_bytes, METH_O, nullptr},
                           {"to_json", to_json, METH_O, nullptr},
                           {"to_html", to_html, METH_O, nullptr},
                           {"to_text", to_text, METH_VARARGS, nullptr},
                           {"write", write, METH_VARARGS, nullptr},
                           {"open_metrics", open_metrics, METH_NOARGS, nullptr},
                           {"add_metrics", add_metrics, METH_VARARGS, nullptr},
                           {}};

}  // namespace

bool add_reports(PyObject* module) { return PyModule_AddFunctions(module, functions) == 0; }

}  // namespace python
