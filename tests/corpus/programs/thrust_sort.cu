#include <thrust/execution_policy.h>
#include <thrust/sort.h>

#include "kernels.hpp"
#include "program.hpp"

namespace corpus {
namespace {

/// Hands Thrust the same scratch memory each time.
struct scratch_allocator {
  using value_type = char;
  static constexpr int capacity = 1 << 23;

  [[nodiscard]] char* allocate(std::ptrdiff_t bytes) const {
    if (static_cast<std::size_t>(bytes) > bytes_of(capacity)) throw std::bad_alloc{};
    return reinterpret_cast<char*>(memory);
  }
  void deallocate(char* /*memory*/, std::size_t /*bytes*/) const {}

  float* memory;
};

}  // namespace

/// Thrust allocates and frees its scratch memory in every call.
void thrust_sort(run& self) {
  constexpr int size = 1 << 22;
  const array keys = device_array(size);
  const array scratch = device_array(scratch_allocator::capacity);
  scratch_allocator allocator{scratch};
  float* const first = keys;
  self.measure(50, [&](int) {
    const range step{"step"};
    react(nullptr, keys, 500, size);
    const range sort{"sort"};
    if (self.remedied) {
      thrust::sort(thrust::cuda::par(allocator), first, first + size);
    } else {
      // Planted: thrust_sort
      thrust::sort(thrust::device, first, first + size);
    }
  });
}

}  // namespace corpus
