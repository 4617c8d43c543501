// The part of NVTX's binary interface that a listener needs. tests/package/abi holds it against
// NVTX's headers.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../../../version.hpp"

BUSYTIME_BEGIN_DETAIL

namespace nvtx {

inline constexpr std::uint32_t callbacks_table = 1;
inline constexpr int untracked_depth = -2;

enum module : int { core = 1, domains = 5 };
enum core_call : unsigned {
  start_attributes = 4,
  start_ascii = 5,
  start_wide = 6,
  end = 7,
  push_attributes = 8,
  push_ascii = 9,
  push_wide = 10,
  pop = 11,
};
enum domain_call : unsigned {
  domain_start = 2,
  domain_end = 3,
  domain_push = 4,
  domain_pop = 5,
  register_ascii = 10,
  register_wide = 11,
  create_ascii = 12,
  create_wide = 13,
};
enum message : std::int32_t { ascii = 1, wide = 2, registered = 3 };

/// nvtxPayloadData_t
struct payload {
  std::uint64_t schema;
  std::size_t size;
  const char* data;
};

/// The `payload_type` of attributes that point at `payload_count` payloads.
inline constexpr std::uint32_t extended_payload = 0xDFBD0009;

/// nvtxEventAttributes_v2
struct attributes {
  std::uint16_t version, size;
  std::uint32_t category, color_type, color, payload_type, payload_count;
  const payload* payloads;
  message message_type;
  const void* text;
};

using function = void (*)();

/// NvtxExportTableCallbacks
struct callbacks {
  std::size_t size;
  int (*get_functions)(module, function***, unsigned*);
};

inline constexpr std::uint16_t payload_extension = 2;
enum payload_call : unsigned {
  register_schema = 0,
  payload_push = 3,
  payload_pop = 4,
  payload_start = 5,
  payload_end = 6,
  is_enabled = 7,
};

/// nvtxExtModuleSegment_t
struct segment {
  std::size_t id, slot_count;
  std::intptr_t* slots;
};

/// The start of nvtxExtModuleInfo_t
struct extension {
  std::uint16_t version, size, id, compatibility;
  std::size_t segment_count;
  segment* segments;
};

enum entry_flag : std::uint64_t {
  pointer = 1U << 1U,
  relative = 3U << 2U,
  array_kind = 7U << 4U,
  fixed_array = 1U << 4U,
  zero_terminated = 2U << 4U,
  event_message = 1U << 10U,
};
enum entry_type : std::uint64_t { c_string = 75, utf8_string = 76, registered_string = 80 };

/// nvtxPayloadSchemaEntry_t
struct schema_entry {
  std::uint64_t flags, type;
  const char *name, *description;
  std::uint64_t length, offset;
  const void *semantics, *reserved;
};

enum schema_field : std::uint64_t {
  has_name = 1U << 1U,
  has_entries = 1U << 4U,
  has_alignment = 1U << 7U,
  has_id = 1U << 8U,
};
inline constexpr std::uint64_t first_dynamic_schema = std::uint64_t{1} << 32U;

/// The start of nvtxPayloadSchemaAttr_t
struct schema {
  std::uint64_t fields;
  const char* name;
  std::uint64_t type, flags;
  const schema_entry* entries;
  std::size_t entry_count, static_size, alignment;
  std::uint64_t id;
};

}  // namespace nvtx

BUSYTIME_END_DETAIL
