// The buffers that are lent to CUPTI. A launch's records lie in buffers that were lent before its
// call returned, so it has all of them once those have come back.
#pragma once

#include <algorithm>
#include <vector>

#include "../scopes/events.hpp"
#include "../threads/thread_state.hpp"

BUSYTIME_BEGIN_DETAIL

class buffer_pool {
 public:
  /// Each loan costs a launch some microseconds, which favours large buffers; each flush ends a
  /// loan early, which favours small ones.
  static constexpr std::size_t small = std::size_t{32} << 10U, large = 8 * small;

  struct filled {
    std::uint8_t* data;
    std::size_t size, used;
  };

  buffer_pool() {
    returned_.reserve(most_spare / small);
    being_read_.reserve(most_spare / small);
  }

  /// Allocates ahead, so that a launch need not. CUPTI before 12.9 crashes if it is refused a
  /// buffer, so some are kept for when memory runs out.
  void prepare() {
    const lock held{mutex};
    loans_.reserve(most_spare / small);
    spare_small_.reserve(most_spare / small);
    spare_large_.reserve(most_spare / large);
    while (spare_small_.size() < 2 * reserved) {
      spare_small_.push_back(static_cast<std::uint8_t*>(::operator new(small)));
    }
  }

  /// `borrower` is null where threads share buffers. The data is null if there is no memory left.
  filled lend(thread_state* borrower, std::size_t size) {
    // The time at which this launch returns is interpolated, and must not come out earlier.
    const nanoseconds time = now() - 5 * microsecond;
    const lock held{mutex};
    loan& made = loans_.emplace_back(loan{{nullptr, size, 0}, time, borrower});
    if (spare(size).size() <= (size == small ? reserved : 0)) {
      made.buffer.data = static_cast<std::uint8_t*>(::operator new(size, std::nothrow));
      if (made.buffer.data == nullptr) made.buffer.size = size = small;
    }
    if (made.buffer.data == nullptr) {
      if (spare(size).empty()) {
        loans_.pop_back();
        return {nullptr, 0, 0};
      }
      made.buffer.data = spare(size).back();
      spare(size).pop_back();
    }
    if (borrower != nullptr) ++borrower->loans;
    lent_bytes_ += size;
    return made.buffer;
  }

  /// Returns how many bytes of buffers now wait to be read.
  std::size_t take_back(std::uint8_t* data, std::size_t used) {
    const lock held{mutex};
    const auto found = std::find_if(loans_.begin(), loans_.end(),
                                    [data](const loan& each) { return each.buffer.data == data; });
    if (found == loans_.end()) return 0;  // an earlier client's, or written off
    const std::size_t size = found->buffer.size;
    end_loan(found);
    returned_.push_back({data, size, std::min(used, size)});
    return returned_bytes_ += size;
  }

  /// Holds a thread's calls from `since` on until the GPU has passed `pair` and a flush has
  /// followed: CUPTI writes the records of conditional nodes into buffers of its own thread's.
  void fence(const thread_state& owner, nanoseconds since, const event_pair& pair) {
    const lock held{mutex};
    fences_.push_back({since, &pair, pair.readings, owner.number, never});
  }

  void before_flush(nanoseconds time) {
    const lock held{mutex};
    for (fence_hold& each : fences_) {
      if (each.passed == never && each.pair->readings != each.readings) each.passed = time;
    }
  }

  /// `time` is the one that was given to `before_flush`.
  void after_flush(nanoseconds time) {
    const lock held{mutex};
    fences_.erase(std::remove_if(fences_.begin(), fences_.end(),
                                 [time](const fence_hold& each) { return each.passed == time; }),
                  fences_.end());
  }

  /// Reads the buffers that have come back. They are lent again when it ends, even if memory ran
  /// out before they were read. One at a time.
  class reading {
   public:
    explicit reading(buffer_pool& pool) : pool_{pool} {}
    reading(const reading&) = delete;
    reading& operator=(const reading&) = delete;
    ~reading() { pool_.recycle(); }

    /// `holds` gets what is still out as of the same moment.
    const std::vector<filled>& collect(std::vector<hold_record>& holds) const {
      pool_.collect(holds);
      return pool_.being_read_;
    }

   private:
    buffer_pool& pool_;
  };

  struct debt {
    nanoseconds since;  ///< `never` if nothing is out
    std::size_t bytes;
    bool fenced;
  };

  debt outstanding() {
    const lock held{mutex};
    nanoseconds since = loans_.empty() ? never : loans_.front().since;
    if (!fences_.empty()) since = std::min(since, fences_.front().since);
    return {since, lent_bytes_, !fences_.empty()};
  }

  /// Stops waiting for what was lent before `time`. The buffers are never used again, as whoever
  /// has them may still write to them.
  void write_off(nanoseconds time) {
    const lock held{mutex};
    while (!loans_.empty() && loans_.front().since < time) end_loan(loans_.begin());
    fences_.clear();
  }

  std::mutex mutex;

 private:
  struct loan {
    filled buffer;
    nanoseconds since;
    thread_state* borrower;
  };
  struct fence_hold {
    nanoseconds since;
    const event_pair* pair;
    std::uint32_t readings;
    std::uint16_t thread;
    nanoseconds passed;
  };

  static constexpr std::size_t most_spare = std::size_t{4} << 20U;  // bytes, of each size
  static constexpr std::size_t reserved = 8;

  std::vector<std::uint8_t*>& spare(std::size_t size) {
    return size == small ? spare_small_ : spare_large_;
  }

  void collect(std::vector<hold_record>& holds) {
    const lock held{mutex};
    being_read_.swap(returned_);
    returned_bytes_ = 0;
    const auto hold = [&holds](nanoseconds since, std::uint16_t thread) {
      for (hold_record& known : holds) {
        if (known.thread != thread) continue;
        known.since = std::min(known.since, since);
        return;
      }
      holds.push_back({since, thread});
    };
    for (const loan& each : loans_) {
      hold(each.since, each.borrower != nullptr ? each.borrower->number : any_thread);
    }
    for (const fence_hold& each : fences_) hold(each.since, each.thread);
  }

  /// Locks for each buffer, so that a launch waits for no more than one to be freed.
  void recycle() noexcept {
    for (; !being_read_.empty(); being_read_.pop_back()) {
      const filled& buffer = being_read_.back();
      const lock held{mutex};
      std::vector<std::uint8_t*>& kept = spare(buffer.size);
      if (kept.size() < kept.capacity()) {
        kept.push_back(buffer.data);
      } else {
        ::operator delete(buffer.data);
      }
    }
  }

  void end_loan(std::vector<loan>::iterator ended) {
    if (ended->borrower != nullptr) --ended->borrower->loans;
    lent_bytes_ -= ended->buffer.size;
    loans_.erase(ended);
  }

  std::vector<loan> loans_;  ///< oldest first
  std::vector<fence_hold> fences_;
  std::vector<filled> returned_;
  std::vector<filled> being_read_;  ///< the reader's alone, who uses it without the mutex
  std::vector<std::uint8_t*> spare_small_, spare_large_;
  std::size_t lent_bytes_ = 0, returned_bytes_ = 0;
};

BUSYTIME_END_DETAIL
