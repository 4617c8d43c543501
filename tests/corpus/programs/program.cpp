#include "program.hpp"

#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>

#include <chrono>
#include <cmath>
#include <cstdlib>
#include <cstring>

namespace corpus {

void run::measure(int steps, const std::function<void(int)>& step) {
  for (int i = 0; i < warm_up_steps; ++i) step(i);
  check(cudaDeviceSynchronize());
  for (int repeat = 0; repeat < repeats; ++repeat) {
    check(cudaProfilerStart());
    const double start = now_ms();
    for (int i = 0; i < steps; ++i) step(i);
    check(cudaDeviceSynchronize());
    milliseconds.push_back(now_ms() - start);
    check(cudaProfilerStop());
  }
  check(cudaGetLastError());
}

static const bool has_ranges = [] {
  const char* value = std::getenv("CORPUS_RANGES");
  return value == nullptr || std::strcmp(value, "0") != 0;
}();

range::range(const char* name) {
  if (has_ranges) nvtxRangePushA(name);
}

range::~range() {
  if (has_ranges) nvtxRangePop();
}

double now_ms() {
  const auto time = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration<double, std::milli>{time}.count();
}

float series(int terms) {
  volatile double sum = 0.5;
  for (int i = 0; i < terms; ++i) sum = std::sin(sum + 1);
  return static_cast<float>(sum);
}

array device_array(int size) {
  void* data = nullptr;
  check(cudaMalloc(&data, bytes_of(size)));
  check(cudaMemset(data, 0, bytes_of(size)));
  check(cudaDeviceSynchronize());
  return {static_cast<float*>(data), cudaFree};
}

array pinned_array(int size) {
  void* data = nullptr;
  check(cudaMallocHost(&data, bytes_of(size)));
  std::memset(data, 0, bytes_of(size));
  return {static_cast<float*>(data), cudaFreeHost};
}

stream make_stream(unsigned flags, int priority) {
  cudaStream_t made = nullptr;
  check(cudaStreamCreateWithPriority(&made, flags, priority));
  return {made, cudaStreamDestroy};
}

event make_event() {
  cudaEvent_t made = nullptr;
  check(cudaEventCreateWithFlags(&made, cudaEventDisableTiming));
  return {made, cudaEventDestroy};
}

graph capture(cudaStream_t on, const std::function<void()>& launch) {
  cudaGraph_t captured = nullptr;
  check(cudaStreamBeginCapture(on, cudaStreamCaptureModeGlobal));
  launch();
  check(cudaStreamEndCapture(on, &captured));
  const owned<cudaGraph_t> source{captured, cudaGraphDestroy};
  cudaGraphExec_t made = nullptr;
  check(cudaGraphInstantiateWithFlags(&made, source, 0));
  return {made, cudaGraphExecDestroy};
}

void prefetcher::step(int index, cudaStream_t compute,
                      const std::function<void(float*)>& consume) const {
  const slot& next = index % 2 == 0 ? even_ : odd_;
  {
    const range upload{"upload"};
    check(cudaStreamWaitEvent(copies_, next.consumed));
    check(cudaMemcpyAsync(next.data, source_, bytes_of(size_), cudaMemcpyHostToDevice, copies_));
    check(cudaEventRecord(next.filled, copies_));
  }
  check(cudaStreamWaitEvent(compute, next.filled));
  consume(next.data);
  check(cudaEventRecord(next.consumed, compute));
}

}  // namespace corpus
