// busytime's copies of CUPTI's constants and functions, against this toolkit's headers. It need
// only compile.
#include <cupti.h>
#include <nvtx3/nvToolsExt.h>
#include <busytime/detail/capture/cupti/library/shared_subscription.hpp>
#include <busytime/detail/capture/scopes/nvtx_import.hpp>
#include <busytime/detail/records/records.hpp>

#include "mirror.hpp"

namespace cupti = busytime::detail::cupti;
namespace nvtx = busytime::detail::nvtx;
using busytime::detail::cupti_api;
using busytime::detail::paging_cause;

static_assert(cupti::release_of(CUPTI_API_VERSION) != nullptr);
SAME_VALUE(cupti::success, CUPTI_SUCCESS);
SAME_VALUE(cupti::invalid_parameter, CUPTI_ERROR_INVALID_PARAMETER);
SAME_VALUE(cupti::host_to_host, CUPTI_ACTIVITY_MEMCPY_KIND_HTOH);
SAME_VALUE(cupti::kernel_node, CU_GRAPH_NODE_TYPE_KERNEL);
SAME_VALUE(cupti::copy_node, CU_GRAPH_NODE_TYPE_MEMCPY);
SAME_VALUE(cupti::no_more_records, CUPTI_ERROR_MAX_LIMIT_REACHED);
SAME_VALUE(cupti::another_subscriber, CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
SAME_VALUE(cupti::host_pinned_memory, CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED);
SAME_VALUE(cupti::per_thread_buffers, CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER);
SAME_VALUE(cupti::forced_flush, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);

SAME_VALUE(cupti::copy, CUPTI_ACTIVITY_KIND_MEMCPY);
SAME_VALUE(cupti::memory_set, CUPTI_ACTIVITY_KIND_MEMSET);
SAME_VALUE(cupti::kernel, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
SAME_VALUE(cupti::peer_copy, CUPTI_ACTIVITY_KIND_MEMCPY2);
SAME_VALUE(cupti::graph, CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
SAME_VALUE(cupti::paging, CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);

SAME_VALUE(cupti::driver_api, CUPTI_CB_DOMAIN_DRIVER_API);
SAME_VALUE(cupti::runtime_api, CUPTI_CB_DOMAIN_RUNTIME_API);
SAME_VALUE(cupti::resource, CUPTI_CB_DOMAIN_RESOURCE);
SAME_VALUE(cupti::state, CUPTI_CB_DOMAIN_STATE);
SAME_VALUE(cupti::fatal_error, CUPTI_CBID_STATE_FATAL_ERROR);

SAME_VALUE(cupti::context_created, CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
SAME_VALUE(cupti::context_destroyed, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING);
SAME_VALUE(cupti::stream_destroyed, CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING);
SAME_VALUE(cupti::cuda_initialized, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED);
SAME_VALUE(cupti::module_loaded, CUPTI_CBID_RESOURCE_MODULE_LOADED);
SAME_VALUE(cupti::module_unloaded, CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING);
SAME_VALUE(cupti::stream_created, CUPTI_CBID_RESOURCE_STREAM_CREATED);
SAME_VALUE(cupti::graph_created, CUPTI_CBID_RESOURCE_GRAPH_CREATED);
SAME_VALUE(cupti::graph_destroyed, CUPTI_CBID_RESOURCE_GRAPH_DESTROY_STARTING);
SAME_VALUE(cupti::node_created, CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED);
SAME_VALUE(cupti::node_destroyed, CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING);
SAME_VALUE(cupti::edge_created, CUPTI_CBID_RESOURCE_GRAPHNODE_DEPENDENCY_CREATED);
SAME_VALUE(cupti::node_cloned, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED);

SAME_VALUE(nvtx::callbacks_table, NVTX_ETID_CALLBACKS);
SAME_VALUE(nvtx::untracked_depth, NVTX_NO_PUSH_POP_TRACKING);
SAME_VALUE(nvtx::core, NVTX_CB_MODULE_CORE);
SAME_VALUE(nvtx::domains, NVTX_CB_MODULE_CORE2);
SAME_VALUE(nvtx::push_attributes, NVTX_CBID_CORE_RangePushEx);
SAME_VALUE(nvtx::push_ascii, NVTX_CBID_CORE_RangePushA);
SAME_VALUE(nvtx::push_wide, NVTX_CBID_CORE_RangePushW);
SAME_VALUE(nvtx::pop, NVTX_CBID_CORE_RangePop);
SAME_VALUE(nvtx::domain_push, NVTX_CBID_CORE2_DomainRangePushEx);
SAME_VALUE(nvtx::domain_pop, NVTX_CBID_CORE2_DomainRangePop);
SAME_VALUE(nvtx::register_ascii, NVTX_CBID_CORE2_DomainRegisterStringA);
SAME_VALUE(nvtx::register_wide, NVTX_CBID_CORE2_DomainRegisterStringW);
SAME_VALUE(nvtx::create_ascii, NVTX_CBID_CORE2_DomainCreateA);
SAME_VALUE(nvtx::create_wide, NVTX_CBID_CORE2_DomainCreateW);
SAME_VALUE(nvtx::ascii, NVTX_MESSAGE_TYPE_ASCII);
SAME_VALUE(nvtx::wide, NVTX_MESSAGE_TYPE_UNICODE);
SAME_VALUE(nvtx::registered, NVTX_MESSAGE_TYPE_REGISTERED);

SAME_VALUE(cupti::all_devices, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES);
SAME_VALUE(cupti::to_device, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD);
SAME_VALUE(cupti::to_host, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH);
SAME_VALUE(cupti::cpu_fault, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT);
SAME_VALUE(cupti::gpu_fault, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT);
SAME_VALUE(cupti::thrashing, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_THRASHING);
SAME_VALUE(cupti::between_devices, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD);
SAME_VALUE(paging_cause::user, CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_USER);
SAME_VALUE(paging_cause::coherence, CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE);
SAME_VALUE(paging_cause::speculation, CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_PREFETCH);
SAME_VALUE(paging_cause::eviction, CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_EVICTION);
SAME_VALUE(paging_cause::counters, CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_ACCESS_COUNTERS);

SAME_CALL(cupti_api::get_version, cuptiGetVersion);
SAME_CALL(cupti_api::get_result_name, cuptiGetResultString);
SAME_CALL(cupti_api::get_timestamp, cuptiGetTimestamp);
SAME_CALL(cupti_api::subscribe, cuptiSubscribe);
SAME_CALL(cupti_api::finalize, cuptiFinalize);
SAME_CALL(cupti_api::unsubscribe, cuptiUnsubscribe);
SAME_CALL(cupti_api::enable_callback, cuptiEnableCallback);
SAME_CALL(cupti_api::get_callback_name, cuptiGetCallbackName);
SAME_CALL(cupti_api::register_buffers, cuptiActivityRegisterCallbacks);
SAME_CALL(cupti_api::set_attribute, cuptiActivitySetAttribute);
SAME_CALL(cupti_api::enable, cuptiActivityEnable);
SAME_CALL(cupti_api::disable, cuptiActivityDisable);
SAME_CALL(cupti_api::configure_paging, cuptiActivityConfigureUnifiedMemoryCounter);
SAME_CALL(cupti_api::flush, cuptiActivityFlushAll);
SAME_CALL(cupti_api::next_record, cuptiActivityGetNextRecord);
SAME_CALL(cupti_api::get_dropped, cuptiActivityGetNumDroppedRecords);
SAME_CALL(cupti_api::get_device_id, cuptiGetDeviceId);
SAME_CALL(cupti_api::get_context_id, cuptiGetContextId);
SAME_CALL(cupti_api::get_stream_id, cuptiGetStreamIdEx);
SAME_CALL(cupti_api::get_graph_id, cuptiGetGraphId);
SAME_CALL(cupti_api::get_executable_id, cuptiGetGraphExecId);
SAME_CALL(cupti_api::get_node_id, cuptiGetGraphNodeId);
#if CUPTI_API_VERSION >= 130000
SAME_CALL(cupti_api::subscribe_by_name, cuptiSubscribe_v2);
#endif
#if CUPTI_API_VERSION >= 130301
using v2 = busytime::detail::shared_subscription::functions;
SAME_CALL(v2::get_timestamp, cuptiGetTimestamp_v2);
SAME_CALL(v2::register_buffers, cuptiActivityRegisterCallbacks_v2);
SAME_CALL(v2::get_attribute, cuptiActivityGetAttribute_v2);
SAME_CALL(v2::set_attribute, cuptiActivitySetAttribute_v2);
SAME_CALL(v2::enable, cuptiActivityEnable_v2);
SAME_CALL(v2::disable, cuptiActivityDisable_v2);
SAME_CALL(v2::next_record, cuptiActivityGetNextRecord_v2);
SAME_CALL(v2::get_dropped, cuptiActivityGetNumDroppedRecords_v2);
SAME_CALL(v2::is_running, cuptiIsTracingSessionRunning);
static_assert(mirror::same_call(cupti::request_buffer_v2{}, CUpti_BuffersCallbackRequestFunc_v2{}));
static_assert(mirror::same_call(cupti::complete_buffer_v2{},
                                CUpti_BuffersCallbackCompleteFunc_v2{}));
SAME_VALUE(sizeof(cupti::sharing_parameters), CUpti_SubscriberParams_STRUCT_SIZE);
SAME_VALUE(offsetof(cupti::sharing_parameters, allows_others),
           offsetof(CUpti_SubscriberParams, allowMultipleSubscribers));
#endif
static_assert(cupti::callback_domains >= CUPTI_CB_DOMAIN_SIZE);
static_assert(cupti::callback_ids >= CUPTI_DRIVER_TRACE_CBID_SIZE);
