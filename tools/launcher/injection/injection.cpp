// The library that the CUDA driver and NVTX load into a program under busytime-run. If the program
// holds an engine of its own, these calls go to that one.
#include <busytime/busytime.hpp>
#include <busytime/detail/options/environment.hpp>
#include <cstdlib>

#include "../../sharing/sharing.hpp"
#include "../markers.hpp"
#include "ending_signals.hpp"
#include "exit_hook.hpp"
#include "listener.hpp"

namespace {

using busytime::abi::table;

void report_before_immediate_exit() {
  const table* engine = busytime::detail::running_engine();
  if (engine != nullptr && engine->before_immediate_exit()) injection::mark_reported();
}

}  // namespace

/// Called by the driver, inside cuInit.
extern "C" int InitializeInjection() {
  markers::create(markers::used_cuda);
  if (is_child(busytime::detail::injected_options())) markers::create(markers::child_used_cuda);
  const table* engine = busytime::detail::any_engine();
  if (engine == nullptr) return 1;  // the program's own is of another release, which has been said
  markers::create(markers::of_this_process(markers::report_pending));
  std::atexit([] {
    injection::await_ending_signal();
    injection::mark_reported();
  });
  engine->on_cuda_init();
  busytime::start();
  sharing::serve_profilers();
  if (injection::listen() && std::getenv(markers::no_handlers_variable) == nullptr) {
    injection::delay_ending_signals(injection::ask_for_last_report);
  }
  injection::call_before_immediate_exit(
      {report_before_immediate_exit, injection::wait_for_last_report});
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
  return engine != nullptr ? engine->inject_nvtx_extension(module_info) : 0;
}
