// The NVTX ranges that busytime gives to other tools. Without NVTX's headers there are none.
#pragma once

#include "../driver.hpp"

#if __has_include(<nvtx3/nvToolsExt.h>) && !defined(NVTX_DISABLE)
#include <nvtx3/nvToolsExt.h>
#define BUSYTIME_HAS_NVTX
#endif

BUSYTIME_BEGIN_DETAIL

#ifdef BUSYTIME_HAS_NVTX

class nvtx_output {
 public:
  void open() {
    domain_ = nvtxDomainCreateA("busytime");
    on_ = true;
  }

  void push(const char* name) const {
    if (!on_) return;
    nvtxEventAttributes_t range{};
    range.version = NVTX_VERSION;
    range.size = sizeof range;
    range.messageType = NVTX_MESSAGE_TYPE_ASCII;
    range.message.ascii = name;
    nvtxDomainRangePushEx(domain_, &range);
  }

  void pop() const {
    if (on_) nvtxDomainRangePop(domain_);
  }

  void name_stream(cu::stream stream, const char* name) const {
    if (!on_) return;
    constexpr int cuda_class = 4, stream_index = 3;  // their header needs cuda.h
    nvtxResourceAttributes_t resource{};
    resource.version = NVTX_VERSION;
    resource.size = sizeof resource;
    resource.identifierType = cuda_class << 16 | stream_index;
    resource.identifier.pValue = stream;
    resource.messageType = NVTX_MESSAGE_TYPE_ASCII;
    resource.message.ascii = name;
    nvtxDomainResourceCreate(domain_, &resource);
  }

 private:
  nvtxDomainHandle_t domain_ = nullptr;
  bool on_ = false;
};

#else

// Its own namespace, as other files of the program may have found the headers.
inline namespace without_nvtx {
class nvtx_output {
 public:
  void open() {}
  void push(const char* /*name*/) const {}
  void pop() const {}
  void name_stream(cu::stream /*stream*/, const char* /*name*/) const {}

 private:
  [[maybe_unused]] void* domain_ = nullptr;
  [[maybe_unused]] bool on_ = false;
};
}  // namespace without_nvtx

#endif

BUSYTIME_END_DETAIL
