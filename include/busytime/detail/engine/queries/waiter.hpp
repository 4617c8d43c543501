// Waits for records and events, by polling.
#pragma once

#include <algorithm>

#include "../feed.hpp"
#include "../settings.hpp"

BUSYTIME_BEGIN_DETAIL

/// Asked between this thread's polls, with no lock held.
inline thread_local abi::wait_check gives_up_waiting = nullptr;

class waiter {
 public:
  waiter(capture& watched, feed& feeder, const live_settings& settings)
      : capture_{watched}, feed_{feeder}, settings_{settings} {}

  /// Polls without sleeping at first, as a sleep would add to a short wait's latency. A negative
  /// `timeout_ms` stands for the one in the settings.
  template <class Done>
  void until(double timeout_ms, Done done) const {
    constexpr nanoseconds between_polls = 20 * microsecond, eager = 200 * millisecond;
    const nanoseconds began = now();
    const nanoseconds deadline = began + patience(timeout_ms);
    for (nanoseconds time = began; !done(); time = now()) {
      if (thread_state* me = capture_.threads.current()) capture_.cupti.calls.faults.look(*me);
      if (now() >= deadline) return;
      if (gives_up_waiting != nullptr && gives_up_waiting()) return;
      if (time - began > eager) sleep_for(std::min((time - began) / 2000, millisecond));
      while (now() < time + between_polls) yield();
    }
  }

  /// Waits for the records, events and samples of what was launched so far.
  void for_all_work(thread_state& me, double timeout_ms) const {
    capture_.look_for_failed_init(me);
    const tick asked = stamp();
    const nanoseconds began = now() + microsecond;  // notes' times are interpolated
    flush_need need = flush_need::needed;
    until(timeout_ms, [&] {
      capture_.events.read_all(me);
      const bool events_read = !capture_.events.has_unread(asked);
      capture_.cupti.activity.flush(me, std::exchange(need, flush_need::polling));
      feed_.pump(me);
      return events_read && feed_.pending(began) == 0;
    });
    feed_.look_for_neighbours(me, timeout_ms != 0 ? 100 * millisecond : second);
    if (capture_.samplers.any()) for_samples(me, began + patience(timeout_ms));
  }

  [[nodiscard]] nanoseconds patience(double timeout_ms) const {
    constexpr double longest_ms = 1e12;
    const double asked_ms = timeout_ms < 0 ? settings_.timeout_ms.load() : timeout_ms;
    const double limit_ms =
        asked_ms > 0 && !capture_.left_cuda ? std::min(asked_ms, longest_ms) : 0;
    return static_cast<nanoseconds>(limit_ms * millisecond);
  }

 private:
  /// A sampler that is far behind the last operation is stuck, and is not waited for.
  void for_samples(thread_state& me, nanoseconds deadline) const {
    constexpr nanoseconds latest_sample = 500 * millisecond;
    sampler_set& samplers = capture_.samplers;
    const nanoseconds asked = now(), work_until = samplers.work_until();
    const auto is_awaited = [&] {
      const nanoseconds time = now();
      return time < deadline &&
             ((time < work_until + latest_sample && !samplers.have_passed(work_until)) ||
              (time < asked + energy_meter::step && samplers.hold_energy_from_before(asked)));
    };
    if (now() >= deadline) return;
    for (; is_awaited(); sleep_for(millisecond)) samplers.hurry();
    feed_.pump(me);
  }

  capture& capture_;
  feed& feed_;
  const live_settings& settings_;
};

BUSYTIME_END_DETAIL
