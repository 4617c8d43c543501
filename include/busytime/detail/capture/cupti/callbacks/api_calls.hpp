// What each CUDA API call means to busytime, told from its name. Every release adds calls that
// submit work, so a call that is not known to be harmless is taken to be one of them.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "../../../base/strings.hpp"
#include "../../../records/records.hpp"
#include "../memory/memory_calls.hpp"
#include "copy_sizes.hpp"

BUSYTIME_BEGIN_DETAIL

enum class call_role : std::uint8_t {
  quiet,  ///< neither submits nor waits
  waits,  ///< may block, and submits nothing
  may_submit,
  graph_launch,
  event_record,
  event_wait,
  context_event_record,
  context_event_wait,
  event_destroy,
  // The rest matter in a pause too.
  initialize,
  profiler_start,
  profiler_stop,
  capture_begin,
  capture_end,
  instantiate,
  graph_update,
  graph_edit,
  conditional,
  stream_create,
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
  bool edits_executable = false;  ///< its first parameter is an executable graph, not a node
  bool green = false;             ///< its first parameter is a green context
  std::int8_t function_at = -1;   ///< the offset of the kernel that it launches, if any
  bool exists = false;
  bool destroys_executable = false, waits_for_context = false;
  size_parameter size;
  memory_call memory;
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
  static constexpr alias aliases[]{{"cuCtxSynchronize", "cudaDeviceSynchronize"},
                                   {"cuMemAlloc", "cudaMalloc"},
                                   {"cuMemAllocAsync", "cudaMallocAsync"},
                                   {"cuMemAllocManaged", "cudaMallocManaged"},
                                   {"cuMemHostAlloc", "cudaHostAlloc"},
                                   {"cuMemHostRegister", "cudaHostRegister"},
                                   {"cuMemFree", "cudaFree"},
                                   {"cuMemFreeHost", "cudaFreeHost"},
                                   {"cuDevicePrimaryCtxRetain", "context creation"}};
  for (const alias& each : aliases) {
    if (name == each.driver) return std::string{each.runtime};
  }
  const std::string async = contains(name, "Async") ? "Async" : "";
  if (starts_with(name, "cuMemcpy")) return "cudaMemcpy" + async;
  if (starts_with(name, "cuMemset")) return "cudaMemset" + async;
  const bool has_twin = starts_with_any(name, {"cuStream", "cuEvent", "cuGraph", "cuLaunch"});
  return has_twin ? concat({"cuda", name.substr(2)}) : std::string{name};
}

/// Lookups are quiet, except those that can make the driver load a module.
inline bool is_quiet(std::string_view name) {
  const pieces loaders{"cuLibrary", "cuModule", "cuKernelGetF", "cuKernelGetA", "cuFuncGetA"};
  return !starts_with_any(name, loaders) &&
         contains_any(name, {"Get", "Query", "CtxPush", "CtxPop", "CtxSetCurrent", "IsCapturing",
                             "CaptureMode", "EventCreate", "ElapsedTime", "TensorMap"});
}

/// The runtime calls that only read or set some state on the host. Frameworks make several per
/// launch, and their callbacks would take longer than they do.
inline bool is_trivial(std::string_view name) {
  for (const char* exact :
       {"cudaGetDevice", "cudaSetDevice", "cudaGetDeviceCount", "cudaGetKernel"}) {
    if (name == exact) return true;
  }
  return contains_any(name, {"LastError", "GetError", "IsCapturing", "CaptureMode", "cudaStreamGet",
                             "CallConfiguration", "cudaDeviceGetAttribute", "PriorityRange",
                             "cudaPointerGet", "GetVersion", "EntryPoint"});
}

struct known_call {
  std::string_view name;  ///< with the suffix of its version, where that changes the parameters
  call_role role;
  std::int8_t stream_at = call_profile::unknown_stream;
};

/// The calls whose parameters are read, or that have a role of their own. A later version of one of
/// them has an unknown layout, and is taken for a plain call that may submit work.
inline constexpr known_call known_calls[]{
    {"cuLaunchKernel", call_role::may_submit, 40},
    {"cuLaunchCooperativeKernel", call_role::may_submit, 40},
    {"cuLaunchKernelEx", call_role::may_submit, call_profile::in_config},
    {"cuGraphLaunch", call_role::graph_launch, 8},
    {"cuMemcpyAsync", call_role::may_submit, 24},
    {"cuMemcpyHtoDAsync_v2", call_role::may_submit, 24},
    {"cuMemcpyDtoHAsync_v2", call_role::may_submit, 24},
    {"cuMemcpyDtoDAsync_v2", call_role::may_submit, 24},
    {"cuMemcpyHtoAAsync_v2", call_role::may_submit, 32},
    {"cuMemcpyAtoHAsync_v2", call_role::may_submit, 32},
    {"cuMemcpy2DAsync_v2", call_role::may_submit, 8},
    {"cuMemcpy3DAsync_v2", call_role::may_submit, 8},
    {"cuMemcpyPeerAsync", call_role::may_submit, 40},
    {"cuMemcpy3DPeerAsync", call_role::may_submit, 8},
    {"cuMemcpyBatchAsync", call_role::may_submit, 64},
    {"cuMemcpyBatchAsync_v2", call_role::may_submit, 56},
    {"cuMemcpy3DBatchAsync", call_role::may_submit, 32},
    {"cuMemcpy3DBatchAsync_v2", call_role::may_submit, 24},
    {"cuMemcpyWithAttributesAsync", call_role::may_submit, 32},
    {"cuMemcpy3DWithAttributesAsync", call_role::may_submit, 16},
    {"cuMemsetD8Async", call_role::may_submit, 24},
    {"cuMemsetD16Async", call_role::may_submit, 24},
    {"cuMemsetD32Async", call_role::may_submit, 24},
    {"cuMemsetD2D8Async", call_role::may_submit, 40},
    {"cuMemsetD2D16Async", call_role::may_submit, 40},
    {"cuMemsetD2D32Async", call_role::may_submit, 40},
    {"cuStreamSynchronize", call_role::waits, 0},
    {"cuEventRecord", call_role::event_record, 8},
    {"cuEventRecordWithFlags", call_role::event_record, 8},
    {"cuStreamWaitEvent", call_role::event_wait, 0},
    {"cuCtxRecordEvent", call_role::context_event_record},
    {"cuGreenCtxRecordEvent", call_role::context_event_record},
    {"cuCtxWaitEvent", call_role::context_event_wait},
    {"cuGreenCtxWaitEvent", call_role::context_event_wait},
    {"cuEventDestroy", call_role::event_destroy},
    {"cuEventDestroy_v2", call_role::event_destroy},
    {"cuInit", call_role::initialize},
    {"cuProfilerStart", call_role::profiler_start},
    {"cuProfilerStop", call_role::profiler_stop},
    {"cuGraphExecUpdate", call_role::graph_update},
    {"cuGraphExecUpdate_v2", call_role::graph_update},
    {"cuStreamCreate", call_role::stream_create},
    {"cuStreamCreateWithPriority", call_role::stream_create},
    {"cuGreenCtxStreamCreate", call_role::stream_create},
    {"cuStreamDestroy", call_role::stream_destroy, 0},
    {"cuStreamDestroy_v2", call_role::stream_destroy, 0},
};

/// The roles that need no parameter go by the start of the name, so they hold for later variants.
inline constexpr known_call known_families[]{
    {"cuStreamBeginCapture", call_role::capture_begin},
    {"cuStreamBeginRecapture", call_role::capture_begin},
    {"cuStreamEndCapture", call_role::capture_end},
    {"cuGraphInstantiate", call_role::instantiate},
    {"cuGraphKernelNodeSetParams", call_role::graph_edit},
    {"cuGraphNodeSetParams", call_role::graph_edit},
    {"cuGraphExecKernelNodeSetParams", call_role::graph_edit},
    {"cuGraphExecNodeSetParams", call_role::graph_edit},
    {"cuGraphExecChildGraphNodeSetParams", call_role::graph_edit},
    {"cuGraphConditionalHandleCreate", call_role::conditional},
    {"cuCtxDestroy", call_role::context_end},
    {"cuGreenCtxDestroy", call_role::context_end},
    {"cuDevicePrimaryCtxReset", call_role::context_end},
    {"cuDevicePrimaryCtxRelease", call_role::context_end},
};

inline call_profile profile_of(std::string_view full_name) {
  const std::string_view name = plain_name(full_name);
  const std::string_view versioned = full_name.substr(0, full_name.find("_pt"));
  call_profile profile;
  profile.destroys_executable = name == "cuGraphExecDestroy";
  profile.waits_for_context = name == "cuCtxSynchronize";
  profile.exists = true;
  profile.memory = memory_call_of(versioned);
  profile.per_thread = contains(full_name, "_pt");
  profile.green = starts_with(name, "cuGreenCtx");
  profile.edits_executable = starts_with(name, "cuGraphExec");
  profile.loads = starts_with_any(name, {"cuLibraryLoad", "cuModuleLoad", "cuLink"});
  if (!is_quiet(name)) {
    profile.role = contains(name, "Synchronize") ? call_role::waits : call_role::may_submit;
  }
  if (starts_with_any(name, {"cuMemcpy", "cuMemset"})) {
    profile.flags = enter_note::submits;
    profile.size = size_parameter_of(versioned);
    if (!contains(name, "Async")) profile.stream_at = call_profile::default_stream;
  } else if (name == "cuGraphLaunch" ||
             (starts_with(name, "cuLaunch") && !contains(name, "Host"))) {
    profile.flags = enter_note::submits | enter_note::kernels;
  } else if (contains(name, "Decompress")) {
    profile.flags = enter_note::submits | enter_note::unrecorded;
  }
  for (const known_call& each : known_families) {
    if (starts_with(name, each.name)) profile.role = each.role;
  }
  for (const known_call& each : known_calls) {
    if (versioned != each.name) continue;
    profile.role = each.role;
    profile.stream_at = each.stream_at;
    if (starts_with(name, "cuLaunch")) profile.function_at = name == "cuLaunchKernelEx" ? 8 : 0;
  }
  return profile;
}

/// The member of an API call's parameters that lies `offset` bytes in.
template <class T>
T parameter(const void* parameters, std::size_t offset) {
  T value;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T is often a handle
  std::memcpy(&value, static_cast<const char*>(parameters) + offset, sizeof(T));
  return value;
}

BUSYTIME_END_DETAIL
