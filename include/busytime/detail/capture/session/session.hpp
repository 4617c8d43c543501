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
  /// How long a thread waits for the GPU, so that CUPTI can come or go.
  static constexpr nanoseconds no_attempt = -1, short_wait = 100 * millisecond,
                               long_wait = 500 * millisecond;

  session(capture_listener& listener, session_state& state, tracer& cupti, const options& settings)
      : plan{settings}, listener_{listener}, state_{state}, cupti_{cupti}, settings_{settings} {}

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
    if (const std::string why = cupti_.begin(me); !why.empty()) {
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
    // The holder may be inside CUPTI, which may be waiting for this callback.
    const lock held{control_, std::try_to_lock};
    if (held && could_detach() && policy_.is_due()) let_cupti_go(me, 0);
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

  /// Empty unless a pause has lasted for a while without detaching, or should have ended.
  [[nodiscard]] std::string why_stuck() const {
    const char* obstacle = policy_.obstacle();
    if (obstacle == nullptr) return {};
    if (could_detach()) return concat({"CUPTI stayed attached during a pause, as ", obstacle});
    // A turn that begins a little late is no news.
    const bool is_late = !plan.has_turns() || policy_.waited() > 10 * second;
    return is_returning_ && is_late
               ? concat({"tracing could not resume for a while, as ", obstacle})
               : "";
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
      cupti_.guard.instead = subscription::close;
      cupti_.finalize(
          me, {true, long_wait},
          [&] { note_pause(me, pause_stage::at_rest, pause_note::restarted); },
          [&] { state_.pause_ = pause_stage::detached; });
      cupti_.guard.instead = nullptr;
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

  schedule plan;
  locked<std::string> trouble;  ///< why tracing is absent, was refused or has ended

 private:
  bool advance(trace_stage from, trace_stage to) {
    return state_.stage_.compare_exchange_strong(from, to);
  }

  [[nodiscard]] bool is_detached() const {
    return state_.is_tracing() && state_.pause_ == pause_stage::detached;
  }

  void apply_plan(thread_state& me, nanoseconds patience) {
    const std::string stuck = why_stuck();
    pause_reason wanted = plan.wanted();
    const bool returns = wanted == pause_reason::no_pause && is_detached();
    if (returns && !is_returning_) policy_.begin("no safe point came");
    if (returns && patience != no_attempt) try_to_attach(me, patience);
    const bool was_returning = is_returning_.exchange(returns && is_detached());
    if (is_returning_) wanted = reason_ != pause_reason::no_pause ? reason_ : pause_reason::other;
    const bool has_changed = std::exchange(reason_, wanted) != wanted;
    if (!stuck.empty() && (was_returning ? !is_returning_ : has_changed)) {
      me.log.warn(stuck);
      if (!was_returning) last_stuck_.set(stuck);
    }
    if (wanted == pause_reason::no_pause) {
      if (state_.is_paused()) resume(me);
    } else if (has_changed) {
      if (!state_.is_paused()) policy_.begin("the program did not synchronise");
      note_pause(me, std::max(state_.pause(), pause_stage::settling));
    }
    update_interest_in_scopes();
  }

  void update_interest_in_scopes() {
    state_.awaits_scope_ =
        is_returning_ || (plan.budget > 0 && (could_detach() || plan.read().awaits_scope()));
  }

  void note_pause(thread_state& me, pause_stage stage, std::uint8_t flags = 0) {
    state_.pause_ = stage;
    if (state_.notes_launches()) flags |= pause_note::listening;
    if (reason_ == pause_reason::untraced_turn) flags |= pause_note::untraced_turn;
    me.write(stamp(), pause_note{flags});
  }

  void resume(thread_state& me) {
    // Launches are noted again before they can have records.
    if (state_.pause_.exchange(pause_stage::no_pause) == pause_stage::records_disabled &&
        state_.is_tracing()) {
      const gate::pass allowed{cupti_.activity.users};
      if (allowed) stop_if_failed(me, cupti_.enable_records(me));
    }
    plan.on_resumed();
    me.write(stamp(), resume_note{resume_note::listening});
  }

  /// For a guest, which needs them in a pause.
  void enable_records(thread_state& me) {
    if (!state_.is_tracing() || state_.pause_ != pause_stage::records_disabled) return;
    state_.pause_ = pause_stage::at_rest;
    stop_if_failed(me, cupti_.enable_records(me));
  }

  [[nodiscard]] bool could_detach() const {
    return (settings_.detach || plan.budget > 0) && state_.is_tracing() && state_.is_paused() &&
           state_.pause_ <= pause_stage::at_rest && guests_ == 0 && cupti_.can_finalize();
  }

  /// A graph that has been replayed with the records disabled faults after cuptiFinalize.
  [[nodiscard]] bool bars_finalizing() const {
    return times_disabled_ > 0 || guests_ > 0 || has_had_rival_ || !cupti_.can_finalize();
  }

  /// In a pause. It finalises CUPTI, or else disables its records.
  void let_cupti_go(thread_state& me, nanoseconds patience) {
    const nanoseconds began = now();
    const char* obstacle = try_to_let_go(me, patience);
    if (obstacle != nullptr) policy_.try_later(began, obstacle);
    plan.charge(now() - began);
    update_interest_in_scopes();
  }

  const char* try_to_let_go(thread_state& me, nanoseconds patience) {
    const bool is_crowded = barrier.is_another_inside(checkpoint::work);
    cupti_.activity.flush(me, is_crowded ? flush_need::routine : flush_need::needed);
    const bool may_finalize = policy_.may_finalize() && !bars_finalizing();
    // Other threads need a moment to come to the ends of their calls.
    if (barrier.has_had_other_callers()) patience = std::max(patience, 20 * millisecond);
    if (may_finalize && patience == 0 && !cupti_.activity.buffers.are_all_back()) {
      return safe_point::in_flight;
    }
    const char* obstacle = may_finalize ? finalize(me, patience) : "";
    if (obstacle == nullptr || obstacle == safe_point::in_flight ||
        obstacle == graph_census::obstacle) {
      return obstacle;
    }
    if (may_finalize && (cupti_.events.streams.has_captures() || !policy_.gives_up_finalizing())) {
      return obstacle;
    }
    const own_calls ours{me};
    const relaxed_capture_mode relaxed{cupti_.driver};
    const call_barrier::hold others{barrier, checkpoint::work};
    if (obstacle = policy_.why_not_disable(others); obstacle != nullptr) return obstacle;
    note_pause(me, pause_stage::records_disabled);
    cupti_.disable_records();
    ++times_disabled_;
    return nullptr;
  }

  /// In a pause. Returns what was in the way, or null.
  const char* finalize(thread_state& me, nanoseconds patience) {
    if (!state_.has_records() || !policy_.may_finalize() || bars_finalizing()) return "";
    if (cupti_.guard.census.may_hide_capture()) return graph_census::obstacle;
    return cupti_.finalize(
        me, {true, patience}, [&] { note_pause(me, pause_stage::at_rest, pause_note::restarted); },
        [&] {
          state_.pause_ = pause_stage::detached;
          counted_at_ = now();
          ++times_finalized_;
          policy_.on_finalized();
        });
  }

  void try_to_attach(thread_state& me, nanoseconds patience) {
    const gate::pass allowed{cupti_.activity.users};
    if (!allowed) return;
    const nanoseconds began = now();
    const char* obstacle = cupti_.guard.why_not_subscribe(patience);
    obstacle == nullptr ? attach(me) : policy_.try_later(began, obstacle);
    plan.charge(now() - began);
  }

  /// The sentry may have let CUPTI go before we ever subscribed.
  void attach(thread_state& me) {
    const own_calls ours{me};
    const relaxed_capture_mode relaxed{cupti_.driver};
    std::string why;
    if (cupti_.activity.opened) {
      why = cupti_.attach_again(me);
    } else if (why = cupti_.subscribe(callback_, argument_, true); why.empty()) {
      why = cupti_.begin(me);
      listener_.on_cuda_initialized(false);
    }
    stop_if_failed(me, why);
    if (state_.pause_ == pause_stage::detached) state_.pause_ = pause_stage::at_rest;
  }

  /// Restarts CUPTI at once and goes on as before, if this is a safe point.
  void end_leak(thread_state& me) {
    if (bars_finalizing() || !cupti_.can_restart()) return;
    // What another thread launches meanwhile goes unseen, so the calls that are open lack work.
    bool pauses = false;
    const auto before = [&] {
      pauses = barrier.has_had_other_callers() && !state_.is_paused();
      if (pauses) me.write(stamp(), pause_note{pause_note::restarted});
    };
    cupti_.finalize(me, cupti_.guard.terms_of_restart(), before, [&] { attach(me); });
    if (pauses) me.write(stamp(), resume_note{resume_note::listening});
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
  detach_policy policy_{cupti_, settings_};
  cupti::callback callback_ = nullptr;
  void* argument_ = nullptr;
  mutex control_{lock_rank::control};
  pause_reason reason_ = pause_reason::no_pause;  ///< under `control_`
  nanoseconds counted_at_ = 0;                    ///< the same; by the census
  std::atomic<int> guests_{0};
  std::atomic<bool> is_returning_{false};  ///< the pause should have ended, but CUPTI is still gone
  std::atomic<bool> has_had_rival_{false}, has_ended_for_exit_{false};
  locked<std::string> last_stuck_;
  std::atomic<std::uint64_t> times_finalized_{0}, times_disabled_{0};
};

BUSYTIME_END_DETAIL
