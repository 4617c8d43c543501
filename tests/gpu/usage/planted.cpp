// gpu_usage_planted ROUNDS: runs each planted kernel that often, in a scope of its name.
#include <busytime/busytime.hpp>
#include <string>

#include "kernels.hpp"

int main(int argc, char** argv) {
  busytime::start();
  const int rounds = argc > 1 ? std::stoi(argv[1]) : 1;
  for (const gpu::planted_kernel& kernel : gpu::planted) {
    BUSYTIME_SCOPE(kernel.name);
    for (int round = 0; round < rounds; ++round) kernel.launch();
  }
  gpu::synchronize();
}
