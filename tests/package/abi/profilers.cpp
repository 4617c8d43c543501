// What the stand-ins for profilers know of CUPTI, against this toolkit's headers. It need only
// compile.
#include <cupti.h>

#include "../../../tools/sharing/record_layouts.hpp"
#include "mirror.hpp"

using sharing::layout_of;

#define SAME_PLACE(kind, ours, record, theirs) \
  SAME_VALUE(layout_of(CUPTI_ACTIVITY_KIND_##kind).ours, offsetof(CUpti_Activity##record, theirs))

SAME_PLACE(DRIVER, first_time, API, start);
SAME_PLACE(RUNTIME, first_time, API, start);
SAME_PLACE(MARKER, first_time, Marker2, timestamp);
SAME_PLACE(MARKER, first_name, Marker2, name);
SAME_PLACE(OVERHEAD, first_time, Overhead3, start);
#if CUPTI_API_VERSION >= 26
SAME_PLACE(SYNCHRONIZATION, first_time, Synchronization2, start);
SAME_PLACE(CUDA_EVENT, first_time, CudaEvent2, deviceTimestamp);
#endif

SAME_VALUE(sharing::external_correlation, CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION);
SAME_VALUE(sharing::invalid_operation, CUPTI_ERROR_INVALID_OPERATION);
SAME_VALUE(sharing::invalid_kind, CUPTI_ERROR_INVALID_KIND);
SAME_VALUE(sharing::not_supported, CUPTI_ERROR_NOT_SUPPORTED);
#if CUPTI_API_VERSION >= 130301
SAME_VALUE(sharing::event_times_attribute, CUPTI_ACTIVITY_ATTR_ENABLE_CUDA_EVENT_DEVICE_TIMESTAMPS);
SAME_VALUE(sharing::thread_id_attribute, CUPTI_ACTIVITY_ATTR_THREAD_ID_TYPE);
#endif
