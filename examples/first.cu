#include <busytime/busytime.hpp>

__global__ void iterate(float* x, int rounds) {
  float& mine = x[blockIdx.x * blockDim.x + threadIdx.x];
  for (int i = 0; i < rounds; ++i) mine = sinf(mine);
}

int main() {
  float* x = nullptr;
  cudaMalloc(&x, 8192 * 1024 * sizeof(float));
  cudaStream_t ours = nullptr, theirs = nullptr;
  cudaStreamCreate(&ours);
  cudaStreamCreate(&theirs);
  for (int i = 0; i < 100; ++i) {
    busytime::push("background");
    iterate<<<4096, 1024, 0, theirs>>>(x, 200);
    busytime::pop();
    BUSYTIME_SCOPE("step", ours);
    iterate<<<256, 1024, 0, ours>>>(x + (4096 << 10), 100);
    cudaDeviceSynchronize();
  }
  busytime::print();
}
