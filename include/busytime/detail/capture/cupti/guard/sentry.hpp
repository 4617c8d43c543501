// Runs the release guard in a program that has initialised CUPTI but opened no scope yet.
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
  /// By the thread that starts. Until there is a graph, it hears of nothing but graphs.
  static void post(release_guard& guard) {
    if (!guard.is_needed() || instance != nullptr) return;
    instance = new sentry{guard};
    const signals_blocked for_its_thread;
    instance->on_duty_ =
        guard.api.subscribe(&instance->subscriber_, on_callback, instance) == cupti::success;
    if (instance->on_duty_) instance->listen_from(call_role::capture_begin, call_role::conditional);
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
    if (call.is_exit == 0) return guard_.on_entry(me, profile);
    if (guard_.is_at_risk(profile) && is_first(hears_all_))
      listen_from(call_role::waits, call_role::context_end);
    if (!guard_.on_exit(me, profile, parameter<cu::result>(call.returned, 0) != cu::success))
      return;
    if (guard_.finalize([this] { return on_duty_.load(); }) == nullptr) on_duty_ = false;
  }

  release_guard& guard_;
  diagnostics log_;  ///< nobody reads it: a program that measures nothing is told nothing
  void* subscriber_ = nullptr;
  std::atomic<bool> on_duty_{false}, hears_all_{false};
  std::atomic<int> callers_{0};
  call_table calls_;
};

BUSYTIME_END_DETAIL
