// busytime's copies of the driver's constants and functions, against this toolkit's cuda.h. It need
// only compile.
#include <cuda.h>
#include <busytime/detail/capture/driver.hpp>

#include "mirror.hpp"

namespace cu = busytime::detail::cu;
using busytime::detail::driver_api;

static_assert(std::is_same_v<cu::context, CUcontext>);
static_assert(std::is_same_v<cu::stream, CUstream>);
static_assert(std::is_same_v<cu::event, CUevent>);

SAME_VALUE(cu::success, CUDA_SUCCESS);
SAME_VALUE(cu::not_initialized, CUDA_ERROR_NOT_INITIALIZED);
SAME_VALUE(cu::not_ready, CUDA_ERROR_NOT_READY);
SAME_VALUE(cu::mps_enabled, CU_DEVICE_ATTRIBUTE_MPS_ENABLED);
SAME_VALUE(cu::non_blocking_stream, CU_STREAM_NON_BLOCKING);
SAME_VALUE(cu::relaxed_capture, CU_STREAM_CAPTURE_MODE_RELAXED);

SAME_VALUE(cu::threads_per_block, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
SAME_VALUE(cu::shared_memory_per_block, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
SAME_VALUE(cu::registers_per_block, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
SAME_VALUE(cu::multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME_VALUE(cu::threads_per_multiprocessor, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
SAME_VALUE(cu::capability_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME_VALUE(cu::capability_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
SAME_VALUE(cu::shared_memory_per_multiprocessor,
           CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
SAME_VALUE(cu::registers_per_multiprocessor, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
SAME_VALUE(cu::concurrent_managed_access, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS);
SAME_VALUE(cu::shared_memory_opt_in, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
SAME_VALUE(cu::reserved_shared_memory, CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);

SAME_CALL(driver_api::init, cuInit);
SAME_CALL(driver_api::get_version, cuDriverGetVersion);
SAME_CALL(driver_api::get_device_name, cuDeviceGetName);
SAME_CALL(driver_api::get_device_attribute, cuDeviceGetAttribute);
SAME_CALL(driver_api::retain_primary_context, cuDevicePrimaryCtxRetain);
SAME_CALL(driver_api::get_context, cuCtxGetCurrent);
SAME_CALL(driver_api::get_context_id, cuCtxGetId);
SAME_CALL(driver_api::push_context, cuCtxPushCurrent_v2);
SAME_CALL(driver_api::pop_context, cuCtxPopCurrent_v2);
SAME_CALL(driver_api::get_stream_context, cuStreamGetCtx);
SAME_CALL(driver_api::get_stream_flags, cuStreamGetFlags);
SAME_CALL(driver_api::get_capture_status, cuStreamIsCapturing);
SAME_CALL(driver_api::exchange_capture_mode, cuThreadExchangeStreamCaptureMode);
SAME_CALL(driver_api::create_event, cuEventCreate);
SAME_CALL(driver_api::record_event, cuEventRecord);
SAME_CALL(driver_api::query_event, cuEventQuery);
SAME_CALL(driver_api::get_elapsed_time, cuEventElapsedTime);
SAME_CALL(driver_api::get_device_uuid, cuDeviceGetUuid);
SAME_CALL(driver_api::get_instance_uuid, cuDeviceGetUuid_v2);
SAME_CALL(driver_api::get_device_count, cuDeviceGetCount);
static_assert(sizeof(CUuuid) == 16);
SAME_CALL(driver_api::get_context_device, cuCtxGetDevice);
SAME_CALL(driver_api::release_primary_context, cuDevicePrimaryCtxRelease_v2);
SAME_CALL(driver_api::get_primary_context_state, cuDevicePrimaryCtxGetState);
SAME_CALL(driver_api::get_context_resource, cuCtxGetDevResource);
SAME_CALL(driver_api::context_from_green, cuCtxFromGreenCtx);
SAME_CALL(driver_api::get_kernel_function, cuKernelGetFunction);
SAME_CALL(driver_api::get_function_module, cuFuncGetModule);
SAME_CALL(driver_api::get_module_global, cuModuleGetGlobal_v2);
SAME_CALL(driver_api::get_kernel_node_parameters, cuGraphKernelNodeGetParams_v2);
SAME_CALL(driver_api::get_function_name, cuFuncGetName);
SAME_CALL(driver_api::get_kernel_name, cuKernelGetName);
SAME_CALL(driver_api::get_pointer_attributes, cuPointerGetAttributes);

#if CUDA_VERSION >= 12050
SAME_CALL(driver_api::record_context_event, cuCtxRecordEvent);
#endif
SAME_CALL(driver_api::print_graph, cuGraphDebugDotPrint);
SAME_CALL(driver_api::create_graph, cuGraphCreate);
SAME_CALL(driver_api::destroy_graph, cuGraphDestroy);
SAME_CALL(driver_api::get_error_name, cuGetErrorName);
SAME_VALUE(cu::untimed_event, CU_EVENT_DISABLE_TIMING);
SAME_VALUE(cu::pointer_context, CU_POINTER_ATTRIBUTE_CONTEXT);
SAME_VALUE(cu::pointer_memory_type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE);
SAME_VALUE(cu::pointer_is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED);
SAME_VALUE(cu::pointer_device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
SAME_VALUE(cu::host_memory, CU_MEMORYTYPE_HOST);
SAME_VALUE(cu::device_memory, CU_MEMORYTYPE_DEVICE);
SAME_VALUE(cu::on_device, CU_MEM_LOCATION_TYPE_DEVICE);
static_assert(offsetof(cu::allocation_properties, location) ==
              offsetof(CUmemAllocationProp, location.type));
static_assert(offsetof(cu::allocation_properties, device) ==
              offsetof(CUmemAllocationProp, location.id));

SAME_VALUE(cu::sm_resource, CU_DEV_RESOURCE_TYPE_SM);
static_assert(sizeof(cu::device_resource) >= sizeof(CUdevResource));
static_assert(offsetof(cu::device_resource, multiprocessors) ==
              offsetof(CUdevResource, sm.smCount));

namespace kernel_node_layout {
using ours = cu::kernel_node_parameters;
using theirs = CUDA_KERNEL_NODE_PARAMS_v2;
static_assert(sizeof(ours) == sizeof(theirs));
SAME_MEMBER(function, func);
SAME_MEMBER(kernel, kern);
}  // namespace kernel_node_layout
