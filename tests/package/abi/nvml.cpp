// busytime's copies of NVML's declarations, against nvml.h. It need only compile.
#include <nvml.h>
#include <busytime/detail/capture/samplers/nvml.hpp>

#include "mirror.hpp"

namespace nvml = busytime::detail::nvml;
using busytime::detail::nvml_api;

SAME_VALUE(nvml::success, NVML_SUCCESS);
SAME_VALUE(nvml::not_supported, NVML_ERROR_NOT_SUPPORTED);
SAME_VALUE(nvml::not_found, NVML_ERROR_NOT_FOUND);
SAME_VALUE(nvml::sm_clock, NVML_CLOCK_SM);
SAME_VALUE(nvml::instant_power, NVML_FI_DEV_POWER_INSTANT);
SAME_VALUE(nvml::power_cap, nvmlClocksEventReasonSwPowerCap);
SAME_VALUE(nvml::hardware_slowdown, nvmlClocksThrottleReasonHwSlowdown);
SAME_VALUE(nvml::software_thermal, nvmlClocksEventReasonSwThermalSlowdown);
SAME_VALUE(nvml::hardware_thermal, nvmlClocksThrottleReasonHwThermalSlowdown);
SAME_VALUE(nvml::power_brake, nvmlClocksThrottleReasonHwPowerBrakeSlowdown);
#ifdef nvmlClocksEventReasonBoardLimit
SAME_VALUE(nvml::board_limit, nvmlClocksEventReasonBoardLimit);
SAME_VALUE(nvml::reliability, nvmlClocksEventReasonReliability);
#endif
SAME_VALUE(nvml::gpm_sm_active, NVML_GPM_METRIC_SM_UTIL);
SAME_VALUE(nvml::gpm_occupancy, NVML_GPM_METRIC_SM_OCCUPANCY);
SAME_VALUE(nvml::gpm_tensor, NVML_GPM_METRIC_ANY_TENSOR_UTIL);
SAME_VALUE(nvml::gpm_dram, NVML_GPM_METRIC_DRAM_BW_UTIL);

SAME_CALL(nvml_api::init, nvmlInit_v2);
SAME_CALL(nvml_api::shutdown, nvmlShutdown);
SAME_CALL(nvml_api::get_device_by_index, nvmlDeviceGetHandleByIndex_v2);
SAME_CALL(nvml_api::get_capability, nvmlDeviceGetCudaComputeCapability);
SAME_CALL(nvml_api::get_compute_processes, nvmlDeviceGetComputeRunningProcesses_v3);
SAME_CALL(nvml_api::get_graphics_processes, nvmlDeviceGetGraphicsRunningProcesses_v3);
SAME_CALL(nvml_api::get_process_samples, nvmlDeviceGetProcessUtilization);
SAME_CALL(nvml_api::get_error_text, nvmlErrorString);
SAME_CALL(nvml_api::get_device, nvmlDeviceGetHandleByUUID);
SAME_CALL(nvml_api::get_energy, nvmlDeviceGetTotalEnergyConsumption);
SAME_CALL(nvml_api::get_fields, nvmlDeviceGetFieldValues);
SAME_CALL(nvml_api::get_clock, nvmlDeviceGetClockInfo);
SAME_CALL(nvml_api::get_max_clock, nvmlDeviceGetMaxClockInfo);
SAME_CALL(nvml_api::get_clock_events, nvmlDeviceGetCurrentClocksEventReasons);
SAME_CALL(nvml_api::allocate_gpm_sample, nvmlGpmSampleAlloc);
SAME_CALL(nvml_api::get_gpm_sample, nvmlGpmSampleGet);
SAME_CALL(nvml_api::get_gpm_metrics, nvmlGpmMetricsGet);
SAME_CALL(nvml_api::get_device_count, nvmlDeviceGetCount_v2);
SAME_CALL(nvml_api::get_instance_attributes, nvmlDeviceGetAttributes_v2);
SAME_CALL(nvml_api::get_gpu_instance, nvmlDeviceGetGpuInstanceId);
SAME_CALL(nvml_api::get_instance_gpm_sample, nvmlGpmMigSampleGet);

namespace instance_layout {
using ours = nvml::instance_attributes;
using theirs = nvmlDeviceAttributes_t;
static_assert(sizeof(ours) == sizeof(theirs));
SAME_MEMBER(gpu_slices, gpuInstanceSliceCount);
SAME_MEMBER(compute_slices, computeInstanceSliceCount);
}  // namespace instance_layout

namespace field_layout {
using ours = nvml::field_value;
using theirs = nvmlFieldValue_t;
static_assert(sizeof(ours) == sizeof(theirs));
SAME_MEMBER(id, fieldId);
SAME_MEMBER(outcome, nvmlReturn);
SAME_MEMBER(value, value);
}  // namespace field_layout

namespace gpm_metric_layout {
using ours = nvml::gpm_metric;
using theirs = nvmlGpmMetric_t;
static_assert(sizeof(ours) == sizeof(theirs));
SAME_MEMBER(id, metricId);
SAME_MEMBER(outcome, nvmlReturn);
SAME_MEMBER(percent, value);
}  // namespace gpm_metric_layout

namespace gpm_request_layout {
using ours = nvml::gpm_request;
using theirs = nvmlGpmMetricsGet_t;
static_assert(sizeof(ours) >= sizeof(theirs));
static_assert(offsetof(ours, metrics) == offsetof(theirs, metrics));
SAME_VALUE(ours{}.version, NVML_GPM_METRICS_GET_VERSION);
SAME_MEMBER(count, numMetrics);
SAME_MEMBER(earlier, sample1);
SAME_MEMBER(later, sample2);
}  // namespace gpm_request_layout

namespace process_info_layout {
using ours = nvml::process_info;
using theirs = nvmlProcessInfo_t;
static_assert(sizeof(ours) == sizeof(theirs));
SAME_MEMBER(process, pid);
}  // namespace process_info_layout

namespace process_sample_layout {
using ours = nvml::process_sample;
using theirs = nvmlProcessUtilizationSample_t;
static_assert(sizeof(ours) == sizeof(theirs));
SAME_MEMBER(process, pid);
SAME_MEMBER(unix_microseconds, timeStamp);
SAME_MEMBER(sm_percent, smUtil);
}  // namespace process_sample_layout
