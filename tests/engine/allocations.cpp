#include "allocations.hpp"

#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>
#include <utility>

namespace {

std::atomic<bool> armed{false}, lasting{false};
std::atomic<long> countdown{0};
thread_local void (*thrower)() = nullptr;

void* allocate(std::size_t size, std::size_t alignment) noexcept {
  // Relaxed, or every allocation would order threads and hide races from ThreadSanitizer.
  if (armed.load(std::memory_order_relaxed)) {
    const long left = --countdown;
    if (left == 0 || (left < 0 && lasting)) return nullptr;
  }
  void* memory = nullptr;
  return posix_memalign(&memory, alignment, size) == 0 ? memory : nullptr;
}

void* or_throw(void* memory) { return memory != nullptr ? memory : throw std::bad_alloc{}; }

}  // namespace

void allocations::fail(long nth, bool for_good) {
  countdown = nth;
  lasting = for_good;
  armed = true;
}

void allocations::throw_once(void (*action)()) { thrower = action; }

bool allocations::recover() {
  armed = false;
  return countdown <= 0;
}

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return allocate(size, alignof(std::max_align_t));
}
void* operator new(std::size_t size) {
  if (thrower != nullptr) std::exchange(thrower, nullptr)();
  return or_throw(operator new(size, std::nothrow));
}
void* operator new(std::size_t size, std::align_val_t alignment) {
  return or_throw(allocate(size, static_cast<std::size_t>(alignment)));
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}
