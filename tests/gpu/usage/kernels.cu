#include "kernels.hpp"

#include "bound_kernels.cuh"
#include "common.cuh"

__global__ void occupy_kernel(long long microseconds) { work_for(microseconds); }
__global__ void empty_kernel() {}

namespace gpu {
namespace {

/// Two buffers of zeros.
void* both_buffers() {
  static void* const both = [] {
    void* made = nullptr;
    ok(cudaMalloc(&made, 2 * buffer_bytes));
    ok(cudaMemsetAsync(made, 0, 2 * buffer_bytes, stream()));
    return made;
  }();
  return both;
}

template <class Element>
Element* buffer(std::size_t index) {
  return static_cast<Element*>(both_buffers()) + index * buffer_bytes / sizeof(Element);
}

unsigned multiprocessors() {
  return static_cast<unsigned>(attribute(cudaDevAttrMultiProcessorCount));
}

void copy() {
  copy_kernel<<<full_grid(), block_size, 0, stream()>>>(buffer<float4>(0), buffer<float4>(1),
                                                        buffer_bytes / sizeof(float4), copy_passes);
}

void compute() {
  polynomial_kernel<<<full_grid(), block_size, 0, stream()>>>(buffer<float>(1), 0.5F, 100000);
}

void multiply() {
  matrix_kernel<<<multiprocessors(), block_size, 0, stream()>>>(buffer<float>(1), 0.001F, 130000);
}

void chase() {
  chase_kernel<<<multiprocessors(), 256, 0, stream()>>>(
      buffer<unsigned>(0), buffer_bytes / sizeof(unsigned) - 1, buffer<unsigned>(1), 20000);
}

void compute_on_few() {
  polynomial_kernel<<<multiprocessors() / 4, block_size, 0, stream()>>>(buffer<float>(1), 0.5F,
                                                                        400000);
}

}  // namespace

using busytime::verdict;

const std::array<planted_kernel, 5> planted{{{"memory", verdict::memory, copy},
                                             {"arithmetic", verdict::arithmetic, compute},
                                             {"tensor_cores", verdict::tensor_cores, multiply},
                                             {"latency", verdict::latency, chase},
                                             {"too_small", verdict::too_small, compute_on_few}}};

void occupy(int blocks, micros length) {
  // A block that takes over half of the shared memory has its SM to itself.
  static const int shared = [] {
    const int bytes = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
    ok(cudaFuncSetAttribute(occupy_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    return bytes;
  }();
  occupy_kernel<<<static_cast<unsigned>(blocks), 32, static_cast<std::size_t>(shared), stream()>>>(
      static_cast<long long>(length.count()));
}

void launch_empty() { empty_kernel<<<1, 1, 0, stream()>>>(); }

}  // namespace gpu
