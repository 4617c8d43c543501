// A CUDA extension for the tests. It is built against the installed package's headers.
#include <busytime/scope.hpp>

namespace {

constexpr int block = 1024;
constexpr int most_threads = 1 << 20;

__device__ unsigned long long last_length;
__device__ unsigned long long totals[64];
__device__ float values[most_threads];

__device__ unsigned long long global_time() {
  unsigned long long time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

__global__ void __launch_bounds__(block, 2) spin_kernel(unsigned long long length, bool tells) {
  const unsigned long long start = global_time();
  unsigned long long now = start;
  while (now - start < length) now = global_time();
  if (tells) last_length = now - start;
}

__global__ void tally_kernel(unsigned long long length, int owner) {
  const unsigned long long start = global_time();
  unsigned long long now = start;
  while (now - start < length) now = global_time();
  atomicAdd(&totals[owner], now - start);
}

__global__ void iterate_kernel(int rounds) {
  float& mine = values[blockIdx.x * blockDim.x + threadIdx.x];
  for (int i = 0; i < rounds; ++i) mine = sinf(mine + 1);
}

int attribute(cudaDeviceAttr which) {
  int value = 0;
  cudaDeviceGetAttribute(&value, which, 0);
  return value;
}

}  // namespace

extern "C" {

void spin(int nanoseconds) { spin_kernel<<<1, 1>>>(nanoseconds, true); }

void spin_in_scope(int nanoseconds) {
  BUSYTIME_SCOPE("extension");
  spin(nanoseconds);
}

/// What the last `spin` read on the GPU's own clock.
int spun() {
  unsigned long long length = 0;
  cudaMemcpyFromSymbol(&length, last_length, sizeof length);
  return static_cast<int>(length);
}

/// Spins, and adds what it read on the GPU's own clock to the total of `owner`, from 0 to 63.
void spin_for(int owner, int nanoseconds) { tally_kernel<<<1, 1>>>(nanoseconds, owner); }

int spun_for(int owner) {
  unsigned long long total = 0;
  cudaMemcpyFromSymbol(&total, totals, sizeof total, owner * sizeof total);
  return static_cast<int>(total);
}

/// Takes every thread of every SM, from a stream of its own.
void fill_sms(int nanoseconds) {
  static cudaStream_t stream = nullptr;
  if (stream == nullptr) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  const int threads = attribute(cudaDevAttrMaxThreadsPerMultiProcessor) / 2;
  const int blocks = 2 * attribute(cudaDevAttrMultiProcessorCount);
  spin_kernel<<<blocks, threads, 0, stream>>>(nanoseconds, false);
}

/// Arithmetic, whose time varies with the clock as a real kernel's does.
void iterate(int rounds) { iterate_kernel<<<most_threads / block, block>>>(rounds); }

void clear(int bytes) {
  void* address = nullptr;
  cudaGetSymbolAddress(&address, values);
  cudaMemsetAsync(address, 0, bytes);
}

int synchronize() { return cudaDeviceSynchronize(); }
}
