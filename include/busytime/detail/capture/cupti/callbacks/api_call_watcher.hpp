// Notes the program's CUDA calls, from CUPTI's API callbacks: the launch path.
#pragma once

#include <atomic>

#include "../../scopes/event_pool.hpp"
#include "../activity/early_flushes.hpp"
#include "../memory/memory_watcher.hpp"
#include "api_calls.hpp"
#include "fault_watcher.hpp"
#include "graph_watcher.hpp"
#include "stream_resolver.hpp"

BUSYTIME_BEGIN_DETAIL

class api_call_watcher {
 public:
  api_call_watcher(const driver_api& driver, const cupti_api& api, event_pool& events,
                   activity_reader& activity, const early_flushes& flushes, kernel_facts& kernels,
                   definitions& defined)
      : streams{driver, api, kernels.contexts},
        graphs{driver, api, kernels},
        memory{driver},
        faults{driver, defined, activity},
        driver_{driver},
        api_{api},
        events_{events},
        buffers_{activity.buffers},
        flushes_{flushes},
        kernels_{kernels} {}

  void enter_driver(thread_state& me, const call_profile& profile, const cupti::api_call& call) {
    if (profile.flags != 0 && me.has_deferred_work) me.listener.run_deferred_work(me);
    me.call = {};
    me.call.loaded_module = profile.loads;
    me.call.instantiates = profile.role == call_role::instantiate;
    if (profile.role == call_role::waits) {
      flushes_.before_wait(me);
    } else if (profile.role == call_role::stream_destroy) {
      destroy_stream(me, call.context, parameter<cu::stream>(call.parameters, 0));
    } else if (profile.role == call_role::context_end) {
      events_.read_all(me);
      events_.stop_reading();
    }
    std::uint32_t graph = 0;
    std::uint8_t flags = profile.flags;
    if (profile.role == call_role::graph_launch) {
      graph = graphs.executable_id(parameter<void*>(call.parameters, 0));
      if ((api_.release->has(cupti::no_conditional_bodies) ||
           driver_.version < cupti::driver_for_bodies) &&
          (graphs.may_have_bodies(graph) || graphs.predates_tracing(graph))) {
        flags |= enter_note::unrecorded;
      }
    } else if (profile.size.is_some(call.parameters)) {
      flags |= enter_note::bytes;
    } else if (profile.function_at >= 0 && kernels_.names.records_may_be_stale() &&
               call.symbol != nullptr) {
      kernels_.names.name_launch(call.correlation, call.symbol);
    }
    static thread_local std::uint32_t last_context = none;
    if (profile.flags != 0 && std::exchange(last_context, call.context_id) != call.context_id) {
      // The wait for the samplers is no part of the launch. API times set it apart as start-up.
      me.call.made_context = me.listener.on_launch_context(me);
    }
    me.call.after_sleep = profile.flags != 0 && me.sleep.on_launch();
    const tick time = profile.flags != 0 ? quick_stamp() : stamp();
    *call.memo = static_cast<std::uint64_t>(time);
    if (profile.role == call_role::may_submit || profile.role == call_role::graph_launch ||
        me.call.instantiates) {
      me.write(time, enter_note{graph, profile.familiar_name, call.correlation, flags});
    } else if (profile.role == call_role::capture_begin) {
      events_.streams.capture_began();
      me.write(time, capture_begin_note{});
    }
  }

  void leave_driver(thread_state& me, const call_profile& profile, const cupti::api_call& call) {
    const auto began = static_cast<tick>(*call.memo);
    const auto outcome = parameter<cu::result>(call.returned, 0);
    const bool failed = outcome != cu::success;
    if (failed) faults.on_error(me, outcome);
    const auto argument = [&](std::size_t at) { return parameter<void*>(call.parameters, at); };
    constexpr std::int64_t noticeable = 4000;  // ticks: one to four microseconds
    const tick time = profile.flags != 0 ? quick_stamp() : stamp();
    switch (profile.role) {
      case call_role::instantiate: graphs.end_instantiation(me); [[fallthrough]];
      case call_role::may_submit:
      case call_role::graph_launch: leave_launch(me, profile, call, failed, time); break;
      case call_role::waits:
        if (!failed) end_waited_streams(me, profile, call);
        me.sleep.on_wait();
        if (time - began < noticeable) break;
        me.write(time, blocked_note{static_cast<nanoseconds>(began), profile.familiar_name});
        break;
      case call_role::event_record:
      case call_role::event_wait:
      case call_role::context_event_record:
      case call_role::context_event_wait:
        if (!failed) order_by_event(me, profile, call, time);
        break;
      case call_role::graph_edit:
        if (!failed) graphs.edit(argument(0), profile.edits_executable);
        break;
      case call_role::stream_create:
        if (!failed) events_.streams.destroyed.remove(parameter<cu::stream>(argument(0), 0));
        break;
      case call_role::event_destroy:
        me.write(time, event_destroy_note{cu::number_of(argument(0))});
        break;
      case call_role::initialize:
        me.call.made_context = true;
        if (!failed) break;
        events_.no_device(outcome);
        me.write(time, tracing_lost_note{});
        break;
      case call_role::profiler_start:
        me.listener.on_window_event(me, window_event::profiler_start);
        break;
      case call_role::profiler_stop:
        me.listener.on_window_event(me, window_event::profiler_stop);
        break;
      case call_role::capture_begin:
      case call_role::capture_end:
        if (profile.role == call_role::capture_begin && !failed) break;
        me.write(time, capture_end_note{});
        // A failed end may leave the capture going.
        if (profile.role == call_role::capture_begin || !failed) events_.streams.capture_ended();
        break;
      case call_role::graph_update:
        if (!failed) graphs.update(me, argument(0), argument(sizeof(void*)));
        break;
      case call_role::conditional: graphs.use_conditionals(); break;
      case call_role::context_end: events_.resume_reading(); break;
      case call_role::stream_destroy: streams.forget(); break;
      case call_role::quiet: break;
    }
  }

  stream_resolver streams;
  graph_watcher graphs;
  memory_watcher memory;
  fault_watcher faults;

 private:
  static cu::stream stream_of(const call_profile& profile, const void* parameters) {
    constexpr std::size_t stream_in_config = 32;
    cu::stream stream = nullptr;
    if (profile.stream_at == call_profile::in_config) {
      stream = parameter<cu::stream>(parameter<const void*>(parameters, 0), stream_in_config);
    } else if (profile.stream_at >= 0) {
      stream = parameter<cu::stream>(parameters, static_cast<std::size_t>(profile.stream_at));
    }
    if (stream != nullptr) return stream;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): CUDA's default streams are small integers
    return reinterpret_cast<cu::stream>(profile.per_thread ? cu::per_thread_stream
                                                           : cu::legacy_stream);
  }

  std::uint64_t key_of_stream(thread_state& me, const call_profile& profile,
                              const cupti::api_call& call) {
    cu::stream handle = stream_of(profile, call.parameters);
    return streams.resolve(me, handle, call.context, call.context_id).key;
  }

  void leave_launch(thread_state& me, const call_profile& profile, const cupti::api_call& call,
                    bool failed, tick time) {
    std::uint8_t flags = me.call.loaded_module ? leave_note::loaded : 0;
    if (me.call.after_sleep) flags |= leave_note::after_sleep;
    if (profile.stream_at == call_profile::default_stream) me.sleep.on_wait();
    std::uint64_t key = 0;
    std::uint32_t error = 0;
    if (failed && profile.flags != 0) {
      flags |= leave_note::failed;
      error = faults.text_of(me, parameter<cu::result>(call.returned, 0));
    }
    if (failed || (me.call.made_node != nullptr && profile.role != call_role::graph_launch)) {
      flags |= leave_note::nothing;
    } else if (profile.stream_at != call_profile::unknown_stream) {
      cu::stream handle = stream_of(profile, call.parameters);
      const stream_resolver::known_stream& stream =
          streams.resolve(me, handle, call.context, call.context_id);
      key = stream.key;
      flags |= stream.flags;
      if (key != 0) events_.active.add(call.context, key);
      if (profile.role == call_role::graph_launch) {
        fence_if_conditional(me, call, handle);
        time = stamp();
      }
    }
    me.write(time, leave_note{key, error, flags});
    if (!failed) learn_kernel(me, profile, call);
    if (profile.flags != 0 && is_first(launched_)) me.listener.on_cuda_initialized(true);
  }

  void end_waited_streams(thread_state& me, const call_profile& profile,
                          const cupti::api_call& call) {
    if (profile.waits_for_context) return events_.active.remove_all(call.context);
    if (profile.stream_at < 0) return;
    events_.active.remove(call.context, key_of_stream(me, profile, call));
  }

  void learn_kernel(thread_state& me, const call_profile& profile, const cupti::api_call& call) {
    const bool names_node = me.call.made_kernel_node && kernels_.names.records_may_be_stale();
    graph_watcher::kernel kernel{};
    if (profile.function_at >= 0) {
      kernel = {parameter<void*>(call.parameters, static_cast<std::size_t>(profile.function_at)),
                call.symbol};
    } else if (names_node ||
               (me.call.made_kernel_node && kernels_.device_launches.missed_modules)) {
      kernel = graphs.kernel_of_new_node(me);
    }
    if (kernel.name == nullptr) return;
    if (names_node) graphs.name_new_node(me, kernel.name);
    if (!kernels_.device_launches.is_new(kernel.function)) return;
    const own_calls ours{me};
    const relaxed_capture_mode relaxed{driver_};
    kernels_.device_launches.examine(kernel.function, kernel.name);
  }

  void destroy_stream(thread_state& me, cu::context context, cu::stream stream) {
    if (cu::is_default(stream) || events_.streams.destroyed.contains(stream)) return;
    const std::uint64_t key = streams.key_of(me, stream);
    if (key != 0) me.write(stamp(), stream_destroyed_note{key});
    events_.stream_ending(me, stream);
    if (key != 0) events_.active.remove(context, key);
  }

  void fence_if_conditional(thread_state& me, const cupti::api_call& call, cu::stream stream) {
    if (!graphs.may_have_bodies(graphs.executable_id(parameter<void*>(call.parameters, 0)))) return;
    const nanoseconds since = now();
    event_pair* pair = events_.open(me, stream, 0, root_site);
    if (pair == nullptr || !events_.close(me, *pair)) return;
    buffers_.fence(me, since, *pair);
    event_pool::announce(*pair, stamp());
  }

  void order_by_event(thread_state& me, const call_profile& profile, const cupti::api_call& call,
                      tick time) {
    const call_role role = profile.role;
    const bool of_stream = role == call_role::event_record || role == call_role::event_wait;
    const bool records = role == call_role::event_record || role == call_role::context_event_record;
    const auto event =
        parameter<std::uintptr_t>(call.parameters, of_stream && records ? 0 : sizeof(void*));
    const std::uint64_t key =
        of_stream ? key_of_stream(me, profile, call)
                  : streams.key_of_context(me, parameter<void*>(call.parameters, 0), profile.green);
    if (key == 0) return;
    records ? me.write(time, event_record_note{event, key})
            : me.write(time, event_wait_note{event, key});
  }

  const driver_api& driver_;
  const cupti_api& api_;
  event_pool& events_;
  buffer_pool& buffers_;
  const early_flushes& flushes_;
  kernel_facts& kernels_;
  std::atomic<bool> launched_{false};
};

BUSYTIME_END_DETAIL
