#include "device.hpp"

namespace {

__device__ long long now_ns() {
  long long time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

__global__ void spin(long long microseconds) {
  for (const long long end = now_ns() + 1000 * microseconds; now_ns() < end;) {
  }
}

}  // namespace

__global__ void ncclDevKernel_AllReduce_Sum_f32_RING_LL() {}

void launch_collective() { ncclDevKernel_AllReduce_Sum_f32_RING_LL<<<1, 1>>>(); }

bool launch_kernel(int microseconds) {
  spin<<<1, 1>>>(microseconds);
  return cudaGetLastError() == cudaSuccess;
}

void synchronize() { cudaDeviceSynchronize(); }
