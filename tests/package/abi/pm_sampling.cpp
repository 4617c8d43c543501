// busytime's copies of CUPTI's PM sampling, against this toolkit's headers. It need only compile.
#include <cupti.h>
#include <busytime/detail/capture/samplers/counters/pm_api.hpp>

#include "mirror.hpp"

namespace pm = busytime::detail::pm;
using busytime::detail::pm_api;

SAME_VALUE(pm::invalid_operation, CUPTI_ERROR_INVALID_OPERATION);
SAME_VALUE(pm::out_of_memory, CUPTI_ERROR_OUT_OF_MEMORY);
SAME_VALUE(pm::hardware_busy, CUPTI_ERROR_HARDWARE_BUSY);
SAME_VALUE(pm::no_rights, CUPTI_ERROR_INSUFFICIENT_PRIVILEGES);
SAME_VALUE(pm::no_rights_in_guest, CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES);

#if CUPTI_API_VERSION >= 24  // 12.6
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>

SAME_VALUE(pm::by_cycles, CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL);
SAME_VALUE(pm::by_time, CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL);
SAME_VALUE(pm::sampling_profiler, CUPTI_PROFILER_TYPE_PM_SAMPLING);
SAME_VALUE(pm::image_is_full, CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL);

template <class Result, class Parameters>
Parameters parameters_of(Result (*function)(Parameters*));

/// Names the two structs that a call takes, and checks how they begin and where ours ends.
#define SAME_PARAMETERS(pointer, function, their_last)               \
  SAME_CALL(pm_api::pointer, function);                              \
  using ours = decltype(parameters_of(decltype(pm_api::pointer){})); \
  using theirs = decltype(parameters_of(&(function)));               \
  SAME_MEMBER(head.size, structSize);                                \
  SAME_MEMBER(head.reserved, pPriv);                                 \
  static_assert(ours{}.head.size ==                                  \
                offsetof(theirs, their_last) + sizeof(decltype(theirs::their_last)))

namespace initialize_layout {
SAME_PARAMETERS(initialize, cuptiProfilerInitialize, pPriv);
}  // namespace initialize_layout

namespace get_chip_name_layout {
SAME_PARAMETERS(get_chip_name, cuptiDeviceGetChipName, pChipName);
SAME_MEMBER(device, deviceIndex);
SAME_MEMBER(name, pChipName);
}  // namespace get_chip_name_layout

namespace create_host_layout {
SAME_PARAMETERS(create_host, cuptiProfilerHostInitialize, pHostObject);
SAME_MEMBER(profiler, profilerType);
SAME_MEMBER(chip, pChipName);
SAME_MEMBER(availability, pCounterAvailabilityImage);
SAME_MEMBER(host, pHostObject);
}  // namespace create_host_layout

namespace add_metrics_layout {
SAME_PARAMETERS(add_metrics, cuptiProfilerHostConfigAddMetrics, numMetrics);
SAME_MEMBER(host, pHostObject);
SAME_MEMBER(names, ppMetricNames);
SAME_MEMBER(count, numMetrics);
}  // namespace add_metrics_layout

namespace get_config_size_layout {
SAME_PARAMETERS(get_config_size, cuptiProfilerHostGetConfigImageSize, configImageSize);
SAME_MEMBER(host, pHostObject);
SAME_MEMBER(bytes, configImageSize);
}  // namespace get_config_size_layout

namespace get_config_layout {
SAME_PARAMETERS(get_config, cuptiProfilerHostGetConfigImage, pConfigImage);
SAME_MEMBER(handle, pHostObject);
SAME_MEMBER(bytes, configImageSize);
SAME_MEMBER(data, pConfigImage);
}  // namespace get_config_layout

namespace evaluate_layout {
SAME_PARAMETERS(evaluate, cuptiProfilerHostEvaluateToGpuValues, pMetricValues);
SAME_MEMBER(host, pHostObject);
SAME_MEMBER(data, pCounterDataImage);
SAME_MEMBER(bytes, counterDataImageSize);
SAME_MEMBER(index, rangeIndex);
SAME_MEMBER(names, ppMetricNames);
SAME_MEMBER(count, numMetrics);
SAME_MEMBER(values, pMetricValues);
}  // namespace evaluate_layout

namespace enable_layout {
SAME_PARAMETERS(enable, cuptiPmSamplingEnable, pPmSamplingObject);
SAME_MEMBER(device, deviceIndex);
SAME_MEMBER(sampler, pPmSamplingObject);
}  // namespace enable_layout

namespace disable_layout {
SAME_PARAMETERS(disable, cuptiPmSamplingDisable, pPmSamplingObject);
SAME_MEMBER(handle, pPmSamplingObject);
}  // namespace disable_layout

namespace configure_layout {
SAME_PARAMETERS(configure, cuptiPmSamplingSetConfig, triggerMode);
SAME_MEMBER(sampler, pPmSamplingObject);
SAME_MEMBER(bytes, configSize);
SAME_MEMBER(config, pConfig);
SAME_MEMBER(hardware_bytes, hardwareBufferSize);
SAME_MEMBER(interval, samplingInterval);
SAME_MEMBER(mode, triggerMode);
}  // namespace configure_layout

namespace get_data_size_layout {
SAME_PARAMETERS(get_data_size, cuptiPmSamplingGetCounterDataSize, counterDataSize);
SAME_MEMBER(sampler, pPmSamplingObject);
SAME_MEMBER(names, pMetricNames);
SAME_MEMBER(count, numMetrics);
SAME_MEMBER(samples, maxSamples);
SAME_MEMBER(bytes, counterDataSize);
}  // namespace get_data_size_layout

namespace clear_data_layout {
SAME_PARAMETERS(clear_data, cuptiPmSamplingCounterDataImageInitialize, pCounterData);
SAME_MEMBER(handle, pPmSamplingObject);
SAME_MEMBER(bytes, counterDataSize);
SAME_MEMBER(data, pCounterData);
}  // namespace clear_data_layout

namespace start_layout {
SAME_PARAMETERS(start, cuptiPmSamplingStart, pPmSamplingObject);
SAME_MEMBER(handle, pPmSamplingObject);
}  // namespace start_layout

namespace stop_layout {
SAME_PARAMETERS(stop, cuptiPmSamplingStop, pPmSamplingObject);
SAME_MEMBER(handle, pPmSamplingObject);
}  // namespace stop_layout

namespace decode_layout {
SAME_PARAMETERS(decode, cuptiPmSamplingDecodeData, overflow);
SAME_MEMBER(sampler, pPmSamplingObject);
SAME_MEMBER(data, pCounterDataImage);
SAME_MEMBER(bytes, counterDataImageSize);
SAME_MEMBER(stop_reason, decodeStopReason);
SAME_MEMBER(overflow, overflow);
}  // namespace decode_layout

namespace get_data_info_layout {
SAME_PARAMETERS(get_data_info, cuptiPmSamplingGetCounterDataInfo, numCompletedSamples);
SAME_MEMBER(data, pCounterDataImage);
SAME_MEMBER(bytes, counterDataImageSize);
SAME_MEMBER(total, numTotalSamples);
SAME_MEMBER(populated, numPopulatedSamples);
SAME_MEMBER(completed, numCompletedSamples);
}  // namespace get_data_info_layout

namespace get_sample_info_layout {
SAME_PARAMETERS(get_sample_info, cuptiPmSamplingCounterDataGetSampleInfo, endTimestamp);
SAME_MEMBER(sampler, pPmSamplingObject);
SAME_MEMBER(data, pCounterDataImage);
SAME_MEMBER(bytes, counterDataImageSize);
SAME_MEMBER(index, sampleIndex);
SAME_MEMBER(start, startTimestamp);
SAME_MEMBER(end, endTimestamp);
}  // namespace get_sample_info_layout
#endif
