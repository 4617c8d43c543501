// Keeps flushes and launches apart. With buffers per thread, a launch reserves its record without a
// lock. If its thread loses the CPU just then, another thread's flush can take the buffer away, and
// CUPTI crashes or drops the record. The reservation can't be seen, but the call around it can.
#pragma once

#include <algorithm>
#include <atomic>

#include "../../../os/thread_probe.hpp"
#include "../../threads/thread_registry.hpp"

BUSYTIME_BEGIN_DETAIL

enum class flush_need : std::uint8_t {
  spare,    ///< not worth holding up a thread that is launching
  routine,  ///< it may be left out
  polling,  ///< the same, and the caller will ask again at once
  needed,   ///< the program may know that some work has finished, or is about to add to a buffer
  forced,   ///< also hands over running kernels, whose real records then never come
};

class flush_barrier {
 public:
  explicit flush_barrier(const thread_registry& threads) : threads_{threads} {}

  /// Precedes a call that may make records. It waits for at most one flush.
  void enter(thread_state& me) {
    me.launch_state = launching;
    if (const nanoseconds until = held_until_; until != 0) wait_for(until, me);
  }

  static void leave(thread_state& me) { me.launch_state.store(0, std::memory_order_release); }

  /// Calls `flush` while no other thread is likely to be reserving a record. One that is needed is
  /// left out only if another thread's does as well, or is stuck.
  template <class Flush>
  void keep_out(const thread_state& me, flush_need need, Flush flush) {
    const nanoseconds asked = now();
    if (need == flush_need::polling && asked < next_poll_) return;
    const auto is_busy = [](const thread_state& each) { return each.launch_state != 0; };
    if (need == flush_need::spare && count_others(me, is_busy) > 0) return;
    for (;;) {
      const attempt outcome = try_flush(me, need, flush);
      if (outcome == attempt::flushed || need < flush_need::needed) return;
      if (outcome == attempt::not_drained) sleep_for(longest_drain);  // the others' turn
      for (; held_until_ != 0; yield()) {
        if (now() - asked > second) return need == flush_need::forced ? flush() : void();
      }
      if (need == flush_need::needed && last_flush_ > asked) return;
    }
  }

  /// For a flush that is about to free what describes a buffer of `owner`. If that thread was
  /// passed over, it may have woken since and be about to use it. Waiting for it to move on turns a
  /// crash into a lost record.
  void wait_for_reservation(const thread_state& owner) const {
    // A count, as the whole process may be stopped meanwhile. Each sleep takes about 60 us.
    constexpr int most_sleeps = 4000;
    if (held_until_ == 0 || !is_in_call(owner)) return;
    const nanoseconds began = now(), enough = cpu_time_of(owner.linux_id) + short_call;
    for (int sleeps = 0; is_in_call(owner) && cpu_time_of(owner.linux_id) < enough;) {
      if (now() - began < 2 * short_call) continue;
      if (++sleeps > most_sleeps || !is_awake(owner.linux_id)) return;
      sleep_for(microsecond);
    }
  }

 private:
  enum class attempt : std::uint8_t { flushed, held_by_another, not_drained };

  /// A thread's `launch_state` is one of these, 0 outside a call, or the `held_until_` that it
  /// waits for.
  static constexpr nanoseconds launching = 1, given_up_on = 2;
  /// A flush may be stuck in the driver, behind work that needs the launch.
  static constexpr nanoseconds longest_hold = 20 * millisecond;
  static constexpr nanoseconds short_call = 30 * microsecond, long_call = 100 * microsecond;
  static constexpr nanoseconds longest_drain = millisecond;

  /// Keeps launches from beginning. One at a time.
  class hold {
   public:
    explicit hold(std::atomic<nanoseconds>& held_until) : held_until_{held_until} {
      nanoseconds free = 0;
      is_ours_ = held_until_.compare_exchange_strong(free, began + longest_hold);
    }
    hold(const hold&) = delete;
    hold& operator=(const hold&) = delete;
    ~hold() {
      if (is_ours_) held_until_ = 0;
    }

    explicit operator bool() const { return is_ours_; }

    const nanoseconds began = now();

   private:
    std::atomic<nanoseconds>& held_until_;
    bool is_ours_;
  };

  /// A later hold takes the thread for one whose launch has begun, even before it has woken.
  [[gnu::noinline]] void wait_for(nanoseconds until, thread_state& me) const {
    me.launch_state = until;
    while (held_until_ == until && now() < until) yield();
    me.launch_state = launching;
  }

  template <class Flush>
  attempt try_flush(const thread_state& me, flush_need need, Flush& flush) {
    const hold held{held_until_};
    if (!held) return attempt::held_by_another;
    const errno_guard keep;
    const bool is_clear = drain(me, held.began) || give_up_draining(me);
    if (is_clear) {
      failed_drains_ = 0;
      const nanoseconds began = now();
      flush();
      last_flush_ = began;
    }
    // Polls take at most a fifth of the other threads' time.
    const auto is_held = [this](const thread_state& each) {
      return each.launch_state == held_until_;
    };
    if (need == flush_need::polling && (!is_clear || count_others(me, is_held) > 0)) {
      const nanoseconds ended = now();
      next_poll_ = ended + 4 * std::min(ended - held.began, longest_drain);
    }
    return is_clear ? attempt::flushed : attempt::not_drained;
  }

  /// Waits for the calls that have begun. One may be blocked for good, on a full queue or in a
  /// synchronous copy. So a thread is passed over if it stays in its call although it has run for
  /// longer than a launch takes, or sleeps. It never yields, which could cost a whole time slice.
  bool drain(const thread_state& me, nanoseconds began) {
    const auto is_inside = [this](const thread_state& each) {
      return is_in_call(each) && each.launch_state != given_up_on;
    };
    std::uint32_t inside = 0;
    while ((inside = count_others(me, is_inside)) > 0 && now() - began < short_call) continue;
    if (inside == 0) return true;
    for_others(me, [&](thread_state& each) {
      each.cpu_time_at_drain = is_inside(each) ? cpu_time_of(each.linux_id) : never;
    });
    const auto may_be_reserving = [&](const thread_state& each) {
      return is_inside(each) && cpu_time_of(each.linux_id) - long_call < each.cpu_time_at_drain &&
             is_awake(each.linux_id);
    };
    do {
      sleep_for(microsecond);  // a thread that shares this CPU needs it
      const std::uint32_t before = std::exchange(inside, count_others(me, is_inside));
      // While calls still end, the sleepers may just be queueing for the driver's lock.
      if (inside == 0 || (inside == before && count_others(me, may_be_reserving) == 0)) return true;
    } while (now() - began < longest_drain);
    return false;
  }

  /// Blocked threads that spin on too few CPUs may never all be seen to run. In the end, their
  /// current calls are no longer waited for.
  bool give_up_draining(const thread_state& me) {
    constexpr int most_failed_drains = 25;
    if (++failed_drains_ < most_failed_drains) return false;
    for_others(me, [](thread_state& each) {
      nanoseconds state = launching;
      each.launch_state.compare_exchange_strong(state, given_up_on);
    });
    return true;
  }

  [[nodiscard]] bool is_in_call(const thread_state& thread) const {
    const nanoseconds state = thread.launch_state;
    return state != 0 && state != held_until_;
  }

  template <class Action>
  void for_others(const thread_state& me, Action action) const {
    for (std::uint32_t i = 0; i < threads_.count(); ++i) {
      if (i != me.number) action(*threads_.by_number(i));
    }
  }

  template <class Condition>
  std::uint32_t count_others(const thread_state& me, Condition holds) const {
    std::uint32_t count = 0;
    for_others(me, [&](const thread_state& each) { count += holds(each) ? 1U : 0U; });
    return count;
  }

  const thread_registry& threads_;
  alignas(64) std::atomic<nanoseconds> held_until_{0};
  alignas(64) std::atomic<nanoseconds> last_flush_{0};  ///< when the last finished one began
  std::atomic<nanoseconds> next_poll_{0};
  int failed_drains_ = 0;  ///< in a row; used under the hold
};

BUSYTIME_END_DETAIL
