// Hands each of CUPTI's callbacks to the watcher that it concerns, and tells the session of those
// that can change its state.
#pragma once

#include <atomic>

#include "../lines/line_watcher.hpp"
#include "../threads/autograd.hpp"
#include "session.hpp"

BUSYTIME_BEGIN_DETAIL

class callback_dispatcher {
 public:
  callback_dispatcher(session& trace, const session_state& state, tracer& cupti,
                      thread_registry& threads)
      : session_{trace},
        state_{state},
        cupti_{cupti},
        threads_{threads},
        measures_cost_{trace.plan.budget > 0},
        may_detach_{trace.plan.detaches} {}

  static void on_callback(void* self, cupti::domain domain, std::uint32_t id, const void* data) {
    auto& owner = *static_cast<callback_dispatcher*>(self);
    thread_state* me = owner.threads_.current();
    if (me == nullptr || (me->in_own_call && domain != cupti::state)) return;
    me->log.guarded([&] {
      if (domain != cupti::driver_api || id >= call_table::size) {
        return owner.on_other(*me, domain, id, data);
      }
      const auto& call = *static_cast<const cupti::api_call*>(data);
      call.is_exit == 0 ? owner.on_entry(*me, id, call) : owner.on_exit(*me, id, call);
    });
  }

  owned<line_watcher> lines;          ///< only with `options::lines`
  std::atomic<bool> saw_work{false};  ///< in a pause too
  /// The calls so far after which the program may know that some work has finished.
  alignas(64) std::atomic<std::uint64_t> waits{0};

 private:
  void on_entry(thread_state& me, std::uint32_t id, const cupti::api_call& call) {
    const call_profile& profile = cupti_.table.driver[id];
    const bool is_quiet = profile.role == call_role::quiet;
    const bool allocates = profile.memory.effect != memory_effect::no_effect;
    if (!me.is_autograd.load(std::memory_order_relaxed) && (!is_quiet || allocates)) {
      follow_context();
    }
    if (allocates) cupti_.calls.memory.on_call(me, profile, call);
    call_barrier::caller& caller = barrier.this_caller();
    if (measures_cost_ && profile.flags != 0) caller.launch_began = now();
    if (!is_quiet) cupti_.guard.on_entry(caller, profile);
    if (may_detach_ && profile.role > call_role::waits) barrier.pass(caller, checkpoint::work);
    note_entry(me, id, call);
    // Last, as the rest may flush, or wait for a thread that does.
    if (profile.role == call_role::may_submit || profile.role == call_role::graph_launch) {
      barrier.pass(caller, checkpoint::launch);
    }
  }

  void note_entry(thread_state& me, std::uint32_t id, const cupti::api_call& call) {
    const call_profile& profile = cupti_.table.driver[id];
    trace_stage stage = state_.stage();
    if (stage == trace_stage::subscribed && (call.context != nullptr || cuda_initialized_)) {
      session_.begin(me);
      stage = state_.stage();  // after a refusal, this call must not wait for a record
    }
    if (stage == trace_stage::ended && profile.flags != 0) session_.on_work_after_end(me);
    if (stage > trace_stage::tracing && profile.role < call_role::stream_create) return;
    if (profile.flags != 0) is_first(saw_work);
    if ((profile.flags & enter_note::kernels) != 0) {
      session_.before_kernel(me);
      me.last_kernel.store(call.correlation, std::memory_order_relaxed);
    }
    // In a pause too, as a graph that is captured then may be replayed later.
    if (profile.flags != 0 && me.is_autograd.load(std::memory_order_relaxed)) {
      follow_caller(threads_, me, !state_.is_paused() || cupti_.events.streams.has_captures());
    }
    if (profile.role < call_role::initialize && !state_.notes_launches()) return;
    cupti_.calls.enter_driver(me, profile, call);
    me.call.id = id;
  }

  void on_exit(thread_state& me, std::uint32_t id, const cupti::api_call& call) {
    const call_profile& profile = cupti_.table.driver[id];
    const bool failed = parameter<cu::result>(call.returned, 0) != cu::success;
    call_barrier::caller& caller = barrier.this_caller();
    caller.leave(checkpoint::launch);
    if (profile.memory.effect != memory_effect::no_effect) {
      cupti_.calls.memory.on_call(me, profile, call);
    }
    if (std::exchange(me.call.id, 0) == id) {
      cupti_.calls.leave_driver(me, profile, call);
      if (cupti_.timer.is_on()) {
        cupti_.timer.after_driver_call(me, profile, static_cast<tick>(*call.memo));
      }
      if (lines) lines->after_call(me, profile, call);
    }
    if (waits_for_gpu(profile)) waits.fetch_add(1, std::memory_order_relaxed);
    if (measures_cost_ && profile.flags != 0) count_cost(caller, profile);
    caller.leave(checkpoint::work);
    if (profile.role == call_role::quiet) return;
    if (cupti_.guard.on_exit(caller, profile, failed)) return session_.end_by_guard(me);
    if (may_detach_ && waits_for_gpu(profile) && !failed) session_.after_wait(me, call.context);
  }

  /// Nearly all of a graph's launch is CUPTI's time, and about half of another. One that takes much
  /// longer has waited for the GPU.
  static void count_cost(call_barrier::caller& caller, const call_profile& profile) {
    const nanoseconds most = profile.role == call_role::graph_launch ? second : 10 * microsecond;
    const nanoseconds so_far = caller.time_in_launches.load(std::memory_order_relaxed);
    caller.time_in_launches.store(so_far + std::min(now() - caller.launch_began, most),
                                  std::memory_order_relaxed);
  }

  [[gnu::noinline]] void on_other(thread_state& me, cupti::domain domain, std::uint32_t id,
                                  const void* data) {
    if (domain == cupti::runtime_api && id < call_table::size) {
      api_timer::on_runtime_call(me, cupti_.table.runtime[id],
                                 *static_cast<const cupti::api_call*>(data));
    } else if (domain == cupti::resource && id == cupti::cuda_initialized) {
      cuda_initialized_ = true;
    } else if (domain == cupti::resource) {
      cupti_.resources.on_resource(me, id, *static_cast<const cupti::resource_data*>(data));
    } else if (domain == cupti::state && id == cupti::fatal_error) {
      session_.on_fatal_error(me, static_cast<const cupti::state_data*>(data)->message);
    }
  }

  alignas(64) session& session_;
  const session_state& state_;
  tracer& cupti_;
  thread_registry& threads_;
  const bool measures_cost_, may_detach_;
  std::atomic<bool> cuda_initialized_{false};
};

BUSYTIME_END_DETAIL
