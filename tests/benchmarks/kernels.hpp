// The device work of the loads. It is apart from them so that a change to busytime does not
// compile CUB again.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <stdexcept>

namespace bench {

inline void check(cudaError_t result) {
  if (result != cudaSuccess) throw std::runtime_error{cudaGetErrorString(result)};
}

void launch_empty(cudaStream_t stream);

/// A kernel that runs for `nanoseconds` and then, if `done` is given, sets it.
void launch_spin(cudaStream_t stream, unsigned nanoseconds, volatile int* done = nullptr);

/// 2^18 blocks of 256 threads, each of which scales one float.
void launch_quick_blocks(cudaStream_t stream);

/// CUB's radix sort of scrambled keys.
class radix_sort {
 public:
  explicit radix_sort(unsigned count);
  void launch(cudaStream_t stream);

  /// On the device: the input, followed by the output.
  [[nodiscard]] unsigned* keys() const { return keys_; }

 private:
  unsigned count_;
  unsigned* keys_ = nullptr;
  void* scratch_ = nullptr;
  std::size_t scratch_bytes_ = 0;
};

}  // namespace bench
