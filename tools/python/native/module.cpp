// The module busytime._native, and its switches. _native.pyi lists what it holds.
#include "python.hpp"

namespace python {
namespace {

/// The members of `options`, in their order, without `text`. Returns the error.
PyObject* start(PyObject* /*module*/, PyObject* arguments) {
  busytime::options chosen;
  unsigned char mode = 0, graphs = 0;
  const char *report = nullptr, *cupti = nullptr, *record = nullptr, *window = nullptr;
  double timeout_ms = 0;
  int nvtx = 0, api = 0, unified_memory = 0, timeline = 0;
  int detach = 0, counters = 0, energy = 0, memory = 0, host = 0, detach_records = 0;
  int with_arguments = 0;
  if (PyArg_ParseTuple(arguments, "bydppppIyysIbppIpppIpp", &mode, &report, &timeout_ms, &nvtx,
                       &api, &unified_memory, &timeline, &chosen.sample, &cupti, &record, &window,
                       &chosen.every_ms, &graphs, &detach, &counters, &chosen.counters_interval_us,
                       &energy, &memory, &host, &chosen.graph_nodes_every, &detach_records,
                       &with_arguments) == 0) {
    return nullptr;
  }
  return text_from([&] {
    chosen.mode = static_cast<busytime::mode>(mode);
    chosen.report = report;
    chosen.timeout = busytime::duration{timeout_ms};
    chosen.import_nvtx = nvtx != 0;
    chosen.api = api != 0;
    chosen.unified_memory = unified_memory != 0;
    chosen.timeline = timeline != 0;
    chosen.cupti = cupti;
    chosen.record = record;
    chosen.window = window;
    chosen.graphs = static_cast<busytime::graph_tracing>(graphs);
    chosen.detach = detach != 0;
    chosen.counters = counters != 0;
    chosen.energy = energy != 0;
    chosen.memory = memory != 0;
    chosen.host = host != 0;
    chosen.detach_records = detach_records != 0;
    chosen.arguments = with_arguments != 0;
    return busytime::start(chosen).error;
  });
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

/// (bytes, flops)
PyObject* add_work(PyObject* /*module*/, PyObject* arguments) {
  double bytes = 0, flops = 0;
  if (PyArg_ParseTuple(arguments, "dd", &bytes, &flops) == 0) return nullptr;
  busytime::add_work({bytes, flops});
  return none();
}

PyMethodDef functions[] = {{"start", start, METH_VARARGS, nullptr},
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
  python::reference module{PyModule_Create(&python::definition)};
  const bool whole = module && python::add_contexts(module.get()) &&
                     python::add_calls(module.get()) && python::add_scopes(module.get()) &&
                     python::add_reports(module.get()) &&
                     PyModule_AddStringConstant(module.get(), "version", BUSYTIME_VERSION) == 0;
  return whole ? module.release() : nullptr;
}
