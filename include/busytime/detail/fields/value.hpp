// Reads and writes a member through its description.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "field.hpp"

BUSYTIME_BEGIN_DETAIL
namespace fields {

template <class T>
const T& as(const void* at) {
  return *static_cast<const T*>(at);
}

inline const void* offset_by(const void* at, std::size_t bytes) {
  return static_cast<const char*>(at) + bytes;
}

inline void* offset_by(void* at, std::size_t bytes) { return static_cast<char*>(at) + bytes; }

/// The type of a member, or of what it holds if it is optional.
constexpr const type& held_type(const field& member) {
  return member.of->what == kind::optional ? *member.of->item : *member.of;
}

/// Never of the kind `optional`.
struct value {
  const type* of;
  const void* at;  ///< null if it is absent

  explicit operator bool() const { return at != nullptr; }
};

/// The members of a null record are absent.
inline value read(const field& member, const void* record) {
  const void* at = record != nullptr ? offset_by(record, member.offset) : nullptr;
  if (member.of->what != kind::optional) return {member.of, at};
  return {member.of->item, at != nullptr ? member.of->view(at).first : nullptr};
}

/// Where to put a member's value. This makes an optional one present.
inline void* place_for(const field& member, void* record) {
  void* at = offset_by(record, member.offset);
  return member.of->what == kind::optional ? member.of->refill(at, 1) : at;
}

/// With times in milliseconds. Absent for what is no number.
inline std::optional<double> number_of(value held) {
  if (!held) return std::nullopt;
  switch (held.of->what) {
    case kind::flag: return as<bool>(held.at) ? 1.0 : 0.0;
    case kind::int32: return static_cast<double>(as<std::int32_t>(held.at));
    case kind::uint32: return static_cast<double>(as<std::uint32_t>(held.at));
    case kind::int64: return static_cast<double>(as<std::int64_t>(held.at));
    case kind::uint64: return static_cast<double>(as<std::uint64_t>(held.at));
    case kind::real: return as<double>(held.at);
    case kind::time: return as<duration>(held.at).count();
    default: return std::nullopt;
  }
}

inline const char* word_of(value held) {
  const std::size_t index = as<std::uint8_t>(held.at);
  return held.of->words[index < held.of->count ? index : held.of->count - 1];
}

/// As `if_empty` means it.
inline bool is_empty(const field& member, const void* record) {
  if (member.applies != nullptr) return !member.applies(record);
  const value held = read(member, record);
  if (member.of->what == kind::optional) return !held;
  switch (held.of->what) {
    case kind::word: return as<std::uint8_t>(held.at) == 0;
    case kind::dimensions: return as<std::uint32_t>(held.at) == 0;
    case kind::text: return as<std::string>(held.at).empty();
    case kind::list: return held.of->view(held.at).count == 0;
    case kind::record: return false;
    default: return *number_of(held) == 0;
  }
}

/// The number by which records of its type are listed; 0 if it is absent.
inline double rank_of(value record) {
  for (const field& each : *record.of) {
    if (each.is_rank) return number_of(read(each, record.at)).value_or(0);
    if (each.key != nullptr || each.of->what != kind::record) continue;
    if (const double of_base = rank_of(read(each, record.at)); of_base != 0) return of_base;
  }
  return 0;
}

}  // namespace fields
BUSYTIME_END_DETAIL
