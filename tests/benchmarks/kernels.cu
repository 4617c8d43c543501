#include <cub/device/device_radix_sort.cuh>

#include "kernels.hpp"

namespace bench {
namespace {

__device__ unsigned long long now() {
  unsigned long long time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

__global__ void empty() {}

__global__ void spin(unsigned nanoseconds, volatile int* done) {
  const unsigned long long end = now() + nanoseconds;
  while (now() < end) {
  }
  if (done != nullptr) *done = 1;
}

__global__ void scale(float* values) { values[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }

__global__ void scramble(unsigned* keys) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  keys[index] = index * 2654435761U;
}

}  // namespace

void launch_empty(cudaStream_t stream) { empty<<<1, 1, 0, stream>>>(); }

void launch_spin(cudaStream_t stream, unsigned nanoseconds, volatile int* done) {
  spin<<<1, 1, 0, stream>>>(nanoseconds, done);
}

void launch_quick_blocks(cudaStream_t stream) {
  constexpr unsigned blocks = 1U << 20U, threads = 256;
  static float* const values = [] {
    float* made = nullptr;
    check(cudaMalloc(&made, sizeof(float) * blocks * threads));
    return made;
  }();
  scale<<<blocks, threads, 0, stream>>>(values);
}

radix_sort::radix_sort(unsigned count) : count_{count} {
  check(cudaMalloc(&keys_, sizeof(unsigned) * 2 * count_));
  scramble<<<count_ / 256, 256>>>(keys_);
  check(cudaDeviceSynchronize());
  launch(nullptr);  // without scratch space, CUB only says how much it needs
  check(cudaMalloc(&scratch_, scratch_bytes_));
}

void radix_sort::launch(cudaStream_t stream) {
  check(cub::DeviceRadixSort::SortKeys(scratch_, scratch_bytes_, keys_, keys_ + count_,
                                       static_cast<int>(count_), 0, 32, stream));
}

}  // namespace bench
