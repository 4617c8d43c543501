#include "fake_gpu.h"

#include <thread>

#include "../engine/fake/gpu.hpp"

void fake_kernel(int microseconds) { fake_kernel_on(nullptr, microseconds); }

CUstream_st* fake_stream() { return fake::create_stream(); }

void fake_kernel_on(CUstream_st* stream, int microseconds) {
  fake::work kernel;
  kernel.length = std::chrono::microseconds{microseconds};
  kernel.stream = stream;
  fake::kernel(kernel);
}

void fake_kernel_on_another_thread(int microseconds) {
  std::thread{fake_kernel, microseconds}.join();
}

void fake_hold_buffers(int hold) { fake::hold_buffers(hold != 0); }
