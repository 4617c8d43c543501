// A map of bounded size, for keys whose end is never reported.
#pragma once

#include <cstdint>
#include <utility>

#include "index_map.hpp"

BUSYTIME_BEGIN_DETAIL

/// Keeps at least the `capacity` entries that were set last, and at most twice as many.
class recent_map {
 public:
  explicit recent_map(std::size_t capacity) : capacity_{capacity} {}

  [[nodiscard]] std::uint32_t get(std::uint64_t key) const {
    const std::uint32_t value = newer_.get(key);
    return value != none ? value : older_.get(key);
  }

  void set(std::uint64_t key, std::uint32_t value) {
    if (newer_.size() >= capacity_) older_ = std::exchange(newer_, {});
    newer_.set(key, value);
  }

  void erase(std::uint64_t key) {
    newer_.erase(key);
    older_.erase(key);
  }

 private:
  std::size_t capacity_;
  index_map newer_, older_;
};

BUSYTIME_END_DETAIL
