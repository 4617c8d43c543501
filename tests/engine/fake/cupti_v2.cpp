// The fake CUPTI's V2 interface. The functions get their names from labels, as only some toolkits
// declare them.
#include <cstdio>
#include <cstdlib>

#include "cupti.hpp"

namespace fake::v2 {

struct subscriber_parameters {
  std::size_t size;
  const char* name;
  char* holder;
  std::size_t holder_size;
  std::uint8_t allows_others;
};
using request_buffer = void (*)(std::uint8_t**, std::size_t*, std::size_t*, void*);
using complete_buffer = void (*)(std::uint8_t*, std::size_t, std::size_t, void*);

namespace {

std::atomic<request_buffer> request{nullptr};
std::atomic<complete_buffer> complete{nullptr};

template <class... Arguments>
CUptiResult as_v1(void* subscriber, CUptiResult (*twin)(Arguments...), Arguments... arguments) {
  if (subscriber != &state || state.callback == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  is_in_v2_call = true;
  const CUptiResult outcome = twin(arguments...);
  is_in_v2_call = false;
  return outcome;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): these are parameters
#define FAKE_EXPORT(name, ...)                     \
  CUptiResult fake_##name(__VA_ARGS__) asm(#name); \
  CUptiResult fake_##name(__VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

FAKE_EXPORT(cuptiSubscribe_v2, CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback,
            void* client, subscriber_parameters* given) {
  const bool allows_others = given->size >= sizeof *given && given->allows_others != 0;
  if (const char* holder = std::getenv("FAKE_HOLDER")) {
    std::snprintf(given->holder, given->holder_size, "%s", holder);
  }
  if (allows_others && fails("sharing")) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  is_in_v2_call = allows_others;
  const CUptiResult outcome = cuptiSubscribe(subscriber, callback, client);
  is_in_v2_call = false;
  if (outcome == CUPTI_SUCCESS) is_shared = allows_others;
  return outcome;
}

FAKE_EXPORT(cuptiIsTracingSessionRunning, std::uint8_t* is_running) {
  *is_running = state.callback != nullptr || std::getenv("FAKE_SHARER") != nullptr ? 1 : 0;
  return CUPTI_SUCCESS;
}

FAKE_EXPORT(cuptiGetTimestamp_v2, void* subscriber, std::uint64_t* time) {
  return as_v1(subscriber, cuptiGetTimestamp, time);
}

FAKE_EXPORT(cuptiActivityRegisterCallbacks_v2, void* subscriber, request_buffer asks,
            complete_buffer returns) {
  request = asks;
  complete = returns;
  return as_v1(
      subscriber, cuptiActivityRegisterCallbacks,
      +[](std::uint8_t** data, std::size_t* size, std::size_t* most) {
        request.load()(data, size, most, nullptr);
      },
      +[](CUcontext, std::uint32_t, std::uint8_t* data, std::size_t size, std::size_t used) {
        complete.load()(data, size, used, nullptr);
      });
}

FAKE_EXPORT(cuptiActivityGetAttribute_v2, void* /*subscriber*/, CUpti_ActivityAttribute which,
            std::size_t* /*size*/, void* value) {
  if (which != CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER) return CUPTI_ERROR_NOT_SUPPORTED;
  *static_cast<std::uint8_t*>(value) = state.buffers_per_thread ? 1 : 0;
  return CUPTI_SUCCESS;
}

FAKE_EXPORT(cuptiActivitySetAttribute_v2, void* subscriber, CUpti_ActivityAttribute which,
            std::size_t* size, void* value) {
  const bool is_global = which == CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER;
  return as_v1(is_global ? &state : subscriber, cuptiActivitySetAttribute, which, size, value);
}

FAKE_EXPORT(cuptiActivityEnable_v2, void* subscriber, CUpti_ActivityKind kind, void* /*fields*/) {
  return as_v1(subscriber, cuptiActivityEnable, kind);
}

FAKE_EXPORT(cuptiActivityDisable_v2, void* subscriber, CUpti_ActivityKind kind, void* /*fields*/) {
  return as_v1(subscriber, cuptiActivityDisable, kind);
}

FAKE_EXPORT(cuptiActivityGetNextRecord_v2, void* subscriber, std::uint8_t* buffer, std::size_t used,
            CUpti_Activity** record) {
  return as_v1(subscriber, cuptiActivityGetNextRecord, buffer, used, record);
}

FAKE_EXPORT(cuptiActivityGetNumDroppedRecords_v2, void* subscriber, CUcontext context,
            std::uint32_t stream, std::size_t* dropped) {
  return as_v1(subscriber, cuptiActivityGetNumDroppedRecords, context, stream, dropped);
}

FAKE_EXPORT(cuptiActivityPushExternalCorrelationId_v2, void* subscriber,
            CUpti_ExternalCorrelationKind kind, std::uint64_t id) {
  return as_v1(subscriber, cuptiActivityPushExternalCorrelationId, kind, id);
}

}  // namespace fake::v2
