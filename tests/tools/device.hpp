// The CUDA calls of host_program.cpp: real in kernel.cu, and on the fake GPU in fake_device.cpp.
#pragma once

bool launch_kernel();
bool initialize_cuda();
bool switch_profiler(bool on);
