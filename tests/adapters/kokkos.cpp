// A Kokkos program that knows nothing of busytime. Without Kokkos's CUDA back end, its loops run on
// the host and launch a kernel each.
#include <dlfcn.h>
#include <Kokkos_Core.hpp>
#include <cstdio>
#include <cstdlib>

#include "../service/device.hpp"

namespace {

KOKKOS_INLINE_FUNCTION void spin(int microseconds) {
#ifdef __CUDA_ARCH__
  long long start = 0, now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < 1000LL * microseconds);
#elif !defined(KOKKOS_ENABLE_CUDA)
  launch_kernel(microseconds);
#endif
}

void step(const Kokkos::View<int>& total, const Kokkos::View<int>& copy) {
  Kokkos::Profiling::pushRegion("step");
  Kokkos::parallel_for(
      "update", 1, KOKKOS_LAMBDA(int /*index*/) { spin(2000); });
  Kokkos::parallel_reduce(
      "norm", 1, KOKKOS_LAMBDA(int /*index*/, int& /*sum*/) { spin(1000); }, total);
  Kokkos::Profiling::popRegion();
  Kokkos::parallel_scan(
      "offsets", 1, KOKKOS_LAMBDA(int /*index*/, int& /*sum*/, bool is_final) {
        if (is_final) spin(500);
      });
  Kokkos::deep_copy(copy, total);
}

/// By Kokkos's own declarations.
bool asks_for_fences(const char* tool) {
  Kokkos_Tools_ToolSettings settings{true, {}};
  void* const request = dlsym(dlopen(tool, RTLD_NOW), "kokkosp_request_tool_settings");
  reinterpret_cast<Kokkos_Tools_requestToolSettingsFunction>(request)(1, &settings);
  return settings.requires_global_fencing;
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape)
int main(int argc, char** argv) {
  const Kokkos::ScopeGuard kokkos{argc, argv};
  const Kokkos::View<int> total{"total"}, copy{"copy"};
  for (int i = 0; i < 20; ++i) step(total, copy);
  std::printf("%s\n", Kokkos::DefaultExecutionSpace::name());
  std::puts(asks_for_fences(std::getenv("KOKKOS_TOOLS_LIBS")) ? "fences" : "no fences");
}
