// Compiled in many ways; see CMakeLists.txt.
#include "module.hpp"

#ifdef SCOPES_ONLY
#include <busytime/scope.hpp>
#elif defined(RESULTS_ONLY)
#include <busytime/results.hpp>
#else
#include <busytime/busytime.hpp>
#endif

namespace {

#ifdef __NVCC__
__global__ void nothing() {}
#endif

void within_scope(const char* name, void (*inside)(unsigned), unsigned depth) {
  BUSYTIME_SCOPE(name, nullptr);
#ifdef __NVCC__
  nothing<<<1, 1>>>();
  cudaDeviceSynchronize();
#endif
  inside(depth);
}

#if defined(SCOPES_ONLY) || defined(BUSYTIME_DISABLE)

[[maybe_unused]] const bool enrolled = enrol({within_scope, nullptr, nullptr, nullptr});

#else

bool write_report(const char* path) { return busytime::write(busytime::collect(), path).ok(); }

bool report_at_exit(const char* path) {
  busytime::options settings;
  settings.report = path;
  return busytime::start(settings).ok();
}

call_times time_call(void (*inside)()) {
  busytime::scope call{"timed"};
  inside();
  const busytime::measurement measured = call.stop().get();
  return {measured.host.count(), measured.busy.value_or(busytime::duration{-1}).count()};
}

[[maybe_unused]] const bool enrolled =
    enrol({within_scope, write_report, report_at_exit, time_call});

#endif

}  // namespace
