// The flushes that the program's threads make ahead of need: after a ticket, and before a wait.
#pragma once

#include <algorithm>

#include "activity_reader.hpp"

BUSYTIME_BEGIN_DETAIL

class early_flushes {
 public:
  explicit early_flushes(activity_reader& activity) : activity_{activity} {}

  /// Makes the thread's next launch start a new buffer, so that the ticket's records need not wait
  /// for later work.
  void on_ticket(thread_state& me, std::uint64_t ticket) const {
    if (own.polls_until != 0 && now() < own.polls_until) return;
    own.polls_until = 0;
    own.ticket = ticket;
    own.flushes_at_ticket = activity_.flushes;
    me.has_deferred_work = true;
  }

  static void on_ticket_dropped(std::uint64_t ticket) {
    if (own.ticket == ticket) own.ticket = 0;
  }

  /// The thread polls so often that the polls' flushes do for its tickets.
  static void rely_on_polls(nanoseconds until) { own.polls_until = until; }

  /// With the thread's deferred work.
  void after_ticket(thread_state& me) const {
    if (std::exchange(own.ticket, 0) == 0 || own.flushes_at_ticket != activity_.flushes) return;
    flush_within(me, flush_need::needed, own.ticket_budget, millisecond, 64);
  }

  /// A kernel's fault takes the times of all work that CUPTI has not looked at yet with it, and a
  /// thread that is about to wait has the time to spare.
  void before_wait(thread_state& me) const {
    flush_within(me, flush_need::spare, own.wait_budget, 20 * millisecond, 16);
  }

 private:
  struct thread_flushes {
    std::uint64_t ticket, flushes_at_ticket;
    nanoseconds polls_until, ticket_budget, wait_budget;
  };
  static inline thread_local thread_flushes own{};

  /// A flush can take 0.4 ms, so a thread may have a `burst` of them and then one per `period`.
  void flush_within(thread_state& me, flush_need need, nanoseconds& budget, nanoseconds period,
                    int burst) const {
    if (me.buffers_in_use.load(std::memory_order_relaxed) == 0) return;
    const nanoseconds time = now();
    if (budget > time + burst * period) return;
    budget = std::max(budget, time) + period;
    me.log.guarded([&] { activity_.flush(me, need); });
  }

  activity_reader& activity_;
};

BUSYTIME_END_DETAIL
