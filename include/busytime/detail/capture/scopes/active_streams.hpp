// Tells whether a context has more streams at work than hardware queues. Streams then share a
// queue, and an event that waits for one stream's work holds up the other's.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "../../base/containers.hpp"
#include "../../base/time.hpp"
#include "../../os/process.hpp"
#include "../driver.hpp"

BUSYTIME_BEGIN_DETAIL

/// A stream counts from a launch until it is synchronised or destroyed, or for a second or two.
/// Safe on any thread.
class active_streams {
 public:
  /// CUDA reads the variable as it makes a context.
  void read_limit() {
    const long set = std::atol(environment("CUDA_DEVICE_MAX_CONNECTIONS").c_str());
    connections = set > 0 ? static_cast<int>(std::min(set, 32L)) : usual_connections;
  }

  void add(cu::context context, std::uint64_t stream) {
    std::atomic<std::uint64_t>& recent = contexts_[slot_of(context)].recent;
    if ((recent.load(std::memory_order_relaxed) & bit_of(stream)) == 0) recent |= bit_of(stream);
  }

  void remove(cu::context context, std::uint64_t stream) { keep(context, ~bit_of(stream)); }
  void remove_all(cu::context context) { keep(context, 0); }

  /// One thread calls this now and then.
  void age(nanoseconds time) {
    if (time - aged_at_ < second) return;
    aged_at_ = time;
    for (stream_set& each : contexts_) each.earlier = each.recent.exchange(0);
  }

  /// With a single queue, even the next stream to begin would be held up.
  [[nodiscard]] bool share_queues(cu::context context) const {
    const stream_set& streams = contexts_[slot_of(context)];
    return std::max(__builtin_popcountll(streams.recent | streams.earlier), 2) > connections;
  }

  std::atomic<int> connections{usual_connections};

 private:
  static constexpr int usual_connections = 8;

  struct stream_set {
    std::atomic<std::uint64_t> recent{0}, earlier{0};
  };

  static std::size_t slot_of(cu::context context) {
    return cu::number_of(context) * golden_ratio >> 56U;
  }
  /// CUPTI numbers streams one after the other.
  static std::uint64_t bit_of(std::uint64_t stream) { return std::uint64_t{1} << stream % 64; }

  void keep(cu::context context, std::uint64_t streams) {
    contexts_[slot_of(context)].recent &= streams;
    contexts_[slot_of(context)].earlier &= streams;
  }

  stream_set contexts_[256];
  nanoseconds aged_at_ = 0;
};

BUSYTIME_END_DETAIL
