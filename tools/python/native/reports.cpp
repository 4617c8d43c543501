// Reports and intervals, each in a capsule, and the formats of a report.
#include "python.hpp"

#include <busytime/detail/abi/wire.hpp>
#include <busytime/detail/formats/html/report.hpp>
#include <busytime/detail/formats/prometheus/text.hpp>
#include <busytime/replay.hpp>
#include <busytime/report/write.hpp>
#include <cmath>

#include "dicts.hpp"

namespace python {
namespace {

namespace fields = busytime::detail::fields;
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

/// The encoding is that of one release, so a pickle names it.
constexpr std::string_view pickle_mark = "busytime " BUSYTIME_VERSION "\n";

PyObject* to_bytes(PyObject* /*module*/, PyObject* capsule) {
  const report* result = held_by<report>(capsule);
  std::string bytes{pickle_mark};
  if (result == nullptr || !without_gil([&] { bytes += busytime::detail::encode(*result); })) {
    return nullptr;
  }
  return PyBytes_FromStringAndSize(bytes.data(), static_cast<Py_ssize_t>(bytes.size()));
}

PyObject* from_bytes(PyObject* /*module*/, PyObject* pickled) {
  char* data = nullptr;
  Py_ssize_t length = 0;
  if (PyBytes_AsStringAndSize(pickled, &data, &length) != 0) return nullptr;
  const std::string_view bytes{data, static_cast<std::size_t>(length)};
  bool is_sound = busytime::detail::starts_with(bytes, pickle_mark);
  reference capsule{capsule_from([&] {
    report result;
    is_sound = is_sound && busytime::detail::decode(bytes.substr(pickle_mark.size()), result);
    return result;
  })};
  if (is_sound || !capsule) return capsule.release();
  PyErr_SetString(PyExc_ValueError,
                  "the pickled report is damaged, or is not of busytime " BUSYTIME_VERSION
                  "; only JSON reports open in other releases");
  return nullptr;
}

PyObject* report_as_dict(PyObject* /*module*/, PyObject* capsule) {
  const report* result = held_by<report>(capsule);
  return result != nullptr ? as_dict(*result) : nullptr;
}

PyObject* to_json(PyObject* /*module*/, PyObject* capsule) {
  const report* result = held_by<report>(capsule);
  return result != nullptr ? text_from([&] { return busytime::to_json(*result); }) : nullptr;
}

PyObject* to_html(PyObject* /*module*/, PyObject* capsule) {
  const report* result = held_by<report>(capsule);
  if (result == nullptr) return nullptr;
  return text_from([&] { return busytime::detail::output::html_report(*result); });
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
  const report* result = held_by<report>(capsule);
  if (result == nullptr) return nullptr;
  return text_from([&] { return busytime::to_text(*result, {full != 0, depth, filter, domain}); });
}

/// (report, path) -> error
PyObject* write(PyObject* /*module*/, PyObject* arguments) {
  PyObject* capsule = nullptr;
  const char* path = nullptr;
  if (PyArg_ParseTuple(arguments, "Oy", &capsule, &path) == 0) return nullptr;
  const report* result = held_by<report>(capsule);
  if (result == nullptr) return nullptr;
  return text_from([&] { return busytime::write(*result, path).error; });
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

/// A number of the JSON report, or a difference of two, as the text report shows it.
template <fields::unit Unit>
PyObject* unit_text(PyObject* /*module*/, PyObject* number) {
  const double value = PyFloat_AsDouble(number) / (Unit == fields::unit::time ? 1e6 : 1);
  if (PyErr_Occurred() != nullptr) return nullptr;
  if (value == 0) return to_str("0");
  return text_from([&] {
    return (value < 0 ? "-" : "") + busytime::detail::output::number_text(Unit, std::abs(value));
  });
}

/// Empty with an exception set. A lone surrogate gives invalid bytes, which `printable` spells out.
std::string_view utf8_of(PyObject* text, reference& holder) {
  holder.reset(PyUnicode_AsEncodedString(text, "utf-8", "surrogatepass"));
  if (!holder) return {};
  return {PyBytes_AsString(holder.get()), static_cast<std::size_t>(PyBytes_Size(holder.get()))};
}

PyObject* printable(PyObject* /*module*/, PyObject* text) {
  reference holder;
  const std::string_view bytes = utf8_of(text, holder);
  return holder ? text_from([&] { return busytime::detail::printable(bytes); }) : nullptr;
}

PyObject* width(PyObject* /*module*/, PyObject* text) {
  reference holder;
  const std::string_view bytes = utf8_of(text, holder);
  return holder ? PyLong_FromSize_t(busytime::detail::width_of(bytes)) : nullptr;
}

PyMethodDef functions[] = {{"collect", collect, METH_O, nullptr},
                           {"open_interval", open_interval, METH_NOARGS, nullptr},
                           {"next_interval", next_interval, METH_O, nullptr},
                           {"replay", replay, METH_VARARGS, nullptr},
                           {"to_bytes", to_bytes, METH_O, nullptr},
                           {"from_bytes", from_bytes, METH_O, nullptr},
                           {"to_dict", report_as_dict, METH_O, nullptr},
                           {"to_json", to_json, METH_O, nullptr},
                           {"to_html", to_html, METH_O, nullptr},
                           {"to_text", to_text, METH_VARARGS, nullptr},
                           {"write", write, METH_VARARGS, nullptr},
                           {"open_metrics", open_metrics, METH_NOARGS, nullptr},
                           {"add_metrics", add_metrics, METH_VARARGS, nullptr},
                           {"time_text", unit_text<fields::unit::time>, METH_O, nullptr},
                           {"bytes_text", unit_text<fields::unit::bytes>, METH_O, nullptr},
                           {"energy_text", unit_text<fields::unit::joules>, METH_O, nullptr},
                           {"printable", printable, METH_O, nullptr},
                           {"width", width, METH_O, nullptr},
                           {}};

}  // namespace

PyObject* to_dict(const busytime::measurement& call) { return as_dict(call); }

bool add_reports(PyObject* module) { return PyModule_AddFunctions(module, functions) == 0; }

}  // namespace python
