// The names of ranges that NVTX's payload extension describes: the payload's event message, or
// else the name of its schema.
#pragma once

#include <algorithm>
#include <cstring>
#include <string>

#include "../../base/containers.hpp"
#include "../../base/limits.hpp"
#include "../../base/mutex.hpp"
#include "nvtx_abi.hpp"

BUSYTIME_BEGIN_DETAIL

class nvtx_schemas {
 public:
  /// Returns the schema's id; 0 if there is no room.
  std::uint64_t add(const void* domain, const nvtx::schema& given) {
    known_schema added = describe(given);
    const lock held{mutex_};
    if (schemas_.size() >= limit::paths) return 0;
    const bool has_id = (given.fields & nvtx::has_id) != 0 && given.id != 0;
    const std::uint64_t id = has_id ? given.id : nvtx::first_dynamic_schema + schemas_.size();
    schemas_.push_back(std::move(added));
    indices_.set(key_of(domain, id), size32(schemas_) - 1);
    return id;
  }

  /// Empty if the payloads give no name.
  [[nodiscard]] std::string name_of(const void* domain, const nvtx::payload* payloads,
                                    std::size_t count) const {
    std::string name;
    const lock held{mutex_};
    for (std::size_t i = 0; payloads != nullptr && i < count; ++i) {
      const std::uint32_t index = indices_.get(key_of(domain, payloads[i].schema));
      if (index == none) continue;
      std::string message = message_of(schemas_[index], payloads[i]);
      if (!message.empty()) return message;
      if (name.empty()) name = schemas_[index].name;
    }
    return name;
  }

 private:
  enum class storage : std::uint8_t { absent, embedded, pointer, registered };

  struct known_schema {
    std::string name;
    storage message = storage::absent;
    std::size_t offset = 0, longest = limit::name_length + 1;
  };

  /// An id is unique within its domain.
  static std::uint64_t key_of(const void* domain, std::uint64_t id) {
    return reinterpret_cast<std::uintptr_t>(domain) * golden_ratio + id;
  }

  static bool is_string(const nvtx::schema_entry& entry) {
    return entry.type == nvtx::c_string || entry.type == nvtx::utf8_string;
  }

  static bool is_pointer(const nvtx::schema_entry& entry) {
    return (entry.flags & nvtx::pointer) != 0 ||
           (is_string(entry) && entry.length == 0 && (entry.flags & nvtx::array_kind) == 0);
  }

  /// The size of one element, which is also its alignment; 0 for a type that is not known.
  static std::size_t element_size(const nvtx::schema_entry& entry) {
    // By NVTX_PAYLOAD_ENTRY_TYPE: C's types, then category, colour, scope, process and thread ids.
    constexpr std::uint8_t c_types[]{0, 1, 1, 2, 2, 4, 4, 8,  8, 8, 8, 1, 1, 2,
                                     2, 4, 4, 8, 8, 4, 8, 16, 8, 8, 4, 1, 2, 4};
    constexpr std::uint8_t ids[]{4, 4, 8, 4, 8, 4, 8};
    constexpr std::uint64_t first_id = 68;
    if (is_pointer(entry) || entry.type == nvtx::registered_string) return sizeof(void*);
    if (is_string(entry)) return 1;
    if (entry.type < sizeof c_types) return c_types[entry.type];
    return entry.type - first_id < sizeof ids ? ids[entry.type - first_id] : 0;
  }

  /// An entry with offset 0 follows the one before it, as in a C struct.
  static known_schema describe(const nvtx::schema& given) {
    known_schema known;
    if ((given.fields & nvtx::has_name) != 0 && given.name != nullptr) known.name = given.name;
    if ((given.fields & nvtx::has_entries) == 0 || given.entries == nullptr) return known;
    const std::size_t packing = (given.fields & nvtx::has_alignment) != 0 ? given.alignment : 0;
    std::size_t end = 0;
    bool end_is_known = true;
    for (std::size_t i = 0; given.entry_count == 0 || i < given.entry_count; ++i) {
      const nvtx::schema_entry& entry = given.entries[i];
      if (entry.type == 0) break;
      const std::size_t size = element_size(entry);
      const std::size_t alignment =
          std::max<std::size_t>(packing != 0 ? std::min(size, packing) : size, 1);
      const std::size_t offset =
          entry.offset != 0 ? entry.offset : (end + alignment - 1) / alignment * alignment;
      const bool placed = entry.offset != 0 || end_is_known;
      if ((entry.flags & nvtx::event_message) != 0) {
        if (placed) locate_message(known, entry, offset);
        break;
      }
      const std::uint64_t array = entry.flags & nvtx::array_kind;
      const bool repeats = !is_pointer(entry) && (array != 0 || is_string(entry));
      end = offset + size * (repeats ? entry.length : 1);
      end_is_known = placed && size != 0 && (!repeats || array <= nvtx::fixed_array);
    }
    return known;
  }

  static void locate_message(known_schema& known, const nvtx::schema_entry& entry,
                             std::size_t offset) {
    const std::uint64_t array = entry.flags & nvtx::array_kind;
    if ((entry.flags & nvtx::relative) != 0 || array > nvtx::zero_terminated) return;
    known.offset = offset;
    if (entry.type == nvtx::registered_string && entry.flags == nvtx::event_message) {
      known.message = storage::registered;
    } else if (is_string(entry)) {
      known.message = is_pointer(entry) ? storage::pointer : storage::embedded;
      if (entry.length != 0) known.longest = std::min<std::size_t>(known.longest, entry.length);
    }
  }

  static std::string message_of(const known_schema& known, const nvtx::payload& from) {
    if (known.message == storage::absent || from.data == nullptr || from.size <= known.offset) {
      return {};
    }
    const char* text = from.data + known.offset;
    const std::size_t room = from.size - known.offset;
    if (known.message == storage::embedded) {
      return {text, strnlen(text, std::min(room, known.longest))};
    }
    const void* target = nullptr;
    if (room >= sizeof target) std::memcpy(&target, text, sizeof target);
    if (target == nullptr) return {};
    if (known.message == storage::registered) return *static_cast<const std::string*>(target);
    text = static_cast<const char*>(target);
    return {text, strnlen(text, known.longest)};
  }

  mutable mutex mutex_{lock_rank::leaf};
  vector<known_schema> schemas_;
  index_map indices_;
};

BUSYTIME_END_DETAIL
