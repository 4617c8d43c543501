// Where the calls that copy or set memory have their size. One of no bytes gets no record.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

#include "../../../base/strings.hpp"

BUSYTIME_BEGIN_DETAIL

struct size_parameter {
  std::uint8_t offset = 0;
  std::uint8_t dimensions = 0;  ///< the `size_t` values from there on; 0 if the layout is unknown
  bool in_struct = false;       ///< which the first parameter points to

  [[nodiscard]] bool is_some(const void* parameters) const {
    if (dimensions == 0 || parameters == nullptr) return false;
    const auto* from = static_cast<const char*>(parameters);
    if (in_struct) std::memcpy(&from, parameters, sizeof from);
    std::size_t size = from != nullptr ? 1 : 0;
    for (std::size_t i = 0; size != 0 && i < dimensions; ++i) {
      std::memcpy(&size, from + offset + i * sizeof size, sizeof size);
    }
    return size != 0;
  }
};

/// `name` has the suffix of its version, and none for the per-thread stream.
inline size_parameter size_parameter_of(std::string_view name) {
  struct family {
    std::string_view start, version;
    size_parameter size;
  };
  static constexpr family families[]{
      {"cuMemcpy", "", {16, 1}},
      {"cuMemcpyPeer", "", {32, 1}},
      {"cuMemcpyHtoD", "_v2", {16, 1}},
      {"cuMemcpyDtoH", "_v2", {16, 1}},
      {"cuMemcpyDtoD", "_v2", {16, 1}},
      {"cuMemcpyHtoA", "_v2", {24, 1}},
      {"cuMemcpyAtoH", "_v2", {24, 1}},
      {"cuMemcpyDtoA", "_v2", {24, 1}},
      {"cuMemcpyAtoD", "_v2", {24, 1}},
      {"cuMemcpyAtoA", "_v2", {32, 1}},
      {"cuMemcpy2D", "_v2", {112, 2, true}},
      {"cuMemcpy2DUnaligned", "_v2", {112, 2, true}},
      {"cuMemcpy3D", "_v2", {176, 3, true}},
      {"cuMemcpy3DPeer", "", {176, 3, true}},
      {"cuMemcpyWithAttributes", "", {16, 1}},
      {"cuMemcpyBatch", "", {24, 1}},
      {"cuMemcpyBatch", "_v2", {24, 1}},
      {"cuMemcpy3DBatch", "", {0, 1}},
      {"cuMemcpy3DBatch", "_v2", {0, 1}},
  };
  for (const family& each : families) {
    if (name == concat({each.start, each.version}) ||
        name == concat({each.start, "Async", each.version}))
      return each.size;
  }
  if (!starts_with(name, "cuMemsetD") || !(ends_with(name, "Async") || ends_with(name, "_v2")))
    return {};
  return starts_with(name, "cuMemsetD2D") ? size_parameter{24, 2} : size_parameter{16, 1};
}

BUSYTIME_END_DETAIL
