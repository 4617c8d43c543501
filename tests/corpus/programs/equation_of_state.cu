// Compiled twice; see kernels.hpp.
#include "kernels.hpp"

namespace corpus {

static __global__ void equation_of_state_kernel(float* state) {
  float& cell = state[blockIdx.x * blockDim.x + threadIdx.x];
  float value = cell;
#pragma unroll
  for (int term = 1; term <= 48; ++term) {
    value += logf(2 + value * value) / (static_cast<float>(term) + expf(value));
  }
  cell = 1 / value;
}

void CORPUS_BUILD(cudaStream_t stream, float* state) {
  equation_of_state_kernel<<<full_grid, threads_per_block, 0, stream>>>(state);
}

}  // namespace corpus
