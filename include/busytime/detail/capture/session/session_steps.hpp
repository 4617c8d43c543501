// The steps from one `session_state` to another. The `session` takes them, under `control_`.
#pragma once

#include <atomic>
#include <string>

#include "detach_policy.hpp"
#include "schedule.hpp"
#include "session_state.hpp"

BUSYTIME_BEGIN_DETAIL

class session_steps {
 public:
  /// How long a thread waits for the GPU, so that CUPTI can come or go.
  static constexpr nanoseconds no_attempt = -1, short_wait = 100 * millisecond,
                               long_wait = 500 * millisecond;

  session_steps(capture_listener& listener, session_state& state, tracer& cupti,
                const options& settings)
      : plan{settings},
        listener_{listener},
        state_{state},
        cupti_{cupti},
        policy_{cupti, settings} {}

  /// Empty unless a pause has lasted for a while without detaching, or should have ended.
  [[nodiscard]] std::string why_stuck() const {
    const char* obstacle = policy_.obstacle();
    if (could_detach() && policy_.waited() > 50 * millisecond) {
      return concat({"CUPTI stayed attached during a pause, as ", obstacle});
    }
    // A turn that begins a little late is no news.
    const bool is_late = !plan.has_turns() || policy_.waited() > 10 * second;
    return is_returning_ && is_late
               ? concat({"tracing could not resume for a while, as ", obstacle})
               : "";
  }

  schedule plan;
  locked<std::string> trouble;  ///< why tracing is absent, was refused or has ended

 protected:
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
    return plan.detaches && state_.is_tracing() && state_.is_paused() &&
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
    if (policy_.may_finalize() && !bars_finalizing()) {
      patience = std::max(patience, safe_point::patience_with_threads());
      if (patience == 0 && !cupti_.activity.buffers.are_all_back()) return safe_point::in_flight;
      const char* obstacle = finalize(me, patience);
      // A loader's or a watchdog's thread makes a call now and then.
      for (int tries = 0; tries < 3 && obstacle == release_guard::disturbed; ++tries) {
        obstacle = finalize(me, patience);
      }
      if (obstacle == safe_point::other_threads) policy_.on_threads_in_way();
      return obstacle;
    }
    const own_calls ours{me};
    const relaxed_capture_mode relaxed{cupti_.driver};
    const call_barrier::hold others{barrier, checkpoint::work};
    if (const char* obstacle = policy_.why_not_disable(others)) return obstacle;
    note_pause(me, pause_stage::records_disabled);
    cupti_.disable_records();
    ++times_disabled_;
    return nullptr;
  }

  /// In a pause. Returns what was in the way, or null.
  const char* finalize(thread_state& me, nanoseconds patience) {
    if (!state_.has_records() || !policy_.may_finalize() || bars_finalizing()) return "";
    return detach(me, {true, patience});
  }

  const char* detach(thread_state& me, safe_point::terms given) {
    if (cupti_.guard.census.may_hide_capture()) return graph_census::obstacle;
    return cupti_.finalize(
        me, given, [&] { note_pause(me, pause_stage::at_rest, pause_note::restarted); },
        [&] {
          state_.pause_ = pause_stage::detached;
          counted_at_ = now();
          if (given.instead != nullptr) return;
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
    if (obstacle != nullptr && !cupti_.activity.opened) {
      me.log.report_loss(concat({"the first scopes were not traced, as CUPTI had been let go and ",
                                 obstacle, "; call busytime::start() earlier"}));
    }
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
      why = cupti_.begin(me, plan.detaches);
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
  detach_policy policy_;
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
