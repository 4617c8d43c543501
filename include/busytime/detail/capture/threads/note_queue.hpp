#pragma once

#include <array>
#include <atomic>
#include <new>

#include "../../base/containers/vector.hpp"
#include "../../records/records.hpp"

BUSYTIME_BEGIN_DETAIL

/// A queue from one thread to the analysis, without locks. Chunks that have been read are used
/// again, so it allocates only while its backlog is at a new high.
class note_queue {
 public:
  static constexpr std::uint64_t chunk_size = 512;

  note_queue() = default;
  note_queue(const note_queue&) = delete;
  note_queue& operator=(const note_queue&) = delete;
  ~note_queue() = default;  // queues last as long as the process

  [[nodiscard]] bool needs_chunk() const { return next_ == end_; }
  [[nodiscard]] std::uint64_t backlog() const {
    return written_.load(std::memory_order_relaxed) - read_.load(std::memory_order_acquire);
  }

  /// False if there is no memory.
  bool add_chunk() {
    chunk* added = oldest_;
    if (oldest_ != nullptr && read_.load(std::memory_order_acquire) > oldest_start_ + chunk_size) {
      oldest_ = oldest_->next;
      oldest_start_ += chunk_size;
    } else if ((added = new (std::nothrow) chunk) == nullptr) {
      return false;
    }
    if (newest_ == nullptr) oldest_ = added;
    (newest_ == nullptr ? first_ : newest_->next) = added;
    newest_ = added;
    next_ = added->notes.data();
    end_ = next_ + chunk_size;
    return true;
  }

  void push(const note& added) {
    __builtin_prefetch(next_ + 8, 1);  // the reader had these lines last
    *next_++ = added;
    written_.store(written_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  }

  /// Takes the notes up to the time `until`. One reader at a time.
  void drain(nanoseconds until, vector<note>& into) {
    const std::uint64_t written = written_.load(std::memory_order_acquire);
    std::uint64_t read = read_.load(std::memory_order_relaxed);
    const chunk* reading = reading_;
    while (read < written) {
      const chunk* holder = reading;
      if (read % chunk_size == 0) holder = read == 0 ? first_ : reading->next;
      const note* const from = &holder->notes[read % chunk_size];
      const note* const limit = from + std::min(written - read, chunk_size - read % chunk_size);
      const note* to = limit;
      while (to != from && to[-1].time > until) --to;
      if (to == from) break;
      into.append(from, to);
      read += static_cast<std::uint64_t>(to - from);
      reading = holder;
      if (to != limit) break;
    }
    reading_ = reading;
    read_.store(read, std::memory_order_release);
  }

 private:
  struct chunk {
    std::array<note, chunk_size + 8> notes;
    chunk* next;
  };

  note *next_ = nullptr, *end_ = nullptr;
  std::atomic<std::uint64_t> written_{0};
  chunk *first_ = nullptr, *oldest_ = nullptr, *newest_ = nullptr;
  std::uint64_t oldest_start_ = 0;

  alignas(64) std::atomic<std::uint64_t> read_{0};
  const chunk* reading_ = nullptr;
};

BUSYTIME_END_DETAIL
