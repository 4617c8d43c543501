// A program without busytime that makes a context and only then loads a plugin that has it.
#include "../rig/cuda.hpp"

int main(int /*count*/, char** arguments) {
  const gpu::memory byte = gpu::device_memory(1);
  gpu::symbol<void(void*)>(dlopen(arguments[1], RTLD_NOW), "clear")(byte.get());
  gpu::ok(cudaDeviceSynchronize());
}
