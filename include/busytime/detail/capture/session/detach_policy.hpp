// Says how a pause is to get rid of CUPTI's cost, when to try, and why it has not succeeded.
#pragma once

#include <algorithm>
#include <atomic>
#include <string>

#include "../cupti/tracer.hpp"

BUSYTIME_BEGIN_DETAIL

/// Except for the const functions, it is used under the session's lock.
class detach_policy {
 public:
  detach_policy(tracer& cupti, const options& settings)
      : cupti_{cupti},
        settings_{settings},
        // Without callbacks, the call that opens the window would go unseen.
        may_finalize_{!settings.detach_records && settings.window != "profiler"} {}

  /// A pause has begun, or is to end.
  void begin(const char* obstacle) {
    next_attempt_ = 0;
    failures_ = 0;
    obstacle_ = obstacle;
    began_ = now();
  }

  [[nodiscard]] bool is_due() const { return now() >= next_attempt_; }
  [[nodiscard]] nanoseconds waited() const { return now() - began_; }

  [[nodiscard]] const char* obstacle() const { return obstacle_; }

  /// Attempts that fail take at most a twentieth of the time, and ever less under a budget.
  void try_later(nanoseconds attempted, const char* obstacle) {
    if (*obstacle != '\0') obstacle_ = obstacle;
    next_attempt_ = now() + (20 * (now() - attempted) << failures_);
    if (!settings_.budget.empty() && failures_ < 6) ++failures_;
  }

  [[nodiscard]] bool may_finalize() const {
    return may_finalize_ && cupti_.can_restart() && cupti_.can_probe();
  }

  /// Other threads were in the way. If that goes on, pauses disable the records instead, after
  /// which CUPTI can never be finalised. With a release that leaks, a budget is no reason for that.
  void on_threads_in_way() {
    failing_since_ = std::min(failing_since_, now());
    if (!settings_.detach && cupti_.api.release->has(cupti::leaks)) return;
    if (now() - failing_since_ > (settings_.detach ? 1 : 30) * second) may_finalize_ = false;
  }
  void on_finalized() { failing_since_ = never; }

  /// Null if we know of no work in flight, and no thread can launch any while `others` holds
  /// `checkpoint::work`. Disabling records with work in flight can end CUPTI's recording for good,
  /// and stalls launches for seconds.
  [[nodiscard]] const char* why_not_disable(const call_barrier::hold& others) const {
    constexpr const char* launching = "another thread was launching at every synchronise";
    const bool is_launching = barrier.is_another_inside(checkpoint::work);
    if (!cupti_.activity.buffers.are_all_back()) return safe_point::in_flight;
    if (is_launching) return launching;
    if (cupti_.events.streams.has_captures() || cupti_.guard.point.has_captures())
      return "a graph was being captured";
    if (cupti_.can_probe() && !cupti_.guard.census.may_hide_capture()) {
      if (!cupti_.guard.probe.is_idle()) return safe_point::in_flight;
    } else if (cupti_.api.release->has(cupti::disabling_waits)) {
      return "this CUPTI would wait for work in flight, and busytime can't rule that out here";
    }
    return others.has_expired() ? launching : nullptr;
  }

 private:
  tracer& cupti_;
  const options& settings_;
  std::atomic<nanoseconds> next_attempt_{0}, began_{0};
  std::atomic<const char*> obstacle_{""};
  nanoseconds failing_since_ = never;
  unsigned failures_ = 0;
  bool may_finalize_;
};

BUSYTIME_END_DETAIL
