// Says when a pause may get rid of CUPTI's cost, for `options::detach`, and why it has not.
#pragma once

#include <algorithm>
#include <atomic>
#include <string>

#include "../cupti/tracer.hpp"

BUSYTIME_BEGIN_DETAIL

/// Except for the const functions, it is used under the session's lock.
class detach_policy {
 public:
  enum class way : std::uint8_t { not_now, disable_records, finalize_at_scope };

  detach_policy(tracer& cupti, const options& settings)
      : cupti_{cupti}, may_finalize_{!settings.detach_records} {}

  void begin_pause() {
    first_idle_ = never;
    next_attempt_ = 0;
    obstacle_ = "the program did not synchronise";
    paused_at_ = now();
  }

  void end_pause() {
    paused_at_ = never;
    if (first_idle_ != never) waited_ += now() - first_idle_;
  }

  /// An attempt costs a flush, so they are spread out.
  [[nodiscard]] bool is_due() const { return now() >= next_attempt_; }

  /// After a synchronise of the program's and a flush, while `others` holds `checkpoint::work`.
  way choose(nanoseconds began, const call_barrier::hold& others) {
    if (const char* obstacle = find_obstacle()) return try_later(began, obstacle);
    if (first_idle_ == never) first_idle_ = began;
    // Once a graph has been replayed with the records disabled, cuptiFinalize makes it fault.
    may_finalize_ = is_safe_to_finalize() && waited_ + began - first_idle_ < patience;
    if (may_finalize_) {
      try_later(began, "no scope opened between a synchronise and the next launch");
      return way::finalize_at_scope;
    }
    return others.has_expired() ? try_later(began, launching) : way::disable_records;
  }

  /// At that scope, with our readers out.
  bool can_finalize_now(thread_state& me, nanoseconds began) {
    const own_calls ours{me};
    if (is_safe_to_finalize() && !cupti_.events.streams.has_captures() &&
        cupti_.guard.probe.is_idle() && cupti_.has_read_all() && !barrier.has_had_other_callers()) {
      return true;
    }
    try_later(began, "work was in flight at the scope after every synchronise");
    return false;
  }

  void after_finalizing(bool succeeded) {
    may_finalize_ = succeeded;
    waited_ = 0;
    first_idle_ = never;
  }

  /// Empty unless the current pause has lasted for a while.
  [[nodiscard]] std::string why_attached() const {
    if (paused_at_ > now() - 50 * millisecond) return {};
    return concat({"CUPTI stayed attached during a pause, as ", obstacle_.load()});
  }

 private:
  /// How long pauses wait for a chance to finalise, before records are disabled instead.
  static constexpr nanoseconds patience = 250 * millisecond;
  static constexpr const char* launching = "another thread was launching at every synchronise";
  static constexpr const char* in_flight = "work was in flight at every synchronise";

  way try_later(nanoseconds began, const char* obstacle) {
    obstacle_ = obstacle;
    const nanoseconds time = now();
    next_attempt_ = time + std::min(50 * (time - began), 10 * millisecond);
    return way::not_now;
  }

  /// Null if we know of no work in flight, and no thread can launch any. Disabling records with
  /// work in flight can end CUPTI's recording for good, and stalls launches for seconds.
  [[nodiscard]] const char* find_obstacle() const {
    const bool is_launching = barrier.is_another_inside(checkpoint::work);
    if (!cupti_.activity.buffers.are_all_back()) return in_flight;
    if (is_launching) return launching;
    if (cupti_.events.streams.has_captures()) return "a graph was being captured";
    if (cupti_.can_probe()) return cupti_.guard.probe.is_idle() ? nullptr : in_flight;
    return cupti_.api.release->has(cupti::disabling_waits)
               ? "this CUPTI would wait for work in flight, and busytime can't rule that out here"
               : nullptr;
  }

  /// Another thread's launch during cuptiFinalize can crash the process or fault on the GPU, and
  /// nothing can hold it back. A graph with a conditional node has no records afterwards.
  [[nodiscard]] bool is_safe_to_finalize() const {
    return may_finalize_ && cupti_.can_restart() && !barrier.has_had_other_callers() &&
           !cupti_.calls.graphs.uses_conditionals() && cupti_.can_probe();
  }

  tracer& cupti_;
  std::atomic<nanoseconds> next_attempt_{0}, paused_at_{never};
  std::atomic<const char*> obstacle_{""};
  nanoseconds first_idle_ = never;  ///< in this pause
  nanoseconds waited_ = 0;          ///< from then on, in the earlier ones since it last finalised
  bool may_finalize_;
};

BUSYTIME_END_DETAIL
