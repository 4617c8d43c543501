// The life of the trace: subscribing, switching records on, pausing and ending.
#pragma once

#include <atomic>
#include <string>

#include "../../../options.hpp"
#include "activity/activity_source.hpp"
#include "callbacks/dispatcher.hpp"
#include "subscription.hpp"

BUSYTIME_BEGIN_DETAIL

class tracer {
 public:
  tracer(capture_host& host, const driver_api& driver, const cupti_api& api,
         thread_registry& threads, event_pool& events, definitions& defined, diagnostics& log)
      : kernels{driver, log},
        activity{host, driver, api, threads, events, kernels, defined, log},
        calls{driver, api, events, activity.buffers, kernels},
        host_{host},
        driver_{driver},
        api_{api},
        events_{events},
        defined_{defined},
        resources_{api, calls, events, kernels},
        callbacks_{*this, threads, calls, resources_},
        subscription_{api, callbacks_.table, log} {
    unified_memory_trouble.set("CUDA has not been used");
  }

  /// Returns why CUPTI can't be had, or nothing. After a refusal, CUPTI is not called again.
  std::string subscribe(const options& settings) {
    wants_unified_memory_ = settings.unified_memory;
    if (settings.api) callbacks_.timer.switch_on(defined_);
    const bool all = !is_under_launcher() || environment("BUSYTIME_API") == "all";
    const timed_calls timed = all ? timed_calls::all : timed_calls::all_but_trivial;
    std::string why = subscription_.open(callback_dispatcher<tracer>::on_callback, &callbacks_,
                                         defined_, settings.api ? timed : timed_calls::no_calls);
    if (why.empty()) stage_ = trace_stage::subscribed;
    return why;
  }

  /// Leaves the subscription to `subscribe_if_deferred`. Until then, the process may fork workers
  /// that can each be traced.
  void defer() { deferred_ = true; }
  [[nodiscard]] bool is_deferred() const { return deferred_; }

  void subscribe_if_deferred(thread_state& me, const options& settings) {
    if (!deferred_.exchange(false)) return;
    const std::string why = subscribe(settings);
    if (!why.empty()) return stop(me, trace_stage::refused, why);
    if (driver_.is_initialized()) begin(me);
  }

  /// Switches the records on, once CUDA is initialised: earlier, CUPTI might choose the devices.
  void begin(thread_state& me) {
    const lock held{control_};
    if (stage_ != trace_stage::subscribed) return;
    const own_calls ours{me};
    const relaxed_capture_mode relaxed{driver_};
    cupti::result outcome = activity.open(subscription_.use_buffers_per_thread());
    activity.opened = outcome == cupti::success;
    if (outcome == cupti::success) outcome = subscription_.enable_records();
    if (outcome != cupti::success) {
      return stop(me, trace_stage::refused, api_.describe("switching on CUPTI's records", outcome));
    }
    if (wants_unified_memory_) {
      unified_memory_trouble.set(subscription_.enable_unified_memory(driver_));
      activity.counts_unified_memory = unified_memory_trouble.get().empty();
    }
    activity.flowing = true;
    stage_ = trace_stage::tracing;
    events_.watched = subscription_.sees_lifetimes();
    host_.on_cuda_initialized(false);
  }

  /// Begins or ends a pause, as `is_paused()` says when no other thread can do so.
  template <class Paused>
  void follow(thread_state& me, Paused is_paused) {
    const lock held{control_};
    const bool paused = is_paused();
    if (paused_.exchange(paused) == paused) return;
    if (!paused) callbacks_.notes_launches = true;
    me.write(paused ? note_kind::pause : note_kind::resume, stamp(), 0, 0, 0, flag::listening);
  }

  /// Whether a pause has begun but launches are still noted. With conditional graphs that goes on,
  /// as the record of a body can only be placed if every launch is known.
  [[nodiscard]] bool is_entering_pause() const {
    return paused_ && callbacks_.notes_launches && is_attached() &&
           !calls.graphs.uses_conditionals();
  }

  /// Whether a pause has begun, and the work from before it has finished.
  [[nodiscard]] bool is_at_rest() const { return paused_ && !is_entering_pause(); }

  /// Makes a pause cheaper if `is_settled()` says that the observed launches have their records.
  /// CUPTI is not told; see `subscription`.
  template <class Settled>
  void stop_noting_launches(thread_state& me, Settled is_settled) {
    const lock held{control_};
    if (!is_entering_pause() || !is_settled()) return;
    callbacks_.notes_launches = false;
    me.write(note_kind::pause, stamp());
  }

  /// For the exit: CUPTI is never called after this.
  void abandon() {
    activity.close();
    if (!is_attached()) return;
    abandoned_ = true;
    activity.flowing = false;
    stage_ = trace_stage::ended;
  }

  /// CUPTI's own thread is gone in a child, and a flush would wait for it for ever.
  void end_after_fork(thread_state& me) {
    if (deferred_) return;
    activity.close();
    if (!is_attached()) return;
    stop(me, stage_ == trace_stage::tracing ? trace_stage::ended : trace_stage::refused,
         lost_in_fork);
  }

  void on_work_after_end(thread_state& me) {
    if (!abandoned_.exchange(false)) return;
    stop(me, trace_stage::ended,
         "work was launched after tracing had ended for the process's exit");
  }

  void on_fatal_error(thread_state& me, const char* message) {
    stop(me, trace_stage::ended,
         std::string{"CUPTI detached itself after a fatal error: "} +
             (message != nullptr ? message : "no message"));
  }

  [[nodiscard]] trace_stage stage() const { return stage_; }
  [[nodiscard]] bool saw_work() const { return callbacks_.saw_work; }
  void forget_work() { callbacks_.saw_work = false; }
  [[nodiscard]] bool is_attached() const {
    const trace_stage at = stage_;
    return at == trace_stage::subscribed || at == trace_stage::tracing;
  }

  static constexpr const char* lost_in_fork = "CUPTI does not survive a fork";

  kernel_facts kernels;
  activity_source activity;
  api_call_watcher calls;
  locked<std::string> trouble;                 ///< why tracing was refused or has ended
  locked<std::string> unified_memory_trouble;  ///< why unified memory is not counted

 private:
  void stop(thread_state& me, trace_stage last, const std::string& why) {
    stage_ = last;
    activity.flowing = events_.watched = false;
    activity.buffers.abandon(never);
    me.write(note_kind::tracing_lost, stamp());
    trouble.set(why);
  }

  capture_host& host_;
  const driver_api& driver_;
  const cupti_api& api_;
  event_pool& events_;
  definitions& defined_;
  resource_watcher resources_;
  callback_dispatcher<tracer> callbacks_;
  subscription subscription_;
  mutex control_{lock_rank::control};
  std::atomic<trace_stage> stage_{trace_stage::absent};
  std::atomic<bool> paused_{false}, abandoned_{false}, deferred_{false};
  bool wants_unified_memory_ = false;
};

BUSYTIME_END_DETAIL
