// Whether a CUPTI release can trace the devices that the process sees.
#pragma once

#include <string>

#include "cupti_api.hpp"

BUSYTIME_BEGIN_DETAIL

/// Empty if it can. `is_named` says that the user has chosen this CUPTI.
inline std::string why_unsupported(const driver_api& driver, const cupti_api& api, bool is_named) {
  constexpr int hopper = 90;
  int devices = 0;
  if (driver.get_device_count == nullptr || driver.get_device_count(&devices) != cu::success)
    return {};
  bool supports_any = devices == 0;
  for (std::uint32_t device = 0; device < static_cast<std::uint32_t>(devices); ++device) {
    const int capability = driver.capability(device);
    supports_any |= api.release->supports(capability);
    if (!is_named && capability < hopper && driver.attribute(cu::mps_enabled, device) != 0) {
      return "under MPS, tracing a cooperative launch can hang a GPU older than Hopper; if the "
             "program makes none, name a CUPTI in BUSYTIME_CUPTI";
    }
  }
  return supports_any ? ""
                      : "this CUPTI does not support the GPU: CUPTI 13 needs compute capability "
                        "7.5, and Blackwell needs CUPTI 12.8";
}

BUSYTIME_END_DETAIL
