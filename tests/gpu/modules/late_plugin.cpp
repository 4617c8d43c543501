#include <cuda_runtime_api.h>

#include <busytime/scope.hpp>

extern "C" void clear(void* byte) {
  BUSYTIME_SCOPE("late");
  cudaMemset(byte, 0, 1);
}
