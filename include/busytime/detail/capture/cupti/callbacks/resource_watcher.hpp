// Follows contexts, streams and modules, from CUPTI's resource callbacks.
#pragma once

#include "../idle_probe.hpp"
#include "api_call_watcher.hpp"

BUSYTIME_BEGIN_DETAIL

class resource_watcher {
 public:
  resource_watcher(const cupti_api& api, api_call_watcher& calls, event_pool& events,
                   kernel_facts& kernels, idle_probe& probe)
      : api_{api}, calls_{calls}, events_{events}, kernels_{kernels}, probe_{probe} {}

  void on_resource(thread_state& me, std::uint32_t id, const cupti::resource_data& data) {
    switch (id) {
      case cupti::context_created:
        me.call.made_context = true;
        kernels_.contexts.set_device(api_, data.context);
        probe_.see_context(data.context);
        break;
      case cupti::context_destroyed: destroy_context(me, data.context); break;
      // These also tell of the streams that come and go with a context.
      case cupti::stream_created: events_.streams.destroyed.remove(data.stream); break;
      case cupti::stream_destroyed: events_.streams.destroyed.add(data.stream); break;
      case cupti::module_loaded:
        load_module(me, *static_cast<const cupti::module_data*>(data.descriptor));
        break;
      case cupti::module_unloaded: kernels_.names.on_module_unloaded(); break;
      default:
        calls_.graphs.on_resource(me, id, *static_cast<const cupti::graph_data*>(data.descriptor));
    }
  }

 private:
  void destroy_context(thread_state& me, cu::context context) {
    events_.context_ending(context);
    probe_.end_context();
    calls_.faults.forget();
    calls_.streams.forget();
    calls_.memory.end_context(me, context);
    std::uint32_t id = 0;
    if (api_.get_context_id(context, &id) == cupti::success) {
      me.write(stamp(), context_destroyed_note{id});
    }
  }

  void load_module(thread_state& me, const cupti::module_data& module) {
    me.call.loaded_module = true;
    if (module.cubin != nullptr)
      kernels_.device_launches.on_module_loaded({module.cubin, module.size});
  }

  const cupti_api& api_;
  api_call_watcher& calls_;
  event_pool& events_;
  kernel_facts& kernels_;
  idle_probe& probe_;
};

BUSYTIME_END_DETAIL
