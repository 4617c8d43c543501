// The life of the trace: subscribing, switching records on, pausing and ending.
#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "../../options/environment.hpp"
#include "activity/activity_source.hpp"
#include "callbacks/dispatcher.hpp"
#include "detacher.hpp"
#include "library/support.hpp"
#include "subscription.hpp"

BUSYTIME_BEGIN_DETAIL

enum class pause_reason : std::uint8_t { no_pause, between_samples, other };

class tracer {
 public:
  tracer(capture_host& host, const driver_api& driver, const cupti_api& api,
         thread_registry& threads, event_pool& events, definitions& defined, diagnostics& log)
      : guard{release_guard::of_process(driver, api)},
        kernels{driver, log},
        activity{host, driver, api, threads, events, kernels, defined, log},
        calls{driver, api, events, activity, kernels, defined},
        host_{host},
        driver_{driver},
        api_{api},
        events_{events},
        defined_{defined},
        whole_graphs_{api, calls.graphs, activity},
        resources_{api, calls, events, kernels, guard.probe},
        callbacks_{*this, threads, calls, resources_, whole_graphs_, activity.launches},
        subscription_{api, callbacks_.table, log},
        detacher_{driver, api, subscription_, activity, calls, callbacks_.barrier, events, guard} {
    unified_memory_trouble.set("CUDA has not been used");
  }

  /// Returns why CUPTI can't be had, or nothing. After a refusal, CUPTI is not called again.
  /// `settings` must last. It is `late` if a context exists.
  std::string subscribe(const options& settings, bool late) {
    guard.on_subscription();
    settings_ = &settings;
    late_ = late;
    callbacks_.uses_barrier = settings.detach;
    // While CUPTI restarts, another thread may load a module.
    kernels.device_launches.missed_modules = late || (settings.detach && !settings.detach_records);
    if (settings.api) callbacks_.timer.switch_on(defined_);
    const bool all = injected_options().times_trivial_calls();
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

  void subscribe_if_deferred(thread_state& me, const options& settings, bool late) {
    if (!deferred_.exchange(false)) return;
    const std::string why = subscribe(settings, late);
    if (!why.empty()) return stop(me, trace_stage::refused, why);
    if (driver_.is_initialized()) begin(me);
  }

  void refuse_if_absent(thread_state& me, const std::string& why) {
    deferred_ = false;
    if (stage_ == trace_stage::absent) stop(me, trace_stage::refused, why);
  }

  /// Switches the records on, once CUDA is initialised: earlier, CUPTI might choose the devices.
  void begin(thread_state& me) {
    const lock held{control_};
    if (stage_ != trace_stage::subscribed) return;
    const own_calls ours{me};
    const relaxed_capture_mode relaxed{driver_};
    if (const std::string why = why_unsupported(driver_, api_, !settings_->cupti.empty());
        !why.empty()) {
      return stop(me, trace_stage::refused, why);
    }
    cupti::result outcome = activity.open(subscription_.use_buffers_per_thread());
    activity.opened = outcome == cupti::success;
    if (outcome == cupti::success) outcome = subscription_.enable_records();
    if (outcome != cupti::success) {
      return stop(me, trace_stage::refused, api_.describe("switching on CUPTI's records", outcome));
    }
    records_switches_ = subscription_.enable_switches();
    if (records_switches_) activity.buffers.await_switches();
    const bool reads_long = api_.release->has(cupti::needs_pinned_memory);
    me.write(note_kind::tracing_began, stamp(), 0, 0, 0,
             (records_switches_ ? flag::switches : 0) | (reads_long ? flag::long_records : 0));
    if (settings_->graphs == graph_tracing::whole) whole_graphs_.switch_on(me, *settings_, late_);
    if (settings_->detach) detacher_.switch_on(me, *settings_, late_);
    if (settings_->unified_memory) {
      unified_memory_trouble.set(subscription_.enable_unified_memory(driver_));
      activity.counts_unified_memory = unified_memory_trouble.get().empty();
    }
    activity.flowing = true;
    stage_ = trace_stage::tracing;
    events_.watched = subscription_.sees_lifetimes();
    host_.on_cuda_initialized(false);
  }

  /// Begins or ends a pause, as `wanted_pause()` says when no other thread can do so.
  template <class Wanted>
  void follow(thread_state& me, Wanted wanted_pause) {
    const lock held{control_};
    const pause_reason reason = wanted_pause();
    const pause_reason before = reason_.exchange(reason);
    if (reason == before) return;
    if (is_paused()) {
      if (before == pause_reason::no_pause) detacher_.begin_pause();
      return note_pause(me);
    }
    callbacks_.notes_launches = true;
    if (stage_ == trace_stage::tracing) stop_if_failed(me, detacher_.end_pause(me));
    me.write(note_kind::resume, stamp(), 0, 0, 0, flag::listening);
  }

  /// The program's synchronise has succeeded, and its callback is about to return.
  void after_wait(thread_state& me, cu::context context) {
    if (me.finalizes) return detacher_.finalize_in_callback(me);
    if (!is_paused() || !detacher_.is_due()) return;
    const errno_guard keep;
    guard.probe.see_context(context);
    // The holder may be inside CUPTI, which may be waiting for this callback.
    const lock held{control_, std::try_to_lock};
    if (!held || !is_paused() || stage_ != trace_stage::tracing) return;
    detacher_.after_wait(me, [&] { note_end_of_launches(me, 0); });
  }

  /// For a thread that `may_finalize`, outside CUDA's calls, once all records have been read.
  void finalize(thread_state& me) {
    const lock held{control_};
    if (!is_paused() || stage_ != trace_stage::tracing) return;
    stop_if_failed(me, detacher_.finalize(me, [&] { note_end_of_launches(me, flag::restarted); }));
  }

  /// Ends CUPTI's leak and goes on, if this is a safe point. Outside CUDA's calls.
  void restart_for_guard(thread_state& me) {
    const lock held{control_, std::try_to_lock};
    // A new CUPTI would have no pinned memory, and would miss what is allocated meanwhile.
    if (!held || stage_ != trace_stage::tracing || !guard.wants_restart() || bars_finalizing() ||
        settings_->detach || api_.release->has(cupti::needs_pinned_memory) || settings_->memory ||
        settings_->unified_memory) {
      return;
    }
    const own_calls ours{me};
    guard.try_restart([&] {
      // What another thread launches meanwhile goes unseen, so the calls that are open lack work.
      const bool pauses = guard.point.has_had_other_threads() && !is_paused();
      host_.read_all_records(me);
      if (pauses) me.write(note_kind::pause, stamp(), 0, 0, 0, flag::restarted);
      stop_if_failed(me, detacher_.restart(me));
      if (pauses) me.write(note_kind::resume, stamp(), 0, 0, 0, flag::listening);
    });
  }

  /// Ends tracing for good, if this is a safe point. In the callback at the exit of a call.
  void end_by_guard(thread_state& me) {
    const errno_guard keep;
    const lock held{control_, std::try_to_lock};
    const gate::pass allowed{activity.users};
    if (!held || !allowed) return;
    const own_calls ours{me};
    std::optional<readers_out> alone;
    const char* obstacle = "that is not safe with detaching, whole graphs or counters";
    if (bars_finalizing()) {
      guard.forget();
    } else {
      obstacle = guard.finalize([&] {
        // The guard's probe does not see every context, and CUPTI's buffers tell of the rest.
        const nanoseconds limit = now() + release_guard::patience;
        do {
          host_.read_all_records(me);
        } while (!detacher_.has_read_all() && now() < limit);
        return alone.emplace(activity, events_) && detacher_.has_read_all();
      });
    }
    if (obstacle == nullptr) {
      activity.opened = false;
      if (is_attached())
        stop(me, trace_stage::ended,
             concat({"tracing has ended, as ", guard.danger(),
                     "; CUPTI 12.8 and 13.4 or later have no such limit"}));
    } else if (*obstacle != '\0') {
      me.log.warn(concat({guard.danger(), ". Finalising it had to wait, as ", obstacle}));
    }
  }

  /// For a call of CUPTI from outside its callbacks and `activity`.
  template <class Action>
  auto between_restarts(Action action) {
    const lock held{control_};
    return action();
  }

  /// Whether a pause has begun but launches are still noted. With conditional graphs that goes on,
  /// as the record of a body can only be placed if every launch is known.
  [[nodiscard]] bool is_entering_pause() const {
    return is_paused() && callbacks_.notes_launches && is_attached() &&
           !calls.graphs.uses_conditionals();
  }

  /// Whether what is submitted now can come into a report, if only by a later replay.
  [[nodiscard]] bool may_count_work() const { return !is_paused() || events_.has_captures(); }

  /// Whether a pause has begun, and the work from before it has finished.
  [[nodiscard]] bool is_at_rest() const { return is_paused() && !is_entering_pause(); }

  /// Makes a pause cheaper if `is_settled()` says that the observed launches have their records.
  /// CUPTI is not told; see `subscription`.
  template <class Settled>
  void stop_noting_launches(thread_state& me, Settled is_settled) {
    const lock held{control_};
    if (is_entering_pause() && is_settled()) note_end_of_launches(me, 0);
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

  [[nodiscard]] bool records_switches() const { return records_switches_; }
  [[nodiscard]] trace_stage stage() const { return stage_; }
  [[nodiscard]] const detacher& detaching() const { return detacher_; }
  [[nodiscard]] std::uint64_t waits() const { return callbacks_.waits; }
  [[nodiscard]] bool saw_work() const { return callbacks_.saw_work; }
  void forget_work() { callbacks_.saw_work = false; }
  [[nodiscard]] bool is_attached() const {
    const trace_stage at = stage_;
    return at == trace_stage::subscribed || at == trace_stage::tracing;
  }

  static constexpr const char* lost_in_fork = "CUPTI does not survive a fork";

  release_guard& guard;
  kernel_facts kernels;
  activity_source activity;
  api_call_watcher calls;
  locked<std::string> trouble;                 ///< why tracing was refused or has ended
  locked<std::string> unified_memory_trouble;  ///< why unified memory is not counted

 private:
  [[nodiscard]] bool is_paused() const { return reason_ != pause_reason::no_pause; }

  /// After either of the first two, cuptiFinalize makes a graph's next launch fault.
  [[nodiscard]] bool bars_finalizing() const {
    return detacher_.counts().records_disabled > 0 || settings_->graphs == graph_tracing::whole ||
           settings_->counters;
  }

  void note_pause(thread_state& me, std::uint8_t flags = 0) const {
    if (callbacks_.notes_launches) flags |= flag::listening;
    if (reason_ == pause_reason::between_samples) flags |= flag::between_samples;
    me.write(note_kind::pause, stamp(), 0, 0, 0, flags);
  }

  void note_end_of_launches(thread_state& me, std::uint8_t flags) {
    callbacks_.notes_launches = false;
    note_pause(me, flags);
  }

  void stop_if_failed(thread_state& me, const std::string& why) {
    if (!why.empty())
      stop(me, trace_stage::ended, "tracing could not go on after CUPTI was switched off: " + why);
  }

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
  whole_graphs whole_graphs_;
  resource_watcher resources_;
  callback_dispatcher<tracer> callbacks_;
  subscription subscription_;
  detacher detacher_;
  mutex control_{lock_rank::control};
  std::atomic<trace_stage> stage_{trace_stage::absent};
  std::atomic<bool> abandoned_{false}, deferred_{false}, records_switches_{false};
  std::atomic<pause_reason> reason_{pause_reason::no_pause};
  const options* settings_ = nullptr;
  bool late_ = false;
};

BUSYTIME_END_DETAIL
