// Other users of CUPTI.
#include <cupti.h>
#include <atomic>

#include "scenario.hpp"

namespace gpu {
namespace {

void* cupti_library() {
  if (const char* chosen = std::getenv("BUSYTIME_CUPTI")) return dlopen(chosen, RTLD_NOW);
  const std::string name = "libcupti.so." + std::to_string(CUDART_VERSION / 1000);
#ifdef BUSYTIME_CUPTI_DIR
  if (void* found = dlopen(name.c_str(), RTLD_NOW)) return found;
  return dlopen((BUSYTIME_CUPTI_DIR "/" + name).c_str(), RTLD_NOW);
#else
  return dlopen(name.c_str(), RTLD_NOW);
#endif
}

#define CALL_CUPTI(function, ...)                                                           \
  if (symbol<decltype(function)>(cupti_library(), #function)(__VA_ARGS__) != CUPTI_SUCCESS) \
  throw std::runtime_error(#function " failed")

std::atomic<std::size_t> callbacks_seen{0};
std::atomic<std::size_t> bytes_taken{0};

void count_callback(void* /*unused*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/,
                    const void* /*data*/) {
  ++callbacks_seen;
}

void lend_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* records) {
  *size = 1U << 20U;
  *buffer = static_cast<std::uint8_t*>(std::malloc(*size));
  *records = 0;
}

/// Frees nothing, as the buffer may be one that busytime lent.
void take_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* /*buffer*/,
                 std::size_t /*size*/, std::size_t used) {
  bytes_taken += used;
}

/// With "cuda_first", CUDA is initialised before the first scope.
SCENARIO(earlier_subscriber) {
  CUpti_SubscriberHandle subscriber = nullptr;
  CALL_CUPTI(cuptiSubscribe, &subscriber, count_callback, nullptr);
  CALL_CUPTI(cuptiEnableDomain, 1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API);
  CALL_CUPTI(cuptiActivityRegisterCallbacks, lend_buffer, take_buffer);
  CALL_CUPTI(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  if (argument == "cuda_first") ok(cudaFree(nullptr));
  BUSYTIME_SCOPE("outer");
  callbacks_seen = 0;
  const json inner = timed_work("inner", stream());
  static_cast<void>(busytime::collect());
  CALL_CUPTI(cuptiActivityFlushAll, 0);
  return {{"inner", inner}, {"callbacks", callbacks_seen.load()}, {"bytes", bytes_taken.load()}};
}

/// Takes the records without subscribing, as torch.profiler does.
SCENARIO(later_client) {
  busytime::start();
  const json before = timed_work("before", stream());
  static_cast<void>(busytime::collect());
  CALL_CUPTI(cuptiActivityRegisterCallbacks, lend_buffer, take_buffer);
  CALL_CUPTI(cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  timed_work("after", stream());
  CALL_CUPTI(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  return {{"before", before}, {"bytes", bytes_taken.load()}};
}

}  // namespace
}  // namespace gpu
