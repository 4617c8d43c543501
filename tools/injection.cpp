// The library that the CUDA driver and NVTX load into a program under busytime-run. If the program
// holds an engine of its own, these calls go to that one.
#include <unistd.h>
#include <busytime/busytime.hpp>
#include <cstdlib>
#include <string>

#include "markers.hpp"

namespace {

std::string pending_marker() { return markers::report_pending + ("." + std::to_string(getpid())); }

}  // namespace

/// Called by the driver, inside cuInit.
extern "C" int InitializeInjection() {
  markers::create(markers::used_cuda);
  markers::create(pending_marker());
  std::atexit([] { markers::remove(pending_marker()); });
  busytime::start();
  return 1;
}

/// Called by each module's copy of NVTX, inside its first NVTX call.
extern "C" int InitializeInjectionNvtx2(void* get_export_table) {
  const busytime::abi::table* engine = busytime::detail::running_engine();
  return engine != nullptr ? engine->inject_nvtx(get_export_table) : 0;
}
