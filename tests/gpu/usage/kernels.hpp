// Kernels whose use of the GPU is known. All run on `gpu::stream()`.
#pragma once

#include <array>
#include <busytime/usage.hpp>

#include "../rig/cuda.hpp"

namespace gpu {

struct planted_kernel {
  const char* name;
  busytime::verdict verdict;
  void (*launch)();  ///< one kernel, of 5 to 15 ms on an H100
};

/// One for each limit. The first launch of any allocates 2 GiB, which are kept.
extern const std::array<planted_kernel, 5> planted;

/// What the kernel "memory" reads, and also what it writes.
inline constexpr std::size_t buffer_bytes = std::size_t{1} << 30U, copy_passes = 16,
                             copied_bytes = buffer_bytes * copy_passes;

/// Keeps one warp on each of `blocks` SMs for `length`.
void occupy(int blocks, micros length);

void launch_empty();

inline void synchronize() { ok(cudaDeviceSynchronize()); }

}  // namespace gpu
