// The engine's side of the table for guests.
#pragma once

#include <atomic>

#include "serve.hpp"

BUSYTIME_BEGIN_DETAIL

namespace guest_entry {

using entry::serve;

/// An engine that was started only for a guest is paused until the program first uses it.
inline std::atomic<bool> is_used{false}, waits_for_use{false};

inline void on_use() noexcept {
  is_used = true;
  if (!waits_for_use.exchange(false)) return;
  const errno_guard keep;
  serve([](engine& e, thread_state& me) {
    e.set_paused(me, false);
    e.watched.reset(me);
  });
}

/// The guest is about to use CUDA, and only then is it known whether CUPTI can be had.
inline void start_for_guest() {
  const bool starts = starter::state.get() == phase::unstarted;
  entry::ensure_started();
  serve([starts](engine& e, thread_state& me) {
    if (starts) e.set_paused(me, true);
    capture& watched = e.watched;
    if (!watched.state.expects_records()) return;
    if (!watched.driver.is_initialized()) watched.driver.init(0);
    watched.check_start(me);
    if (watched.driver.is_initialized()) watched.trace.begin(me);
  });
  if (starts) waits_for_use = true;
  if (is_used) on_use();
}

inline bool expect() noexcept {
  static std::atomic<bool> is_expected{false};
  bool may_trace = false;
  starter::completes([&] {
    may_trace = entry::is_running()
                    ? engine::instance->watched.state.expects_records()
                    : settings_reader{{}}.values.mode == mode::on && other_tool().empty();
  });
  return may_trace && is_first(is_expected);
}

inline void* used_library() noexcept {
  return (guests.subscriber != nullptr ? engine::instance->watched.api : starter::prepared.api)
      .file.handle();
}

inline abi::admission admit(const abi::guest* hooks) noexcept {
  const errno_guard keep;
  start_for_guest();
  bool is_admitted = false;
  serve([&](engine& e, thread_state& me) {
    is_admitted = e.watched.trace.admit_guest(me);
    if (is_admitted) {
      guests.arrive(hooks);
    } else if (e.watched.state.stage() == trace_stage::refused) {
      guests.end_subscription(e.watched.api);
    }
  });
  if (!is_admitted) sentry::dismiss();
  return {is_admitted, used_library(), shared_subscription::subscriber};
}

inline void release() noexcept {
  const errno_guard keep;
  guests.leave();
  serve([](engine& e, thread_state& me) { e.watched.trace.release_guest(me, waits_for_use); });
}

inline int switch_records(unsigned kind, bool on) noexcept {
  if (cupti::is_own_kind(kind)) return cupti::success;
  const cupti_api& api = engine::instance->watched.api;
  return (on ? api.enable : api.disable)(static_cast<cupti::activity>(kind));
}

inline int switch_callback(unsigned domain, unsigned id, bool on) noexcept {
  return guests.switch_callback(engine::instance->watched.api, guest_link::guest,
                                static_cast<cupti::domain>(domain), id, on);
}

inline void flush(bool forced) noexcept {
  const errno_guard keep;
  serve([forced](engine& e, thread_state& me) {
    activity_reader& activity = e.watched.cupti.activity;
    forced ? activity.flush_everything(me) : activity.flush(me, flush_need::needed);
  });
}

inline bool step_aside(const char* name) noexcept {
  const errno_guard keep;
  start_for_guest();
  bool is_free = true;
  serve([&](engine& e, thread_state& me) {
    if (!e.watched.state.is_attached()) return;
    is_free = e.watched.trace.step_aside(me);
    if (!is_free) return;
    me.log.warn_for_good(
        concat({"nothing is measured while ", name, " has CUPTI, as this build can't share it"}));
  });
  if (is_free) sentry::dismiss();
  return is_free;
}

inline void come_back() noexcept {
  const errno_guard keep;
  serve([](engine& e, thread_state& me) { e.watched.trace.come_back(me); });
}

// clang-format off
inline constexpr abi::guest_table table{
    expect, starter::set_all_clients_known, used_library, admit, release, switch_records,
    switch_callback, flush, step_aside, come_back};
// clang-format on

}  // namespace guest_entry

BUSYTIME_END_DETAIL
