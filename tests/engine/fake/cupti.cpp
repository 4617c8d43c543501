// The fake CUPTI library. Its signatures and records are those of the toolkit's cupti.h.
#include <dlfcn.h>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "cupti.hpp"

namespace {

using fake::state;

template <class Effect>
CUptiResult answer(const char* function, Effect effect) {
  ++fake::cupti_calls;
  if (fake::fails(function)) return CUPTI_ERROR_UNKNOWN;
  effect();
  return CUPTI_SUCCESS;
}

/// For a function that has a V2 twin.
template <class Effect>
CUptiResult answer_v1(const char* function, Effect effect) {
  if (fake::is_shared && !fake::is_in_v2_call) return CUPTI_ERROR_NOT_COMPATIBLE;
  return answer(function, effect);
}

std::atomic<CUpti_TimestampCallbackFunc> own_clock{nullptr};

void end_subscription() {
  state.callback = nullptr;
  for (auto& domain : state.callbacks) {
    for (std::atomic<bool>& each : domain) each = false;
  }
}

template <class... Numbers>
bool is_refused(const char* format, Numbers... numbers) {
  static const char* const refused = std::getenv("FAKE_REFUSED");
  std::array<char, 64> what{};
  std::snprintf(what.data(), what.size(), format, static_cast<int>(numbers)...);
  return refused != nullptr && std::strcmp(refused, what.data()) == 0;
}

const std::array<char, 4096>& version_file() {
  static const std::array<char, 4096> path = [] {
    Dl_info self{};
    dladdr(reinterpret_cast<void*>(&version_file), &self);
    std::array<char, 4096> made{};
    std::snprintf(made.data(), made.size(), "%.*s/version",
                  static_cast<int>(std::strrchr(self.dli_fname, '/') - self.dli_fname),
                  self.dli_fname);
    return made;
  }();
  return path;
}

/// ThreadSanitizer can't see the loader's lock, so only the loading thread reads the loader's name.
[[gnu::constructor]] void find_version_file() { version_file(); }

std::uint32_t claimed_version() {
  if (const char* claimed = std::getenv("FAKE_CUPTI_VERSION"))
    return static_cast<std::uint32_t>(std::atol(claimed));
  unsigned version = 130001;
  if (std::FILE* file = std::fopen(version_file().data(), "r")) {
    if (std::fscanf(file, "%u", &version) != 1) std::abort();
    std::fclose(file);
  }
  return version;
}

decltype(&cuptiActivityGetNextRecord) find_real_iterator() {
  const char* file = std::getenv("FAKE_ITERATOR");
  if (file == nullptr) return nullptr;
  void* library = dlopen(file, RTLD_NOW);
  if (library == nullptr) std::abort();
  return reinterpret_cast<decltype(&cuptiActivityGetNextRecord)>(
      dlsym(library, "cuptiActivityGetNextRecord"));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

int fake_cupti_calls() { return fake::cupti_calls; }

CUptiResult cuptiGetVersion(std::uint32_t* version) {
  return answer(__func__, [&] { *version = claimed_version(); });
}

CUptiResult cuptiGetResultString(CUptiResult /*result*/, const char** name) {
  return answer(__func__, [&] { *name = "FAKE_ERROR"; });
}

CUptiResult cuptiGetTimestamp(std::uint64_t* time) {
  return answer_v1(__func__,
                   [&] { *time = own_clock != nullptr ? own_clock.load()() : fake::timestamp(); });
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback,
                           void* client) {
  if (std::getenv("FAKE_HOLDER") != nullptr || state.callback != nullptr ||
      (std::getenv("FAKE_SHARER") != nullptr && !fake::is_in_v2_call)) {
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  }
  return answer(__func__, [&] {
    *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(&state);
    if (!state.initialized) state.subscribed_in_time = true;
    if (const auto action = state.on_subscribe.exchange(nullptr)) action();
    end_subscription();
    state.client = client;
    state.callback = callback;
  });
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle /*subscriber*/) {
  return answer(__func__, [] {
    end_subscription();
    if (!fake::is_shared.exchange(false)) return;
    for (std::atomic<bool>& each : state.kinds) each = false;
  });
}

CUptiResult cuptiFinalize() {
  return answer(__func__, [] {
    if (std::getenv("FAKE_SHARER") != nullptr) return;
    if (const auto action = state.on_finalize.exchange(nullptr)) action();
    end_subscription();
    fake::is_shared = false;
    for (std::atomic<bool>& each : state.kinds) each = false;
    fake::set_next_correlation(1);
    ++state.finalized;
  });
}

CUptiResult cuptiEnableCallback(std::uint32_t enable, CUpti_SubscriberHandle /*subscriber*/,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  if (is_refused("callback %d %d", domain, id)) return CUPTI_ERROR_NOT_SUPPORTED;
  // As a CUPTI that is newer than the driver does.
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id == CUPTI_DRIVER_TRACE_CBID_cuParamSetv &&
      std::getenv("FAKE_AS_OLD_AS_DRIVER") == nullptr)
    return CUPTI_ERROR_INVALID_PARAMETER;
  return answer(__func__, [&] { state.callbacks.at(domain).at(id) = enable != 0; });
}

CUptiResult cuptiEnableDomain(std::uint32_t enable, CUpti_SubscriberHandle /*subscriber*/,
                              CUpti_CallbackDomain domain) {
  return answer(__func__, [&] {
    for (std::atomic<bool>& each : state.callbacks.at(domain)) each = enable != 0;
  });
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, std::uint32_t id, const char** name) {
  for (const fake::api_call& known : fake::api_calls) {
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API || known.id != id) continue;
    return answer(__func__, [&] { *name = known.name; });
  }
  return CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  return answer_v1(__func__, [&] {
    state.complete = complete;
    state.request = request;
  });
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute which, std::size_t* /*size*/,
                                      void* value) {
  if (is_refused("attribute %d", which)) return CUPTI_ERROR_NOT_SUPPORTED;
  return answer_v1(__func__, [&] {
    const bool on = *static_cast<std::uint8_t*>(value) != 0;
    if (which == CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER) state.buffers_per_thread = on;
    if (which == CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED) state.pinned_memory = on;
  });
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  if (is_refused("kind %d", kind)) return CUPTI_ERROR_NOT_SUPPORTED;
  return answer_v1(__func__, [&] { state.kinds.at(kind) = true; });
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  return answer_v1(__func__, [&] { state.kinds.at(kind) = false; });
}

CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(
    CUpti_ActivityUnifiedMemoryCounterConfig* counters, std::uint32_t count) {
  if (fake::fails(__func__)) return CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED;
  for (std::uint32_t i = 0; i < count; ++i) {
    state.counters.at(counters[i].kind) = counters[i].enable != 0;
  }
  return CUPTI_SUCCESS;
}

/// It changes only what cuptiGetTimestamp gives.
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
  return answer_v1(__func__, [&] { own_clock = clock; });
}

/// The record comes at once, and not with the next call.
CUptiResult cuptiActivityPushExternalCorrelationId(CUpti_ExternalCorrelationKind kind,
                                                   std::uint64_t id) {
  const CUpti_ActivityExternalCorrelation record{CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION, kind, id,
                                                 0, 0};
  return answer_v1(__func__, [&] {
    if (state.kinds.at(record.kind)) fake::store(&record);
  });
}

CUptiResult cuptiActivityFlushAll(std::uint32_t flags) {
  if (state.request == nullptr) return CUPTI_ERROR_INVALID_OPERATION;
  return answer(__func__, [&] { fake::flush((flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != 0); });
}

CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t used,
                                       CUpti_Activity** record) {
  static const auto real_iterator = find_real_iterator();
  if (real_iterator != nullptr) return real_iterator(buffer, used, record);
  std::uint8_t* next = buffer;
  if (*record != nullptr) next = reinterpret_cast<std::uint8_t*>(*record) + fake::size_of(*record);
  if (next >= buffer + used) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  return answer_v1(__func__, [&] { *record = reinterpret_cast<CUpti_Activity*>(next); });
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, std::uint32_t /*stream*/,
                                              std::size_t* dropped) {
  return answer_v1(__func__, [&] { *dropped = state.dropped.exchange(0); });
}

CUptiResult cuptiGetContextId(CUcontext /*context*/, std::uint32_t* id) {
  return answer(__func__, [&] { *id = fake::context_id; });
}

CUptiResult cuptiGetDeviceId(CUcontext /*context*/, std::uint32_t* id) {
  return answer(__func__, [&] { *id = 0; });
}

CUptiResult cuptiGetStreamIdEx(CUcontext /*context*/, CUstream stream, std::uint8_t /*per_thread*/,
                               std::uint32_t* id) {
  return answer(__func__, [&] { *id = fake::id_of(stream); });
}

CUptiResult cuptiGetGraphId(CUgraph /*graph*/, std::uint32_t* id) {
  return answer(__func__, [&] { *id = state.graphs; });
}

CUptiResult cuptiGetGraphExecId(CUgraphExec /*graph*/, std::uint32_t* id) {
  return answer(__func__, [&] { *id = 1; });
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode /*node*/, std::uint64_t* /*id*/) {
  return CUPTI_ERROR_NOT_SUPPORTED;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
