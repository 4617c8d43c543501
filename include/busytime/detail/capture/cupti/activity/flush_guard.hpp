// Keeps flushes and launches apart. With buffers per thread, a launch reserves its record without a
// lock. If its thread loses the CPU just then, another thread's flush can take the buffer away, and
// CUPTI crashes or drops the record. The reservation can't be seen, but the call around it can.
#pragma once

#include <algorithm>
#include <atomic>

#include "../../../os/thread_probe.hpp"
#include "../../threads/call_barrier.hpp"

BUSYTIME_BEGIN_DETAIL

enum class flush_need : std::uint8_t {
  spare,    ///< not worth holding up a thread that is launching
  routine,  ///< it may be left out
  polling,  ///< the same, and the caller will ask again at once
  needed,   ///< the program may know that some work has finished, or is about to add to a buffer
  forced,   ///< also hands over running kernels, whose real records then never come
};

class flush_guard {
 public:
  /// Calls `flush` while no other thread is likely to be reserving a record. One that is needed is
  /// left out only if another thread's does as well, or is stuck.
  template <class Flush>
  void keep_out(flush_need need, Flush flush) {
    const nanoseconds asked = now();
    if (need == flush_need::polling && asked < next_poll_) return;
    if (need == flush_need::spare && count_others(is_launching) > 0) return;
    for (;;) {
      const attempt outcome = try_flush(need, flush);
      if (outcome == attempt::flushed || need < flush_need::needed) return;
      if (outcome == attempt::not_drained) sleep_for(longest_drain);  // the others' turn
      for (; barrier.is_held(launch); yield()) {
        if (now() - asked > second) return need == flush_need::forced ? flush() : void();
      }
      if (need == flush_need::needed && last_flush_ > asked) return;
    }
  }

  /// For a flush that is about to free what describes a buffer of this thread. If that was passed
  /// over, it may have woken since and be about to use it. Waiting for it to move on turns a crash
  /// into a lost record.
  static void wait_for_reservation(int linux_id) {
    // A count, as the whole process may be stopped meanwhile. Each sleep takes about 60 us.
    constexpr int most_sleeps = 4000;
    const caller* owner = barrier.first();
    while (owner != nullptr && owner->linux_id != linux_id) owner = owner->next;
    if (owner == nullptr || !barrier.is_held(launch) || !barrier.is_inside(*owner, launch)) return;
    const nanoseconds began = now(), enough = cpu_time_of(linux_id) + short_call;
    for (int sleeps = 0; barrier.is_inside(*owner, launch) && cpu_time_of(linux_id) < enough;) {
      if (now() - began < 2 * short_call) continue;
      if (++sleeps > most_sleeps || !is_awake(linux_id)) return;
      sleep_for(microsecond);
    }
  }

 private:
  using caller = call_barrier::caller;
  enum class attempt : std::uint8_t { flushed, held_by_another, not_drained };

  static constexpr checkpoint launch = checkpoint::launch;
  static constexpr nanoseconds short_call = 30 * microsecond, long_call = 100 * microsecond;
  static constexpr nanoseconds longest_drain = millisecond;

  template <class Flush>
  attempt try_flush(flush_need need, Flush& flush) {
    const call_barrier::hold held{barrier, launch};
    if (!held) return attempt::held_by_another;
    const errno_guard keep;
    const bool is_clear = drain(held.began) || give_up_draining();
    if (is_clear) {
      failed_drains_ = 0;
      const nanoseconds began = now();
      flush();
      last_flush_ = began;
    }
    // Polls take at most a fifth of the other threads' time.
    if (need == flush_need::polling && (!is_clear || count_others(is_held_up) > 0)) {
      const nanoseconds ended = now();
      next_poll_ = ended + 4 * std::min(ended - held.began, longest_drain);
    }
    return is_clear ? attempt::flushed : attempt::not_drained;
  }

  /// Waits for the calls that have begun. One may be blocked for good, on a full queue or in a
  /// synchronous copy. So a thread is passed over if it stays in its call although it has run for
  /// longer than a launch takes, or sleeps. It never yields, which could cost a whole time slice.
  static bool drain(nanoseconds began) {
    std::uint32_t inside = 0;
    while ((inside = count_others(is_awaited)) > 0 && now() - began < short_call) continue;
    if (inside == 0) return true;
    for (caller* each = barrier.first(); each != nullptr; each = each->next) {
      each->cpu_time_at_hold = is_awaited(*each) ? cpu_time_of(each->linux_id) : never;
    }
    do {
      sleep_for(microsecond);  // a thread that shares this CPU needs it
      const std::uint32_t before = std::exchange(inside, count_others(is_awaited));
      // While calls still end, the sleepers may just be queueing for the driver's lock.
      if (inside == 0 || (inside == before && count_others(may_be_reserving) == 0)) return true;
    } while (now() - began < longest_drain);
    return false;
  }

  /// Blocked threads that spin on too few CPUs may never all be seen to run. In the end, their
  /// current calls are no longer waited for.
  bool give_up_draining() {
    constexpr int most_failed_drains = 25;
    if (++failed_drains_ < most_failed_drains) return false;
    for (caller* each = barrier.first(); each != nullptr; each = each->next) {
      if (barrier.is_inside(*each, launch)) each->give_up_on(launch);
    }
    return true;
  }

  static bool is_launching(const caller& thread) { return thread.has_passed(launch); }
  static bool is_held_up(const caller& thread) { return barrier.holds(thread, launch); }

  static bool is_awaited(const caller& thread) {
    return barrier.is_inside(thread, launch) && !thread.is_given_up_on(launch);
  }

  static bool may_be_reserving(const caller& thread) {
    return is_awaited(thread) &&
           cpu_time_of(thread.linux_id) - long_call < thread.cpu_time_at_hold &&
           is_awake(thread.linux_id);
  }

  static std::uint32_t count_others(bool (*counts)(const caller&)) {
    std::uint32_t count = 0;
    const caller* const me = call_barrier::known_caller();
    for (const caller* each = barrier.first(); each != nullptr; each = each->next) {
      if (each != me && counts(*each)) ++count;
    }
    return count;
  }

  alignas(64) std::atomic<nanoseconds> last_flush_{0};  ///< when the last finished one began
  std::atomic<nanoseconds> next_poll_{0};
  int failed_drains_ = 0;  ///< in a row; used under the hold
};

BUSYTIME_END_DETAIL
