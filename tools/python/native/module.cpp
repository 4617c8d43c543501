// The module busytime._native, and its switches. _native.pyi lists what it holds.
#include "python.hpp"

#include <busytime/detail/options/parse.hpp>

#include "../../sharing/sharing.hpp"

namespace python {
namespace {

using busytime::detail::option;

/// Sets an option to a keyword's argument. Returns false with an exception set.
bool read_option(const option& row, PyObject* given, busytime::detail::option_values& to) {
  busytime::abi::setting value{};
  bool is_known = true;
  reference made;
  if (row.place.type == option::boolean) {
    value.number = PyObject_IsTrue(given);
  } else if (row.place.type == option::milliseconds) {
    value.number = 1000 * PyFloat_AsDouble(given);
  } else if (row.place.type == option::count) {
    made.reset(PyNumber_Index(given));
    if (made) value.number = PyLong_AsDouble(made.get());
  } else if (PyObject* bytes = nullptr; PyUnicode_FSConverter(given, &bytes) != 0) {
    made.reset(bytes);
    is_known = parse(row, PyBytes_AsString(bytes), value);
  }
  if (PyErr_Occurred() != nullptr) return false;
  // The engine names a bad text itself, and starts without it.
  if (row.place.type != option::text && !(is_known && is_valid(row, value))) {
    PyErr_Format(PyExc_ValueError, "%s must be %s, not %R", row.place.name,
                 expected_of_member(row).c_str(), given);
    return false;
  }
  store(row, value, to);
  return true;
}

/// (a dict of the members of `options`, with times in seconds) -> error
PyObject* start(PyObject* /*module*/, PyObject* keywords) try {
  busytime::detail::option_values values;
  PyObject *key = nullptr, *given = nullptr;
  for (Py_ssize_t at = 0; PyDict_Next(keywords, &at, &key, &given) != 0;) {
    const char* name = PyUnicode_AsUTF8AndSize(key, nullptr);
    if (name == nullptr) return nullptr;
    const option* row = busytime::detail::find_option(name);
    if (row == nullptr || is_injected(*row)) {
      return PyErr_Format(PyExc_TypeError, "start() got an unexpected keyword argument %R", key);
    }
    if (!read_option(*row, given, values)) return nullptr;
  }
  return text_from([&] { return busytime::start(values.asked).error; });
} catch (const std::bad_alloc&) {
  return PyErr_NoMemory();
}

template <void (*Action)() noexcept>
PyObject* switch_engine(PyObject* /*module*/, PyObject* /*nothing*/) {
  return without_gil(Action) ? none() : nullptr;
}

/// (stream, name)
PyObject* name_stream(PyObject* /*module*/, PyObject* arguments) {
  unsigned long long stream = 0;
  const char* name = nullptr;
  if (PyArg_ParseTuple(arguments, "Ks", &stream, &name) == 0) return nullptr;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): Python's libraries give a stream as an integer
  busytime::name_stream(reinterpret_cast<CUstream_st*>(stream), name);
  return none();
}

/// (bytes, flops, items)
PyObject* add_work(PyObject* /*module*/, PyObject* arguments) {
  double bytes = 0, flops = 0, items = 0;
  if (PyArg_ParseTuple(arguments, "dd|d", &bytes, &flops, &items) == 0) return nullptr;
  busytime::add_work({bytes, flops, items});
  return none();
}

PyMethodDef functions[] = {{"start", start, METH_O, nullptr},
                           {"reset", switch_engine<busytime::reset>, METH_NOARGS, nullptr},
                           {"pause", switch_engine<busytime::pause>, METH_NOARGS, nullptr},
                           {"resume", switch_engine<busytime::resume>, METH_NOARGS, nullptr},
                           {"name_stream", name_stream, METH_VARARGS, nullptr},
                           {"add_work", add_work, METH_VARARGS, nullptr},
                           {}};

PyModuleDef definition{PyModuleDef_HEAD_INIT,
                       "busytime._native",
                       nullptr,
                       -1,
                       functions,
                       nullptr,
                       nullptr,
                       nullptr,
                       nullptr};

}  // namespace
}  // namespace python

PyMODINIT_FUNC PyInit__native() {
  sharing::serve_profilers();
  python::reference module{PyModule_Create(&python::definition)};
  const bool filled = module && python::add_contexts(module.get()) &&
                      python::add_calls(module.get()) && python::add_scopes(module.get()) &&
                      python::add_reports(module.get()) && python::add_collections(module.get()) &&
                      python::add_series(module.get()) && python::add_modules(module.get()) &&
                      PyModule_AddStringConstant(module.get(), "version", BUSYTIME_VERSION) == 0;
  return filled ? module.release() : nullptr;
}
