// Everything that talks to CUPTI, and the steps that switch it on, off and on again. The session
// decides when to take them, one at a time.
#pragma once

#include <atomic>
#include <string>

#include "../../options/environment.hpp"
#include "activity/activity_reader.hpp"
#include "activity/early_flushes.hpp"
#include "callbacks/api_timer.hpp"
#include "callbacks/resource_watcher.hpp"
#include "callbacks/whole_graphs.hpp"
#include "guard/release_guard.hpp"
#include "library/support.hpp"
#include "subscription.hpp"

BUSYTIME_BEGIN_DETAIL

/// A step that returns a string returns why it failed, or nothing.
class tracer {
 public:
  /// Keeps our own threads out of CUPTI and the driver while CUPTI is finalised.
  class readers_out {
   public:
    explicit readers_out(tracer& cupti)
        : cupti_{cupti},
          no_events_{cupti.events.readers.shut()},
          no_records_{cupti.activity.not_restarting.shut()} {}
    readers_out(const readers_out&) = delete;
    readers_out& operator=(const readers_out&) = delete;
    ~readers_out() {
      cupti_.activity.not_restarting.reopen();
      cupti_.events.readers.reopen();
    }

    explicit operator bool() const { return no_events_ && no_records_; }

   private:
    tracer& cupti_;
    bool no_events_, no_records_;
  };

  tracer(capture_listener& listener, const driver_api& loaded_driver, const cupti_api& loaded_api,
         const options& settings, const session_state& state, thread_registry& threads,
         event_pool& pairs, definitions& defined, diagnostics& log)
      : driver{loaded_driver},
        api{loaded_api},
        events{pairs},
        kernels{driver, log},
        activity{listener, driver, api, state, threads, events, kernels, defined, log},
        calls{driver, api, events, activity, flushes, kernels, defined},
        settings_{settings},
        defined_{defined},
        subscription_{api, table, log} {
    unified_memory_trouble.set("CUDA has not been used");
  }

  /// It is `late` if a context exists. After a refusal, CUPTI must not be called again.
  std::string subscribe(cupti::callback callback, void* argument, bool late) {
    guard.on_subscription();
    late_ = late;
    // While CUPTI restarts, another thread may load a module.
    kernels.device_launches.missed_modules =
        late || (settings_.detach && !settings_.detach_records);
    if (settings_.api) timer.switch_on(defined_);
    const bool all = injected_options().times_trivial_calls();
    const timed_calls timed = all ? timed_calls::all : timed_calls::all_but_trivial;
    return subscription_.open(callback, argument, defined_,
                              settings_.api ? timed : timed_calls::no_calls);
  }

  /// Switches the records on, once CUDA is initialised: earlier, CUPTI might choose the devices.
  std::string begin(thread_state& me) {
    if (std::string why = why_unsupported(driver, api, !settings_.cupti.empty()); !why.empty()) {
      return why;
    }
    cupti::result outcome = activity.open(subscription_.use_buffers_per_thread());
    activity.opened = outcome == cupti::success;
    if (outcome == cupti::success) outcome = subscription_.enable_records();
    if (outcome != cupti::success) return why_no_records(outcome);
    records_switches = subscription_.enable_switches();
    if (records_switches) activity.buffers.await_switches();
    tracing_began_note began;
    if (records_switches) began.flags |= tracing_began_note::switches;
    if (api.release->has(cupti::needs_pinned_memory))
      began.flags |= tracing_began_note::long_records;
    me.write(stamp(), began);
    if (settings_.graphs == graph_tracing::whole) graphs.switch_on(me, settings_, late_);
    if (settings_.detach) prepare_to_detach(me);
    if (settings_.unified_memory) {
      unified_memory_trouble.set(subscription_.enable_unified_memory(driver));
      activity.counts_unified_memory = unified_memory_trouble.get().empty();
    }
    events.streams.watched = subscription_.sees_lifetimes();
    return {};
  }

  void disable_records() const { subscription_.disable_records(); }

  /// A new CUPTI would have no pinned memory, and would miss what is allocated meanwhile.
  [[nodiscard]] bool can_restart() const {
    return api.finalize != nullptr && !api.release->has(cupti::needs_pinned_memory) &&
           !settings_.memory && !settings_.unified_memory;
  }

  /// Whether the probe can neither miss work nor end a capture that we have not seen.
  [[nodiscard]] bool can_probe() const { return knows_graphs_ && guard.probe.is_certain(); }

  /// Unread records point at names that cuptiFinalize frees.
  [[nodiscard]] bool has_read_all() {
    return activity.buffers.are_all_back() && !activity.buffers.has_unread();
  }

  /// Outside CUDA's calls, after the probe has found the GPU idle. NVIDIA advises finalising in a
  /// callback, so this makes a call for that.
  bool finalize(thread_state& me) {
    finalized_with_ = cupti::invalid_parameter;
    finalizer_ = &me;
    const bool in_own_call = std::exchange(me.in_own_call, false);
    guard.probe.synchronize();
    me.in_own_call = in_own_call;
    finalizer_ = nullptr;
    if (finalized_with_ != cupti::success) return false;
    guard.forget();
    activity.buffers.abandon(never);
    return true;
  }

  [[nodiscard]] bool is_finalizer(const thread_state& me) const {
    return finalizer_.load(std::memory_order_relaxed) == &me;
  }

  void finalize_in_callback(thread_state& me) {
    const own_calls ours{me};
    finalized_with_ = api.finalize();
  }

  /// cuptiSubscribe holds up every launch until all running kernels have ended. So this follows
  /// `finalize` at once, while there are none, and does not wait for the end of a pause.
  std::string subscribe_again(thread_state& me) {
    const own_calls ours{me};
    std::string why = subscription_.reopen();
    // A new thread may have made or destroyed anything in between.
    events.streams.forget();
    calls.streams.forget();
    return why;
  }

  /// After `subscribe_again`. `graph_before` is what `next_id` gave before `finalize`.
  void look_for_unseen_graphs(thread_state& me, std::uint32_t graph_before) {
    knows_graphs_ = calls.graphs.next_id(me) == graph_before + 1;
  }

  /// After `subscribe_again`, all that comes before `enable_records`.
  std::string reopen(thread_state& me) {
    const own_calls ours{me};
    const relaxed_capture_mode relaxed{driver};
    if (std::string why = subscription_.enable_remaining_callbacks(); !why.empty()) return why;
    if (settings_.detach) subscription_.enable_signs_of_threads();
    static_cast<void>(subscription_.use_buffers_per_thread());
    return why_no_records(activity.reopen());
  }

  /// After `reopen` or `disable_records`. It never waits for the GPU.
  std::string enable_records(thread_state& me, bool was_finalized) {
    const own_calls ours{me};
    const relaxed_capture_mode relaxed{driver};
    std::string why = why_no_records(subscription_.enable_records());
    if (why.empty() && was_finalized) static_cast<void>(subscription_.enable_switches());
    return why;
  }

  const driver_api& driver;
  const cupti_api& api;
  event_pool& events;
  release_guard& guard = release_guard::of_process(driver, api);
  kernel_facts kernels;
  activity_reader activity;
  early_flushes flushes{activity};
  api_call_watcher calls;
  whole_graphs graphs{api, calls.graphs, activity};
  resource_watcher resources{api, calls, events, kernels, guard.probe};
  call_table table;
  api_timer timer;
  std::atomic<bool> records_switches{false};
  locked<std::string> unified_memory_trouble;  ///< why unified memory is not counted

 private:
  [[nodiscard]] std::string why_no_records(cupti::result outcome) const {
    return outcome == cupti::success ? "" : api.describe("switching on CUPTI's records", outcome);
  }

  /// Graphs from before a late trace may have conditional nodes, or be in the middle of capture.
  void prepare_to_detach(thread_state& me) {
    knows_graphs_ = subscription_.sees_lifetimes() &&
                    (!late_ || calls.graphs.next_id(me) == graph_watcher::first_id);
    if (can_restart() && !settings_.detach_records) subscription_.enable_signs_of_threads();
  }

  const options& settings_;
  definitions& defined_;
  subscription subscription_;
  std::atomic<const thread_state*> finalizer_{nullptr};
  cupti::result finalized_with_ = cupti::success;
  bool late_ = false;
  bool knows_graphs_ = false;  ///< and so knows of every capture
};

BUSYTIME_END_DETAIL
