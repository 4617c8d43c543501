// Programs that lose time to allocations and copies.
#include <cstdint>

#include "kernels.hpp"
#include "program.hpp"

namespace corpus {
namespace {

/// Allocates and frees a scratch array in every step.
void scratch_array(run& self) {
  constexpr int size = 1 << 24;
  const array field = device_array(size), kept = device_array(size);
  self.measure(40, [&](int) {
    const range smooth{"smooth"};
    void* scratch = kept;
    // Planted: scratch_array
    if (!self.remedied) check(cudaMalloc(&scratch, bytes_of(size)));
    for (int i = 0; i < 3; ++i) {
      relax(nullptr, field, static_cast<float*>(scratch), size);
      relax(nullptr, static_cast<float*>(scratch), field, size);
    }
    // Planted: scratch_array
    if (!self.remedied) check(cudaFree(scratch));
  });
}

/// By default a pool returns its memory at every synchronisation, so cudaMallocAsync is slow.
void released_pool(run& self) {
  constexpr int size = 1 << 26;
  const array field = device_array(size);
  const stream on = make_stream();
  cudaMemPool_t pool = nullptr;
  check(cudaDeviceGetDefaultMemPool(&pool, 0));
  std::uint64_t threshold = self.remedied ? UINT64_MAX : 0;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
  self.measure(15, [&](int) {
    const range request{"request"};
    void* scratch = nullptr;
    // Planted: released_pool
    check(cudaMallocAsync(&scratch, bytes_of(size), on));
    for (int i = 0; i < 2; ++i) {
      relax(on, field, static_cast<float*>(scratch), size);
      relax(on, static_cast<float*>(scratch), field, size);
    }
    // Planted: released_pool
    check(cudaFreeAsync(scratch, on));
    check(cudaStreamSynchronize(on));
  });
}

/// Uploads each batch with cudaMemcpy. The remedy prefetches it from pinned memory.
void blocking_upload(run& self, const float* source, int size) {
  const array batch = device_array(size);
  const prefetcher ahead{size};
  const stream on = make_stream(cudaStreamDefault);
  const auto process = [&](float* data) {
    const range inner{"process"};
    react(on, data, 120000);
  };
  self.measure(16, [&](int index) {
    const range step{"step"};
    if (self.remedied) return ahead.step(index, on, process);
    {
      const range upload{"upload"};
      // Planted: pageable_upload pinned_upload
      check(cudaMemcpy(batch, source, bytes_of(size), cudaMemcpyHostToDevice));
    }
    process(batch);
  });
}

void pageable_upload(run& self) {
  constexpr int size = 1 << 22;
  blocking_upload(self, std::vector<float>(size, 1).data(), size);
}

void pinned_upload(run& self) {
  constexpr int size = 1 << 23;
  blocking_upload(self, pinned_array(size), size);
}

/// Downloads a frame per step into a std::vector. The remedy pins the buffer.
void pageable_frames(run& self) {
  constexpr int size = 1 << 21;
  const array frame = device_array(size), pinned = pinned_array(size);
  std::vector<float> pageable(size, 1);
  const stream on = make_stream();
  self.measure(20, [&](int) {
    {
      const range render{"render"};
      react(on, frame, 12000, size);
    }
    const range save{"save"};
    float* const to = self.remedied ? pinned : pageable.data();
    // Planted: pageable_frames
    check(cudaMemcpyAsync(to, frame, bytes_of(size), cudaMemcpyDeviceToHost, on));
  });
}

}  // namespace

program_table memory_programs() {
  return {{"scratch_array", scratch_array}, {"thrust_sort", thrust_sort},
          {"released_pool", released_pool}, {"pageable_upload", pageable_upload},
          {"pinned_upload", pinned_upload}, {"pageable_frames", pageable_frames}};
}

}  // namespace corpus
