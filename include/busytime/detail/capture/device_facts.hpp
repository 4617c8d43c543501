// What the driver says of a device.
#pragma once

#include <array>

#include "../records/records.hpp"
#include "driver.hpp"

BUSYTIME_BEGIN_DETAIL

inline device_record describe_device(const driver_api& driver, std::uint32_t id) {
  std::array<char, 256> name{};
  driver.get_device_name(name.data(), name.size() - 1, static_cast<int>(id));
  return {id, name[0] != '\0' ? name.data() : "unknown device",
          static_cast<std::uint32_t>(driver.attribute(cu::multiprocessors, id)),
          static_cast<std::uint32_t>(driver.attribute(cu::threads_per_multiprocessor, id)),
          driver.uuid(id)};
}

BUSYTIME_END_DETAIL
