// Hands each of CUPTI's callbacks to the watcher that it concerns.
#pragma once

#include <atomic>

#include "../../threads/autograd.hpp"
#include "../guard/release_guard.hpp"
#include "api_timer.hpp"
#include "call_barrier.hpp"
#include "call_table.hpp"
#include "resource_watcher.hpp"
#include "whole_graphs.hpp"

BUSYTIME_BEGIN_DETAIL

/// How far tracing has come.
enum class trace_stage : std::uint8_t {
  absent,      ///< never subscribed
  subscribed,  ///< waiting for the program to initialise CUDA
  tracing,
  refused,  ///< tracing could not be switched on
  ended,    ///< by a fatal error, a fork or the exit
};

/// `Tracer` owns the stage, and has `begin`, `after_wait`, `may_count_work`, `on_work_after_end`,
/// `on_fatal_error`, `guard` and `end_by_guard`.
template <class Tracer>
class callback_dispatcher {
 public:
  callback_dispatcher(Tracer& tracer, thread_registry& threads, api_call_watcher& calls,
                      resource_watcher& resources, whole_graphs& graphs, flush_barrier& flushes)
      : barrier{threads},
        tracer_{tracer},
        threads_{threads},
        calls_{calls},
        resources_{resources},
        graphs_{graphs},
        flushes_{flushes} {}

  static void on_callback(void* self, cupti::domain domain, std::uint32_t id, const void* data) {
    auto& owner = *static_cast<callback_dispatcher*>(self);
    thread_state* me = owner.threads_.current();
    if (me == nullptr || (me->in_own_call && domain != cupti::state)) return;
    me->log.guarded([&] {
      if (domain == cupti::driver_api && id < call_table::size) {
        owner.on_driver_call(*me, id, *static_cast<const cupti::api_call*>(data));
      } else {
        owner.on_other(*me, domain, id, data);
      }
    });
  }

  call_table table;
  api_timer timer;
  call_barrier barrier;
  bool uses_barrier = false;               ///< set before the first callback
  std::atomic<bool> saw_work{false};       ///< in a pause too
  std::atomic<bool> notes_launches{true};  ///< false for the cheap part of a pause
  /// The calls so far after which the program may know that some work has finished.
  alignas(64) std::atomic<std::uint64_t> waits{0};

 private:
  void on_driver_call(thread_state& me, std::uint32_t id, const cupti::api_call& call) {
    const call_profile& profile = table.driver[id];
    if (call.is_exit != 0) flush_barrier::leave(me);
    if (call.is_exit == 0 && !me.is_autograd.load(std::memory_order_relaxed) &&
        (profile.role != call_role::quiet || profile.memory.effect != memory_effect::no_effect)) {
      follow_context();
    }
    if (profile.memory.effect != memory_effect::no_effect) calls_.memory.on_call(me, profile, call);
    release_guard& guard = tracer_.guard;
    const bool guarded = guard.is_needed() && profile.role != call_role::quiet;
    if (call.is_exit != 0) {
      const bool is_ours = me.finalizes;
      on_exit(me, id, call);
      if (!guarded || is_ours) return;
      if (guard.on_exit(profile, parameter<cu::result>(call.returned, 0) != cu::success))
        tracer_.end_by_guard(me);
      return;
    }
    if (guarded && !me.finalizes) guard.on_entry(profile);
    on_entry(me, id, call);
    // Last, as the rest may flush, or wait for a thread that does.
    if (profile.role == call_role::may_submit || profile.role == call_role::graph_launch) {
      flushes_.enter(me);
    }
  }

  void on_entry(thread_state& me, std::uint32_t id, const cupti::api_call& call) {
    const call_profile& profile = table.driver[id];
    if (uses_barrier) {
      barrier.enter(me,
                    profile.role <= call_role::waits ? inside_call::waiting : inside_call::other);
      if (profile.role == call_role::quiet) return;
    }
    trace_stage stage = tracer_.stage();
    if (stage == trace_stage::subscribed && (call.context != nullptr || cuda_initialized_)) {
      tracer_.begin(me);
      stage = tracer_.stage();  // after a refusal, this call must not wait for a record
    }
    if ((profile.flags & flag::kernels) != 0 && tracer_.guard.wants_restart())
      me.restarts_at_scope = true;
    if (stage == trace_stage::ended && profile.flags != 0) tracer_.on_work_after_end(me);
    if (stage > trace_stage::tracing && profile.role < call_role::stream_create) return;
    if (profile.flags != 0) is_first(saw_work);
    if ((profile.flags & flag::kernels) != 0) {
      me.last_kernel.store(call.correlation, std::memory_order_relaxed);
    }
    if (graphs_.alternates()) before_graph_call(me, profile.role, call);
    // In a pause too, as a graph that is captured then may be replayed later.
    if (profile.flags != 0 && me.is_autograd.load(std::memory_order_relaxed)) {
      follow_caller(threads_, me, tracer_.may_count_work());
    }
    if (profile.role < call_role::initialize && !notes_launches.load(std::memory_order_relaxed))
      return;
    calls_.enter_driver(me, profile, call);
    me.entered_call = id;
  }

  void on_exit(thread_state& me, std::uint32_t id, const cupti::api_call& call) {
    const call_profile& profile = table.driver[id];
    if (me.in_graph_call) graphs_.leave(me);
    if (std::exchange(me.entered_call, 0) == id) {
      calls_.leave_driver(me, profile, call);
      if (timer.is_on()) timer.after_driver_call(me, profile, static_cast<tick>(*call.memo));
    }
    if (profile.role == call_role::waits || profile.stream_at == call_profile::default_stream) {
      waits.fetch_add(1, std::memory_order_relaxed);
    }
    if (!uses_barrier && !me.finalizes) return;
    if (profile.role == call_role::waits &&
        parameter<cu::result>(call.returned, 0) == cu::success) {
      tracer_.after_wait(me, call.context);
    }
    call_barrier::leave(me);
  }

  void before_graph_call(thread_state& me, call_role role, const cupti::api_call& call) {
    if (role == call_role::graph_launch) {
      graphs_.before_launch(me, notes_launches ? parameter<void*>(call.parameters, 0) : nullptr);
    } else if (role >= call_role::instantiate && role <= call_role::graph_edit) {
      graphs_.before_change(me);
    }
  }

  [[gnu::noinline]] void on_other(thread_state& me, cupti::domain domain, std::uint32_t id,
                                  const void* data) {
    if (domain == cupti::runtime_api && id < call_table::size) {
      api_timer::on_runtime_call(me, table.runtime[id], *static_cast<const cupti::api_call*>(data));
    } else if (domain == cupti::resource && id == cupti::cuda_initialized) {
      cuda_initialized_ = true;
    } else if (domain == cupti::resource) {
      resources_.on_resource(me, id, *static_cast<const cupti::resource_data*>(data));
    } else if (domain == cupti::state && id == cupti::fatal_error) {
      tracer_.on_fatal_error(me, static_cast<const cupti::state_data*>(data)->message);
    }
  }

  alignas(64) Tracer& tracer_;
  thread_registry& threads_;
  api_call_watcher& calls_;
  resource_watcher& resources_;
  whole_graphs& graphs_;
  flush_barrier& flushes_;
  std::atomic<bool> cuda_initialized_{false};
};

BUSYTIME_END_DETAIL
