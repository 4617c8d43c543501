// The events that time a scope on a stream.
#pragma once

#include <atomic>
#include <cstdint>

#include "../../base/containers.hpp"
#include "../../base/mutex.hpp"
#include "../../os/ticks.hpp"
#include "../driver.hpp"

BUSYTIME_BEGIN_DETAIL

struct queued_pairs;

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
  std::uintptr_t stream_fingerprint = 0, context_fingerprint = 0;
  std::atomic<queued_pairs*> queue{nullptr};
  std::atomic<std::uint64_t> number_in_queue{0};
  std::uint64_t epoch = 0;
  bool fingerprinted = false, end_failed = false;
  std::atomic<tick> closed{};
  std::atomic<std::uint32_t> readings{0};
  event_pair* next = nullptr;

  bool advance(step from, step to) { return state.compare_exchange_strong(from, to); }
};

/// The last pairs that were closed on one stream. Each event takes one of the about 1,024 entries
/// of the stream's launch queue, and a launch blocks when that is full. So a new pair is begun only
/// if the GPU has passed the oldest of these.
struct queued_pairs {
  static constexpr std::uint64_t most = 32;

  void add(event_pair& pair) {
    const std::uint64_t number = count_++;
    pair.number_in_queue = number;
    last_[number % most] = &pair;
  }

  /// The pair that must have finished before the `ahead`th from now begins; null if it has.
  [[nodiscard]] event_pair* in_the_way(std::uint64_t ahead = 0) const {
    const std::uint64_t number = count_ + ahead;
    event_pair* pair = last_[number % most];
    const bool same =
        pair != nullptr && pair->queue == this && pair->number_in_queue + most == number;
    return same && pair->state > event_pair::step::open ? pair : nullptr;
  }

 private:
  std::atomic<std::uint64_t> count_{0};
  std::atomic<event_pair*> last_[most]{};
};

/// One `queued_pairs` per stream, for all threads.
class queue_table {
 public:
  queued_pairs& of(cu::stream stream, cu::context context, std::uint16_t thread) {
    std::uint64_t key = cu::number_of(stream);
    if (cu::is_default(stream)) {
      key += (cu::number_of(context) + (key == cu::per_thread_stream ? thread : 0U)) * golden_ratio;
    }
    const lock held{mutex_};
    if (by_stream_.get(key) == none) {
      // Past the limit, streams share.
      if (queues_.size() == most_streams)
        return *queues_[(key * golden_ratio >> 32U) % most_streams];
      queues_.push_back(make_owned<queued_pairs>());
      by_stream_.set(key, size32(queues_) - 1);
    }
    return *queues_[by_stream_.get(key)];
  }

 private:
  static constexpr std::size_t most_streams = 4096;

  mutex mutex_{lock_rank::leaf};
  index_map by_stream_;
  vector<owned<queued_pairs>> queues_;
};

BUSYTIME_END_DETAIL
