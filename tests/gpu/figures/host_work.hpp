// What the host does in the programs that advice is tried on.
#pragma once

#include "../rig/cuda.hpp"

namespace gpu {

inline void keep_cpu_busy(micros length) {
  for (const stopwatch taken; taken.read() < length;) continue;
}

inline void wait_for_stream(std::size_t index = 0) { ok(cudaStreamSynchronize(stream(index))); }

}  // namespace gpu
