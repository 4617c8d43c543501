// The library that the CUDA driver and NVTX load into a program under busytime-run. If the program
// holds an engine of its own, these calls go to that one.
#include <unistd.h>
#include <busytime/busytime.hpp>
#include <cstdlib>
#include <string>

#include "exit_hook.hpp"
#include "markers.hpp"

namespace {

using busytime::abi::table;

std::string pending_marker() { return markers::report_pending + ("." + std::to_string(getpid())); }

void report_before_immediate_exit() {
  const table* engine = busytime::detail::running_engine();
  if (engine == nullptr || !has(*engine, &table::before_immediate_exit)) return;
  if (engine->before_immediate_exit()) markers::remove(pending_marker());
}

}  // namespace

/// Called by the driver, inside cuInit.
extern "C" int InitializeInjection() {
  markers::create(markers::used_cuda);
  markers::create(pending_marker());
  std::atexit([] { markers::remove(pending_marker()); });
  busytime::start();
  injection::call_before_immediate_exit(report_before_immediate_exit);
  return 1;
}

/// Called by each module's copy of NVTX, inside its first NVTX call.
extern "C" int InitializeInjectionNvtx2(void* get_export_table) {
  const table* engine = busytime::detail::running_engine();
  return engine != nullptr ? engine->inject_nvtx(get_export_table) : 0;
}

/// The same for each of NVTX's extensions.
extern "C" int InitializeInjectionNvtxExtension(void* module_info) {
  const table* engine = busytime::detail::running_engine();
  if (engine == nullptr) return 0;
  // A failure would tell the program that its domains are switched off.
  if (!has(*engine, &table::inject_nvtx_extension)) return 1;
  return engine->inject_nvtx_extension(module_info);
}
