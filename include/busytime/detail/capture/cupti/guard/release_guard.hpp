// Says when a CUPTI release that leaks or is about to crash must be finalised, which alone ends
// either. Both happen as soon as CUPTI is initialised, so the guard outlives any subscription.
#pragma once

#include <atomic>

#include "../callbacks/api_calls.hpp"
#include "../graph_census.hpp"
#include "../library/cupti_api.hpp"
#include "safe_point.hpp"

BUSYTIME_BEGIN_DETAIL

/// Whether the program may know afterwards that some work has finished.
inline bool waits_for_gpu(const call_profile& call) {
  return call.role == call_role::waits || call.stream_at == call_profile::default_stream;
}

class release_guard {
 public:
  /// Launches since the leak began, at 32 bytes each; docs/limits.md states them. A restart is
  /// tried from the first, may wait for the GPU from the second, and gives way to the end at the
  /// third.
  static constexpr std::uint64_t restart_from = 1U << 18U, wait_from = 3U << 19U, most = 1U << 21U;

  static constexpr nanoseconds patience = 500 * millisecond;

  static constexpr const char* disturbed = "work or calls were under way";
  static constexpr safe_point::terms last_resort{true, patience, true};

  /// It is made by the thread that starts, and never destroyed.
  static release_guard& of_process(const driver_api& driver, const cupti_api& api) {
    if (instance == nullptr) instance = new release_guard{driver, api};
    return *instance;
  }

  [[nodiscard]] static bool has_ended_cupti() { return instance != nullptr && instance->ended_; }
  [[nodiscard]] bool is_needed() const { return can_leak_ || can_crash_; }

  /// Whether the guard has to hear of all calls from this one on.
  [[nodiscard]] bool is_at_risk(const call_profile& call) const {
    return call.role == (can_crash_ ? call_role::conditional : call_role::instantiate);
  }

  /// For each call that is not quiet.
  void on_entry(call_barrier::caller& me, const call_profile& call) const {
    point.enter(me, call.role == call_role::graph_launch, call.role == call_role::capture_begin);
  }

  /// Returns whether `finalize` is to be tried. It may hold the thread, so it comes last.
  bool on_exit(call_barrier::caller& me, const call_profile& call, bool failed) {
    if (!failed) follow(call);
    if (call.role == call_role::capture_end) point.end_capture();  // also a capture that has failed
    point.leave(me);
    return (is_spoilt_ || launches_.load(std::memory_order_relaxed) >= most) && point.is_due();
  }

  /// Outside CUDA's calls, or in the callback at a call's exit. `may_go` is asked last. Returns
  /// null if CUPTI is gone, and otherwise as `safe_point::attempt` does.
  template <class MayGo>
  const char* finalize(safe_point::terms given, MayGo may_go) {
    bool gone = false;
    const char* obstacle = point.attempt(given, [&] {
      const bool needs_census = given.holds_threads && !given.is_last_resort;
      if (ended_ || (!census.begin() && needs_census)) return;
      if (!may_go() || !point.is_undisturbed()) return;
      gone = (given.instead != nullptr ? given.instead(api) : api.finalize()) == cupti::success;
      if (!gone) return has_failed_.store(true);
      forget();
      ended_ = true;
    });
    return obstacle != nullptr || gone ? obstacle : disturbed;
  }

  /// Whether CUPTI could come back. A new one would have no pinned memory, and a graph with a
  /// conditional node has no records afterwards. Before 12.8, going and coming back beside threads
  /// that launch graphs can hang.
  [[nodiscard]] bool can_restart() const {
    return api.finalize != nullptr && !api.release->has(cupti::needs_pinned_memory) &&
           !api.release->has(cupti::shared_buffers) && !has_conditionals_ && !has_failed_;
  }

  /// cuptiSubscribe holds up every launch until all running kernels have ended, which beside a
  /// persistent kernel is for good. Returns why that can't be ruled out now, or null.
  const char* why_not_subscribe(nanoseconds most_wait) {
    point.wait_for_released_threads();
    const relaxed_capture_mode relaxed{driver};
    // Such a kernel may be launched during a wait, so only a probe that ends at once counts.
    for (const nanoseconds limit = now() + most_wait;;) {
      census.count();
      if (census.may_hide_capture()) return graph_census::obstacle;
      const nanoseconds began = now();
      if (probe.exists() && !probe.is_idle(std::max(limit - began, millisecond))) break;
      if (now() - began < 2 * millisecond) return nullptr;
      if (began > limit) break;
    }
    return safe_point::in_flight;
  }

  [[nodiscard]] bool wants_restart() const {
    return launches_.load(std::memory_order_relaxed) >= restart_from && can_restart() &&
           point.is_due();
  }

  [[nodiscard]] safe_point::terms terms_of_restart() const {
    return {false, launches_ >= wait_from ? patience : 0};
  }

  /// CUPTI has been finalised.
  void forget() {
    is_leaking_ = is_spoilt_ = false;
    knows_graphs_ = true;
    launches_ = 0;
    point.on_new_subscription();
  }

  void on_subscription() {
    ended_ = false;
    point.on_new_subscription();
  }

  /// What CUPTI does unless it is finalised now.
  [[nodiscard]] const char* danger() const {
    return can_crash_
               ? "CUPTI before 12.8 can crash once a graph with a conditional node is destroyed"
               : "CUPTI 13.0 to 13.3 keep 32 bytes per launch once a graph exists, and 64 MB had "
                 "gone";
  }

  const driver_api driver;
  const cupti_api api;
  idle_probe probe{driver};
  graph_census census{driver};
  std::atomic<bool> has_seen_all_graphs{false};  ///< the sentry came before any context
  safe_point point{driver, probe};

 private:
  static inline release_guard* instance = nullptr;

  release_guard(const driver_api& loaded_driver, const cupti_api& loaded_api)
      : driver{loaded_driver}, api{loaded_api} {}

  [[nodiscard]] bool has(cupti::limitation which) const {
    return api.release != nullptr && api.finalize != nullptr && api.release->has(which);
  }

  void follow(const call_profile& call) {
    switch (call.role) {
      case call_role::capture_begin: return point.begin_capture();
      case call_role::conditional: has_conditionals_ = true; return;
      case call_role::graph_launch:
        if (knows_graphs_ || is_leaking_) return;
        [[fallthrough]];  // it may be from a time without a subscriber
      case call_role::instantiate: is_leaking_ = can_leak_; return;
      default: break;
    }
    if (call.destroys_executable && can_crash_ && has_conditionals_) is_spoilt_ = true;
    if ((call.flags & enter_note::kernels) == 0 || !is_leaking_.load(std::memory_order_relaxed))
      return;
    launches_.fetch_add(1, std::memory_order_relaxed);
  }

  const bool can_leak_ = has(cupti::leaks), can_crash_ = has(cupti::loses_graph_nodes);
  std::atomic<bool> is_leaking_{false}, has_conditionals_{false}, is_spoilt_{false};
  std::atomic<bool> knows_graphs_{false}, ended_{false}, has_failed_{false};
  alignas(64) std::atomic<std::uint64_t> launches_{0};
};

BUSYTIME_END_DETAIL
