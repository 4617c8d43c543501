#include "kernels.hpp"

#include <cuda.h>
#include <atomic>

namespace gpu {

/// In host memory that kernels can reach.
struct signals {
  int started, open, expired;
};

constexpr unsigned stamp_capacity = 1U << 16U;
constexpr int fill_threads = 512;

__device__ stamp stamps[stamp_capacity];
__device__ unsigned stamps_used;

__device__ std::int64_t now() {
  std::int64_t time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time)::"memory");
  return time;
}

/// Does the slow part of stamping at the start, so that little of the kernel lies outside the
/// stamp.
class block_timer {
 public:
  __device__ explicit block_timer(std::uint32_t label) : start_{now()} {
    if (label == 0) return;
    stamp_ = &stamps[atomicAdd(&stamps_used, 1U) % stamp_capacity];
    stamp_->start = start_;
    stamp_->label = label;
  }
  __device__ ~block_timer() {
    if (stamp_ != nullptr) stamp_->end = now();
  }

  __device__ bool before(std::int64_t length) const { return now() - start_ < length; }
  __device__ void wait(std::int64_t length) const {
    while (before(length)) continue;
  }

 private:
  std::int64_t start_;
  stamp* stamp_ = nullptr;
};

__global__ void spin_kernel(std::int64_t length, std::uint32_t label) {
  block_timer{label}.wait(length);
}

__global__ void overlapping_kernel(std::int64_t length, std::uint32_t label) {
  const block_timer timer{label};
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
  timer.wait(length);
}

__global__ void __launch_bounds__(fill_threads)
    fill_kernel(std::int64_t length, std::uint32_t label, volatile signals* shared) {
  if (threadIdx.x == 0) {
    const block_timer timer{label};
    if (shared != nullptr && blockIdx.x == gridDim.x - 1) shared->started = 1;
    // Holds its place without slowing a neighbour down, which busy time would rightly count.
    while (timer.before(length - 3000)) __nanosleep(1000);
    timer.wait(length);
  }
  __syncthreads();  // a warp that left would free its place
}

__global__ void hold_kernel(std::uint32_t label, volatile signals* shared) {
  constexpr std::int64_t limit = 5'000'000'000;
  const block_timer timer{label};
  shared->started = 1;
  while (shared->open == 0) {
    if (timer.before(limit)) continue;
    shared->expired = 1;
    break;
  }
}

__global__ void increment_kernel(unsigned char* bytes, std::size_t count) {
  const std::size_t index = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index < count) ++bytes[index];
}

__global__ void execute_kernel(std::int64_t length) {
  constexpr std::int64_t longest_step = 20'000, limit = 5'000'000'000;
  const std::int64_t began = now();
  for (std::int64_t last = began; length > 0 && last - began < limit;) {
    const std::int64_t time = now();
    if (time - last < longest_step) length -= time - last;
    last = time;
  }
}

__global__ void count_kernel(unsigned* counter) { atomicAdd(counter, 1U); }

namespace {

std::int64_t ns(micros length) { return static_cast<std::int64_t>(length.count() * 1000); }

constexpr unsigned ring_size = 256;

/// Never freed, because freeing pinned memory waits for the device.
signals* signal_ring() {
  static void* const ring = pinned_memory(ring_size * sizeof(signals)).release();
  return static_cast<signals*>(ring);
}

volatile signals* fresh_signals() {
  static std::atomic<unsigned> used{0};
  signals& fresh = signal_ring()[used++ % ring_size];
  fresh = {};
  return &fresh;
}

void await_start(const volatile signals* shared) {
  const stopwatch waited;
  while (shared->started == 0) {
    if (waited.read() > std::chrono::seconds{5}) throw std::runtime_error{"a kernel did not start"};
  }
}

unsigned blocks_for(double waves) {
  static const int resident = [] {
    int each = 0;
    ok(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, fill_kernel, fill_threads, 0));
    return each * attribute(cudaDevAttrMultiProcessorCount);
  }();
  return static_cast<unsigned>(resident * waves);
}

template <class... Kernels>
void load(Kernels*... kernels) {
  cudaFuncAttributes unused{};
  (ok(cudaFuncGetAttributes(&unused, kernels)), ...);
}

/// Unlike <<<>>> it returns its own error, and leaves an earlier one for cudaGetLastError.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), unsigned blocks, unsigned threads, cudaStream_t on,
            Arguments... arguments) {
  const cudaLaunchConfig_t shape{blocks, threads, 0, on, nullptr, 0};
  ok(cudaLaunchKernelEx(&shape, kernel, arguments...));
}

}  // namespace

void load_kernels() {
  load(spin_kernel, overlapping_kernel, fill_kernel, hold_kernel, increment_kernel, execute_kernel,
       count_kernel);
  blocks_for(1);
  signal_ring();
}

truth take_truth() {
  ok(cudaDeviceSynchronize());
  unsigned used = 0;
  ok(cudaMemcpyFromSymbol(&used, stamps_used, sizeof used));
  std::vector<stamp> taken(std::min(used, stamp_capacity));
  if (used > 0) ok(cudaMemcpyFromSymbol(taken.data(), stamps, taken.size() * sizeof(stamp)));
  const unsigned none = 0;
  ok(cudaMemcpyToSymbol(stamps_used, &none, sizeof none));
  ok(cudaDeviceSynchronize());
  if (used > stamp_capacity) throw std::runtime_error{"too many blocks left a stamp"};
  return truth{taken};
}

void spin(cudaStream_t on, micros length, std::string_view label) {
  spin_kernel<<<1, 1, 0, on>>>(ns(length), hash_of(label));
  ok(cudaPeekAtLastError());
}

void execute(cudaStream_t on, micros length) { launch(execute_kernel, 1, 1, on, ns(length)); }

void count(cudaStream_t on, unsigned* counter, unsigned threads) {
  launch(count_kernel, 1, threads, on, counter);
}

void spin_by_driver(cudaStream_t on, micros length, std::string_view label) {
  std::int64_t time = ns(length);
  std::uint32_t hash = hash_of(label);
  void* arguments[] = {&time, &hash};
  cudaFunction_t function = nullptr;
  ok(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(spin_kernel)));
  ok(static_cast<cudaError_t>(driver<decltype(cuLaunchKernel)>("cuLaunchKernel")(
      function, 1, 1, 1, 1, 1, 1, 0, on, arguments, nullptr)));
}

void spin_cooperatively(cudaStream_t on, micros length, std::string_view label) {
  std::int64_t time = ns(length);
  std::uint32_t hash = hash_of(label);
  void* arguments[] = {&time, &hash};
  ok(cudaLaunchCooperativeKernel(reinterpret_cast<const void*>(spin_kernel), 1, 1, arguments, 0,
                                 on));
}

void spin_twice_overlapped(cudaStream_t on, micros length, std::string_view label) {
  launch(overlapping_kernel, 1, 1, on, ns(length), hash_of(label));
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t shape{1, 1, 0, on, &early, 1};
  ok(cudaLaunchKernelEx(&shape, overlapping_kernel, ns(length), hash_of(label)));
}

void fill(cudaStream_t on, micros length, std::string_view label, double waves) {
  launch(fill_kernel, blocks_for(waves), fill_threads, on, ns(length), hash_of(label), nullptr);
}

void fill_now(cudaStream_t on, micros length, std::string_view label, double waves) {
  volatile signals* shared = fresh_signals();
  launch(fill_kernel, blocks_for(waves), fill_threads, on, ns(length), hash_of(label), shared);
  await_start(shared);
}

void increment(cudaStream_t on, void* bytes, std::size_t count) {
  launch(increment_kernel, static_cast<unsigned>((count + 255) / 256), 256, on,
         static_cast<unsigned char*>(bytes), count);
}

gate::gate() : signals_{fresh_signals()} {}

void gate::hold(cudaStream_t on, std::string_view label) {
  launch(hold_kernel, 1, 1, on, hash_of(label), signals_);
}

void gate::hold_now(cudaStream_t on, std::string_view label) {
  signals_->started = 0;
  hold(on, label);
  await_start(signals_);
}

void gate::open() { signals_->open = 1; }

bool gate::expired() const { return signals_->expired != 0; }

}  // namespace gpu
