// The CUPTI that this process has loaded.
#pragma once

#include <cstdint>

#include "checks.hpp"

namespace gpu {

inline std::uint32_t cupti_version() {
  std::uint32_t version = 0;
  for (const char* name : {"libcupti.so.13", "libcupti.so.12"}) {
    void* library = dlopen(name, RTLD_NOW | RTLD_NOLOAD);
    if (library != nullptr) symbol<int(std::uint32_t*)>(library, "cuptiGetVersion")(&version);
  }
  return version;
}

/// For the limits that docs/limits.md states.
inline bool traces_conditional_bodies() { return cupti_version() >= 26; }

/// CUPTI 12.9 and 13.0.48 write timestamps to pinned host memory, which takes the GPU longer.
inline bool uses_pinned_memory() { return cupti_version() >= 27 && cupti_version() <= 130000; }

/// For kernels that have the GPU to themselves. Those releases may add 2 us to each.
inline within near_for_release(micros real, std::size_t kernels) {
  return near(real, uses_pinned_memory() ? kernels * 4 / 3 : kernels);
}

inline void needs_buffers_per_thread() {
  if (cupti_version() < 26) support::skip("before CUPTI 12.8, all threads share buffers");
}

}  // namespace gpu
