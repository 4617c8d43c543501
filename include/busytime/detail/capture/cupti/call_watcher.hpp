// Notes the program's CUDA calls, from CUPTI's API callbacks: the launch path.
#pragma once

#include <array>
#include <atomic>
#include <cstring>

#include "../scopes/events.hpp"
#include "api_calls.hpp"
#include "buffers.hpp"
#include "graph_watcher.hpp"
#include "streams.hpp"

BUSYTIME_BEGIN_DETAIL

/// The member of an API call's parameters that lies `offset` bytes in.
template <class T>
T parameter(const void* parameters, std::size_t offset) {
  T value;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T is often a handle
  std::memcpy(&value, static_cast<const char*>(parameters) + offset, sizeof(T));
  return value;
}

class call_watcher {
 public:
  static constexpr std::uint32_t most_calls = 2048;

  call_watcher(const driver_api& driver, const cupti_api& api, event_pool& events,
               buffer_pool& buffers)
      : streams{driver, api}, graphs{api}, api_{api}, events_{events}, buffers_{buffers} {}

  /// Fails if CUPTI withholds the name of a call that exists, which could be one that launches.
  cupti::result learn_calls(definitions& out, bool time_api_calls) {
    times_calls_ = time_api_calls;
    context_creation_ = out.text("context creation");
    module_loading_ = out.text("module loading");
    for (std::uint32_t id = 1; id < most_calls; ++id) {
      const char* name = nullptr;
      const cupti::result named = api_.get_callback_name(cupti::driver_api, id, &name);
      if (named != cupti::success && named != cupti::invalid_parameter) return named;
      if (named == cupti::success && starts_with(name, "cu")) {
        driver_calls[id] = profile_of(name);
        driver_calls[id].name = out.text(plain_name(name));
        driver_calls[id].familiar_name = out.text(runtime_name(plain_name(name)));
      }
      if (times_calls_ && api_.get_callback_name(cupti::runtime_api, id, &name) == cupti::success &&
          contains(name, "cuda")) {
        runtime_calls[id].exists = true;
        runtime_calls[id].name = out.text(plain_name(name));
      }
    }
    return cupti::success;
  }

  void enter_driver(thread_state& me, const call_profile& profile, const cupti::api_call& call) {
    if (profile.flags != 0 && me.has_errand) me.host.run_errand(me);
    me.loaded_module = profile.loads;
    me.made_node = me.made_context = false;
    me.instantiating = profile.role == call_role::instantiate;
    if (profile.role == call_role::waits) {
      me.host.before_wait(me);
    } else if (profile.role == call_role::stream_destroy) {
      events_.stream_ending(me, parameter<cu::stream>(call.parameters, 0));
    } else if (profile.role == call_role::context_end) {
      events_.read_all(me);
      events_.readers.shut();
    }
    std::uint32_t graph = 0;
    if (profile.role == call_role::graph_launch) {
      graph = graphs.executable_id(parameter<void*>(call.parameters, 0));
    }
    const tick time = profile.flags != 0 ? quick_stamp() : stamp();
    *call.memo = static_cast<std::uint64_t>(time);
    if (profile.role == call_role::may_submit || profile.role == call_role::graph_launch ||
        me.instantiating) {
      me.write(note_kind::enter, time, graph, profile.familiar_name, call.correlation,
               profile.flags);
    } else if (profile.role == call_role::capture_begin) {
      events_.capture_began();
      me.write(note_kind::capture_begin, time);
    }
  }

  void leave_driver(thread_state& me, const call_profile& profile, const cupti::api_call& call) {
    const auto began = static_cast<tick>(*call.memo);
    const bool failed = parameter<cu::result>(call.returned, 0) != cu::success;
    const auto argument = [&](std::size_t at) { return parameter<void*>(call.parameters, at); };
    constexpr std::int64_t noticeable = 4000;  // ticks: one to four microseconds
    const tick time = profile.flags != 0 ? quick_stamp() : stamp();
    switch (profile.role) {
      case call_role::instantiate:
        me.instantiating = false;
        me.new_nodes.clear();
        [[fallthrough]];
      case call_role::may_submit:
      case call_role::graph_launch: leave_launch(me, profile, call, failed, time); break;
      case call_role::waits:
        if (time - began < noticeable) break;
        me.write(note_kind::blocked, time, *call.memo, 0, profile.familiar_name);
        break;
      case call_role::event_record:
      case call_role::event_wait:
        if (!failed) order_by_event(me, profile, call, time);
        break;
      case call_role::event_destroy:
        me.write(note_kind::event_destroy, time, cu::number_of(argument(0)));
        break;
      case call_role::initialize:
        me.made_context = true;
        if (!failed) break;
        events_.no_device(parameter<cu::result>(call.returned, 0));
        me.write(note_kind::tracing_lost, time);
        break;
      case call_role::capture_begin:
      case call_role::capture_end:
        if (profile.role == call_role::capture_begin && !failed) break;
        me.write(note_kind::capture_end, time);
        // A failed end may leave the capture going.
        if (profile.role == call_role::capture_begin || !failed) events_.capture_ended();
        break;
      case call_role::graph_update:
        if (!failed) graphs.update(me, argument(0), argument(sizeof(void*)));
        break;
      case call_role::conditional: graphs.conditionals_in_use = true; break;
      case call_role::context_end: events_.readers.reopen(); break;
      case call_role::stream_destroy: streams.forget(); break;
      case call_role::quiet: break;
    }
    if (times_calls_) time_driver_call(me, profile, began);
  }

  void take_runtime_call(thread_state& me, const call_profile& profile,
                         const cupti::api_call& call) const {
    const tick time = quick_stamp();
    if (call.is_exit == 0) {
      *call.memo = static_cast<std::uint64_t>(time);
      if (me.runtime_depth++ == 0) me.startup_until = time;
    } else if (me.runtime_depth > 0 && --me.runtime_depth == 0) {
      write_time(me, time, time - me.startup_until, profile.name, 0);
    }
  }

  std::array<call_profile, most_calls> driver_calls{}, runtime_calls{};
  stream_resolver streams;
  graph_watcher graphs;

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

  void leave_launch(thread_state& me, const call_profile& profile, const cupti::api_call& call,
                    bool failed, tick time) {
    std::uint8_t flags = me.loaded_module ? flag::loaded : 0;
    std::uint64_t key = 0;
    if (failed || (me.made_node && profile.role != call_role::graph_launch)) {
      flags |= flag::nothing;
    } else if (profile.stream_at != call_profile::unknown_stream) {
      cu::stream handle = stream_of(profile, call.parameters);
      const thread_state::known_stream& stream =
          streams.resolve(me, handle, call.context, call.context_id);
      key = stream.key;
      flags |= stream.flags;
      if (profile.role == call_role::graph_launch) {
        fence_if_conditional(me, call, handle);
        time = stamp();
      }
    }
    me.write(note_kind::leave, time, key, 0, 0, flags);
    if (profile.flags != 0 && is_first(launched_)) me.host.cuda_came_up(true);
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
    const bool records = profile.role == call_role::event_record;
    const auto event = parameter<std::uintptr_t>(call.parameters, records ? 0 : sizeof(void*));
    const std::uint64_t key =
        streams.resolve(me, stream_of(profile, call.parameters), call.context, call.context_id).key;
    if (key != 0)
      me.write(records ? note_kind::event_record : note_kind::event_wait, time, event, key);
  }

  static void write_time(thread_state& me, tick time, std::int64_t length, std::uint32_t name,
                         std::uint8_t flags) {
    me.write(note_kind::api, time, static_cast<std::uint64_t>(length), 0, name, flags);
  }

  /// Inside a runtime call, everything up to the last sign of start-up counts as start-up.
  void time_driver_call(thread_state& me, const call_profile& profile, tick began) const {
    const tick time = quick_stamp();
    if (me.made_context || me.loaded_module) {
      const tick since = me.runtime_depth > 0 ? std::exchange(me.startup_until, time) : began;
      write_time(me, time, time - since, me.made_context ? context_creation_ : module_loading_,
                 flag::startup);
    } else if (me.runtime_depth == 0 && profile.role != call_role::quiet) {
      write_time(me, time, time - began, profile.name, 0);
    }
  }

  const cupti_api& api_;
  event_pool& events_;
  buffer_pool& buffers_;
  std::atomic<bool> launched_{false};
  bool times_calls_ = false;
  std::uint32_t context_creation_ = 0, module_loading_ = 0;
};

BUSYTIME_END_DETAIL
