#include <cuda_profiler_api.h>

#include "device.hpp"

__global__ void nothing() {}

bool launch_kernel() {
  nothing<<<1, 1>>>();
  return cudaGetLastError() == cudaSuccess;
}

bool initialize_cuda() { return cudaFree(nullptr) == cudaSuccess; }

bool switch_profiler(bool on) {
  return (on ? cudaProfilerStart() : cudaProfilerStop()) == cudaSuccess;
}
