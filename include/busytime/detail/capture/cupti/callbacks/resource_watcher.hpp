// Follows contexts, streams and modules, from CUPTI's resource callbacks.
#pragma once

#include "../idle_probe.hpp"
#include "api_call_watcher.hpp"

BUSYTIME_BEGIN_DETAIL

struct resource_watcher {
  void on_resource(thread_state& me, std::uint32_t id, const cupti::resource_data& data) {
    switch (id) {
      case cupti::context_created:
        me.call.made_context = true;
        kernels.contexts.set_device(api, data.context);
        probe.see_context(data.context);
        break;
      case cupti::context_destroyed: destroy_context(me, data.context); break;
      // These also tell of the streams that come and go with a context.
      case cupti::stream_created: events.streams.destroyed.remove(data.stream); break;
      case cupti::stream_destroyed: events.streams.destroyed.add(data.stream); break;
      case cupti::module_loaded:
        load_module(me, *static_cast<const cupti::module_data*>(data.descriptor));
        break;
      case cupti::module_unloaded: kernels.names.on_module_unloaded(); break;
      default:
        calls.graphs.on_resource(me, id, *static_cast<const cupti::graph_data*>(data.descriptor));
    }
  }

  const cupti_api& api;
  api_call_watcher& calls;
  event_pool& events;
  kernel_facts& kernels;
  idle_probe& probe;

 private:
  void destroy_context(thread_state& me, cu::context context) {
    events.context_ending(context);
    probe.end_context();
    calls.faults.forget();
    calls.streams.forget();
    calls.memory.end_context(me, context);
    std::uint32_t id = 0;
    if (api.get_context_id(context, &id) == cupti::success) {
      me.write(stamp(), context_destroyed_note{id});
    }
  }

  void load_module(thread_state& me, const cupti::module_data& module) {
    me.call.loaded_module = true;
    if (module.cubin != nullptr)
      kernels.device_launches.on_module_loaded({module.cubin, module.size});
  }
};

BUSYTIME_END_DETAIL
