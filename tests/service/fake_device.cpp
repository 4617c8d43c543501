#include "../engine/fake/gpu.hpp"
#include "device.hpp"

bool launch_kernel(int microseconds) {
  fake::kernel({std::chrono::microseconds{microseconds}});
  return true;
}

void synchronize() {}
