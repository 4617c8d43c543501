#include "misuses.hpp"

namespace gpu {

constexpr unsigned value_count = 1U << 20U, window = 512;

__global__ void polish_kernel(float* values) {
  float& mine = values[blockIdx.x * blockDim.x + threadIdx.x];
  float value = mine;
  for (int i = 0; i < 2000; ++i) value = value * 0.999F + 0.001F;
  mine = value;
}

__device__ float term(float seed, unsigned index) {
  return __sinf(__cosf(seed + static_cast<float>(index)));
}

__global__ void local_window_kernel(float* values, unsigned step) {
  float& mine = values[blockIdx.x * blockDim.x + threadIdx.x];
  const float seed = mine;
  float terms[window];
  for (unsigned i = 0; i < window; ++i) terms[i] = term(seed, i);
  float sum = 0;
  for (unsigned i = 0; i < window; ++i) sum += terms[i * step % window];
  mine = sum;
}

__global__ void window_kernel(float* values, unsigned step) {
  float& mine = values[blockIdx.x * blockDim.x + threadIdx.x];
  const float seed = mine;
  float sum = 0;
  for (unsigned i = 0; i < window; ++i) sum += term(seed, i * step % window);
  mine = sum;
}

/// Each pass reads a part of its own, which no cache holds.
__global__ void gather_kernel(float* values, unsigned stride) {
  constexpr unsigned per_pass = 8 * value_count;
  const unsigned first = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (unsigned pass = 0; pass < 16; ++pass) {
    for (unsigned i = first; i < per_pass; i += value_count)
      sum += values[stride > 1 ? i * stride + pass : pass * per_pass + i];
  }
  if (sum != 0) values[0] = sum;
}

namespace {

/// Zeros, which are kept.
float* zeros(std::size_t count) {
  void* made = device_memory(count * sizeof(float)).release();
  ok(cudaMemsetAsync(made, 0, count * sizeof(float), stream()));
  return static_cast<float*>(made);
}

float* small_array() {
  static float* const values = zeros(value_count);
  return values;
}

}  // namespace

void polish(unsigned threads) {
  polish_kernel<<<value_count / threads, threads, 0, stream()>>>(small_array());
}

void sum_window(bool in_local_array) {
  (in_local_array ? local_window_kernel : window_kernel)<<<value_count / 256, 256, 0, stream()>>>(
      small_array(), 7);
}

void gather(bool strided) {
  constexpr unsigned stride = 32;
  static float* const values = zeros(std::size_t{8} * value_count * stride);
  gather_kernel<<<value_count / 256, 256, 0, stream()>>>(values, strided ? stride : 1);
}

}  // namespace gpu
