// Gives the measurement of one scope call.
#pragma once

#include <algorithm>
#include <atomic>
#include <string>

#include "waiter.hpp"

BUSYTIME_BEGIN_DETAIL

class ticket_reader {
 public:
  ticket_reader(capture& watched, feed& feeder, const waiter& wait)
      : capture_{watched}, feed_{feeder}, wait_{wait} {}

  /// Returns whether the measurement is final.
  bool read(thread_state& me, abi::handle ticket, double timeout_ms, measurement& result) {
    capture_.look_for_failed_init(me);
    poll_budget& budget = timeout_ms == abi::no_hurry ? patient_ : prompt_;
    if (timeout_ms == abi::no_hurry) timeout_ms = 0;
    const bool done = find(me, ticket, timeout_ms, budget);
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
  /// What this thread last asked for, with its latest kernel and all threads' waits at that time.
  struct poll {
    std::uint64_t ticket, waits;
    std::uint32_t kernel;
    nanoseconds time;
  };
  static inline thread_local poll last_poll{};

  /// A flush takes longer than several launches. So polls between launches, on all threads
  /// together, flush for at most a small share of the time, and otherwise leave it to the worker.
  struct poll_budget {
    nanoseconds share, longest_rest;
    std::atomic<nanoseconds> next_fetch{0};
  };

  bool find(thread_state& me, abi::handle ticket, double timeout_ms, poll_budget& budget) {
    if (capture_.state.is_paused()) {
      // A call inside a pause needs no records, and so no flush.
      feed_.pump_notes();
      if (has_final(ticket)) return true;
    }
    const std::uint64_t waits = capture_.callbacks.waits;
    const bool has_waited = std::exchange(last_poll.waits, waits) != waits;
    const bool is_repeated = last_poll.ticket == ticket.call;
    const bool spins = is_spinning(me, ticket.call);
    if (has_waited || spins || timeout_ms != 0 || !capture_.state.has_records()) {
      return fetch(me, ticket, timeout_ms, has_waited ? flush_need::needed : flush_need::polling);
    }
    if (&budget == &patient_ && is_repeated && polls_often() && feed_.is_analysing()) return false;
    return has_final(ticket) || fetch_events(me, ticket) || fetch_within_budget(me, ticket, budget);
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

  /// Such a thread does better to ask again than to wait for the worker's lock.
  static bool polls_often() {
    const nanoseconds time = now();
    return time - std::exchange(last_poll.time, time) < millisecond;
  }

  static bool is_spinning(const thread_state& me, std::uint64_t ticket) {
    const std::uint32_t kernel = me.last_kernel.load(std::memory_order_relaxed);
    const bool same_ticket = std::exchange(last_poll.ticket, ticket) == ticket;
    return std::exchange(last_poll.kernel, kernel) == kernel && same_ticket;
  }

  bool fetch_within_budget(thread_state& me, abi::handle ticket, poll_budget& budget) const {
    const nanoseconds began = now();
    nanoseconds due = budget.next_fetch;
    if (began < due ||
        !budget.next_fetch.compare_exchange_strong(due, began + budget.longest_rest)) {
      early_flushes::rely_on_polls(began + budget.longest_rest);
      return false;
    }
    const bool done = fetch(me, ticket, 0, flush_need::routine);
    const nanoseconds ended = now();
    budget.next_fetch = ended + std::min(budget.share * (ended - began), budget.longest_rest);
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
  /// A rest longer than the worker's leaves it the analysis too, which a fetch would otherwise do.
  poll_budget prompt_{32, 5 * millisecond}, patient_{64, 50 * millisecond};
};

BUSYTIME_END_DETAIL
