// Finds CUPTI and holds the one table through which it is called.
#pragma once

#include <string>
#include <vector>

#include "../../os/library.hpp"
#include "../../os/process.hpp"
#include "cupti_abi.hpp"

BUSYTIME_BEGIN_DETAIL

/// The profiler or debugger that this process runs under, if any. Asking CUPTI is not enough:
/// before CUDA is initialised it would let us in, and the tool would then get nothing.
inline std::string other_tool() {
  const std::string injected = environment("CUDA_INJECTION64_PATH");
  if (!environment("NSYS_PROFILING_SESSION_ID").empty()) return "Nsight Systems";
  if (!environment("NV_SANITIZER_INJECTION_PORT_BASE").empty()) return "compute-sanitizer";
  if (!environment("NV_NSIGHT_INJECTION_PORT_BASE").empty()) return "Nsight Compute (ncu)";
  if (debugger_name().rfind("cuda-gdb", 0) == 0) return "cuda-gdb";
  return injected != environment("BUSYTIME_RUN_LIBRARY") ? injected : "";
}

struct cupti_api {
  using result = cupti::result;
  using u32 = cupti::u32;
  using u64 = cupti::u64;

  result (*get_version)(u32*);
  result (*get_result_name)(result, const char**);
  result (*get_timestamp)(u64*);
  result (*subscribe)(void**, cupti::callback, void*);
  result (*subscribe_by_name)(void**, cupti::callback, void*, cupti::subscriber_parameters*);
  result (*unsubscribe)(void*);
  result (*enable_callback)(u32, void*, cupti::domain, u32);
  result (*get_callback_name)(cupti::domain, u32, const char**);
  result (*register_buffers)(cupti::lend_buffer, cupti::return_buffer);
  result (*set_attribute)(u32, std::size_t*, void*);
  result (*enable)(cupti::activity);
  result (*disable)(cupti::activity);
  result (*configure_paging)(cupti::paging_config*, u32);
  result (*flush)(u32);
  result (*next_record)(cupti::u8*, std::size_t, cupti::activity**);
  result (*get_dropped)(cu::context, u32, std::size_t*);
  result (*get_context_id)(cu::context, u32*);
  result (*get_stream_id)(cu::context, cu::stream, cupti::u8, u32*);
  result (*get_graph_id)(void*, u32*);
  result (*get_executable_id)(void*, u32*);
  result (*get_node_id)(void*, u64*);
  u32 version;
  library file;

  /// Returns why CUPTI can't be used, or nothing. Call it only with a driver: without one, some
  /// versions crash in any call.
  std::string load(const std::string& chosen, int driver_version) {
    std::string failure = chosen.empty() ? search(driver_version) : open(chosen);
    if (!failure.empty()) return failure;
    if (!file.find(get_version, "cuptiGetVersion") || get_version(&version) != cupti::success) {
      return "the CUPTI library does not tell its version";
    }
    constexpr u32 version_13 = 130000, version_14 = 140000, last_of_12 = 99;
    if (version < cupti::oldest_version || version >= version_14 ||
        (version > last_of_12 && version < version_13)) {
      return "CUPTI has API version " + std::to_string(version) + "; busytime knows 12.4 to 13.x";
    }
    file.find(subscribe_by_name, "cuptiSubscribe_v2");
    const bool whole =
        file.find(get_result_name, "cuptiGetResultString") &&
        file.find(get_timestamp, "cuptiGetTimestamp") && file.find(subscribe, "cuptiSubscribe") &&
        file.find(unsubscribe, "cuptiUnsubscribe") &&
        file.find(enable_callback, "cuptiEnableCallback") &&
        file.find(get_callback_name, "cuptiGetCallbackName") &&
        file.find(register_buffers, "cuptiActivityRegisterCallbacks") &&
        file.find(set_attribute, "cuptiActivitySetAttribute") &&
        file.find(enable, "cuptiActivityEnable") && file.find(disable, "cuptiActivityDisable") &&
        file.find(configure_paging, "cuptiActivityConfigureUnifiedMemoryCounter") &&
        file.find(flush, "cuptiActivityFlushAll") &&
        file.find(next_record, "cuptiActivityGetNextRecord") &&
        file.find(get_dropped, "cuptiActivityGetNumDroppedRecords") &&
        file.find(get_context_id, "cuptiGetContextId") &&
        file.find(get_stream_id, "cuptiGetStreamIdEx") &&
        file.find(get_graph_id, "cuptiGetGraphId") &&
        file.find(get_executable_id, "cuptiGetGraphExecId") &&
        file.find(get_node_id, "cuptiGetGraphNodeId");
    return whole ? "" : "the CUPTI library lacks a function (" + library::last_error() + ')';
  }

  [[nodiscard]] std::string describe(const char* call, result error) const {
    const char* name = nullptr;
    if (get_result_name(error, &name) != cupti::success || name == nullptr) name = "an error";
    return std::string{call} + " gave " + name + " (" + std::to_string(error) + ')';
  }

 private:
  std::string open(const std::string& path) {
    file = library::open(path);
    return file ? ""
                : "CUPTI could not be loaded from " + path + " (" + library::last_error() + ')';
  }

  /// A copy that is loaded already comes first: two in one process do not work.
  std::string search(int driver_version) {
    constexpr int driver_13 = 13000;
    std::vector<std::string> names{"libcupti.so.13", "libcupti.so.12"};
    for (const std::string& name : names) {
      if ((file = library::already_loaded(name))) return {};
    }
    if (driver_version < driver_13) names.erase(names.begin());

    std::vector<std::string> folders{""};
#ifdef BUSYTIME_CUPTI_DIR
    folders.emplace_back(BUSYTIME_CUPTI_DIR "/");
#endif
    for (const std::string& root :
         {environment("CUDA_HOME"), environment("CUDA_PATH"), std::string{"/usr/local/cuda"}}) {
      if (root.empty()) continue;
      folders.push_back(root + "/lib64/");
      folders.push_back(root + "/extras/CUPTI/lib64/");
    }
    std::string places = "the loader's path";
    for (const std::string& folder : folders) {
      for (const std::string& name : names) {
        if ((file = library::open(folder + name))) return {};
      }
      if (!folder.empty()) places += ", " + folder;
    }
    return names.front() + " was not found in " + places + "; set BUSYTIME_CUPTI to its path";
  }
};

BUSYTIME_END_DETAIL
