// The CUDA driver, opened with dlopen. Going past the runtime costs the program no link dependency
// and leaves its cudaGetLastError alone.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "../abi/table.hpp"
#include "../base/containers/vector.hpp"
#include "../os/library.hpp"

struct CUctx_st;
struct CUevent_st;

BUSYTIME_BEGIN_DETAIL

namespace cu {

using result = int;
using context = CUctx_st*;
using stream = CUstream_st*;
using event = CUevent_st*;

inline constexpr result success = 0, not_initialized = 3, not_ready = 600;
inline constexpr std::uintptr_t legacy_stream = 1, per_thread_stream = 2;
inline constexpr unsigned non_blocking_stream = 1, untimed_event = 2;
inline constexpr int relaxed_capture = 2;

enum attribute : int {
  threads_per_block = 1,
  shared_memory_per_block = 8,
  registers_per_block = 12,
  multiprocessors = 16,
  threads_per_multiprocessor = 39,
  capability_major = 75,
  capability_minor = 76,
  shared_memory_per_multiprocessor = 81,
  registers_per_multiprocessor = 82,
  concurrent_managed_access = 89,
  shared_memory_opt_in = 97,
  reserved_shared_memory = 111,
  mps_enabled = 133,
};

enum pointer_attribute : int {
  pointer_context = 1,
  pointer_memory_type = 2,
  pointer_is_managed = 8,
  pointer_device = 9,
};
inline constexpr std::uint32_t host_memory = 1, device_memory = 2;

/// The beginning of CUmemAllocationProp.
struct allocation_properties {
  std::uint32_t type, handle_types, location, device;
};
inline constexpr std::uint32_t on_device = 1;

inline constexpr int sm_resource = 1;

/// CUdevResource, with room for what later drivers add.
struct alignas(8) device_resource {
  std::array<std::uint8_t, 96> header;
  unsigned multiprocessors;
  std::array<std::uint8_t, 412> rest;
};

/// CUDA_KERNEL_NODE_PARAMS_v2
struct kernel_node_parameters {
  void* function;
  std::array<unsigned, 7> configuration;
  void *arguments, *extra, *kernel;
  cu::context context;
};

inline std::uintptr_t number_of(const void* handle) {
  return reinterpret_cast<std::uintptr_t>(handle);
}

/// Whether the error comes from a kernel or the hardware, and has made its context unusable.
constexpr bool is_sticky(result error) {
  constexpr result ecc = 214, nvlink = 220, illegal_address = 700, timeout = 702, assertion = 710,
                   stack_error = 714, launch_failed = 719;
  return error == ecc || error == nvlink || error == illegal_address || error == timeout ||
         error == assertion || (error >= stack_error && error <= launch_failed);
}

inline bool is_default(stream handle) { return number_of(handle) <= per_thread_stream; }

}  // namespace cu

struct driver_api {
  cu::result (*init)(unsigned);
  cu::result (*get_version)(int*);
  cu::result (*get_device_name)(char*, int, int);
  cu::result (*get_device_attribute)(int*, cu::attribute, int);
  cu::result (*retain_primary_context)(cu::context*, int);
  cu::result (*get_context)(cu::context*);
  cu::result (*get_context_id)(cu::context, unsigned long long*);
  cu::result (*push_context)(cu::context);
  cu::result (*pop_context)(cu::context*);
  cu::result (*get_stream_context)(cu::stream, cu::context*);
  cu::result (*get_stream_flags)(cu::stream, unsigned*);
  cu::result (*get_capture_status)(cu::stream, int*);
  cu::result (*exchange_capture_mode)(int*);
  cu::result (*create_event)(cu::event*, unsigned);
  cu::result (*record_event)(cu::event, cu::stream);
  cu::result (*query_event)(cu::event);
  cu::result (*get_elapsed_time)(float*, cu::event, cu::event);
  // These may be null, which costs a detail.
  cu::result (*get_device_uuid)(std::uint8_t*, int);
  cu::result (*get_instance_uuid)(std::uint8_t*, int);
  cu::result (*get_device_count)(int*);
  cu::result (*get_context_device)(int*);
  cu::result (*release_primary_context)(int);
  cu::result (*get_primary_context_state)(int, unsigned*, int*);
  cu::result (*get_context_resource)(cu::context, cu::device_resource*, int);
  cu::result (*context_from_green)(cu::context*, void*);
  cu::result (*get_kernel_function)(void**, void*);
  cu::result (*get_function_module)(void**, void*);
  cu::result (*get_module_global)(void**, std::size_t*, void*, const char*);
  cu::result (*get_kernel_node_parameters)(void*, cu::kernel_node_parameters*);
  cu::result (*get_function_name)(const char**, void*);
  cu::result (*get_kernel_name)(const char**, void*);
  cu::result (*get_pointer_attributes)(unsigned, cu::pointer_attribute*, void**,
                                       unsigned long long);
  cu::result (*record_context_event)(cu::context, cu::event);
  cu::result (*create_graph)(void**, unsigned);
  cu::result (*destroy_graph)(void*);
  cu::result (*print_graph)(void*, const char*, unsigned);
  cu::result (*get_error_name)(cu::result, const char**);
  int version;  ///< 0 without a driver

  /// Returns why there is no driver, or nothing. Does not initialise CUDA: the program may not have
  /// chosen its devices yet.
  std::string load() {
    const library file = library::open("libcuda.so.1");
    if (!file) return "no CUDA driver (" + library::last_error() + ')';
    int found = 0;
    if (!file.find(get_version, "cuDriverGetVersion") || get_version(&found) != cu::success) {
      return "no CUDA driver (libcuda.so.1 is a stub)";
    }
    const bool has_all =
        file.find(init, "cuInit") && file.find(get_device_name, "cuDeviceGetName") &&
        file.find(get_device_attribute, "cuDeviceGetAttribute") &&
        file.find(retain_primary_context, "cuDevicePrimaryCtxRetain") &&
        file.find(get_context, "cuCtxGetCurrent") && file.find(get_context_id, "cuCtxGetId") &&
        file.find(push_context, "cuCtxPushCurrent_v2") &&
        file.find(pop_context, "cuCtxPopCurrent_v2") &&
        file.find(get_stream_context, "cuStreamGetCtx") &&
        file.find(get_stream_flags, "cuStreamGetFlags") &&
        file.find(get_capture_status, "cuStreamIsCapturing") &&
        file.find(exchange_capture_mode, "cuThreadExchangeStreamCaptureMode") &&
        file.find(create_event, "cuEventCreate") && file.find(record_event, "cuEventRecord") &&
        file.find(query_event, "cuEventQuery") &&
        (file.find(get_elapsed_time, "cuEventElapsedTime_v2") ||  // from 12.8
         file.find(get_elapsed_time, "cuEventElapsedTime"));
    if (!has_all) return "the CUDA driver is older than 12.0";
    file.find(get_device_uuid, "cuDeviceGetUuid");
    file.find(get_instance_uuid, "cuDeviceGetUuid_v2");
    file.find(get_device_count, "cuDeviceGetCount");
    file.find(get_context_device, "cuCtxGetDevice");
    file.find(release_primary_context, "cuDevicePrimaryCtxRelease_v2");
    file.find(get_primary_context_state, "cuDevicePrimaryCtxGetState");
    file.find(get_context_resource, "cuCtxGetDevResource");
    file.find(context_from_green, "cuCtxFromGreenCtx");
    file.find(get_kernel_function, "cuKernelGetFunction");
    file.find(get_function_module, "cuFuncGetModule");
    file.find(get_module_global, "cuModuleGetGlobal_v2");
    file.find(get_kernel_node_parameters, "cuGraphKernelNodeGetParams_v2");
    file.find(get_function_name, "cuFuncGetName");
    file.find(get_kernel_name, "cuKernelGetName");
    file.find(get_pointer_attributes, "cuPointerGetAttributes");
    file.find(record_context_event, "cuCtxRecordEvent");  // from 12.5
    file.find(create_graph, "cuGraphCreate");
    file.find(destroy_graph, "cuGraphDestroy");
    file.find(print_graph, "cuGraphDebugDotPrint");
    file.find(get_error_name, "cuGetErrorName");
    version = found;
    return {};
  }

  [[nodiscard]] bool is_initialized() const {
    cu::context current = nullptr;
    return version != 0 && get_context(&current) == cu::success;
  }

  /// The ordinal of the current context's device; UINT32_MAX where the driver does not answer.
  [[nodiscard]] std::uint32_t current_device() const {
    int device = 0;
    const bool known = get_context_device != nullptr && get_context_device(&device) == cu::success;
    return known ? static_cast<std::uint32_t>(device) : UINT32_MAX;
  }

  /// The devices whose primary context exists.
  [[nodiscard]] vector<int> active_devices() const {
    vector<int> devices;
    unsigned flags = 0;
    for (int device = 0, active = 0;
         get_primary_context_state != nullptr &&
         get_primary_context_state(device, &flags, &active) == cu::success;
         ++device) {
      if (active != 0) devices.push_back(device);
    }
    return devices;
  }

  /// Misses a context that another thread made with cuCtxCreate.
  [[nodiscard]] bool has_context() const {
    cu::context current = nullptr;
    return version != 0 && get_context(&current) == cu::success &&
           (current != nullptr || !active_devices().empty());
  }

  /// Also true for the legacy stream while a blocking stream is captured, and for a bad handle.
  [[nodiscard]] bool is_capturing(cu::stream stream) const {
    int status = 0;
    return get_capture_status(stream, &status) != cu::success || status != 0;
  }

  /// The card's, or with `of_instance` the MIG instance's, as nvidia-smi shows it. Empty where the
  /// driver does not answer.
  [[nodiscard]] std::string uuid(std::uint32_t device, bool of_instance = false) const {
    constexpr const char* digits = "0123456789abcdef";
    std::array<std::uint8_t, 16> bytes{};
    const auto get = of_instance ? get_instance_uuid : get_device_uuid;
    if (get == nullptr || get(bytes.data(), static_cast<int>(device)) != cu::success) return {};
    std::string text = of_instance ? "MIG" : "GPU";
    for (std::size_t i = 0; i < bytes.size(); ++i) {
      if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
      text += {digits[bytes[i] / 16], digits[bytes[i] % 16]};
    }
    return text;
  }

  [[nodiscard]] std::string name_of(cu::result error) const {
    const char* name = nullptr;
    if (get_error_name == nullptr || get_error_name(error, &name) != cu::success)
      name = "CUDA error";
    return std::string{name} + " (" + std::to_string(error) + ')';
  }

  /// Ten times the compute capability; 0 where the driver does not answer.
  [[nodiscard]] int capability(std::uint32_t device) const {
    return 10 * attribute(cu::capability_major, device) + attribute(cu::capability_minor, device);
  }

  /// 0 where the driver does not answer.
  [[nodiscard]] int attribute(cu::attribute which, std::uint32_t device) const {
    int value = 0;
    return get_device_attribute(&value, which, static_cast<int>(device)) == cu::success ? value : 0;
  }
};

/// In the default mode, a query on any thread can ruin another thread's graph capture.
class relaxed_capture_mode {
 public:
  explicit relaxed_capture_mode(const driver_api& driver)
      : driver_{driver}, changed_{driver.exchange_capture_mode(&mode_) == cu::success} {}
  relaxed_capture_mode(const relaxed_capture_mode&) = delete;
  relaxed_capture_mode& operator=(const relaxed_capture_mode&) = delete;
  ~relaxed_capture_mode() {
    if (changed_) driver_.exchange_capture_mode(&mode_);
  }

 private:
  const driver_api& driver_;
  int mode_ = cu::relaxed_capture;
  bool changed_;
};

/// Makes `wanted` current for a while, if it is not.
class context_guard {
 public:
  context_guard(const driver_api& driver, cu::context current, cu::context wanted)
      : driver_{driver}, pushed_{current != wanted && driver.push_context(wanted) == cu::success} {}
  context_guard(const context_guard&) = delete;
  context_guard& operator=(const context_guard&) = delete;
  ~context_guard() {
    cu::context popped = nullptr;
    if (pushed_) driver_.pop_context(&popped);
  }

 private:
  const driver_api& driver_;
  bool pushed_;
};

BUSYTIME_END_DETAIL
