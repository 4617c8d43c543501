// Gives the measurement of one scope call.
#pragma once

#include <algorithm>
#include <atomic>
#include <optional>
#include <string>
#include <utility>

#include "waiter.hpp"

BUSYTIME_BEGIN_DETAIL

class ticket_reader {
 public:
  ticket_reader(capture& watched, feed& feeder, const waiter& wait)
      : capture_{watched}, feed_{feeder}, wait_{wait} {}

  /// Returns whether the measurement is final.
  bool read(thread_state& me, abi::handle ticket, double timeout_ms, measurement& result) {
    capture_.look_for_failed_init(me);
    const bool done = find(me, ticket, timeout_ms);
    last_poll.unfinished = done ? std::nullopt : std::optional{ticket.call};
    if (!done && timeout_ms >= 0) return false;
    feed_.look_for_neighbours(me, second);
    const std::string why = capture_.why_untraced();
    loss_set lost;
    feed_.read([&](analyzer& analysis) { result = analysis.measure(ticket.call, why, lost); });
    if (capture_.events.init_error != cu::success) {
      // The analysis may have closed the call before CUDA turned out to have no device.
      result.host = std::exchange(result, {}).host;
      lost = {};
      lost.add(loss::call_untraced, why);
    }
    capture_.log.add_fault(lost, loss::fault);
    lost.conclude(result);
    return done;
  }

 private:
  static constexpr nanoseconds longest_rest = 5 * millisecond;

  /// The call that this thread last asked for, if that was in vain, with the thread's latest kernel
  /// and all threads' waits at that time.
  struct poll {
    std::optional<abi::id> unfinished;
    std::uint64_t waits;
    std::uint32_t kernel;
  };
  static inline thread_local poll last_poll{};

  bool find(thread_state& me, abi::handle ticket, double timeout_ms) {
    if (capture_.state.is_paused()) {
      // A call inside a pause needs no records, and so no flush.
      feed_.pump_notes();
      if (has_final(ticket)) return true;
    }
    const std::uint64_t waits = capture_.callbacks.waits;
    const bool has_waited = std::exchange(last_poll.waits, waits) != waits;
    const bool asks_again = last_poll.unfinished == ticket.call;
    const std::uint32_t kernel = me.last_kernel.load(std::memory_order_relaxed);
    const bool spins = std::exchange(last_poll.kernel, kernel) == kernel && asks_again;
    if (has_waited || spins || timeout_ms != 0 || !capture_.state.has_records()) {
      return fetch(me, ticket, timeout_ms, has_waited ? flush_need::needed : flush_need::polling);
    }
    // The worker holds the analysis for milliseconds, and a thread that polls often will be back.
    // Any other call may have been final since before a synchronise.
    if (asks_again && feed_.is_busy() && is_resting(now(), next_fetch_)) return false;
    return has_final(ticket) || fetch_events(me, ticket) || fetch_within_budget(me, ticket);
  }

  /// A call that has all its records needs no flush, and so no part of the budget.
  bool fetch_events(thread_state& me, abi::handle ticket) const {
    event_pair* pair = capture_.scopes.pair_of(ticket);
    if (pair == nullptr) return false;
    bool has_records = false;
    feed_.read([&](analyzer& analysis) { has_records = analysis.has_records(ticket.call); });
    if (!has_records || !capture_.events.read(me, *pair, ticket.call)) return false;
    feed_.pump_notes();
    return has_final(ticket);
  }

  [[nodiscard]] bool has_final(abi::handle ticket) const {
    bool done = true;
    feed_.read([&](analyzer& analysis) { done = analysis.has_final(ticket.call); });
    return done;
  }

  static bool is_resting(nanoseconds time, nanoseconds until) {
    if (time < until) early_flushes::rely_on_polls(time + longest_rest);
    return time < until;
  }

  /// A flush takes longer than several launches. So polls between launches, on all threads
  /// together, flush for at most a small share of the time, and otherwise leave it to the worker.
  bool fetch_within_budget(thread_state& me, abi::handle ticket) {
    constexpr nanoseconds share = 32;
    const nanoseconds began = now();
    nanoseconds due = next_fetch_;
    // A thread that loses the exchange gets the winner's `due`.
    do {
      if (is_resting(began, due)) return false;
    } while (!next_fetch_.compare_exchange_strong(due, began + longest_rest));
    const bool done = fetch(me, ticket, 0, flush_need::routine);
    const nanoseconds ended = now();
    next_fetch_ = ended + std::min(share * (ended - began), longest_rest);
    return done;
  }

  bool fetch(thread_state& me, abi::handle ticket, double timeout_ms, flush_need need) const {
    event_pair* pair = capture_.scopes.pair_of(ticket);
    bool done = true;
    const auto check = [&] {
      capture_.cupti.activity.flush(me, std::exchange(need, flush_need::polling));
      feed_.pump(me, true);
      feed_.read([&](analyzer& analysis) {
        done = analysis.is_final(ticket.call);
        if (!done) analysis.catch_up();
      });
      return done;
    };
    bool checked = false;
    wait_.until(timeout_ms, [&] {
      checked = pair == nullptr || capture_.events.read(me, *pair, ticket.call);
      return checked && check();
    });
    return checked ? done : timeout_ms < 0 && check();
  }

  capture& capture_;
  feed& feed_;
  const waiter& wait_;
  std::atomic<nanoseconds> next_fetch_{0};
};

BUSYTIME_END_DETAIL
