// Watches a program that has initialised CUPTI but opened no scope yet. It runs the release guard,
// and lets CUPTI go once that has made many graph launches slow for nothing.
#pragma once

#include <array>
#include <atomic>

#include "../../../os/thread.hpp"
#include "../../diagnostics.hpp"
#include "../callbacks/call_table.hpp"
#include "release_guard.hpp"

BUSYTIME_BEGIN_DETAIL

class sentry {
 public:
  /// By the thread that starts. At first, it hears of nothing but graphs.
  static void post(release_guard& guard) {
    if (instance != nullptr || (!guard.is_needed() && !guard.can_restart())) return;
    instance = new sentry{guard};
    const signals_blocked for_its_thread;
    instance->on_duty_ =
        guard.api.subscribe(&instance->subscriber_, on_callback, instance) == cupti::success;
    if (!instance->on_duty_) return;
    guard.has_seen_all_graphs = !guard.driver.has_context();
    instance->listen_from(call_role::graph_launch, call_role::graph_launch);
    instance->listen_from(call_role::capture_begin, call_role::conditional);
  }

  /// Makes way for the engine's subscription.
  static void dismiss() {
    if (instance == nullptr) return;
    instance->guard_.point.exclude([] {
      if (instance->on_duty_.exchange(false) && !release_guard::has_ended_cupti())
        instance->guard_.api.unsubscribe(instance->subscriber_);
    });
    if (!release_guard::has_ended_cupti()) return;
    // Subscribing again crashes the threads that are still in the finalised CUPTI's callbacks.
    for (const nanoseconds limit = now() + second; instance->callers_ > 0 && now() < limit;)
      yield();
    sleep_for(millisecond);
  }

 private:
  static inline sentry* instance = nullptr;

  explicit sentry(release_guard& guard) : guard_{guard} {
    static_cast<void>(calls_.learn_driver_calls(guard.api));
  }

  void listen_from(call_role first, call_role last) const {
    for (std::uint32_t id = 1; id < call_table::size; ++id) {
      if (calls_.driver[id].role < first || calls_.driver[id].role > last) continue;
      guard_.api.enable_callback(1, subscriber_, cupti::driver_api, id);
    }
  }

  static void on_callback(void* self, cupti::domain domain, std::uint32_t id, const void* data) {
    auto& owner = *static_cast<sentry*>(self);
    if (domain != cupti::driver_api || id >= call_table::size || !owner.on_duty_) return;
    const errno_guard keep;
    ++owner.callers_;
    owner.log_.guarded([&] {
      owner.on_call(owner.calls_.driver[id], *static_cast<const cupti::api_call*>(data));
    });
    --owner.callers_;
  }

  void on_call(const call_profile& profile, const cupti::api_call& call) {
    call_barrier::caller& me = barrier.this_caller();
    const bool launches_graph = profile.role == call_role::graph_launch;
    if (call.is_exit == 0) {
      if (launches_graph) me.launch_began = now();
      return guard_.on_entry(me, profile);
    }
    guard_.probe.see_context(call.context);
    if (launches_graph) wasted_ += std::max(now() - me.launch_began, most_waste / most_launches);
    // Other threads' calls must be known well before CUPTI can go.
    const bool is_at_risk = guard_.is_needed() && guard_.is_at_risk(profile);
    if ((is_at_risk || wasted_ >= most_waste / 2) && is_first(hears_all_)) {
      listen_from(call_role::waits, call_role::context_end);
    }
    const bool failed = parameter<cu::result>(call.returned, 0) != cu::success;
    if (guard_.on_exit(me, profile, failed)) return finalize(release_guard::last_resort);
    if (wasted_ >= most_waste && waits_for_gpu(profile) && !failed && guard_.point.is_due() &&
        guard_.can_restart() && guard_.probe.is_certain()) {
      finalize({true, safe_point::patience_with_threads()});
    }
  }

  void finalize(safe_point::terms given) {
    if (guard_.finalize(given, [this] { return on_duty_.load(); }) == nullptr) on_duty_ = false;
  }

  /// The first scope has to wait for the GPU if CUPTI has gone, so a warm-up does not end it.
  static constexpr nanoseconds most_waste = 250 * millisecond, most_launches = 1000;

  release_guard& guard_;
  diagnostics log_;  ///< nobody reads it: a program that measures nothing is told nothing
  void* subscriber_ = nullptr;
  std::atomic<bool> on_duty_{false}, hears_all_{false};
  std::atomic<int> callers_{0};
  std::atomic<nanoseconds> wasted_{0};  ///< in graph launches
  call_table calls_;
};

BUSYTIME_END_DETAIL
