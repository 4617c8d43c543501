// The functions of CUPTI that a profiler is given stand-ins for, and the real ones.
#pragma once

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <busytime/detail/capture/cupti/library/cupti_abi.hpp>
#include <string>
#include <string_view>

namespace sharing {

namespace cupti = busytime::detail::cupti;
using cupti::result;
using cupti::u32;
using cupti::u64;
using cupti::u8;

inline constexpr result invalid_operation = 7, invalid_kind = 21, not_supported = 27;
inline constexpr u32 event_times_attribute = 17, thread_id_attribute = 21;

/// CUpti_TimestampCallbackFunc
using clock = u64 (*)();

enum class call : u8 {
  subscribe,
  subscribe_v2,
  unsubscribe,
  enable_callback,
  enable_domain,
  finalize,
  get_timestamp,
  register_clock,
  register_buffers,
  enable,
  disable,
  flush,
  set_flush_period,
  next_record,
  get_dropped,
  set_attribute,
  set_thread_id_type,
  enable_event_times,
  enable_driver_call,
  enable_runtime_call,
  push_correlation,
  pop_correlation,
};

/// In the order of `call`.
inline constexpr std::array call_names{
    "cuptiSubscribe",
    "cuptiSubscribe_v2",
    "cuptiUnsubscribe",
    "cuptiEnableCallback",
    "cuptiEnableDomain",
    "cuptiFinalize",
    "cuptiGetTimestamp",
    "cuptiActivityRegisterTimestampCallback",
    "cuptiActivityRegisterCallbacks",
    "cuptiActivityEnable",
    "cuptiActivityDisable",
    "cuptiActivityFlushAll",
    "cuptiActivityFlushPeriod",
    "cuptiActivityGetNextRecord",
    "cuptiActivityGetNumDroppedRecords",
    "cuptiActivitySetAttribute",
    "cuptiSetThreadIdType",
    "cuptiActivityEnableCudaEventDeviceTimestamps",
    "cuptiActivityEnableDriverApi",
    "cuptiActivityEnableRuntimeApi",
    "cuptiActivityPushExternalCorrelationId",
    "cuptiActivityPopExternalCorrelationId",
};

template <call Which>
bool is_call(std::string_view name) {
  return name == call_names[static_cast<std::size_t>(Which)];
}

class real_cupti {
 public:
  /// With a `subscriber`, the V2 twin of a function is called, which takes that first.
  void bind(void* library, void* subscriber = nullptr) {
    subscriber_ = subscriber;
    if (library_.exchange(library) == library) return;
    for (std::size_t i = 0; i < call_names.size(); ++i) {
      functions_[i] = dlsym(library, call_names[i]);
      twins_[i] = dlsym(library, (std::string{call_names[i]} + "_v2").c_str());
    }
    dlerror();
  }

  [[nodiscard]] void* library() const { return library_; }
  [[nodiscard]] bool is_v2() const { return subscriber_ != nullptr; }

  template <class... Arguments>
  result operator()(call which, Arguments... arguments) const {
    void* const subscriber = subscriber_;
    void* const twin = twins_[static_cast<std::size_t>(which)];
    if (subscriber != nullptr && twin != nullptr) {
      return reinterpret_cast<result (*)(void*, Arguments...)>(twin)(subscriber, arguments...);
    }
    void* const function = functions_[static_cast<std::size_t>(which)];
    if (function == nullptr) return not_supported;
    return reinterpret_cast<result (*)(Arguments...)>(function)(arguments...);
  }

 private:
  std::atomic<void*> library_{nullptr}, subscriber_{nullptr};
  std::array<std::atomic<void*>, call_names.size()> functions_{}, twins_{};
};

}  // namespace sharing
