// An object pool.
#pragma once

#include <cstdint>

#include "keys.hpp"
#include "vector.hpp"

BUSYTIME_BEGIN_DETAIL

/// Objects by index. A released one is handed out again as it was left, with its capacity.
template <class T>
class pool {
 public:
  BUSYTIME_INLINE T& operator[](std::uint32_t index) { return items_[index]; }
  BUSYTIME_INLINE const T& operator[](std::uint32_t index) const { return items_[index]; }

  /// Invalidates references to the other objects.
  std::uint32_t acquire() {
    if (free_.empty()) {
      items_.emplace_back();
      return size32(items_) - 1;
    }
    const std::uint32_t index = free_.back();
    free_.pop_back();
    return index;
  }
  BUSYTIME_INLINE void release(std::uint32_t index) { free_.push_back(index); }

  /// Indices below this are in use or released.
  [[nodiscard]] BUSYTIME_INLINE std::uint32_t extent() const { return size32(items_); }
  [[nodiscard]] BUSYTIME_INLINE std::size_t size() const { return items_.size() - free_.size(); }

 private:
  vector<T> items_;
  vector<std::uint32_t> free_;
};

BUSYTIME_END_DETAIL
