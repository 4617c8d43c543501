// How CUDA's devices relate to the machine's cards, which are what the samplers read.
#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "../../base/containers/vector.hpp"
#include "../../base/strings.hpp"
#include "nvml.hpp"

BUSYTIME_BEGIN_DETAIL

/// An instance has a UUID of its own, and a name such as "NVIDIA H100 80GB HBM3 MIG 1g.10gb".
inline bool is_mig_instance(const driver_api& driver, std::uint32_t device) {
  const std::string card = driver.uuid(device), own = driver.uuid(device, true);
  if (!card.empty() && !own.empty() && card.substr(3) != own.substr(3)) return true;
  std::array<char, 256> name{};
  driver.get_device_name(name.data(), static_cast<int>(name.size()) - 1, static_cast<int>(device));
  return contains(name.data(), " MIG ");
}

/// Whether the machine is known to have only one GPU, counting those that are hidden from CUDA.
inline bool has_single_card(const driver_api& driver) {
  int visible = 0;
  if (driver.get_device_count == nullptr || driver.get_device_count(&visible) != cu::success ||
      visible != 1) {
    return false;
  }
  nvml_api library{};
  unsigned cards = 0;
  if (library.load().empty() && library.get_device_count(&cards) == nvml::success) {
    return cards == 1;
  }
  return std::getenv("CUDA_VISIBLE_DEVICES") == nullptr;
}

/// Ten times the compute capability of each card. Unlike CUDA, NVML can tell before cuInit.
inline vector<int> capabilities_of_cards() {
  vector<int> capabilities;
  nvml_api library{};
  if (!library.load().empty()) return capabilities;
  nvml::device card = nullptr;
  unsigned cards = 0;
  library.get_device_count(&cards);
  for (unsigned i = 0; i < cards; ++i) {
    int major = 0, minor = 0;
    if (library.get_device_by_index(i, &card) == nvml::success &&
        library.get_capability(card, &major, &minor) == nvml::success) {
      capabilities.push_back(10 * major + minor);
    }
  }
  library.shutdown();
  return capabilities;
}

BUSYTIME_END_DETAIL
