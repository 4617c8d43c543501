// What the corpus's C++ programs share. None of them knows busytime; they only have NVTX ranges.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace corpus {

inline void check(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error{cudaGetErrorString(result)};
}

/// One run of a program, with its problem or with the remedy.
struct run {
  bool remedied = false;
  int repeats = 1, warm_up_steps = 2;
  std::vector<double> milliseconds;  ///< of each repeat

  /// Warms up, then times `steps` steps between cudaProfilerStart and cudaProfilerStop.
  void measure(int steps, const std::function<void(int)>& step);
};

using program_table = std::map<std::string, void (*)(run&)>;
program_table launch_programs();
program_table memory_programs();
program_table device_programs();
program_table healthy_programs();
void thrust_sort(run& self);

double now_ms();

/// Keeps the CPU busy for about 20 ns per term.
float series(int terms);

/// It does nothing with CORPUS_RANGES=0.
class range {
 public:
  explicit range(const char* name);
  range(const range&) = delete;
  range& operator=(const range&) = delete;
  ~range();
};

/// Owns a CUDA handle, and converts to it.
template <class Handle>
class owned {
 public:
  template <class Destroy>
  owned(Handle handle, Destroy destroy) : handle_{handle, destroy} {}
  operator Handle() const { return handle_.get(); }

 private:
  std::shared_ptr<std::remove_pointer_t<Handle>> handle_;
};

using array = owned<float*>;
using stream = owned<cudaStream_t>;
using event = owned<cudaEvent_t>;
using graph = owned<cudaGraphExec_t>;

constexpr std::size_t bytes_of(int floats) {
  return static_cast<std::size_t>(floats) * sizeof(float);
}

/// Both are filled with zeros.
array device_array(int size);
array pinned_array(int size);
stream make_stream(unsigned flags = cudaStreamNonBlocking, int priority = 0);
event make_event();
graph capture(cudaStream_t on, const std::function<void()>& launch);

/// Uploads a batch per step on a stream of its own, while the step before it computes.
class prefetcher {
 public:
  explicit prefetcher(int size) : size_{size} {}
  void step(int index, cudaStream_t compute, const std::function<void(float*)>& consume) const;

 private:
  struct slot {
    array data;
    event filled = make_event(), consumed = make_event();
  };

  int size_;
  array source_ = pinned_array(size_);
  stream copies_ = make_stream();
  slot even_{device_array(size_)}, odd_{device_array(size_)};
};

}  // namespace corpus
