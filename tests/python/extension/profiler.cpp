// A profiler that calls CUPTI as Kineto does, or with AS_XLA as XLA does. With AS_STRANGER it is a
// linked one that knows the V2 interface.
#include <cupti.h>
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <list>
#include <mutex>
#include <string>
#include <vector>

#include "../../engine/fake/state.hpp"

CUptiResult subscribe_v2(CUpti_SubscriberHandle*, CUpti_CallbackFunc, void*,
                         void*) asm("cuptiSubscribe_v2");

namespace {

#ifdef AS_XLA
void* cupti() {
  static void* const library = dlopen("libcupti_of_profiler.so", RTLD_NOW);
  return library;
}
#define CUPTI(name) reinterpret_cast<decltype(&(name))>(dlsym(cupti(), #name))
#define SUBSCRIBE_V2 reinterpret_cast<decltype(&subscribe_v2)>(dlsym(cupti(), "cuptiSubscribe_v2"))
#else
#define CUPTI(name) name
#define SUBSCRIBE_V2 subscribe_v2
#endif

struct buffer {
  std::vector<std::uint8_t> data = std::vector<std::uint8_t>(32 << 10);
  std::size_t used = 0;
  bool is_out = true;
};

/// As Kineto's, its state is static.
struct lifetime {
  ~lifetime() { has_ended = true; }
  static inline bool has_ended = false;
} const of_state;

std::mutex mutex;
std::list<buffer> buffers;
CUpti_SubscriberHandle subscriber = nullptr;
int whole_calls = 0;
constexpr std::array kinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                           CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION};

/// Three ticks per nanosecond.
[[maybe_unused]] std::uint64_t ticks() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return 3 * static_cast<std::uint64_t>(time.tv_sec * 1'000'000'000 + time.tv_nsec);
}

void request(std::uint8_t** data, std::size_t* size, std::size_t* most_records) {
  const std::lock_guard held{mutex};
  *data = buffers.emplace_back().data.data();
  *size = buffers.back().data.size();
  *most_records = 0;
}

void complete(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* data,
              std::size_t /*size*/, std::size_t used) {
  if (lifetime::has_ended) std::abort();
  const std::lock_guard held{mutex};
  for (buffer& each : buffers) {
    if (each.data.data() != data) continue;
    each.used = used;
    each.is_out = false;
  }
}

void on_callback(void* /*client*/, CUpti_CallbackDomain domain, CUpti_CallbackId /*id*/,
                 const void* data) {
  if (domain != CUPTI_CB_DOMAIN_DRIVER_API) return;
  const auto& call = *static_cast<const CUpti_CallbackData*>(data);
  const std::uint64_t memo = ~std::uint64_t{call.correlationId};
  if (call.callbackSite == CUPTI_API_ENTER) *call.correlationData = memo;
  if (call.callbackSite == CUPTI_API_EXIT && *call.correlationData == memo) ++whole_calls;
}

[[maybe_unused]] CUptiResult switch_callbacks(std::uint32_t on) {
  CUptiResult outcome = CUPTI_SUCCESS;
  for (const CUpti_CallbackId id :
       {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2}) {
    outcome = CUPTI(cuptiEnableCallback)(on, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
  }
  return outcome;
}

bool has_buffer_out() {
  const std::lock_guard held{mutex};
  return std::any_of(buffers.begin(), buffers.end(), [](const buffer& b) { return b.is_out; });
}

}  // namespace

extern "C" {

int switch_records(int on) {
  for (const CUpti_ActivityKind kind : kinds) {
    const auto outcome = (on != 0 ? CUPTI(cuptiActivityEnable) : CUPTI(cuptiActivityDisable))(kind);
    if (outcome != CUPTI_SUCCESS) return outcome;
  }
  return 0;
}

int start() {
  buffers.clear();
  whole_calls = 0;
#if defined(AS_XLA) || defined(AS_STRANGER)
  std::array<std::size_t, 5> parameters{4 * sizeof(std::size_t)};
  CUptiResult outcome = SUBSCRIBE_V2(&subscriber, on_callback, nullptr, parameters.data());
  if (outcome == CUPTI_ERROR_NOT_SUPPORTED) {
    outcome = CUPTI(cuptiSubscribe)(&subscriber, on_callback, nullptr);
  }
  if (outcome == CUPTI_SUCCESS) outcome = switch_callbacks(1);
#else
  static const CUptiResult outcome = cuptiSubscribe(&subscriber, on_callback, nullptr);
  if (outcome == CUPTI_SUCCESS) cuptiActivityRegisterTimestampCallback(ticks);
#endif
  if (outcome != CUPTI_SUCCESS) return outcome;
  CUPTI(cuptiActivityRegisterCallbacks)(request, complete);
  return switch_records(1);
}

void flush() { CUPTI(cuptiActivityFlushAll)(0); }

void stop() {
#ifdef AS_XLA
  switch_callbacks(0);
  CUPTI(cuptiUnsubscribe)(subscriber);
#endif
  switch_records(0);
  if (has_buffer_out()) CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
#if defined(AS_XLA)
  CUPTI(cuptiFinalize)();
#elif defined(AS_STRANGER)
  cuptiUnsubscribe(subscriber);
#else
  std::uint8_t no = 0;
  std::size_t size = sizeof no;
  cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, &size, &no);
#endif
}

/// Kineto's first step towards finalising CUPTI.
int begin_teardown() {
  return CUPTI(cuptiEnableDomain)(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API);
}

int enter_operator() {
  return CUPTI(cuptiActivityPushExternalCorrelationId)(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, 1);
}

std::uint64_t now() {
#if defined(AS_XLA) || defined(AS_STRANGER)
  std::uint64_t time = 0;
  CUPTI(cuptiGetTimestamp)(&time);
  return time;
#else
  return ticks();
#endif
}

int calls() { return whole_calls; }

/// A line per record.
const char* records() {
  static std::string text;
  text.clear();
  for (buffer& each : buffers) {
    CUpti_Activity* record = nullptr;
    while (CUPTI(cuptiActivityGetNextRecord)(each.data.data(), each.used, &record) ==
           CUPTI_SUCCESS) {
      text += std::to_string(record->kind);
      if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        const auto& kernel = *reinterpret_cast<const fake::kernel_record*>(record);
        text += ' ' + std::to_string(kernel.start) + ' ' + std::to_string(kernel.end) + ' ';
        text += kernel.name;
      }
      text += '\n';
    }
    text += "end\n";
  }
  return text.c_str();
}

/// As jaxlib loads XLA.
void load_plugin(const char* path) {
  static_cast<void>(dlsym(dlopen(path, RTLD_NOW), "GetPjrtApi"));
}

/// Whether dlsym searches this module, which only it can see.
bool finds_itself() {
  const void* volatile found = dlsym(RTLD_DEFAULT, "finds_itself");
  return found != nullptr;
}
}
