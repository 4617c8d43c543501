// String interning.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "index_map.hpp"

BUSYTIME_BEGIN_DETAIL

/// Numbers distinct strings from 0.
class text_index {
 public:
  [[nodiscard]] std::uint32_t find(std::string_view text) const { return ids_.get(key_of(text)); }

  std::uint32_t add(std::string_view text) {
    const std::uint64_t key = key_of(text);
    if (ids_.get(key) == none) {
      texts_.emplace_back(text);
      ids_.set(key, size32(texts_) - 1);
    }
    return ids_.get(key);
  }

  const std::string& operator[](std::uint32_t id) const { return texts_[id]; }
  [[nodiscard]] std::size_t size() const { return texts_.size(); }

 private:
  [[nodiscard]] std::uint64_t key_of(std::string_view text) const {
    std::uint64_t key = std::hash<std::string_view>{}(text);
    while (ids_.get(key) != none && texts_[ids_.get(key)] != text) ++key;
    return key;
  }

  std::vector<std::string> texts_;
  index_map ids_;
};

BUSYTIME_END_DETAIL
