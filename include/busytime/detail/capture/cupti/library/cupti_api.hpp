// The one table through which CUPTI is called.
#pragma once

#include <string>

#include "../../../os/library.hpp"
#include "cupti_abi.hpp"
#include "releases.hpp"

BUSYTIME_BEGIN_DETAIL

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
  result (*finalize)();
  result (*enable_callback)(u32, void*, cupti::domain, u32);
  result (*get_callback_name)(cupti::domain, u32, const char**);
  result (*register_buffers)(cupti::request_buffer, cupti::complete_buffer);
  result (*set_attribute)(u32, std::size_t*, void*);
  result (*enable)(cupti::activity);
  result (*disable)(cupti::activity);
  result (*configure_paging)(cupti::paging_config*, u32);
  result (*flush)(u32);
  result (*next_record)(cupti::u8*, std::size_t, cupti::activity**);
  result (*get_dropped)(cu::context, u32, std::size_t*);
  result (*get_context_id)(cu::context, u32*);
  result (*get_device_id)(cu::context, u32*);
  result (*get_stream_id)(cu::context, cu::stream, cupti::u8, u32*);
  result (*get_graph_id)(void*, u32*);
  result (*get_executable_id)(void*, u32*);
  result (*get_node_id)(void*, u64*);
  u32 version;
  const cupti::release* release;
  library file;

  /// Returns why CUPTI can't be used, or nothing. Call it only with a driver: without one, some
  /// versions crash in any call.
  std::string bind(library opened) {
    file = opened;
    if (!file.find(get_version, "cuptiGetVersion") || get_version(&version) != cupti::success) {
      return "CUPTI does not tell its version";
    }
    release = cupti::release_of(version);
    if (release == nullptr) {
      return "CUPTI has API version " + std::to_string(version) + "; busytime knows 12.4 to 13.x";
    }
    file.find(subscribe_by_name, "cuptiSubscribe_v2");
    file.find(finalize, "cuptiFinalize");
    file.find(configure_paging, "cuptiActivityConfigureUnifiedMemoryCounter");
    const bool has_all =
        file.find(get_result_name, "cuptiGetResultString") &&
        file.find(get_timestamp, "cuptiGetTimestamp") && file.find(subscribe, "cuptiSubscribe") &&
        file.find(unsubscribe, "cuptiUnsubscribe") &&
        file.find(enable_callback, "cuptiEnableCallback") &&
        file.find(get_callback_name, "cuptiGetCallbackName") &&
        file.find(register_buffers, "cuptiActivityRegisterCallbacks") &&
        file.find(set_attribute, "cuptiActivitySetAttribute") &&
        file.find(enable, "cuptiActivityEnable") && file.find(disable, "cuptiActivityDisable") &&
        file.find(flush, "cuptiActivityFlushAll") &&
        file.find(next_record, "cuptiActivityGetNextRecord") &&
        file.find(get_dropped, "cuptiActivityGetNumDroppedRecords") &&
        file.find(get_context_id, "cuptiGetContextId") &&
        file.find(get_device_id, "cuptiGetDeviceId") &&
        file.find(get_stream_id, "cuptiGetStreamIdEx") &&
        file.find(get_graph_id, "cuptiGetGraphId") &&
        file.find(get_executable_id, "cuptiGetGraphExecId") &&
        file.find(get_node_id, "cuptiGetGraphNodeId");
    return has_all ? "" : "CUPTI lacks a function (" + library::last_error() + ')';
  }

  [[nodiscard]] std::string describe(const char* call, result error) const {
    const char* name = nullptr;
    if (get_result_name(error, &name) != cupti::success || name == nullptr) name = "an error";
    return std::string{call} + " gave " + name + " (" + std::to_string(error) + ')';
  }

  [[nodiscard]] result switch_on(u32 attribute) const {
    std::uint8_t yes = 1;
    std::size_t size = sizeof yes;
    return set_attribute(attribute, &size, &yes);
  }
};

BUSYTIME_END_DETAIL
