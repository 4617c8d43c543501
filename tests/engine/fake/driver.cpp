// The fake libcuda.so.1: one device, one context, and events that read the host's clock.
#include <cstdio>
#include <cstdlib>

#include "state.hpp"

// cuda.h may give these names to later versions of the functions than busytime asks for.
#undef cuDeviceGetUuid
#undef cuEventElapsedTime

namespace {

using fake::state;

std::array<std::atomic<std::uint64_t>, 1U << 17U> recorded_at;

std::atomic<std::uint64_t>& time_of(CUevent event) {
  return *reinterpret_cast<std::atomic<std::uint64_t>*>(event);
}

template <class Effect>
CUresult answer(const char* function, Effect effect) {
  if (fake::fails(function)) return CUDA_ERROR_UNKNOWN;
  if (!state.initialized) return CUDA_ERROR_NOT_INITIALIZED;
  effect();
  return CUDA_SUCCESS;
}

[[gnu::constructor]] void describe_device() {
  fake::set_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 4);
  fake::set_attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 2048);
  fake::set_attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, 1);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

CUresult cuDriverGetVersion(int* version) {
  if (fake::fails(__func__)) return CUDA_ERROR_STUB_LIBRARY;
  const char* claimed = std::getenv("FAKE_DRIVER_VERSION");
  *version = claimed != nullptr ? std::atoi(claimed) : CUDA_VERSION;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char** name) {
  *name = error == CUDA_ERROR_ASSERT ? "CUDA_ERROR_ASSERT" : "CUDA_ERROR_INVALID_VALUE";
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned /*flags*/) {
  if (fake::fails(__func__)) return fake::find_no_device();
  fake::initialize();
  return CUDA_SUCCESS;
}

CUresult cuCtxRecordEvent(CUcontext /*context*/, CUevent event) {
  fake::call("cuEventRecord");  // CUPTI reports busytime's own calls too
  return cuEventRecord(event, nullptr);
}

CUresult cuGraphCreate(CUgraph* graph, unsigned /*flags*/) {
  return answer(__func__, [&] {
    *graph = reinterpret_cast<CUgraph>(&state.graphs);
    ++state.graphs;
  });
}

CUresult cuGraphDebugDotPrint(CUgraph /*graph*/, const char* path, unsigned /*flags*/) {
  return answer(__func__, [&] {
    std::FILE* file = std::fopen(path, "w");
    if (file == nullptr) return;
    std::fprintf(file, "digraph dot {\nsubgraph cluster_%u {\n}\n}\n", state.graphs.load());
    std::fclose(file);
  });
}

CUresult cuGraphDestroy(CUgraph /*graph*/) {
  return answer(__func__, [] {});
}

CUresult cuDeviceGetName(char* name, int size, CUdevice /*device*/) {
  return answer(__func__, [&] { std::snprintf(name, static_cast<std::size_t>(size), "stand-in"); });
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice /*device*/) {
  return answer(__func__, [&] {
    for (int i = 0; i < 16; ++i) uuid->bytes[i] = static_cast<char>(17 * i);
  });
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  const CUresult outcome = cuDeviceGetUuid(uuid, device);
  if (std::getenv("FAKE_MIG") != nullptr) uuid->bytes[0] = 0x77;
  return outcome;
}

CUresult cuDeviceGetCount(int* count) {
  const char* claimed = std::getenv("FAKE_VISIBLE_GPUS");
  return answer(__func__, [&] { *count = claimed != nullptr ? std::atoi(claimed) : 1; });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice /*device*/) {
  return answer(__func__, [&] { *value = state.attributes[which]; });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice /*device*/) {
  ++state.retained;
  return answer(__func__, [&] { *context = fake::context(); });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice /*device*/) {
  return answer(__func__, [] {});
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* /*flags*/, int* active) {
  if (device != 0) return CUDA_ERROR_INVALID_DEVICE;
  return answer(__func__, [&] { *active = state.has_context ? 1 : 0; });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return answer(__func__, [&] { *context = state.has_context ? fake::context() : nullptr; });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return answer(__func__, [&] { *device = 0; });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* asked, void** answers,
                                CUdeviceptr /*address*/) {
  return answer(__func__, [&] {
    for (unsigned i = 0; i < count; ++i) {
      if (asked[i] == CU_POINTER_ATTRIBUTE_CONTEXT) {
        *static_cast<CUcontext*>(answers[i]) = fake::context();
      } else if (asked[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) {
        *static_cast<CUmemorytype*>(answers[i]) = CU_MEMORYTYPE_DEVICE;
      }
    }
  });
}

CUresult cuCtxGetId(CUcontext /*context*/, unsigned long long* id) {
  return answer(__func__, [&] { *id = fake::context_id; });
}

CUresult cuCtxPushCurrent(CUcontext /*context*/) {
  return answer(__func__, [] {});
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return answer(__func__, [&] { *context = fake::context(); });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  fake::use(stream);
  return answer(__func__, [&] { *context = fake::context(); });
}

CUresult cuStreamGetFlags(CUstream /*stream*/, unsigned* flags) {
  return answer(__func__, [&] { *flags = CU_STREAM_NON_BLOCKING; });
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  if (state.sticky_error != CUDA_SUCCESS) return state.sticky_error;
  fake::use(stream);
  return answer(__func__, [&] {
    *status = state.capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* /*mode*/) {
  return answer(__func__, [] {});
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) {
  return answer(__func__,
                [&] { *event = reinterpret_cast<CUevent>(&recorded_at.at(state.events++)); });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  fake::use(stream);
  if (state.capturing) ++state.captured_events;
  const fake::nanoseconds time = std::chrono::steady_clock::now().time_since_epoch();
  return answer(__func__, [&] { time_of(event) = static_cast<std::uint64_t>(time.count()); });
}

CUresult cuEventQuery(CUevent /*event*/) {
  return state.events_held ? CUDA_ERROR_NOT_READY : answer(__func__, [] {});
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  if (state.events_held) return CUDA_ERROR_NOT_READY;
  return answer(__func__,
                [&] { *milliseconds = static_cast<float>(time_of(end) - time_of(start)) / 1e6F; });
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
