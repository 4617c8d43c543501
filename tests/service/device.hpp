// The CUDA calls of this suite's programs: real in device.cu, and on the fake GPU in
// fake_device.cpp.
#pragma once

/// Launches a kernel that runs for that long. False if there is no GPU.
bool launch_kernel(int microseconds);
/// Launches a short kernel that has the name of one of NCCL's.
void launch_collective();
void synchronize();
