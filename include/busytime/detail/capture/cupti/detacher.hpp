// Makes a pause cheaper than CUPTI's tracing, for `options::detach`. docs/sampling.md describes the
// two ways, and the failures that rule out simpler ones.
#pragma once

#include <algorithm>
#include <atomic>
#include <string>

#include "../../../options.hpp"
#include "../../../report/sources.hpp"
#include "activity/activity_source.hpp"
#include "callbacks/api_call_watcher.hpp"
#include "callbacks/call_barrier.hpp"
#include "guard/release_guard.hpp"
#include "subscription.hpp"

BUSYTIME_BEGIN_DETAIL

/// Keeps our own threads out of CUPTI and the driver while CUPTI is finalised.
class readers_out {
 public:
  readers_out(activity_source& activity, event_pool& events)
      : activity_{activity},
        events_{events},
        no_events_{events.readers.shut()},
        no_records_{activity.between_restarts.shut()} {}
  readers_out(const readers_out&) = delete;
  readers_out& operator=(const readers_out&) = delete;
  ~readers_out() {
    activity_.between_restarts.reopen();
    events_.readers.reopen();
  }

  explicit operator bool() const { return no_events_ && no_records_; }

 private:
  activity_source& activity_;
  event_pool& events_;
  bool no_events_, no_records_;
};

/// Except for the const functions, it is used under the tracer's lock.
class detacher {
 public:
  detacher(const driver_api& driver, const cupti_api& api, subscription& subscribed,
           activity_source& activity, api_call_watcher& calls, call_barrier& barrier,
           event_pool& events, release_guard& guard)
      : driver_{driver},
        api_{api},
        subscription_{subscribed},
        activity_{activity},
        calls_{calls},
        barrier_{barrier},
        events_{events},
        guard_{guard},
        probe_{guard.probe} {}

  /// Graphs from before a `late` trace may have conditional nodes, or be in the middle of capture.
  void switch_on(thread_state& me, const options& settings, bool late) {
    knows_graphs_ = subscription_.sees_lifetimes() &&
                    (!late || calls_.graphs.next_id(me) == graph_watcher::first_id);
    may_finalize_ = !settings.detach_records && !settings.memory && !settings.unified_memory &&
                    api_.finalize != nullptr && !api_.release->has(cupti::needs_pinned_memory);
    if (may_finalize_) subscription_.enable_signs_of_threads();
    state_ = state::attached;
  }

  /// An attempt costs a flush, so they are spread out.
  [[nodiscard]] bool is_due() const { return state_ == state::attached && now() >= next_attempt_; }

  /// After a synchronise of the program's, in its callback. `before` is called if the records stop.
  template <class Before>
  void after_wait(thread_state& me, Before before) {
    if (!is_due()) return;
    const nanoseconds began = now();
    activity_.flush(me, barrier_.can_another_launch(me) ? flush_need::routine : flush_need::needed);
    const own_calls ours{me};
    const relaxed_capture_mode relaxed{driver_};
    const call_barrier::hold held{barrier_};
    if (const char* obstacle = find_obstacle(me)) return try_later(began, obstacle);
    if (first_idle_ == never) first_idle_ = began;
    // Once a graph has been replayed with the records disabled, cuptiFinalize makes it fault.
    may_finalize_ =
        may_finalize_ && is_safe_to_finalize() && waited_ + began - first_idle_ < patience;
    if (may_finalize_) {
      me.may_finalize = me.has_deferred_work = true;
      return try_later(began, "no scope opened between a synchronise and the next launch");
    }
    if (held.was_breached())
      return try_later(began, "another thread was launching at every synchronise");
    before();
    subscription_.disable_records();
    state_ = state::records_disabled;
    ++disabled_;
  }

  /// At the thread's next scope, outside any callback: CUPTI crashes if it is subscribed to in the
  /// callback that finalised it. Returns why tracing can't go on, or nothing.
  template <class Before>
  std::string finalize(thread_state& me, Before before) {
    const gate::pass allowed{activity_.users};
    if (!allowed || state_ != state::attached || !may_finalize_ || !has_all_records()) return {};
    const nanoseconds began = now();
    const relaxed_capture_mode relaxed{driver_};
    state_ = state::finalized;  // keeps other threads' callbacks off the tracer's lock
    const std::uint32_t graph_before = calls_.graphs.next_id(me);
    const readers_out alone{activity_, events_};
    if (!alone || !is_idle(me)) {
      state_ = state::attached;
      try_later(began, "work was in flight at the scope after every synchronise");
      return {};
    }
    before();
    if (!finalize_by_call(me)) {
      may_finalize_ = false;
      state_ = state::attached;
      return {};
    }
    ++finalized_;
    waited_ = 0;
    first_idle_ = never;
    std::string why = subscribe_again(me);
    const own_calls ours{me};
    knows_graphs_ = why.empty() && calls_.graphs.next_id(me) == graph_before + 1;
    return why;
  }

  /// At a safe point outside CUDA's calls, finalises CUPTI and goes on tracing. Returns why tracing
  /// can't go on, or nothing.
  std::string restart(thread_state& me) {
    const gate::pass allowed{activity_.users};
    const readers_out alone{activity_, events_};
    if (!allowed || !alone || !has_read_all() || !guard_.point.is_undisturbed() ||
        !finalize_by_call(me))
      return {};
    const std::string why = subscribe_again(me);
    return why.empty() ? trace_again(me, true) : why;
  }

  /// In the callback of the call that `finalize` makes, which is where NVIDIA advises it.
  void finalize_in_callback(thread_state& me) {
    const own_calls ours{me};
    finalized_with_ = api_.finalize();
  }

  void begin_pause() {
    first_idle_ = never;
    next_attempt_ = 0;
    obstacle_ = "the program did not synchronise";
    paused_at_ = now();
  }

  /// Never waits for the GPU. Returns why tracing can't go on, or nothing.
  std::string end_pause(thread_state& me) {
    if (const std::string why = why_attached(); !why.empty()) me.log.warn(why);
    paused_at_ = never;
    if (first_idle_ != never) waited_ += now() - first_idle_;
    const gate::pass allowed{activity_.users};
    if (!allowed || state_ <= state::attached) return {};
    return trace_again(me, state_.exchange(state::attached) == state::finalized);
  }

  /// Empty unless the current pause has lasted for a while without detaching.
  [[nodiscard]] std::string why_attached() const {
    if (state_ != state::attached || paused_at_ > now() - 50 * millisecond) return {};
    return concat({"CUPTI stayed attached during a pause, as ", obstacle_.load()});
  }

  /// Unread records point at names that cuptiFinalize frees.
  [[nodiscard]] bool has_read_all() const {
    return has_all_records() && !activity_.buffers.has_unread();
  }

  [[nodiscard]] detachments counts() const { return {finalized_, disabled_}; }

 private:
  enum class state : std::uint8_t { unwanted, attached, records_disabled, finalized };

  /// How long pauses wait for a chance to finalise, before records are disabled instead.
  static constexpr nanoseconds patience = 250 * millisecond;

  [[nodiscard]] bool has_all_records() const { return activity_.buffers.are_all_back(); }

  void try_later(nanoseconds began, const char* obstacle) {
    obstacle_ = obstacle;
    const nanoseconds time = now();
    next_attempt_ = time + std::min(50 * (time - began), 10 * millisecond);
  }

  [[nodiscard]] bool can_probe() const { return knows_graphs_ && probe_.is_certain(); }

  /// Null if we know of no work in flight, and no thread can launch any while the barrier is held.
  const char* find_obstacle(const thread_state& me) {
    const bool launching = barrier_.can_another_launch(me);
    if (!has_all_records()) return "work was in flight at every synchronise";
    if (launching) return "another thread was launching at every synchronise";
    if (events_.has_captures()) return "a graph was being captured";
    if (can_probe()) return probe_.is_idle() ? nullptr : "work was in flight at every synchronise";
    return api_.release->has(cupti::disabling_waits)
               ? "this CUPTI would wait for work in flight, and busytime can't rule that out here"
               : nullptr;
  }

  /// Another thread's launch during cuptiFinalize can crash the process or fault on the GPU, and
  /// nothing can hold it back. A graph with a conditional node has no records afterwards.
  [[nodiscard]] bool is_safe_to_finalize() const {
    return barrier_.has_one_caller() && !calls_.graphs.uses_conditionals() && can_probe();
  }

  bool is_idle(thread_state& me) {
    const own_calls ours{me};
    return is_safe_to_finalize() && !events_.has_captures() && probe_.is_idle() && has_read_all() &&
           barrier_.has_one_caller();
  }

  bool finalize_by_call(thread_state& me) {
    finalized_with_ = cupti::invalid_parameter;
    me.finalizes = true;
    const bool in_own_call = std::exchange(me.in_own_call, false);  // its callback is wanted
    probe_.synchronize();
    me.in_own_call = in_own_call;
    me.finalizes = false;
    if (finalized_with_ != cupti::success) return false;
    guard_.forget();
    activity_.flowing = false;
    call_barrier::leave(me);
    activity_.buffers.abandon(never);
    return true;
  }

  /// cuptiSubscribe holds up every launch until all running kernels have ended. So it is called at
  /// once, while there are none, and not when a pause ends.
  std::string subscribe_again(thread_state& me) {
    const own_calls ours{me};
    std::string why = subscription_.reopen();
    // A new thread may have made or destroyed anything in between.
    events_.forget_streams();
    calls_.streams.forget();
    return why;
  }

  std::string trace_again(thread_state& me, bool was_finalized) {
    const own_calls ours{me};
    const relaxed_capture_mode relaxed{driver_};
    cupti::result outcome = cupti::success;
    if (was_finalized) {
      if (std::string why = subscription_.enable_remaining_callbacks(); !why.empty()) return why;
      if (state_ != state::unwanted) subscription_.enable_signs_of_threads();
      static_cast<void>(subscription_.use_buffers_per_thread());
      outcome = activity_.reopen();
      activity_.flowing = true;
    }
    if (outcome == cupti::success) outcome = subscription_.enable_records();
    if (outcome == cupti::success && was_finalized)
      static_cast<void>(subscription_.enable_switches());
    return outcome == cupti::success ? "" : api_.describe("switching on CUPTI's records", outcome);
  }

  const driver_api& driver_;
  const cupti_api& api_;
  subscription& subscription_;
  activity_source& activity_;
  api_call_watcher& calls_;
  call_barrier& barrier_;
  event_pool& events_;
  release_guard& guard_;
  idle_probe& probe_;
  std::atomic<state> state_{state::unwanted};
  std::atomic<nanoseconds> next_attempt_{0}, paused_at_{never};
  std::atomic<const char*> obstacle_{""};
  std::atomic<std::uint64_t> finalized_{0}, disabled_{0};
  nanoseconds first_idle_ = never;  ///< in this pause
  nanoseconds waited_ = 0;          ///< from then on, in the earlier ones since it last finalised
  cupti::result finalized_with_ = cupti::success;
  bool knows_graphs_ = false;  ///< and so knows of every capture
  bool may_finalize_ = false;
};

BUSYTIME_END_DETAIL
