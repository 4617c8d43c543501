// Kernels that launch work from the device. A module of its own, as it needs the device runtime.
#include "device_launch.hpp"

namespace gpu {

__global__ void child_kernel(long long cycles) {
  for (const long long began = clock64(); clock64() - began < cycles;) continue;
}

__device__ __attribute__((noinline)) void launch_child() { child_kernel<<<1, 1>>>(8'000'000); }
__global__ void parent_kernel() { launch_child(); }

__global__ void graph_parent_kernel(cudaGraphExec_t graph) {
  cudaGraphLaunch(graph, cudaStreamGraphFireAndForget);
}

void launch_parent(cudaStream_t on) { parent_kernel<<<1, 1, 0, on>>>(); }
void launch_childless(cudaStream_t on) { child_kernel<<<1, 1, 0, on>>>(1000); }
void launch_graph_parent(cudaStream_t on, cudaGraphExec_t graph) {
  graph_parent_kernel<<<1, 1, 0, on>>>(graph);
}

}  // namespace gpu
