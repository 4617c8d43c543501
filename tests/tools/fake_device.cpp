#include "../engine/fake/gpu.hpp"
#include "device.hpp"

bool launch_kernel() {
  fake::kernel({});
  return true;
}

bool initialize_cuda() {
  fake::initialize();
  return true;
}

bool switch_profiler(bool on) {
  fake::call(on ? "cuProfilerStart" : "cuProfilerStop");
  return true;
}
