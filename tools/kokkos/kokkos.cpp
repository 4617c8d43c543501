// The library for KOKKOS_TOOLS_LIBS. Kokkos's regions, kernels and deep copies become scopes.
#include <busytime/busytime.hpp>
#include <cstdint>

namespace {

/// The beginning of Kokkos_Tools_ToolSettings.
struct tool_settings {
  bool requires_global_fencing;
};

/// Kokkos_Profiling_SpaceHandle
struct memory_space {
  char name[64];
};

void open(const char* name) { busytime::push(name, {nullptr, 0}); }

void open_kernel(const char* name, std::uint64_t* kernel) {
  *kernel = 0;
  open(name);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void kokkosp_init_library(int /*place*/, std::uint64_t /*version*/, std::uint32_t /*devices*/,
                          void* /*information*/) {
  busytime::options settings;
  settings.report = "stderr";  // unless BUSYTIME_REPORT says otherwise
  static_cast<void>(busytime::start(settings));
}

/// Otherwise Kokkos waits for the device before and after every kernel.
void kokkosp_request_tool_settings(std::uint32_t /*count*/, tool_settings* settings) {
  settings->requires_global_fencing = false;
}

void kokkosp_push_profile_region(const char* name) { open(name); }
void kokkosp_pop_profile_region() { busytime::pop(); }

void kokkosp_begin_parallel_for(const char* name, std::uint32_t /*device*/, std::uint64_t* kernel) {
  open_kernel(name, kernel);
}
void kokkosp_end_parallel_for(std::uint64_t /*kernel*/) { busytime::pop(); }

void kokkosp_begin_parallel_reduce(const char* name, std::uint32_t /*device*/,
                                   std::uint64_t* kernel) {
  open_kernel(name, kernel);
}
void kokkosp_end_parallel_reduce(std::uint64_t /*kernel*/) { busytime::pop(); }

void kokkosp_begin_parallel_scan(const char* name, std::uint32_t /*device*/,
                                 std::uint64_t* kernel) {
  open_kernel(name, kernel);
}
void kokkosp_end_parallel_scan(std::uint64_t /*kernel*/) { busytime::pop(); }

void kokkosp_begin_deep_copy(memory_space /*to_space*/, const char* /*to_name*/, const void* /*to*/,
                             memory_space /*from_space*/, const char* /*from_name*/,
                             const void* /*from*/, std::uint64_t /*bytes*/) {
  open("Kokkos::deep_copy");
}
void kokkosp_end_deep_copy() { busytime::pop(); }
}
#pragma GCC visibility pop
