// busytime's copies of CUPTI's records, against this toolkit's headers. It need only compile.
#include <cupti.h>
#include <nvtx3/nvToolsExt.h>
#include <busytime/detail/capture/cupti/library/cupti_abi.hpp>
#include <busytime/detail/capture/scopes/nvtx_import.hpp>

#include "mirror.hpp"

namespace cupti = busytime::detail::cupti;
namespace nvtx = busytime::detail::nvtx;

// A library sends the newest version of each record that it knows.
#if CUPTI_API_VERSION >= 130401
using newest_kernel = CUpti_ActivityKernel13;
#elif CUPTI_API_VERSION >= 130300
using newest_kernel = CUpti_ActivityKernel12;
#elif CUPTI_API_VERSION >= 130100
using newest_kernel = CUpti_ActivityKernel11;
#elif CUPTI_API_VERSION >= 130000
using newest_kernel = CUpti_ActivityKernel10;
#else
using newest_kernel = CUpti_ActivityKernel9;
#endif
#if CUPTI_API_VERSION >= 26
using newest_copy = CUpti_ActivityMemcpy6;
using newest_paging = CUpti_ActivityUnifiedMemoryCounter3;
#else
using newest_copy = CUpti_ActivityMemcpy5;
using newest_paging = CUpti_ActivityUnifiedMemoryCounter2;
#endif

namespace kernel_record_layout {
using ours = cupti::kernel_record;
using theirs = newest_kernel;
SAME_MEMBER(kind, kind);
SAME_MEMBER(registers, registersPerThread);
SAME_MEMBER(start, start);
SAME_MEMBER(end, end);
SAME_MEMBER(device, deviceId);
SAME_MEMBER(context, contextId);
SAME_MEMBER(stream, streamId);
SAME_MEMBER(correlation, correlationId);
SAME_MEMBER(node, graphNodeId);
SAME_MEMBER(cache_config, cacheConfig);
SAME_MEMBER(resident_clusters, maxActiveClusters);
static_assert(offsetof(ours, cluster) == offsetof(theirs, clusterX));
SAME_MEMBER(static_shared, staticSharedMemory);
SAME_MEMBER(dynamic_shared, dynamicSharedMemory);
SAME_MEMBER(name, name);
SAME_MEMBER(carveout_is_requested, isSharedMemoryCarveoutRequested);
SAME_MEMBER(carveout, sharedMemoryCarveoutRequested);
SAME_MEMBER(shared_executed, sharedMemoryExecuted);
SAME_MEMBER(launch_type, launchType);
SAME_MEMBER(grid_id, gridId);
static_assert(offsetof(ours, grid) == offsetof(theirs, gridX));
static_assert(offsetof(ours, block) == offsetof(theirs, blockX));
}  // namespace kernel_record_layout

namespace copy_record_layout {
using ours = cupti::copy_record;
using theirs = newest_copy;
SAME_MEMBER(kind, kind);
SAME_MEMBER(direction, copyKind);
SAME_MEMBER(source_memory, srcKind);
SAME_MEMBER(target_memory, dstKind);
SAME_MEMBER(flags, flags);
SAME_MEMBER(bytes, bytes);
SAME_MEMBER(start, start);
SAME_MEMBER(end, end);
SAME_MEMBER(device, deviceId);
SAME_MEMBER(context, contextId);
SAME_MEMBER(stream, streamId);
SAME_MEMBER(correlation, correlationId);
SAME_MEMBER(node, graphNodeId);
}  // namespace copy_record_layout

namespace peer_copy_record_layout {
using ours = cupti::peer_copy_record;
using theirs = CUpti_ActivityMemcpyPtoP4;
SAME_MEMBER(kind, kind);
SAME_MEMBER(direction, copyKind);
SAME_MEMBER(source_memory, srcKind);
SAME_MEMBER(target_memory, dstKind);
SAME_MEMBER(flags, flags);
SAME_MEMBER(bytes, bytes);
SAME_MEMBER(start, start);
SAME_MEMBER(end, end);
SAME_MEMBER(device, deviceId);
SAME_MEMBER(context, contextId);
SAME_MEMBER(stream, streamId);
SAME_MEMBER(correlation, correlationId);
SAME_MEMBER(node, graphNodeId);
SAME_MEMBER(source_device, srcDeviceId);
SAME_MEMBER(target_device, dstDeviceId);
}  // namespace peer_copy_record_layout

namespace memset_record_layout {
using ours = cupti::memset_record;
using theirs = CUpti_ActivityMemset4;
SAME_MEMBER(kind, kind);
SAME_MEMBER(bytes, bytes);
SAME_MEMBER(flags, flags);
SAME_MEMBER(memory, memoryKind);
SAME_MEMBER(start, start);
SAME_MEMBER(end, end);
SAME_MEMBER(device, deviceId);
SAME_MEMBER(context, contextId);
SAME_MEMBER(stream, streamId);
SAME_MEMBER(correlation, correlationId);
SAME_MEMBER(node, graphNodeId);
}  // namespace memset_record_layout

namespace graph_record_layout {
using ours = cupti::graph_record;
using theirs = CUpti_ActivityGraphTrace2;
SAME_MEMBER(correlation, correlationId);
SAME_MEMBER(start, start);
SAME_MEMBER(end, end);
SAME_MEMBER(device, deviceId);
SAME_MEMBER(graph, graphId);
SAME_MEMBER(context, contextId);
SAME_MEMBER(stream, streamId);
}  // namespace graph_record_layout

namespace paging_record_layout {
using ours = cupti::paging_record;
using theirs = newest_paging;
SAME_MEMBER(kind, kind);
SAME_MEMBER(counter, counterKind);
SAME_MEMBER(value, value);
SAME_MEMBER(start, start);
SAME_MEMBER(end, end);
SAME_MEMBER(address, address);
SAME_MEMBER(source, srcId);
SAME_MEMBER(target, dstId);
SAME_MEMBER(stream, streamId);
SAME_MEMBER(process, processId);
SAME_MEMBER(flags, flags);
}  // namespace paging_record_layout

namespace paging_config_layout {
using ours = cupti::paging_config;
using theirs = CUpti_ActivityUnifiedMemoryCounterConfig;
SAME_MEMBER(scope, scope);
SAME_MEMBER(counter, kind);
SAME_MEMBER(device, deviceId);
SAME_MEMBER(enable, enable);
static_assert(sizeof(ours) == sizeof(theirs));
}  // namespace paging_config_layout

namespace api_call_layout {
using ours = cupti::api_call;
using theirs = CUpti_CallbackData;
SAME_MEMBER(is_exit, callbackSite);
SAME_MEMBER(name, functionName);
SAME_MEMBER(parameters, functionParams);
SAME_MEMBER(returned, functionReturnValue);
SAME_MEMBER(symbol, symbolName);
SAME_MEMBER(context, context);
SAME_MEMBER(context_id, contextUid);
SAME_MEMBER(memo, correlationData);
SAME_MEMBER(correlation, correlationId);
}  // namespace api_call_layout

namespace resource_data_layout {
using ours = cupti::resource_data;
using theirs = CUpti_ResourceData;
SAME_MEMBER(context, context);
SAME_MEMBER(stream, resourceHandle);
SAME_MEMBER(descriptor, resourceDescriptor);
}  // namespace resource_data_layout

namespace module_data_layout {
using ours = cupti::module_data;
using theirs = CUpti_ModuleResourceData;
SAME_MEMBER(size, cubinSize);
SAME_MEMBER(cubin, pCubin);
}  // namespace module_data_layout

namespace graph_data_layout {
using ours = cupti::graph_data;
using theirs = CUpti_GraphData;
SAME_MEMBER(node_type, nodeType);
SAME_MEMBER(graph, graph);
SAME_MEMBER(original_graph, originalGraph);
SAME_MEMBER(node, node);
SAME_MEMBER(original_node, originalNode);
SAME_MEMBER(node_type, nodeType);
SAME_MEMBER(dependency, dependency);
}  // namespace graph_data_layout

namespace nvtx_attributes_layout {
using ours = nvtx::attributes;
using theirs = nvtxEventAttributes_v2;
SAME_MEMBER(version, version);
SAME_MEMBER(size, size);
SAME_MEMBER(message_type, messageType);
SAME_MEMBER(text, message);
}  // namespace nvtx_attributes_layout

namespace nvtx_callbacks_layout {
using ours = nvtx::callbacks;
using theirs = NvtxExportTableCallbacks;
SAME_MEMBER(get_functions, GetModuleFunctionTable);
}  // namespace nvtx_callbacks_layout

namespace state_data_layout {
using ours = cupti::state_data;
using theirs = CUpti_StateData;
SAME_MEMBER(error, notification.result);
SAME_MEMBER(message, notification.message);
}  // namespace state_data_layout

#if CUPTI_API_VERSION >= 130000
namespace subscriber_parameters_layout {
using ours = cupti::subscriber_parameters;
using theirs = CUpti_SubscriberParams;
SAME_MEMBER(size, structSize);
SAME_MEMBER(name, subscriberName);
SAME_MEMBER(holder, oldSubscriberName);
SAME_MEMBER(holder_size, oldSubscriberSize);
}  // namespace subscriber_parameters_layout
#endif

#if CUPTI_API_VERSION >= 130100
namespace switch_record_layout {
using ours = cupti::switch_record;
using theirs = CUpti_ActivityComputeEngineCtxSwitch;
SAME_MEMBER(context, contextId);
SAME_MEMBER(time, timestamp);
SAME_MEMBER(direction, operationType);
SAME_VALUE(cupti::context_switch, CUPTI_ACTIVITY_KIND_COMPUTE_ENGINE_CTX_SWITCH);
SAME_VALUE(cupti::switched_in, CUPTI_COMPUTE_ENGINE_CTX_SWITCH_OPERATION_START);
}  // namespace switch_record_layout
#endif
