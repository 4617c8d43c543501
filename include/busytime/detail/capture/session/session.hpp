// The life of the trace. Every change of `session_state` is here: starting, pausing, detaching,
// restarting and ending.
#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "../../../report/sources.hpp"
#include "detach_policy.hpp"
#include "schedule.hpp"
#include "session_state.hpp"

BUSYTIME_BEGIN_DETAIL

class session {
 public:
  session(capture_listener& listener, session_state& state, tracer& cupti, const options& settings)
      : plan{settings}, listener_{listener}, state_{state}, cupti_{cupti}, settings_{settings} {}

  // Starting.

  /// Comes first, unless CUPTI is not to be used. It is `late` if a context exists.
  void start(cupti::callback callback, void* argument, bool late, bool defer) {
    callback_ = callback;
    argument_ = argument;
    if (defer) return state_.stage_.store(trace_stage::deferred);
    const std::string why = cupti_.subscribe(callback, argument, late);
    why.empty() ? state_.stage_.store(trace_stage::subscribed) : trouble.set(why);
  }

  /// Inside cuInit, where there is no context yet.
  void on_cuda_init(thread_state& me) {
    if (!advance(trace_stage::deferred, trace_stage::subscribing)) return;
    me.log.guarded([&] {
      const std::string why = cupti_.subscribe(callback_, argument_, false);
      if (!why.empty()) return stop(me, trace_stage::refused, why);
      state_.stage_ = trace_stage::subscribed;
      if (cupti_.driver.is_initialized()) begin(me);
    });
    advance(trace_stage::subscribing, trace_stage::deferred);  // after an exception
  }

  /// CUDA has started without a subscription in `on_cuda_init`.
  void end_deferral(thread_state& me) {
    if (!advance(trace_stage::deferred, trace_stage::refused)) return;
    stop(me, trace_stage::refused,
         "CUPTI did not start with CUDA: CUDA_INJECTION64_PATH was changed, or memory ran out");
  }

  /// CUDA has failed to start.
  void refuse(thread_state& me, const std::string& why) {
    if (advance(trace_stage::deferred, trace_stage::refused) ||
        advance(trace_stage::subscribed, trace_stage::refused)) {
      stop(me, trace_stage::refused, why);
    }
  }

  /// Once CUDA is initialised.
  void begin(thread_state& me) {
    const lock held{control_};
    if (state_.stage_ != trace_stage::subscribed) return;
    const own_calls ours{me};
    const relaxed_capture_mode relaxed{cupti_.driver};
    if (const std::string why = cupti_.begin(me); !why.empty()) {
      return stop(me, trace_stage::refused, why);
    }
    state_.stage_ = trace_stage::tracing;
    listener_.on_cuda_initialized(false);
  }

  // Pausing.

  /// Begins or ends a pause after a change of `plan`. Nothing from before the window's first
  /// opening is kept; later openings add to it.
  void follow_plan(thread_state& me) {
    {
      const lock held{control_};
      const pause_reason wanted = plan.wanted();
      if (std::exchange(reason_, wanted) != wanted) {
        wanted == pause_reason::no_pause ? resume(me) : pause(me);
      }
    }
    listener_.on_plan_followed(me, plan.window.is_first_opening());
  }

  /// With conditional graphs a pause never settles, as the record of a body can only be placed if
  /// every launch is known.
  [[nodiscard]] bool is_settling() const {
    return state_.pause_ == pause_stage::settling && state_.is_attached() &&
           !cupti_.calls.graphs.uses_conditionals();
  }

  /// Whether a pause has begun, and the work from before it has finished.
  [[nodiscard]] bool is_at_rest() const { return state_.is_paused() && !is_settling(); }

  /// Ends the noting of launches if `has_settled()`. CUPTI is not told; see `subscription`.
  template <class Settled>
  void come_to_rest(thread_state& me, Settled has_settled) {
    const lock held{control_};
    if (is_settling() && has_settled()) note_pause(me, pause_stage::at_rest);
  }

  // Detaching and restarting.

  /// The program's synchronise has succeeded, and its callback is about to return.
  void after_wait(thread_state& me, cu::context context) {
    if (!could_detach() || !detaching_.is_due()) return;
    const errno_guard keep;
    cupti_.guard.probe.see_context(context);
    // The holder may be inside CUPTI, which may be waiting for this callback.
    const lock held{control_, std::try_to_lock};
    if (!held || !could_detach() || !detaching_.is_due()) return;
    const nanoseconds began = now();
    const bool is_crowded = barrier.is_another_inside(checkpoint::work);
    cupti_.activity.flush(me, is_crowded ? flush_need::routine : flush_need::needed);
    const own_calls ours{me};
    const relaxed_capture_mode relaxed{cupti_.driver};
    const call_barrier::hold others{barrier, checkpoint::work};
    const detach_policy::way chosen = detaching_.choose(began, others);
    if (chosen == detach_policy::way::finalize_at_scope) me.has_work_before_scope = true;
    if (chosen != detach_policy::way::disable_records) return;
    note_pause(me, pause_stage::records_disabled);
    cupti_.disable_records();
    ++times_disabled_;
  }

  void before_kernel(thread_state& me) const {
    if (!settings_.detach && cupti_.guard.wants_restart()) me.has_work_before_scope = true;
  }

  /// CUPTI crashes if it is subscribed to in the callback that finalised it. So it restarts here,
  /// outside CUDA's calls.
  void before_scope(thread_state& me) { settings_.detach ? finalize_in_pause(me) : end_leak(me); }

  /// Empty unless a pause has lasted for a while without detaching.
  [[nodiscard]] std::string why_attached() const {
    return could_detach() ? detaching_.why_attached() : "";
  }

  [[nodiscard]] detachments detached() const { return {times_finalized_, times_disabled_}; }

  /// For a call of CUPTI from outside its callbacks and `activity_reader`.
  template <class Action>
  auto while_unchanged(Action action) {
    const lock held{control_};
    return action();
  }

  // Ending.

  /// Ends tracing for good, if this is a safe point. In the callback at the exit of a call.
  void end_by_guard(thread_state& me) {
    const errno_guard keep;
    const lock held{control_, std::try_to_lock};
    const gate::pass allowed{cupti_.activity.users};
    if (!held || !allowed) return;
    const own_calls ours{me};
    release_guard& guard = cupti_.guard;
    std::optional<tracer::readers_out> alone;
    const char* obstacle = "that is not safe with detaching, whole graphs or counters";
    if (bars_finalizing()) {
      guard.forget();
    } else {
      obstacle = guard.finalize([&] {
        // The guard's probe does not see every context, and CUPTI's buffers tell of the rest.
        const nanoseconds limit = now() + release_guard::patience;
        do {
          listener_.read_all_records(me);
        } while (!cupti_.has_read_all() && now() < limit);
        return alone.emplace(cupti_) && cupti_.has_read_all();
      });
    }
    if (obstacle == nullptr) {
      cupti_.activity.opened = false;
      if (!state_.is_attached()) return;
      stop(me, trace_stage::ended,
           concat({"tracing has ended, as ", guard.danger(),
                   "; CUPTI 12.8 and 13.4 or later have no such limit"}));
    } else if (*obstacle != '\0') {
      me.log.warn(concat({guard.danger(), ". Finalising it had to wait, as ", obstacle}));
    }
  }

  /// CUPTI is never called after this.
  void end_for_exit() {
    cupti_.activity.close();
    if (!state_.is_attached()) return;
    has_ended_for_exit_ = true;
    state_.stage_ = trace_stage::ended;
  }

  void on_work_after_end(thread_state& me) {
    if (!has_ended_for_exit_.exchange(false)) return;
    stop(me, trace_stage::ended,
         "work was launched after tracing had ended for the process's exit");
  }

  /// CUPTI's own thread is gone in a child, and a flush would wait for it for ever.
  void end_after_fork(thread_state& me) {
    if (state_.stage_ == trace_stage::deferred) return;
    cupti_.activity.close();
    if (!state_.is_attached() && state_.stage_ != trace_stage::subscribing) return;
    stop(me, state_.is_tracing() ? trace_stage::ended : trace_stage::refused, lost_in_fork);
  }

  void on_fatal_error(thread_state& me, const char* message) {
    stop(me, trace_stage::ended,
         concat({"CUPTI detached itself after a fatal error: ",
                 message != nullptr ? message : "no message"}));
  }

  static constexpr const char* lost_in_fork = "CUPTI does not survive a fork";

  schedule plan;
  locked<std::string> trouble;  ///< why tracing is absent, was refused or has ended

 private:
  bool advance(trace_stage from, trace_stage to) {
    return state_.stage_.compare_exchange_strong(from, to);
  }

  /// Also when only the reason has changed.
  void pause(thread_state& me) {
    if (!state_.is_paused()) detaching_.begin_pause();
    note_pause(me, std::max(state_.pause(), pause_stage::settling));
  }

  void note_pause(thread_state& me, pause_stage stage, std::uint8_t flags = 0) {
    state_.pause_ = stage;
    if (state_.notes_launches()) flags |= pause_note::listening;
    if (reason_ == pause_reason::untraced_turn) flags |= pause_note::untraced_turn;
    me.write(stamp(), pause_note{flags});
  }

  /// Launches are noted again before they can have records.
  void resume(thread_state& me) {
    if (const std::string why = why_attached(); !why.empty()) me.log.warn(why);
    detaching_.end_pause();
    const gate::pass allowed{cupti_.activity.users};
    const pause_stage reached = state_.pause_;
    const bool was_detached = allowed && state_.is_tracing() && reached > pause_stage::at_rest;
    if (was_detached && reached == pause_stage::finalized) stop_if_failed(me, cupti_.reopen(me));
    state_.pause_ = pause_stage::no_pause;
    if (was_detached && state_.is_tracing()) {
      stop_if_failed(me, cupti_.enable_records(me, reached == pause_stage::finalized));
    }
    me.write(stamp(), resume_note{resume_note::listening});
  }

  [[nodiscard]] bool could_detach() const {
    return settings_.detach && state_.is_tracing() && state_.is_paused() &&
           state_.pause_ <= pause_stage::at_rest;
  }

  /// After either of the first two, cuptiFinalize makes a graph's next launch fault.
  [[nodiscard]] bool bars_finalizing() const {
    return times_disabled_ > 0 || settings_.graphs == graph_tracing::whole || settings_.counters;
  }

  void finalize_in_pause(thread_state& me) {
    if (!cupti_.activity.buffers.are_all_back()) return;
    listener_.read_all_records(me);
    const lock held{control_};
    const gate::pass allowed{cupti_.activity.users};
    if (!allowed || !could_detach() || !cupti_.activity.buffers.are_all_back()) return;
    const nanoseconds began = now();
    const relaxed_capture_mode relaxed{cupti_.driver};
    const std::uint32_t graph_before = cupti_.calls.graphs.next_id(me);
    const tracer::readers_out alone{cupti_};
    if (!alone || !detaching_.can_finalize_now(me, began)) return;
    note_pause(me, pause_stage::at_rest, pause_note::restarted);
    const bool is_gone = cupti_.finalize(me);
    detaching_.after_finalizing(is_gone);
    if (!is_gone) return;
    state_.pause_ = pause_stage::finalized;
    ++times_finalized_;
    stop_if_failed(me, cupti_.subscribe_again(me));
    if (state_.is_tracing()) cupti_.look_for_unseen_graphs(me, graph_before);
  }

  /// Restarts CUPTI and goes on tracing, if this is a safe point.
  void end_leak(thread_state& me) {
    const lock held{control_, std::try_to_lock};
    release_guard& guard = cupti_.guard;
    if (!held || !state_.is_tracing() || !guard.wants_restart()) return;
    if (bars_finalizing() || !cupti_.can_restart()) return;
    const own_calls ours{me};
    guard.try_restart([&] {
      // What another thread launches meanwhile goes unseen, so the calls that are open lack work.
      const bool pauses = barrier.has_had_other_callers() && !state_.is_paused();
      listener_.read_all_records(me);
      if (pauses) me.write(stamp(), pause_note{pause_note::restarted});
      const gate::pass allowed{cupti_.activity.users};
      const tracer::readers_out alone{cupti_};
      if (allowed && alone && cupti_.has_read_all() && guard.point.is_undisturbed() &&
          cupti_.finalize(me)) {
        stop_if_failed(me, cupti_.subscribe_again(me));
        if (state_.is_tracing()) stop_if_failed(me, cupti_.reopen(me));
        if (state_.is_tracing()) stop_if_failed(me, cupti_.enable_records(me, true));
      }
      if (pauses) me.write(stamp(), resume_note{resume_note::listening});
    });
  }

  void stop_if_failed(thread_state& me, const std::string& why) {
    if (why.empty()) return;
    stop(me, trace_stage::ended, "tracing could not go on after CUPTI was switched off: " + why);
  }

  void stop(thread_state& me, trace_stage last, const std::string& why) {
    state_.stage_ = last;
    cupti_.events.streams.watched = false;
    cupti_.activity.buffers.abandon(never);
    me.write(stamp(), tracing_lost_note{});
    trouble.set(why);
  }

  capture_listener& listener_;
  session_state& state_;
  tracer& cupti_;
  const options& settings_;
  detach_policy detaching_{cupti_, settings_};
  cupti::callback callback_ = nullptr;
  void* argument_ = nullptr;
  mutex control_{lock_rank::control};
  pause_reason reason_ = pause_reason::no_pause;  ///< under `control_`
  std::atomic<bool> has_ended_for_exit_{false};
  std::atomic<std::uint64_t> times_finalized_{0}, times_disabled_{0};
};

BUSYTIME_END_DETAIL
