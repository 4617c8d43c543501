// What the fake driver, the fake CUPTI and the stand-in GPU share. Nothing here allocates, so a
// test may make allocations fail.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>

#include "gpu.hpp"

namespace fake {

#if CUPTI_API_VERSION >= 130401
using kernel_record = CUpti_ActivityKernel13;
#elif CUPTI_API_VERSION >= 130300
using kernel_record = CUpti_ActivityKernel12;
#elif CUPTI_API_VERSION >= 130100
using kernel_record = CUpti_ActivityKernel11;
#elif CUPTI_API_VERSION >= 130000
using kernel_record = CUpti_ActivityKernel10;
#else
using kernel_record = CUpti_ActivityKernel9;
#endif
#if CUPTI_API_VERSION >= 26
using copy_record = CUpti_ActivityMemcpy6;
using paging_record = CUpti_ActivityUnifiedMemoryCounter3;
#else
using copy_record = CUpti_ActivityMemcpy5;
using paging_record = CUpti_ActivityUnifiedMemoryCounter2;
#endif

/// Older toolkits do not declare the record of a context switch.
inline constexpr auto switch_kind = static_cast<CUpti_ActivityKind>(57);
struct switch_record {
  CUpti_ActivityKind kind;
  std::uint32_t context;
  std::uint64_t time;
  std::uint32_t direction, padding;
};

struct api_call {
  CUpti_CallbackId id;
  const char* name;
};

inline constexpr std::array<api_call, 23> api_calls{{
    {CUPTI_DRIVER_TRACE_CBID_cuInit, "cuInit"},
    {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, "cuLaunchKernel"},
    {CUPTI_DRIVER_TRACE_CBID_cuMemcpyAsync, "cuMemcpyAsync"},
    {CUPTI_DRIVER_TRACE_CBID_cuMemsetD8Async, "cuMemsetD8Async"},
    {CUPTI_DRIVER_TRACE_CBID_cuEventRecord, "cuEventRecord"},
    {CUPTI_DRIVER_TRACE_CBID_cuStreamDestroy_v2, "cuStreamDestroy_v2"},
    {CUPTI_DRIVER_TRACE_CBID_cuStreamCreate, "cuStreamCreate"},
    {CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture, "cuStreamEndCapture"},
    {CUPTI_DRIVER_TRACE_CBID_cuProfilerStart, "cuProfilerStart"},
    {CUPTI_DRIVER_TRACE_CBID_cuProfilerStop, "cuProfilerStop"},
    {CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2, "cuMemAlloc_v2"},
    {CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2, "cuMemFree_v2"},
    {CUPTI_DRIVER_TRACE_CBID_cuEventSynchronize, "cuEventSynchronize"},
    {CUPTI_DRIVER_TRACE_CBID_cuStreamQuery, "cuStreamQuery"},
    {CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, "cuGraphLaunch"},
    {CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize, "cuStreamSynchronize"},
    {CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags, "cuGraphInstantiateWithFlags"},
    {CUPTI_DRIVER_TRACE_CBID_cuGraphExecDestroy, "cuGraphExecDestroy"},
    {CUPTI_DRIVER_TRACE_CBID_cuGraphConditionalHandleCreate, "cuGraphConditionalHandleCreate"},
    // These borrow the ids of old calls, as not every toolkit has theirs.
    {CUPTI_DRIVER_TRACE_CBID_cuParamSetf, "cuMemBatchDecompressAsync"},
    {CUPTI_DRIVER_TRACE_CBID_cuParamSeti, "cuStreamBeginRecaptureToGraph"},
    {CUPTI_DRIVER_TRACE_CBID_cuParamSetv, "cuLaterThanTheDriver"},
    {CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, "cuCtxSynchronize"},
}};

inline constexpr std::uint32_t context_id = 1;

struct shared_state {
  std::atomic<bool> initialized{false}, events_held{false}, buffers_per_thread{false};
  std::atomic<bool> pinned_memory{false}, counters_taken{false}, counters_running{false};
  std::atomic<bool> has_context{true}, capturing{false}, subscribed_in_time{false};
  std::atomic<std::uint32_t> events{0}, retained{0}, captured_events{0}, graphs{0}, finalized{0};
  std::atomic<CUresult> sticky_error{CUDA_SUCCESS};
  std::array<std::atomic<int>, CU_DEVICE_ATTRIBUTE_MAX> attributes{};

  std::atomic<void (*)()> on_subscribe{nullptr}, on_finalize{nullptr};
  std::atomic<void*> client{nullptr};
  std::atomic<CUpti_CallbackFunc> callback{nullptr};
  std::atomic<CUpti_BuffersCallbackRequestFunc> request{nullptr};
  std::atomic<CUpti_BuffersCallbackCompleteFunc> complete{nullptr};
  std::array<std::array<std::atomic<bool>, CUPTI_DRIVER_TRACE_CBID_SIZE>, CUPTI_CB_DOMAIN_SIZE>
      callbacks{};
  std::array<std::atomic<bool>, 128> kinds{};
  std::array<std::atomic<bool>, CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_COUNT> counters{};
  std::atomic<std::size_t> dropped{0};
};

extern shared_state state;

/// Whether this call is to fail. Like a real library's calls, it spoils errno.
bool fails(const char* function);

/// Like the real driver, ends the process if the stream has been destroyed.
void use(CUstream stream);

std::uint64_t timestamp();
CUcontext context();
std::uint32_t id_of(CUstream stream);

/// Calls the subscriber, if it has asked for this callback.
void tell(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);

/// Puts a record into the calling thread's buffer, borrowing one if need be.
void store(const void* record);
/// The next flush brings it, in a buffer of its own, after all others.
void store_switch(const switch_record& record);
void flush(bool forced);
std::size_t size_of(const void* record);

}  // namespace fake
