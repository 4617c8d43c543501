// The life of the trace: the occasions on which it starts, pauses, lets CUPTI go and ends.
#pragma once

#include <string>

#include "../../../report/sources.hpp"
#include "session_steps.hpp"

BUSYTIME_BEGIN_DETAIL

class session : public session_steps {
 public:
  using session_steps::session_steps;

  // Starting.

  /// Comes first, unless CUPTI is not to be used. It is `late` if a context exists.
  void start(cupti::callback callback, void* argument, bool late, bool defer) {
    callback_ = callback;
    argument_ = argument;
    if (defer) return state_.stage_.store(trace_stage::deferred);
    if (release_guard::has_ended_cupti()) {
      state_.pause_ = pause_stage::detached;
      return state_.stage_.store(trace_stage::tracing);
    }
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
    if (const std::string why = cupti_.begin(me, plan.detaches); !why.empty()) {
      return stop(me, trace_stage::refused, why);
    }
    state_.stage_ = trace_stage::tracing;
    listener_.on_cuda_initialized(false);
  }

  // Pausing.

  /// Begins or ends a pause after a change of `plan`. To attach CUPTI for that, it waits for the
  /// GPU for at most `patience`. Nothing from before the window's first opening is kept.
  void follow_plan(thread_state& me, nanoseconds patience = short_wait) {
    {
      const lock held{control_};
      apply_plan(me, patience);
    }
    listener_.on_plan_followed(me, plan.window.is_first_opening());
  }

  /// By the worker, in each round. It attaches only where no scope comes to do that, as the program
  /// could start a persistent kernel meanwhile.
  void follow_clock(thread_state& me) {
    if (plan.advance()) follow_plan(me, no_attempt);
    if (plan.budget == 0 && !is_detached()) return;
    const lock held{control_, std::try_to_lock};
    if (!held) return;
    update_interest_in_scopes();
    if (!is_detached()) return;
    if (is_returning_ && policy_.waited() > 2 * short_wait && policy_.is_due()) {
      apply_plan(me, long_wait);
      listener_.on_plan_followed(me, false);
    } else if (now() - counted_at_ > second / 2) {
      counted_at_ = now();
      cupti_.guard.census.count();
    }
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
    if (!could_detach() || !policy_.is_due()) return;
    const errno_guard keep;
    cupti_.guard.probe.see_context(context);
    // The holder may be inside CUPTI, which may be waiting for this callback. Mostly it is the
    // worker, which a pause has just woken.
    for (const nanoseconds limit = now() + millisecond; now() < limit; yield()) {
      const lock held{control_, std::try_to_lock};
      if (!could_detach() || !policy_.is_due()) return;
      if (held) return let_cupti_go(me, 0);
    }
  }

  void before_kernel(thread_state& me) const {
    if (cupti_.guard.wants_restart()) me.has_work_before_scope = true;
  }

  /// CUPTI crashes if it is subscribed to in the callback that finalised it. So it comes back here,
  /// outside CUDA's calls. A budget's turns change here too.
  void before_scope(thread_state& me) {
    const lock held{control_, std::try_to_lock};
    if (!held) return;
    const bool has_turned = plan.at_scope(me.stack.depth);
    if (has_turned || (is_returning_ && policy_.is_due())) {
      apply_plan(me, plan.budget > 0 ? long_wait : short_wait);
      listener_.on_plan_followed(me, false);
    }
    if (plan.budget > 0 && could_detach() && policy_.is_due()) let_cupti_go(me, long_wait);
    if (state_.has_records() && cupti_.guard.wants_restart()) end_leak(me);
  }

  /// Why pauses have not got rid of all of CUPTI's cost; empty if they have.
  [[nodiscard]] std::string why_costly() const {
    if (!cupti_.can_finalize()) return "CUPTI must stay for whole graphs and for counters";
    if (times_disabled_ > 0)
      return "CUPTI could not be finalised safely, only its records disabled";
    return last_stuck_.get();
  }

  // Other clients of CUPTI.

  /// For a profiler that gets its records through us. CUPTI stays and records until
  /// `release_guest`, in a pause too. False if we will never use CUPTI again.
  bool admit_guest(thread_state& me) {
    const lock held{control_};
    if (is_detached()) {
      cupti_.guard.point.wait_for_released_threads();
      attach(me);  // the profiler itself would wait for the GPU here
    }
    enable_records(me);
    if (!state_.is_tracing()) return false;
    ++guests_;
    apply_plan(me, no_attempt);
    return true;
  }

  /// With `lets_go`, a pause finalises CUPTI now if it can, also where that was not asked for.
  void release_guest(thread_state& me, bool lets_go = false) {
    const lock held{control_};
    if (--guests_ == 0 && lets_go && state_.is_paused()) finalize(me, short_wait);
  }

  /// For a profiler that needs CUPTI to itself. False, and no pause, if CUPTI could not go.
  bool step_aside(thread_state& me) {
    const lock held{control_};
    plan.has_stepped_aside = true;
    apply_plan(me, no_attempt);
    if (!is_detached()) finalize(me, long_wait);
    if (!is_detached() && has_had_rival_ && guests_ == 0 && state_.has_records()) {
      detach(me, {true, long_wait, false, subscription::close});
    }
    plan.has_stepped_aside = is_detached();
    apply_plan(me, no_attempt);
    return is_detached();
  }

  /// That profiler may still point into CUPTI's memory, so CUPTI is never finalised again.
  void come_back(thread_state& me) {
    has_had_rival_ = true;
    plan.has_stepped_aside = false;
    follow_plan(me, long_wait);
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
    if (!held) return;
    release_guard& guard = cupti_.guard;
    const char* obstacle =
        "that is not safe with disabled records, whole graphs, counters or a profiler";
    if (bars_finalizing()) {
      guard.forget();
    } else {
      obstacle = cupti_.finalize(
          me, release_guard::last_resort, [] {},
          [&] {
            cupti_.activity.opened = false;
            if (!state_.is_attached()) return;
            stop(me, trace_stage::ended,
                 concat({"tracing has ended, as ", guard.danger(),
                         "; CUPTI 12.8 and 13.4 or later have no such limit"}));
          });
    }
    if (obstacle != nullptr && *obstacle != '\0') {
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
};

BUSYTIME_END_DETAIL
