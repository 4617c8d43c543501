// Finds a moment at which cuptiFinalize harms no thread. One that launches a graph meanwhile faults
// on the GPU, and one that is held at the entry of a call crashes. One that is held at the exit of
// a call is safe, unless CUPTI is subscribed to again before it has left.
#pragma once

#include <algorithm>
#include <atomic>
#include <optional>

#include "../../../base/mutex.hpp"
#include "../../threads/call_barrier.hpp"
#include "../idle_probe.hpp"
#include "../library/cupti_api.hpp"

BUSYTIME_BEGIN_DETAIL

class safe_point {
 public:
  struct terms {
    bool holds_threads;    ///< CUPTI is not subscribed to again at once
    nanoseconds patience;  ///< with other threads' calls, and with work in flight
    bool is_last_resort = false;
    cupti::result (*instead)(const cupti_api&) = nullptr;  ///< of cuptiFinalize
  };

  static constexpr const char* in_flight = "work was in flight";
  static constexpr const char* other_threads =
      "other threads were launching, or could have launched graphs";

  safe_point(const driver_api& driver, idle_probe& probe) : driver_{driver}, probe_{probe} {}

  /// Other threads need a moment to come to the ends of their calls.
  static nanoseconds patience_with_threads() {
    return barrier.has_had_other_callers() ? 20 * millisecond : 0;
  }

  void enter(call_barrier::caller& me, bool launches_graph, bool begins_capture) const {
    if (claimant_.load(std::memory_order_relaxed) == &me) return;
    barrier.pass(me, checkpoint::call);
    me.calls.store(me.calls.load(std::memory_order_relaxed) + 1, std::memory_order_release);
    if (launches_graph) me.last_graph_launch.store(now(), std::memory_order_relaxed);
    // The probe would invalidate the capture. This entry has cancelled the attempt already.
    if (begins_capture) barrier.wait_at(me, checkpoint::capture);
  }

  /// Holds the thread while another makes an attempt.
  void leave(call_barrier::caller& me) const {
    me.leave(checkpoint::call);
    if (claimant_.load(std::memory_order_relaxed) != &me) barrier.wait_at(me, checkpoint::exit);
  }

  /// The exits of the calls that are under way may never be reported.
  void on_new_subscription() {
    for (caller* each = barrier.first(); each != nullptr; each = each->next) {
      for (const checkpoint point : {checkpoint::call, checkpoint::work, checkpoint::launch}) {
        each->leave(point);
      }
    }
    costly_failures_ = 0;
    next_attempt_ = 0;
  }

  void begin_capture() { ++captures_; }
  [[nodiscard]] bool has_captures() const { return captures_ > 0; }
  void end_capture() { decrement_unless_zero(captures_); }

  [[nodiscard]] bool is_due() const {
    return captures_ == 0 && claimant_ == nullptr && now() >= next_attempt_;
  }

  /// Calls `action` if that is safe, and then returns null. Otherwise it returns what was in the
  /// way, which is empty if another thread is making an attempt.
  template <class Action>
  const char* attempt(terms given, Action action) {
    const claim alone{claimant_, &barrier.this_caller()};
    if (!alone) return "";
    std::optional<call_barrier::hold> at_exits;
    if (given.holds_threads) at_exits.emplace(barrier, checkpoint::exit);
    const nanoseconds began = now();
    const char* obstacle = find_obstacle(began + given.patience, given.is_last_resort);
    if (obstacle == nullptr) action();
    for (const caller* each = barrier.first(); each != nullptr; each = each->next) {
      if (barrier.holds(*each, checkpoint::exit)) released_at_ = now();
    }
    // Attempts that hold the program up for long become ever rarer.
    const nanoseconds spent = now() - began;
    if (obstacle != nullptr && spent > 10 * millisecond && costly_failures_ < 16)
      ++costly_failures_;
    next_attempt_ = now() + 100 * millisecond + (4 * spent << costly_failures_);
    return obstacle;
  }

  /// Subscribing crashes the threads that have not yet left the finalised CUPTI's callbacks.
  void wait_for_released_threads() const {
    for (const caller* each = barrier.first(); each != nullptr; each = each->next) {
      for (const nanoseconds limit = now() + second; each->is_waiting() && now() < limit;) yield();
    }
    while (now() - 20 * millisecond < released_at_) sleep_for(millisecond);
  }

  /// For the action, as the last thing before it finalises.
  [[nodiscard]] bool is_undisturbed() const {
    return count_calls() == calls_at_probe_ && !barrier.is_another_inside(checkpoint::call);
  }

  /// Calls `action` between attempts.
  template <class Action>
  void exclude(Action action) {
    for (;; sleep_for(100 * microsecond)) {
      if (const claim alone{claimant_, this}; alone) return action();
    }
  }

 private:
  using caller = call_barrier::caller;

  /// As a last resort, a thread that has launched no graph for this long is taken to launch none in
  /// the next 30 ms.
  static constexpr nanoseconds rest_from_graphs = 200 * millisecond;

  class claim {
   public:
    claim(std::atomic<const void*>& claimant, const void* by) : claimant_{claimant} {
      const void* nobody = nullptr;
      is_ours_ = claimant_.compare_exchange_strong(nobody, by);
    }
    claim(const claim&) = delete;
    claim& operator=(const claim&) = delete;
    ~claim() {
      if (is_ours_) claimant_ = nullptr;
    }
    explicit operator bool() const { return is_ours_; }

   private:
    std::atomic<const void*>& claimant_;
    bool is_ours_;
  };

  static std::uint64_t count_calls() {
    std::uint64_t calls = 0;
    for (const caller* each = barrier.first(); each != nullptr; each = each->next) {
      calls += each->calls;
    }
    return calls;
  }

  /// A thread that is not held is trusted only if it has never launched a graph.
  static bool are_others_quiet(bool is_last_resort) {
    const nanoseconds recent = is_last_resort ? now() - rest_from_graphs : -never;
    for (const caller* each = barrier.first(); each != nullptr; each = each->next) {
      if (each->has_passed(checkpoint::call)) return false;
      if (each == call_barrier::known_caller() || barrier.holds(*each, checkpoint::exit)) continue;
      if (each->last_graph_launch > recent) return false;
    }
    return barrier.last_graph_launch_of_ended() <= recent;
  }

  const char* find_obstacle(nanoseconds limit, bool is_last_resort) {
    // No wait makes up for a thread that has launched graphs and ended: another may follow it.
    if (!is_last_resort && barrier.last_graph_launch_of_ended() != -never) return other_threads;
    while (barrier.is_held(checkpoint::exit) && !are_others_quiet(is_last_resort) &&
           now() < limit) {
      sleep_for(50 * microsecond);
    }
    const call_barrier::hold no_captures{barrier, checkpoint::capture};
    calls_at_probe_ = count_calls();
    if (!are_others_quiet(is_last_resort)) return other_threads;
    if (captures_ > 0) return "a graph was being captured";
    const relaxed_capture_mode relaxed{driver_};
    // cuptiFinalize waits for all work. Only CUPTI 12 can meet a driver that lacks the probe.
    const bool is_idle = !probe_.exists() || probe_.is_idle(std::max(limit - now(), millisecond));
    return is_idle ? nullptr : in_flight;
  }

  const driver_api& driver_;
  idle_probe& probe_;
  /// The caller that is making an attempt. Its own calls do not count.
  std::atomic<const void*> claimant_{nullptr};
  std::atomic<nanoseconds> next_attempt_{0}, released_at_{-never};
  std::uint64_t calls_at_probe_ = 0;  ///< under the claim
  std::atomic<int> captures_{0}, costly_failures_{0};
};

BUSYTIME_END_DETAIL
