// Kernels, most of which time themselves. Each block leaves a stamp under `label`, unless that is
// empty.
#pragma once

#include <string_view>
#include <vector>

#include "cuda.hpp"
#include "truth.hpp"

namespace gpu {

/// Loads the kernels below and launches nothing. Left to the first launch, loading could wait for
/// the device, behind a kernel that in turn waits for the host.
void load_kernels();

/// `spin_kernel`: one thread, for `length`.
void spin(cudaStream_t on, micros length, std::string_view label = {});

/// The same through cuLaunchKernel and through a cooperative launch.
void spin_by_driver(cudaStream_t on, micros length, std::string_view label);
void spin_cooperatively(cudaStream_t on, micros length, std::string_view label);

/// Two kernels in one stream that overlap, by programmatic dependent launch.
void spin_twice_overlapped(cudaStream_t on, micros length, std::string_view label);

/// `fill_kernel`: `waves` times the blocks that the device holds, each of which takes `length`.
void fill(cudaStream_t on, micros length, std::string_view label = {}, double waves = 1);

/// The same, returning once its last block runs.
void fill_now(cudaStream_t on, micros length, std::string_view label, double waves = 1);

/// For the body of a WHILE node: ends the loop the `times`th time that it runs.
void repeat(cudaStream_t on, cudaGraphConditionalHandle loop, int times);

/// Runs until it has executed for `length`, however long other processes have the GPU in between.
void execute(cudaStream_t on, micros length);

/// A kernel of one argument, which adds 1 to `counter`.
void count(cudaStream_t on, unsigned* counter, unsigned threads = 1);

/// Adds 1 to each byte.
void increment(cudaStream_t on, void* bytes, std::size_t count);

struct signals;

/// Holds streams until the host opens it, which gives a test an order of events that no pause of
/// the host can change. Its kernels give up by themselves after five seconds.
class gate {
 public:
  gate();
  gate(const gate&) = delete;
  gate& operator=(const gate&) = delete;
  ~gate() { open(); }

  /// Launches `hold_kernel`, one thread that waits for the gate.
  void hold(cudaStream_t on, std::string_view label = {});

  /// The same, returning once it runs.
  void hold_now(cudaStream_t on, std::string_view label = {});

  void open();

  /// Whether a kernel gave up: something waited for it that should not have.
  [[nodiscard]] bool expired() const;

 private:
  volatile signals* signals_;
};

struct limited_kernel {
  const char* name;
  const char* limiter;
  double occupancy;  ///< by cudaOccupancyMaxActiveBlocksPerMultiprocessor
  int block, registers, static_shared, dynamic_shared;
};

/// Launches five kernels, of one block an SM, whose occupancy different things limit.
std::vector<limited_kernel> launch_limited_kernels(cudaStream_t on);

/// Each launches a kernel and returns its occupancy by the runtime's calculation: one with 16 KiB
/// of shared memory that prefers L1, and one in clusters of 8 blocks.
double launch_preferring_l1(cudaStream_t on);
double launch_in_clusters(cudaStream_t on);

}  // namespace gpu
