#include "kernels.hpp"

namespace gpu {

// The output is always null, which the compiler cannot know.

__global__ void limited_by_warps(float* out) {
  if (out != nullptr) *out = 1;
}

__global__ void limited_by_blocks(float* out) {
  if (out != nullptr) *out = 2;
}

__global__ void limited_by_registers(float* out) {
  if (out == nullptr) return;
  constexpr int live = 96;
  volatile float* values = out + threadIdx.x;
  float kept[live];
#pragma unroll
  for (int i = 0; i < live; ++i) kept[i] = values[i];
#pragma unroll
  for (int i = 0; i < live; ++i) values[i] = kept[live - 1 - i];
}

__global__ void limited_by_static_shared(float* out) {
  __shared__ float tile[10 * 1024];
  tile[threadIdx.x] = 3;
  __syncthreads();
  if (out != nullptr) *out = tile[blockIdx.x];
}

__global__ void limited_by_dynamic_shared(float* out) {
  extern __shared__ float scratch[];
  if (out != nullptr) *out = scratch[blockIdx.x];
}

namespace {

limited_kernel run(void (*kernel)(float*), const char* name, const char* limiter, cudaStream_t on,
                   int block, int dynamic_shared = 0) {
  const auto bytes = static_cast<std::size_t>(dynamic_shared);
  if (dynamic_shared > 0) {
    ok(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, dynamic_shared));
  }
  cudaFuncAttributes needs{};
  ok(cudaFuncGetAttributes(&needs, kernel));
  int resident = 0;
  ok(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, block, bytes));
  const auto blocks = static_cast<unsigned>(attribute(cudaDevAttrMultiProcessorCount));
  for (const unsigned per_multiprocessor : {1U, 2U, 3U, 100U}) {
    kernel<<<blocks * per_multiprocessor, static_cast<unsigned>(block), bytes, on>>>(nullptr);
  }
  ok(cudaGetLastError());
  const double threads = attribute(cudaDevAttrMaxThreadsPerMultiProcessor);
  const auto static_shared = static_cast<int>(needs.sharedSizeBytes);
  return {name,          limiter,       resident * block / threads, block, needs.numRegs,
          static_shared, dynamic_shared};
}

}  // namespace

std::vector<limited_kernel> launch_limited_kernels(cudaStream_t on) {
  return {run(limited_by_warps, "limited_by_warps", "warps", on, 768),
          run(limited_by_blocks, "limited_by_blocks", "blocks", on, 32),
          run(limited_by_registers, "limited_by_registers", "registers", on, 256),
          run(limited_by_static_shared, "limited_by_static_shared", "shared memory", on, 128),
          run(limited_by_dynamic_shared, "limited_by_dynamic_shared", "shared memory", on, 256,
              60 * 1024)};
}

__global__ void cached_kernel() {}
__global__ void clustered_kernel() {}

double launch_preferring_l1(cudaStream_t on) {
  int blocks = 0;
  ok(cudaFuncSetCacheConfig(cached_kernel, cudaFuncCachePreferL1));
  ok(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, cached_kernel, 64, 16384));
  cached_kernel<<<8192, 64, 16384, on>>>();
  return 64.0 * blocks / attribute(cudaDevAttrMaxThreadsPerMultiProcessor);
}

double launch_in_clusters(cudaStream_t on) {
  cudaLaunchAttribute cluster{};
  cluster.id = cudaLaunchAttributeClusterDimension;
  cluster.val.clusterDim = {8, 1, 1};
  const cudaLaunchConfig_t config{8, 64, 0, on, &cluster, 1};
  int clusters = 0;
  ok(cudaOccupancyMaxActiveClusters(&clusters, clustered_kernel, &config));
  ok(cudaLaunchKernelEx(&config, clustered_kernel));
  return 64.0 * 8 * clusters / attribute(cudaDevAttrMultiProcessorCount) /
         attribute(cudaDevAttrMaxThreadsPerMultiProcessor);
}

}  // namespace gpu
