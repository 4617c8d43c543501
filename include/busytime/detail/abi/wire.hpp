// How results pass between a module and the engine. Both are of the same release, but each may have
// another standard library, so a struct is sent as the values of its fields, in the order of its
// list.
#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "../fields/report.hpp"
#include "table.hpp"

BUSYTIME_BEGIN_DETAIL

namespace fields {

/// Nearly all values have eight bytes, and a series sends a hundred of them per call.
inline void copy_value(void* to, const void* from, std::size_t size) {
  size == 8 ? std::memcpy(to, from, 8) : std::memcpy(to, from, size);
}

struct encoder {
  void put(const void* from, std::size_t size) {
    if (used + size > bytes.size()) bytes.resize(2 * (used + size) + 1000);
    copy_value(bytes.data() + used, from, size);
    used += size;
  }

  void encode(const type& of, const void* at) {
    if (of.what == kind::record) {
      for (const field& each : of) encode(*each.of, offset_by(at, each.offset));
    } else if (of.what < kind::text) {
      put(at, of.size);
    } else if (of.what == kind::text) {
      const std::size_t size = as<std::string>(at).size();
      put(&size, sizeof size);
      put(as<std::string>(at).data(), size);
    } else {
      const items held = of.view(at);
      put(&held.count, sizeof held.count);
      for (std::size_t i = 0; i < held.count; ++i)
        encode(*of.item, offset_by(held.first, i * of.item->size));
    }
  }

  std::string bytes;
  std::size_t used = 0;
};

inline bool take(std::string_view& bytes, void* to, std::size_t size) {
  if (bytes.size() < size) return false;
  copy_value(to, bytes.data(), size);
  bytes.remove_prefix(size);
  return true;
}

/// The bytes are checked, because those of a pickled report come from a file.
inline bool decode(std::string_view& bytes, const type& of, void* at) {
  if (of.what == kind::record) {
    for (const field& each : of) {
      if (!decode(bytes, *each.of, offset_by(at, each.offset))) return false;
    }
    return true;
  }
  if (of.what < kind::text) {
    if (of.what == kind::flag && !bytes.empty() && (bytes[0] & ~1) != 0) return false;
    return take(bytes, at, of.size);
  }
  std::size_t count = 0;
  if (!take(bytes, &count, sizeof count)) return false;
  if (count > (of.what == kind::optional ? 1 : bytes.size())) return false;
  if (of.what == kind::text) {
    static_cast<std::string*>(at)->resize(count);
    return take(bytes, static_cast<std::string*>(at)->data(), count);
  }
  void* const first = of.refill(at, count);
  for (std::size_t i = 0; i < count; ++i) {
    if (!decode(bytes, *of.item, offset_by(first, i * of.item->size))) return false;
  }
  return true;
}

}  // namespace fields

template <class T>
std::string encode(const T& value) {
  fields::encoder out;
  out.encode(fields::type_of<T>(), &value);
  out.bytes.resize(out.used);
  return std::move(out.bytes);
}

/// False unless `bytes` are exactly one T; `value` is then partly overwritten.
template <class T>
bool decode(std::string_view bytes, T& value) {
  return fields::decode(bytes, fields::type_of<T>(), &value) && bytes.empty();
}

/// The same as `T{value}`, whose copies of all kinds of std::vector are slow to compile.
template <class T>
T copy_of(const T& value) {
  T copy;
  decode(encode(value), copy);
  return copy;
}

template <class T>
void send(const T& value, abi::receiver to) {
  const std::string bytes = encode(value);
  to.take(to.target, {bytes.data(), bytes.size()});
}

template <class T>
abi::receiver into(T& value) {
  const auto take = [](void* target, abi::text bytes) {
    T received;
    if (decode({bytes.data, bytes.length}, received))
      *static_cast<T*>(target) = std::move(received);
  };
  return {take, &value};
}

BUSYTIME_END_DETAIL
