// What each CUDA API call means to busytime, told from its name. Every release adds calls that
// submit work, so a call that is not known to be harmless is taken to be one of them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "../../base/strings.hpp"
#include "../../records/records.hpp"

BUSYTIME_BEGIN_DETAIL

enum class call_role : std::uint8_t {
  quiet,  ///< neither submits nor waits
  waits,  ///< may block, and submits nothing
  may_submit,
  graph_launch,
  event_record,
  event_wait,
  event_destroy,
  // The rest matter in a pause too.
  initialize,
  capture_begin,
  capture_end,
  instantiate,
  graph_update,
  conditional,
  stream_destroy,
  context_end,
};

struct call_profile {
  /// For `stream_at`, which is otherwise the stream's offset in the call's parameters.
  static constexpr std::int8_t unknown_stream = -1, default_stream = -2, in_config = -3;

  call_role role = call_role::quiet;
  std::uint8_t flags = 0;  ///< of an `enter` note
  std::int8_t stream_at = unknown_stream;
  bool per_thread = false;  ///< stream 0 is the per-thread stream
  bool loads = false;
  bool exists = false;
  std::uint32_t name = 0;           ///< a text: its own name
  std::uint32_t familiar_name = 0;  ///< a text: that of the runtime call behind it
};

/// Without leading underscores, and without suffixes such as _v2, _ptsz and _v3020.
inline std::string_view plain_name(std::string_view name) {
  while (starts_with(name, "_")) name.remove_prefix(1);
  return name.substr(0, name.find('_'));
}

/// Most programs call the runtime, and know a driver call by the runtime's name for it.
inline std::string runtime_name(std::string_view name) {
  struct alias {
    std::string_view driver, runtime;
  };
  static constexpr std::array<alias, 9> aliases{{{"cuCtxSynchronize", "cudaDeviceSynchronize"},
                                                 {"cuMemAlloc", "cudaMalloc"},
                                                 {"cuMemAllocAsync", "cudaMallocAsync"},
                                                 {"cuMemAllocManaged", "cudaMallocManaged"},
                                                 {"cuMemHostAlloc", "cudaHostAlloc"},
                                                 {"cuMemHostRegister", "cudaHostRegister"},
                                                 {"cuMemFree", "cudaFree"},
                                                 {"cuMemFreeHost", "cudaFreeHost"},
                                                 {"cuDevicePrimaryCtxRetain", "context creation"}}};
  for (const alias& each : aliases) {
    if (name == each.driver) return std::string{each.runtime};
  }
  const std::string async = contains(name, "Async") ? "Async" : "";
  if (starts_with(name, "cuMemcpy")) return "cudaMemcpy" + async;
  if (starts_with(name, "cuMemset")) return "cudaMemset" + async;
  for (const char* family : {"cuStream", "cuEvent", "cuGraph", "cuLaunch"}) {
    if (starts_with(name, family)) return "cuda" + std::string{name.substr(2)};
  }
  return std::string{name};
}

/// Lookups are quiet, except those that can make the driver load a module.
inline bool is_quiet(std::string_view name) {
  for (const char* loader :
       {"cuLibrary", "cuModule", "cuKernelGetF", "cuKernelGetA", "cuFuncGetA"}) {
    if (starts_with(name, loader)) return false;
  }
  for (const char* part : {"Get", "Query", "CtxPush", "CtxPop", "CtxSetCurrent", "IsCapturing",
                           "CaptureMode", "EventCreate", "ElapsedTime", "TensorMap"}) {
    if (contains(name, part)) return true;
  }
  return false;
}

inline call_profile profile_of(std::string_view full_name) {
  struct special {
    std::string_view name;
    call_role role;
    std::int8_t stream_at;
  };
  constexpr std::int8_t unknown = call_profile::unknown_stream;
  static constexpr std::array<special, 29> specials{{
      {"cuLaunchKernel", call_role::may_submit, 40},
      {"cuLaunchCooperativeKernel", call_role::may_submit, 40},
      {"cuLaunchKernelEx", call_role::may_submit, call_profile::in_config},
      {"cuGraphLaunch", call_role::graph_launch, 8},
      {"cuMemcpyAsync", call_role::may_submit, 24},
      {"cuMemcpyHtoDAsync", call_role::may_submit, 24},
      {"cuMemcpyDtoHAsync", call_role::may_submit, 24},
      {"cuMemcpyDtoDAsync", call_role::may_submit, 24},
      {"cuMemcpy2DAsync", call_role::may_submit, 8},
      {"cuMemcpy3DAsync", call_role::may_submit, 8},
      {"cuMemcpyPeerAsync", call_role::may_submit, 40},
      {"cuMemsetD8Async", call_role::may_submit, 24},
      {"cuMemsetD16Async", call_role::may_submit, 24},
      {"cuMemsetD32Async", call_role::may_submit, 24},
      {"cuEventRecord", call_role::event_record, 8},
      {"cuEventRecordWithFlags", call_role::event_record, 8},
      {"cuStreamWaitEvent", call_role::event_wait, 0},
      {"cuEventDestroy", call_role::event_destroy, unknown},
      {"cuInit", call_role::initialize, unknown},
      {"cuStreamBeginCapture", call_role::capture_begin, unknown},
      {"cuStreamBeginCaptureToGraph", call_role::capture_begin, unknown},
      {"cuStreamEndCapture", call_role::capture_end, unknown},
      {"cuGraphExecUpdate", call_role::graph_update, unknown},
      {"cuGraphConditionalHandleCreate", call_role::conditional, unknown},
      {"cuStreamDestroy", call_role::stream_destroy, 0},
      {"cuCtxDestroy", call_role::context_end, unknown},
      {"cuGreenCtxDestroy", call_role::context_end, unknown},
      {"cuDevicePrimaryCtxReset", call_role::context_end, unknown},
      {"cuDevicePrimaryCtxRelease", call_role::context_end, unknown},
  }};

  const std::string_view name = plain_name(full_name);
  call_profile profile;
  profile.exists = true;
  profile.per_thread = contains(full_name, "_pt");
  profile.loads = starts_with(name, "cuLibraryLoad") || starts_with(name, "cuModuleLoad") ||
                  starts_with(name, "cuLink");
  if (!is_quiet(name)) {
    profile.role = contains(name, "Synchronize") ? call_role::waits : call_role::may_submit;
  }
  if (starts_with(name, "cuGraphInstantiate")) profile.role = call_role::instantiate;
  if (starts_with(name, "cuMemcpy") || starts_with(name, "cuMemset")) {
    profile.flags = flag::submits;
    if (!contains(name, "Async")) profile.stream_at = call_profile::default_stream;
  } else if (name == "cuGraphLaunch" ||
             (starts_with(name, "cuLaunch") && !contains(name, "Host"))) {
    profile.flags = flag::submits | flag::kernels;
  }
  // The first versions of the copies have 32-bit parameters, and so another layout.
  const bool obsolete = starts_with(name, "cuMemcpy") && !contains(full_name, "_v2") &&
                        name != "cuMemcpyAsync" && name != "cuMemcpyPeerAsync";
  for (const special& each : specials) {
    if (name != each.name || obsolete) continue;
    profile.role = each.role;
    profile.stream_at = each.stream_at;
  }
  return profile;
}

BUSYTIME_END_DETAIL
