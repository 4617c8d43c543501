// The driver calls that allocate or free device memory. tests/package/abi compares the offsets with
// CUPTI's parameter structs.
#pragma once

#include <cstdint>
#include <string_view>

#include "../../../../version.hpp"

BUSYTIME_BEGIN_DETAIL

enum class memory_effect : std::uint8_t {
  no_effect,
  allocate,           ///< address*, bytes
  allocate_pitched,   ///< address*, pitch*, width, height
  allocate_in_order,  ///< address*, bytes, and a stream at `stream_at`
  free,               ///< address
  create,             ///< handle*, bytes, properties*
  retain,             ///< handle*, address
  release,            ///< handle
  map,                ///< address, bytes, offset, handle
  unmap,              ///< address, bytes
};

struct memory_call {
  memory_effect effect = memory_effect::no_effect;
  std::uint8_t stream_at = 0;
};

/// `name` has the suffix of its version, and none for the per-thread stream.
inline memory_call memory_call_of(std::string_view name) {
  struct entry {
    std::string_view name;
    memory_call call;
  };
  static constexpr entry known[]{
      {"cuMemAlloc_v2", {memory_effect::allocate}},
      {"cuMemAllocPitch_v2", {memory_effect::allocate_pitched}},
      {"cuMemAllocAsync", {memory_effect::allocate_in_order, 16}},
      {"cuMemAllocFromPoolAsync", {memory_effect::allocate_in_order, 24}},
      {"cuMemFree_v2", {memory_effect::free}},
      {"cuMemFreeAsync", {memory_effect::free}},
      {"cuMemCreate", {memory_effect::create}},
      {"cuMemRetainAllocationHandle", {memory_effect::retain}},
      {"cuMemRelease", {memory_effect::release}},
      {"cuMemMap", {memory_effect::map}},
      {"cuMemUnmap", {memory_effect::unmap}},
  };
  for (const entry& each : known) {
    if (name == each.name) return each.call;
  }
  return {};
}

BUSYTIME_END_DETAIL
