#pragma once

#include <atomic>
#include <cstdint>

#include "../../os/ticks.hpp"
#include "../driver.hpp"

BUSYTIME_BEGIN_DETAIL

/// Two cudaEvents, and the call that they are timing. Pairs are never freed.
struct event_pair {
  /// `ended` is between the recording of the second event and the note that announces the result.
  enum class step : std::uint8_t { free, open, ended, recorded, in_hand };

  std::atomic<step> state{step::free};
  std::atomic<cu::stream> stream{nullptr};
  std::atomic<std::uint64_t> call{0};  ///< 0 for a fence, which only tells when it is passed
  std::atomic<cu::context> context{nullptr};
  std::atomic<bool> context_gone{false};
  unsigned long long context_id = 0;  ///< a reset gives the same context a new one
  cu::event start = nullptr, end = nullptr;
  std::uint32_t site = 0, resets = 0;
  std::uintptr_t stream_mark = 0, context_mark = 0;
  std::uint64_t epoch = 0;
  bool end_failed = false;
  std::atomic<tick> closed{};
  std::atomic<std::uint32_t> readings{0};
  event_pair* next = nullptr;

  bool advance(step from, step to) { return state.compare_exchange_strong(from, to); }
};

/// Without CUPTI nothing tells that a stream or context has been destroyed, and the driver
/// crashes on a dead handle. A handle points at a cell on the heap, whose first word changes when
/// it is freed; reading that is the one check there is.
__attribute__((no_sanitize("address", "thread"), noinline)) inline std::uintptr_t mark_of(
    const void* handle) {
  if (cu::number_of(handle) <= cu::per_thread_stream) return 0;
  return *static_cast<const volatile std::uintptr_t*>(handle);
}

BUSYTIME_END_DETAIL
