// Every call's measurement, for programs that never wait for the GPU.
#pragma once

#include <unistd.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include "detail/api/queries.hpp"
#include "measurement.hpp"
#include "ticket.hpp"

BUSYTIME_BEGIN

/// A queue of tickets that gives each one's measurement once, in the order of `add`. Any thread may
/// add and take, but a forked child needs its own. Use it by the name `series`.
template <class Ticket>
class basic_series {
 public:
  static constexpr std::size_t default_capacity = 32768;

  basic_series() = default;
  /// It holds at most `capacity` calls, and at least one.
  explicit basic_series(std::size_t capacity) : capacity_{capacity > 0 ? capacity : 1} {}

  /// `number` comes back as `measurement::number`; without one, that is the call's position, from
  /// 0. A full series drops its oldest call.
  void add(Ticket call, std::optional<std::int64_t> number = {}) noexcept {
    const std::lock_guard<std::mutex> held{mutex_};
    entry added{std::move(call), number.value_or(added_)};
    ++added_;
    if (waiting_.size() >= capacity_) {
      waiting_.pop_front();
      ++lost_;
    }
    if (!has_memory_for([&] { waiting_.push_back(std::move(added)); })) ++lost_;
  }

  /// The finished calls up to the first unfinished one, and `most` at most. By default it never
  /// waits. It waits up to `timeout` for the calls that were added so far, and with `std::nullopt`
  /// up to `options::timeout` for each. It gives none while another thread waits for them.
  [[nodiscard]] std::vector<measurement> take(std::optional<duration> timeout = duration::zero(),
                                              std::size_t most = SIZE_MAX) {
    using clock = std::chrono::steady_clock;
    const double limit_ms = detail::wait_ms(timeout);
    const clock::time_point began = limit_ms != 0 ? clock::now() : clock::time_point{};
    std::vector<measurement> taken;
    std::unique_lock<std::mutex> only_taker{taking_, std::defer_lock};
    // A thread that takes for longer than this is itself waiting, and will get these calls.
    constexpr double longest_turn_ms = 100;
    const duration turn{limit_ms >= 0 && limit_ms < longest_turn_ms ? limit_ms : longest_turn_ms};
    for (; !only_taker.try_lock(); ::usleep(100)) {
      if (limit_ms == 0 || clock::now() - began >= turn) return taken;
    }
    // Calls that other threads add meanwhile must not keep this one here.
    for (std::size_t left = size(); left > 0 && taken.size() < most; --left) {
      const double wait_ms =
          limit_ms > 0 ? detail::wait_ms(*timeout - (clock::now() - began)) : limit_ms;
      if (!take_oldest(wait_ms, taken)) break;
    }
    return taken;
  }

  /// The calls that have been added, and neither taken nor lost.
  [[nodiscard]] std::size_t size() const {
    const std::lock_guard<std::mutex> held{mutex_};
    return waiting_.size() + (is_reading_ ? 1 : 0);
  }

  /// The calls that were dropped because the series was full.
  [[nodiscard]] std::uint64_t lost() const {
    const std::lock_guard<std::mutex> held{mutex_};
    return lost_;
  }

 private:
  struct entry {
    Ticket call;
    std::int64_t number;
  };

  template <class Action>
  static bool has_memory_for(Action action) {
#ifdef __cpp_exceptions
    try {
      action();
    } catch (const std::bad_alloc&) {
      return false;
    }
#else
    action();
#endif
    return true;
  }

  /// The call is read outside the queue, so that `add` never waits for a reading.
  bool take_oldest(double wait_ms, std::vector<measurement>& taken) {
    std::unique_lock<std::mutex> held{mutex_};
    if (waiting_.empty()) return false;
    entry oldest = std::move(waiting_.front());
    waiting_.pop_front();
    is_reading_ = true;
    held.unlock();
    const std::size_t before = taken.size();
    has_memory_for([&] {
      measurement result;
      // A read that may wait always flushes, which most calls no longer need.
      if (!oldest.call.read(0, result) && (wait_ms == 0 || !oldest.call.read(wait_ms, result)))
        return;
      result.number = oldest.number;
      taken.push_back(std::move(result));
    });
    held.lock();
    is_reading_ = false;
    if (taken.size() > before) return true;
    if (waiting_.size() >= capacity_ ||
        !has_memory_for([&] { waiting_.push_front(std::move(oldest)); })) {
      ++lost_;
    }
    return false;
  }

  const std::size_t capacity_ = default_capacity;
  std::mutex taking_;
  mutable std::mutex mutex_;  ///< guards the rest
  std::deque<entry> waiting_;
  std::int64_t added_ = 0;
  std::uint64_t lost_ = 0;
  bool is_reading_ = false;
};

using series = basic_series<ticket>;

BUSYTIME_END
