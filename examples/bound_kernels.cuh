// Kernels that are each limited by one thing. None of it concerns busytime.
#pragma once

#include <mma.h>
#include <cstddef>

__global__ void copy_kernel(const float4* from, float4* to, std::size_t count, int passes) {
  const std::size_t threads = std::size_t{gridDim.x} * blockDim.x;
  for (int pass = 0; pass < passes; ++pass) {
    for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += threads) {
      to[i] = from[i];
    }
    __syncthreads();
  }
}

/// Eight independent chains per thread keep the schedulers issuing.
__global__ void polynomial_kernel(float* out, float factor, int steps) {
  float chains[8] = {1, 2, 3, 4, 5, 6, 7, static_cast<float>(threadIdx.x)};
#pragma unroll 16
  for (int step = 0; step < steps; ++step) {
    for (float& value : chains) value = fmaf(value, factor, 0.5F);
  }
  float sum = 0;
  for (const float value : chains) sum += value;
  out[threadIdx.x] = sum;
}

/// Multiplies tiles that stay in registers.
__global__ void matrix_kernel(float* out, float fill, int steps) {
  namespace wmma = nvcuda::wmma;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> right;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums[4];
  wmma::fill_fragment(left, __float2half(fill));
  wmma::fill_fragment(right, __float2half(fill));
  for (int i = 0; i < 4; ++i) wmma::fill_fragment(sums[i], static_cast<float>(i));
  for (int step = 0; step < steps; ++step) {
    for (auto& sum : sums) wmma::mma_sync(sum, left, right, sum);
  }
  for (int i = 0; i < 4; ++i) {
    wmma::store_matrix_sync(out + 256 * i, sums[i], 16, wmma::mem_row_major);
  }
}

/// Each address depends on the load before it. `mask` + 1 is the table's length, a power of two.
__global__ void chase_kernel(const unsigned* table, unsigned mask, unsigned* out, int steps) {
  unsigned at = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * 2654435761U;
  for (int step = 0; step < steps; ++step) at = (at + table[at & mask]) * 1664525U + 1013904223U;
  out[threadIdx.x] = at;
}
