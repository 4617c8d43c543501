// Heat spreads over a plate. The argument is how many of the remedies in docs/guide.md to apply.
#include <busytime/results.hpp>
#include <chrono>
#include <vector>

#include "../common.cuh"

constexpr int side = 2048, cells = side * side, frames = 100;
constexpr size_t size = cells * sizeof(float);

__global__ void diffuse(const float* from, float* to) {
  const auto i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const bool edge = i < side || i >= cells - side || i % side == 0 || i % side == side - 1;
  to[i] = edge ? 100 : (from[i - 1] + from[i + 1] + from[i - side] + from[i + side]) / 4;
}

void advance(float* plate, float* kept_scratch) {
  BUSYTIME_SCOPE("advance");
  float* scratch = kept_scratch;
  if (!kept_scratch) check(cudaMalloc(&scratch, size));
  for (int sweep = 0; sweep < 20; ++sweep) {
    diffuse<<<cells / 512, 512>>>(plate, scratch);
    diffuse<<<cells / 512, 512>>>(scratch, plate);
  }
  if (!kept_scratch) check(cudaFree(scratch));
}

void download(float* image, const float* plate) {
  BUSYTIME_SCOPE("download");
  check(cudaMemcpy(image, plate, size, cudaMemcpyDeviceToHost));
}

int main(int argc, char** argv) {
  const int remedies = argc > 1 ? std::atoi(argv[1]) : 0;
  float *plate = nullptr, *kept_scratch = nullptr;
  check(cudaMalloc(&plate, size));
  check(cudaMemset(plate, 0, size));
  std::vector<float> image(cells);
  if (remedies >= 1) check(cudaHostRegister(image.data(), size, cudaHostRegisterDefault));
  if (remedies >= 2) check(cudaMalloc(&kept_scratch, size));

  const auto frame = [&] {
    BUSYTIME_SCOPE("frame");
    advance(plate, kept_scratch);
    download(image.data(), plate);
  };
  frame();
  busytime::reset();  // leaves the warm-up out

  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < frames; ++i) frame();
  const busytime::duration took = std::chrono::steady_clock::now() - start;
  std::printf("%.2f ms per frame, %.2f degrees\n", took.count() / frames, image[cells / 2 + 50]);
}
