#include <algorithm>

#include "kernels.hpp"

namespace corpus {
namespace {

__device__ int first_index() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }
__device__ int grid_stride() { return static_cast<int>(gridDim.x * blockDim.x); }

__global__ void relax_kernel(const float* __restrict__ from, float* __restrict__ to, int size) {
  for (int i = first_index() + 1; i < size - 1; i += grid_stride()) {
    to[i] = 0.5F * (from[i - 1] + from[i + 1]);
  }
}

__global__ void react_kernel(float* state, int size, int substeps) {
  for (int i = first_index(); i < size; i += grid_stride()) {
    float value = state[i];
#pragma unroll 32
    for (int step = 0; step < substeps; ++step) value = value * 0.999F + 0.001F;
    state[i] = value;
  }
}

__global__ void norm_kernel(const float* values, int size, float* sum) {
  float own = 0;
  for (int i = first_index(); i < size; i += grid_stride()) own += values[i] * values[i];
  for (unsigned lanes = 16; lanes > 0; lanes /= 2) own += __shfl_down_sync(~0U, own, lanes);
  if (threadIdx.x % 32 == 0) atomicAdd(sum, own);
}

}  // namespace

void relax(cudaStream_t stream, const float* from, float* to, int size) {
  const auto blocks = static_cast<unsigned>(std::min(full_grid, size / threads_per_block));
  relax_kernel<<<blocks, threads_per_block, 0, stream>>>(from, to, size);
}

void react(cudaStream_t stream, float* state, int substeps, int size, int blocks) {
  const auto grid = static_cast<unsigned>(blocks);
  react_kernel<<<grid, threads_per_block, 0, stream>>>(state, size, substeps);
}

void norm(cudaStream_t stream, const float* values, int size, float* sum, int blocks) {
  norm_kernel<<<static_cast<unsigned>(blocks), threads_per_block, 0, stream>>>(values, size, sum);
}

}  // namespace corpus
