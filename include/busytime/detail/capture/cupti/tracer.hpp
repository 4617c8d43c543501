// Everything that talks to CUPTI, and the steps that switch it on, off and on again. The session
// decides when to take them, one at a time.
#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "../../options/environment.hpp"
#include "activity/activity_reader.hpp"
#include "activity/early_flushes.hpp"
#include "callbacks/api_timer.hpp"
#include "callbacks/resource_watcher.hpp"
#include "guard/release_guard.hpp"
#include "library/support.hpp"
#include "subscription.hpp"

BUSYTIME_BEGIN_DETAIL

/// A step that returns a string returns why it failed, or nothing.
class tracer {
 public:
  tracer(capture_listener& listener, const driver_api& loaded_driver, const cupti_api& loaded_api,
         const options& settings, const session_state& state, thread_registry& threads,
         event_pool& pairs, definitions& defined, diagnostics& log)
      : driver{loaded_driver},
        api{loaded_api},
        events{pairs},
        kernels{driver, log},
        activity{listener, driver, api, state, threads, events, kernels, defined, log},
        calls{driver, api, events, activity, flushes, kernels, defined},
        listener_{listener},
        settings_{settings},
        defined_{defined},
        subscription_{api, table, log} {
    unified_memory_trouble.set("CUDA has not been used");
  }

  /// It is `late` if a context exists. After a refusal, CUPTI must not be called again.
  std::string subscribe(cupti::callback callback, void* argument, bool late) {
    guard.on_subscription();
    late_ = late;
    kernels.device_launches.missed_modules = late;
    if (settings_.api) timer.switch_on(defined_);
    const bool all = injected_options().times_trivial_calls();
    const timed_calls timed = all ? timed_calls::all : timed_calls::all_but_trivial;
    return subscription_.open(callback, argument, defined_,
                              settings_.api ? timed : timed_calls::no_calls);
  }

  /// Switches the records on, once CUDA is initialised: earlier, CUPTI might choose the devices.
  std::string begin(thread_state& me, bool may_detach) {
    if (std::string why = why_unsupported(driver, api, !settings_.cupti.empty()); !why.empty()) {
      return why;
    }
    cupti::result outcome = activity.open(subscription_.use_buffers_per_thread());
    activity.opened = outcome == cupti::success;
    if (outcome == cupti::success) outcome = subscription_.enable_records();
    if (outcome != cupti::success) return why_no_records(outcome);
    const bool may_finalize = may_detach && !settings_.detach_records && can_restart();
    records_switches = !may_finalize && subscription_.enable_switches();
    if (records_switches) activity.buffers.await_switches();
    tracing_began_note began;
    if (records_switches) began.flags |= tracing_began_note::switches;
    if (api.release->has(cupti::needs_pinned_memory))
      began.flags |= tracing_began_note::long_records;
    me.write(stamp(), began);
    if (settings_.graphs == graph_tracing::whole) trace_graphs_whole(me);
    if (may_detach && late_ && !guard.has_seen_all_graphs) guard.census.count();
    if (settings_.unified_memory) {
      unified_memory_trouble.set(subscription_.enable_unified_memory(driver));
      activity.counts_unified_memory = unified_memory_trouble.get().empty();
    }
    events.streams.watched = subscription_.sees_lifetimes();
    return {};
  }

  void disable_records() const { subscription::disable_records(api); }

  /// A new CUPTI would miss what is allocated meanwhile. Beside other processes, finalising with
  /// the records of context switches on can crash one of CUPTI's threads.
  [[nodiscard]] bool can_restart() const {
    return guard.can_restart() && !records_switches && can_finalize() && !settings_.memory &&
           !settings_.unified_memory;
  }

  /// After a graph was traced whole, cuptiFinalize makes its next launch fault.
  [[nodiscard]] bool can_finalize() const {
    return settings_.graphs != graph_tracing::whole && !settings_.counters;
  }

  /// Whether the probe can neither miss work nor end a capture that we have not seen.
  [[nodiscard]] bool can_probe() const {
    return subscription_.sees_lifetimes() && guard.probe.is_certain();
  }

  /// Finalises CUPTI if this is a safe point, and calls `before` and `after` around that while no
  /// thread of ours uses it. Returns as `release_guard::finalize` does.
  template <class Before, class After>
  const char* finalize(thread_state& me, safe_point::terms given, Before before, After after) {
    const gate::pass allowed{activity.users};
    if (!allowed) return "";
    const own_calls ours{me};
    std::optional<readers_out> alone;
    const char* obstacle = guard.finalize(given, [&] {
      // The guard's probe does not see every context, and CUPTI's buffers tell of the rest.
      const nanoseconds limit = now() + given.patience;
      events.read_all(me);
      do {
        listener_.read_all_records(me);
      } while (!has_read_all() && now() < limit);
      if (!alone.emplace(*this) || !has_read_all()) return false;
      before();
      return true;
    });
    if (obstacle != nullptr) return obstacle;
    activity.buffers.abandon(never);
    if (given.holds_threads) {
      events.lose_sight();
      kernels.names.forget_graphs();
    }
    after();
    return nullptr;
  }

  /// After `finalize`, where `release_guard::why_not_subscribe` allows it.
  std::string attach_again(thread_state& me) {
    guard.on_subscription();
    // Anything may have been made or destroyed in between.
    events.streams.forget();
    calls.streams.forget();
    api_timer::on_restart();
    kernels.device_launches.missed_modules = true;
    if (std::string why = subscription_.reopen(); !why.empty()) return why;
    guard.census.count();
    static_cast<void>(subscription_.use_buffers_per_thread());
    std::string why = why_no_records(activity.reopen());
    if (why.empty()) why = enable_records(me);
    events.streams.watched = why.empty() && subscription_.sees_lifetimes();
    return why;
  }

  /// After `disable_records`. It never waits for the GPU.
  std::string enable_records(thread_state& me) {
    const own_calls ours{me};
    const relaxed_capture_mode relaxed{driver};
    return why_no_records(subscription_.enable_records());
  }

  const driver_api& driver;
  const cupti_api& api;
  event_pool& events;
  release_guard& guard = release_guard::of_process(driver, api);
  kernel_facts kernels;
  activity_reader activity;
  early_flushes flushes{activity};
  api_call_watcher calls;
  resource_watcher resources{api, calls, events, kernels, guard.probe};
  call_table table;
  api_timer timer;
  std::atomic<bool> records_switches{false};
  locked<std::string> unified_memory_trouble;  ///< why unified memory is not counted

 private:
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

  [[nodiscard]] std::string why_no_records(cupti::result outcome) const {
    return outcome == cupti::success ? "" : api.describe("switching on CUPTI's records", outcome);
  }

  /// Unread records point at names that cuptiFinalize frees.
  [[nodiscard]] bool has_read_all() {
    return activity.buffers.are_all_back() && !activity.buffers.has_unread();
  }

  /// After the other kinds of record. CUPTI crashes at the launch of a graph that it did not see
  /// instantiated, or gives no record.
  void trace_graphs_whole(thread_state& me) const {
    std::string why;
    if (api.release->has(cupti::no_whole_graphs)) {
      why = "this CUPTI can't trace them whole safely";
    } else if (late_ && calls.graphs.next_id(me) != graph_watcher::first_id) {
      why = "some may be older than the trace; call busytime::start() first";
    } else if (const cupti::result outcome = api.enable(cupti::graph); outcome != cupti::success) {
      why = api.describe("cuptiActivityEnable", outcome);
    }
    if (!why.empty()) me.log.warn_for_good("graphs are traced by node: " + why);
  }

  capture_listener& listener_;
  const options& settings_;
  definitions& defined_;
  subscription subscription_;
  bool late_ = false;
};

BUSYTIME_END_DETAIL
