// The NVTX ranges that busytime gives to other tools. Without NVTX's headers there are none.
#pragma once

#include "../driver.hpp"

#if __has_include(<nvtx3/nvToolsExt.h>) && !defined(NVTX_DISABLE)
#include <nvtx3/nvToolsExt.h>
#define BUSYTIME_HAS_NVTX
#endif

BUSYTIME_BEGIN_DETAIL

struct nvtx_functions {
  void* (*create_domain)();
  void (*push)(void* domain, const char* name);
  void (*pop)(void* domain);
  void (*name_stream)(void* domain, cu::stream stream, const char* name);
};

/// Weak, so that it exists if any file of the module found the headers, in whatever link order.
[[gnu::weak, gnu::visibility("hidden")]] extern const nvtx_functions linked_nvtx;

#ifdef BUSYTIME_HAS_NVTX

inline void* create_nvtx_domain() { return nvtxDomainCreateA("busytime"); }

inline void push_nvtx_range(void* domain, const char* name) {
  nvtxEventAttributes_t range{};
  range.version = NVTX_VERSION;
  range.size = sizeof range;
  range.messageType = NVTX_MESSAGE_TYPE_ASCII;
  range.message.ascii = name;
  nvtxDomainRangePushEx(static_cast<nvtxDomainHandle_t>(domain), &range);
}

inline void pop_nvtx_range(void* domain) {
  nvtxDomainRangePop(static_cast<nvtxDomainHandle_t>(domain));
}

inline void name_nvtx_stream(void* domain, cu::stream stream, const char* name) {
  constexpr int cuda_class = 4, stream_index = 3;  // their header needs cuda.h
  nvtxResourceAttributes_t resource{};
  resource.version = NVTX_VERSION;
  resource.size = sizeof resource;
  resource.identifierType = cuda_class << 16 | stream_index;
  resource.identifier.pValue = stream;
  resource.messageType = NVTX_MESSAGE_TYPE_ASCII;
  resource.message.ascii = name;
  nvtxDomainResourceCreate(static_cast<nvtxDomainHandle_t>(domain), &resource);
}

// NOLINTNEXTLINE(misc-definitions-in-headers)
const nvtx_functions linked_nvtx{create_nvtx_domain, push_nvtx_range, pop_nvtx_range,
                                 name_nvtx_stream};

#endif

class nvtx_output {
 public:
  void open() {
    functions_ = if_linked(&linked_nvtx);
    if (functions_ != nullptr) domain_ = functions_->create_domain();
  }

  void push(const char* name) const {
    if (functions_ != nullptr) functions_->push(domain_, name);
  }
  void pop() const {
    if (functions_ != nullptr) functions_->pop(domain_);
  }
  void name_stream(cu::stream stream, const char* name) const {
    if (functions_ != nullptr) functions_->name_stream(domain_, stream, name);
  }

 private:
  const nvtx_functions* functions_ = nullptr;
  void* domain_ = nullptr;
};

BUSYTIME_END_DETAIL
