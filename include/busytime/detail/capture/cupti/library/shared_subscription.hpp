// CUPTI's V2 interface, under which other clients of that interface can subscribe beside us.
#pragma once

#include <atomic>

#include "cupti_api.hpp"

BUSYTIME_BEGIN_DETAIL

/// A V2 function is its V1 twin with the subscriber in front. These adapters take the twins' places
/// in the table, and go back to V1 if CUPTI refuses to be shared.
class shared_subscription {
 public:
  using result = cupti::result;
  using u32 = cupti::u32;

  struct functions {
    result (*get_timestamp)(void*, cupti::u64*);
    result (*register_buffers)(void*, cupti::request_buffer_v2, cupti::complete_buffer_v2);
    result (*get_attribute)(void*, u32, std::size_t*, void*);
    result (*set_attribute)(void*, u32, std::size_t*, void*);
    result (*enable)(void*, cupti::activity, void*);
    result (*disable)(void*, cupti::activity, void*);
    result (*next_record)(void*, cupti::u8*, std::size_t, cupti::activity**);
    result (*get_dropped)(void*, cu::context, u32, std::size_t*);
    result (*is_running)(cupti::u8*);
  };

  /// Precedes CUPTI's first subscription, which decides for all later ones. By the thread that
  /// starts.
  static void use_if_allowed(cupti_api& api, int driver_version) {
    if (api.version < cupti::first_to_share || driver_version < cupti::driver_for_sharing) return;
    const library file = api.file;
    if (api.subscribe_by_name == nullptr || api.finalize == nullptr ||
        !file.find(v2.get_timestamp, "cuptiGetTimestamp_v2") ||
        !file.find(v2.register_buffers, "cuptiActivityRegisterCallbacks_v2") ||
        !file.find(v2.get_attribute, "cuptiActivityGetAttribute_v2") ||
        !file.find(v2.set_attribute, "cuptiActivitySetAttribute_v2") ||
        !file.find(v2.enable, "cuptiActivityEnable_v2") ||
        !file.find(v2.disable, "cuptiActivityDisable_v2") ||
        !file.find(v2.next_record, "cuptiActivityGetNextRecord_v2") ||
        !file.find(v2.get_dropped, "cuptiActivityGetNumDroppedRecords_v2") ||
        !file.find(v2.is_running, "cuptiIsTracingSessionRunning")) {
      return;
    }
    v1 = api;
    api.subscribe = subscribe;
    api.subscribe_by_name = subscribe_by_name;
    api.unsubscribe = unsubscribe;
    api.finalize = finalize;
    api.get_timestamp = get_timestamp;
    api.register_buffers = register_buffers;
    api.set_attribute = set_attribute;
    api.enable = enable;
    api.disable = disable;
    api.next_record = next_record;
    api.get_dropped = get_dropped;
  }

  /// Null unless there is a V2 subscription.
  static inline std::atomic<void*> subscriber{nullptr};

 private:
  static inline cupti_api v1{};
  static inline functions v2{};
  static inline cupti::request_buffer on_request = nullptr;
  static inline cupti::complete_buffer on_complete = nullptr;

  static result subscribe(void** made, cupti::callback callback, void* argument) {
    cupti::subscriber_parameters unnamed{sizeof unnamed, nullptr, nullptr, 0};
    return subscribe_by_name(made, callback, argument, &unnamed);
  }

  static result subscribe_by_name(void** made, cupti::callback callback, void* argument,
                                  cupti::subscriber_parameters* named) {
    cupti::sharing_parameters sharing{*named, 1, {}};
    sharing.named.size = sizeof sharing;
    if (v1.subscribe_by_name(made, callback, argument, &sharing.named) != cupti::success) {
      return v1.subscribe_by_name(made, callback, argument, named);
    }
    subscriber = *made;
    return cupti::success;
  }

  static result unsubscribe(void* ended) {
    subscriber = nullptr;
    return v1.unsubscribe(ended);
  }

  /// Beside another subscriber CUPTI stays as it is, and only our subscription can be ended.
  static result finalize() {
    void* const own = subscriber;
    result outcome = v1.finalize();
    cupti::u8 is_running = 0;
    if (own != nullptr && v2.is_running(&is_running) == cupti::success && is_running != 0) {
      outcome = v1.unsubscribe(own);
    }
    if (outcome == cupti::success) subscriber = nullptr;
    return outcome;
  }

  static result get_timestamp(cupti::u64* time) {
    void* const own = subscriber;
    return own != nullptr ? v2.get_timestamp(own, time) : v1.get_timestamp(time);
  }

  static void request(cupti::u8** data, std::size_t* size, std::size_t* most, void* /*facts*/) {
    on_request(data, size, most);
  }

  static void complete(cupti::u8* data, std::size_t size, std::size_t used, void* /*facts*/) {
    on_complete(nullptr, 0, data, size, used);
  }

  static result register_buffers(cupti::request_buffer asks, cupti::complete_buffer returns) {
    void* const own = subscriber;
    if (own == nullptr) return v1.register_buffers(asks, returns);
    on_request = asks;
    on_complete = returns;
    return v2.register_buffers(own, request, complete);
  }

  /// Buffers per thread are for all subscribers, and can't be set once any of them has records.
  static result set_attribute(u32 attribute, std::size_t* size, void* value) {
    void* const own = subscriber;
    if (own == nullptr) return v1.set_attribute(attribute, size, value);
    if (attribute != cupti::per_thread_buffers)
      return v2.set_attribute(own, attribute, size, value);
    cupti::u8 found = 0;
    const bool is_set = v2.get_attribute(own, attribute, size, &found) == cupti::success &&
                        found == *static_cast<cupti::u8*>(value);
    return is_set ? cupti::success : v2.set_attribute(nullptr, attribute, size, value);
  }

  static result enable(cupti::activity kind) {
    void* const own = subscriber;
    return own != nullptr ? v2.enable(own, kind, nullptr) : v1.enable(kind);
  }

  static result disable(cupti::activity kind) {
    void* const own = subscriber;
    return own != nullptr ? v2.disable(own, kind, nullptr) : v1.disable(kind);
  }

  static result next_record(cupti::u8* data, std::size_t used, cupti::activity** record) {
    void* const own = subscriber;
    return own != nullptr ? v2.next_record(own, data, used, record)
                          : v1.next_record(data, used, record);
  }

  static result get_dropped(cu::context context, u32 stream, std::size_t* dropped) {
    void* const own = subscriber;
    return own != nullptr ? v2.get_dropped(own, context, stream, dropped)
                          : v1.get_dropped(context, stream, dropped);
  }
};

BUSYTIME_END_DETAIL
