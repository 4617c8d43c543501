#include "../engine/fake/gpu.hpp"
#include "device.hpp"

bool launch_kernel(int microseconds) {
  fake::kernel({std::chrono::microseconds{microseconds}});
  return true;
}

void launch_collective() {
  fake::work collective;
  collective.name = "ncclDevKernel_AllReduce_Sum_f32_RING_LL";
  fake::kernel(collective);
}

void synchronize() {}
