// Driver calls that the runtime has no twin for.
#pragma once

#include <cuda.h>

#include "cuda.hpp"

#define GPU_QUOTED(name) #name
/// Calls the driver's function, under the versioned name that cuda.h gives it.
#define CALL_DRIVER(function, ...)  \
  gpu::ok(static_cast<cudaError_t>( \
      gpu::driver<decltype(function)>(GPU_QUOTED(function))(__VA_ARGS__)))
