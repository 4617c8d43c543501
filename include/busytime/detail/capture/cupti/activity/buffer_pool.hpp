// The buffers that are given to CUPTI. A launch's records lie in buffers that were given out before
// its call returned, so it has all of them once those have come back.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstring>

#include "../../../base/containers/vector.hpp"
#include "../../scopes/event_pool.hpp"
#include "../../threads/thread_state.hpp"
#include "../library/cupti_abi.hpp"

BUSYTIME_BEGIN_DETAIL

class buffer_pool {
 public:
  /// Each request costs a launch some microseconds, which favours large buffers; each flush brings
  /// a buffer back early, which favours small ones.
  static constexpr std::size_t small = std::size_t{32} << 10U, large = 8 * small;

  struct filled {
    std::uint8_t* data;
    std::size_t size, used;
    bool is_spoilt = false;  ///< CUPTI may still write to it, so it is never used again or freed
    bool is_shared = false;  ///< it may hold records of a guest's kinds
    std::uint32_t clock_steps = 0;  ///< the pool's, when it was given out
  };

  buffer_pool() { being_read_.reserve(most_per_reading / small); }

  /// Allocates ahead, so that a launch need not, and for when memory runs out.
  void prepare() {
    const lock held{mutex_};
    in_use_.reserve(most_spare / small);
    // A ring keeps its room.
    for (std::size_t i = 0; i < most_spare / small; ++i) returned_.push({});
    returned_.clear();
    spare_small_.reserve(most_spare / small);
    spare_large_.reserve(most_spare / large);
    for (std::size_t i = 0; i < most_spare / small; ++i) switches_.push({});
    switches_.clear();
    if (scrap_ == nullptr)
      scrap_ = static_cast<std::uint8_t*>(::operator new(scrap_pieces* scrap_piece));
    while (spare_small_.size() < 2 * reserved) {
      spare_small_.push_back(static_cast<std::uint8_t*>(::operator new(small)));
    }
  }

  /// `owner` is null where threads share buffers. The data is null if there is no memory left.
  filled request(thread_state* owner, std::size_t size) {
    // The time at which this launch returns is interpolated, and must not come out earlier.
    const nanoseconds time = now() - 5 * microsecond;
    const lock held{mutex_};
    buffer_in_use& made = in_use_.emplace_back(buffer_in_use{{nullptr, size, 0}, time, owner});
    if (spare(size).size() <= (size == small ? reserved : 0)) {
      made.buffer.data = static_cast<std::uint8_t*>(::operator new(size, std::nothrow));
      if (made.buffer.data == nullptr) made.buffer.size = size = small;
    }
    if (made.buffer.data == nullptr) {
      if (spare(size).empty()) {
        in_use_.pop_back();
        return {nullptr, 0, 0};
      }
      made.buffer.data = spare(size).back();
      spare(size).pop_back();
    }
    made.buffer.clock_steps = clock_steps;
    if (owner != nullptr) ++owner->buffers_in_use;
    bytes_in_use_ += size;
    return made.buffer;
  }

  /// For records that there is no memory for, which are never read. CUPTI before 12.9 crashes if it
  /// is refused a buffer.
  filled scrap() { return {scrap_ + next_scrap_++ % scrap_pieces * scrap_piece, scrap_piece, 0}; }

  /// From now on, a buffer that comes back by itself is read only after the next flush, which
  /// brings the context switches that interrupted its kernels.
  void await_switches() {
    const lock held{mutex_};
    readable_ = returned_.end();
  }

  /// A flush has ended.
  void release_returned() {
    const lock held{mutex_};
    if (readable_ != all) readable_ = returned_.end();
  }

  const thread_state* owner_of(const std::uint8_t* data) {
    const lock held{mutex_};
    const auto found = find(data);
    return found != in_use_.end() ? found->owner : nullptr;
  }

  /// Returns how many bytes of buffers now wait to be read.
  std::size_t complete(std::uint8_t* data, std::size_t used, bool is_spoilt,
                       nanoseconds shared_until) {
    const lock held{mutex_};
    const auto found = find(data);
    if (found == in_use_.end()) return 0;  // an earlier client's, or written off
    const std::size_t size = found->buffer.size;
    found->buffer.used = std::min(used, size);
    found->buffer.is_spoilt = is_spoilt;
    found->buffer.is_shared = found->since < shared_until;
    cupti::activity kind{};
    if (used >= sizeof kind) std::memcpy(&kind, data, sizeof kind);
    (kind == cupti::context_switch ? switches_ : returned_).push(*found);
    release(found);
    return returned_bytes_ += size;
  }

  /// Holds a thread's calls from `since` on until the GPU has passed `pair` and a flush has
  /// followed: CUPTI writes the records of conditional nodes into buffers of its own thread's.
  void fence(const thread_state& owner, nanoseconds since, const event_pair& pair) {
    const lock held{mutex_};
    fences_.push_back({since, &pair, pair.readings, owner.number, never});
  }

  void before_flush(nanoseconds time) {
    const lock held{mutex_};
    for (fence_entry& each : fences_) {
      if (each.passed == never && each.pair->readings != each.readings) each.passed = time;
    }
  }

  /// `time` is the one that was given to `before_flush`.
  void after_flush(nanoseconds time) {
    const lock held{mutex_};
    fences_.erase_if([time](const fence_entry& each) { return each.passed == time; });
  }

  /// Reads the buffers that have come back. They are used again when it ends, even if memory ran
  /// out before they were read. One at a time.
  class reading {
   public:
    explicit reading(buffer_pool& pool) : pool_{pool} {}
    reading(const reading&) = delete;
    reading& operator=(const reading&) = delete;
    ~reading() { pool_.recycle(); }

    /// `holds` gets what is still out or unread as of the same moment. A large backlog is taken in
    /// parts, as its records take more room in the analysis than in the buffers.
    const vector<filled>& collect(vector<delayed_thread>& holds) const {
      pool_.collect(holds);
      return pool_.being_read_;
    }

   private:
    buffer_pool& pool_;
  };

  struct usage {
    nanoseconds since;  ///< `never` if nothing is out
    std::size_t bytes;
    bool fenced;
  };

  usage in_use() {
    const lock held{mutex_};
    nanoseconds since = in_use_.empty() ? never : in_use_.front().since;
    if (readable_ < returned_.end()) since = std::min(since, returned_[readable_].since);
    if (!fences_.empty()) since = std::min(since, fences_.front().since);
    return {since, bytes_in_use_, !fences_.empty()};
  }

  /// CUPTI keeps a buffer until all its work has finished.
  [[nodiscard]] bool are_all_back() { return in_use().since == never; }

  [[nodiscard]] bool has_unread() {
    const lock held{mutex_};
    return !returned_.empty() || !switches_.empty();
  }

  /// How many readings it takes to see all that has come back so far; at least one.
  [[nodiscard]] std::size_t readings_due() {
    const lock held{mutex_};
    return returned_bytes_ / most_per_reading + 1;
  }

  /// Stops waiting for what was given out before `time`. The buffers are never used again, as
  /// whoever has them may still write to them.
  void abandon(nanoseconds time) {
    const lock held{mutex_};
    while (!in_use_.empty() && in_use_.front().since < time) release(in_use_.begin());
    fences_.clear();
    if (readable_ != all) readable_ = returned_.end();
  }

  std::atomic<std::uint32_t> clock_steps{0};  ///< how often CUPTI's clock was found to be set

 private:
  struct buffer_in_use {
    filled buffer;
    nanoseconds since;
    thread_state* owner;
  };
  struct fence_entry {
    nanoseconds since;
    const event_pair* pair;
    std::uint32_t readings;
    std::uint16_t thread;
    nanoseconds passed;
  };

  static constexpr std::size_t most_spare = std::size_t{4} << 20U;  // bytes, of each size
  static constexpr std::size_t most_per_reading = std::size_t{16} << 20U;
  static constexpr std::size_t reserved = 8;
  static constexpr std::size_t scrap_piece = 4096, scrap_pieces = 1024;  // untouched until needed
  static constexpr sequence all = UINT64_MAX;

  vector<std::uint8_t*>& spare(std::size_t size) {
    return size == small ? spare_small_ : spare_large_;
  }

  buffer_in_use* find(const std::uint8_t* data) {
    return std::find_if(in_use_.begin(), in_use_.end(),
                        [data](const buffer_in_use& each) { return each.buffer.data == data; });
  }

  void collect(vector<delayed_thread>& holds) {
    const lock held{mutex_};
    std::size_t bytes = 0;
    const auto take = [&](ring<buffer_in_use>& from, sequence until) {
      for (; from.first() < std::min(from.end(), until) && bytes < most_per_reading;
           from.pop_front()) {
        being_read_.push_back(from.front().buffer);
        bytes += being_read_.back().size;
        returned_bytes_ -= being_read_.back().size;
      }
    };
    take(switches_, all);
    take(returned_, readable_);
    const auto hold = [&holds](nanoseconds since, std::uint16_t thread) {
      for (delayed_thread& known : holds) {
        if (known.thread != thread) continue;
        known.since = std::min(known.since, since);
        return;
      }
      holds.push_back({since, thread});
    };
    const auto hold_buffer = [&](const buffer_in_use& each) {
      hold(each.since, each.owner != nullptr ? each.owner->number : any_thread);
    };
    for (const buffer_in_use& each : in_use_) hold_buffer(each);
    for (auto i = returned_.first(); i < returned_.end(); ++i) hold_buffer(returned_[i]);
    for (auto i = switches_.first(); i < switches_.end(); ++i) hold_buffer(switches_[i]);
    for (const fence_entry& each : fences_) hold(each.since, each.thread);
  }

  /// Locks for each buffer, so that a launch waits for no more than one to be freed.
  void recycle() noexcept {
    for (; !being_read_.empty(); being_read_.pop_back()) {
      const filled& buffer = being_read_.back();
      if (buffer.is_spoilt) continue;
      const lock held{mutex_};
      vector<std::uint8_t*>& kept = spare(buffer.size);
      if (kept.size() < kept.capacity()) {
        kept.push_back(buffer.data);
      } else {
        ::operator delete(buffer.data);
      }
    }
  }

  void release(buffer_in_use* ended) {
    if (ended->owner != nullptr) --ended->owner->buffers_in_use;
    bytes_in_use_ -= ended->buffer.size;
    in_use_.erase(ended);
  }

  mutex mutex_{lock_rank::leaf};
  vector<buffer_in_use> in_use_;  ///< oldest first
  vector<fence_entry> fences_;
  ring<buffer_in_use> returned_, switches_;  ///< the latter are read first
  sequence readable_ = all;                  ///< the end of those in `returned_` that may be read
  std::uint8_t* scrap_ = nullptr;
  std::atomic<std::size_t> next_scrap_{0};
  vector<filled> being_read_;  ///< the reader's alone, who uses it without the mutex
  vector<std::uint8_t*> spare_small_, spare_large_;
  std::size_t bytes_in_use_ = 0, returned_bytes_ = 0;
};

BUSYTIME_END_DETAIL
