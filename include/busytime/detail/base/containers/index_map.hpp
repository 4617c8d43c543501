// A hash map with open addressing.
#pragma once

#include <cstdint>
#include <utility>

#include "keys.hpp"
#include "vector.hpp"

BUSYTIME_BEGIN_DETAIL

/// Maps 64-bit keys to indices; a missing key maps to `none`.
class index_map {
 public:
  [[nodiscard]] std::uint32_t get(std::uint64_t key) const { return slots_[find(key)].value; }

  /// Returns what the key mapped to before.
  std::uint32_t set(std::uint64_t key, std::uint32_t value) {
    if (2 * size_ >= slots_.size()) grow();
    slot& entry = slots_[find(key)];
    if (entry.value == none) ++size_;
    entry.key = key;
    return std::exchange(entry.value, value);
  }

  /// Returns what the key mapped to.
  std::uint32_t erase(std::uint64_t key) {
    std::size_t hole = find(key);
    const std::uint32_t erased = slots_[hole].value;
    if (erased == none) return none;
    for (std::size_t at = next(hole); slots_[at].value != none; at = next(at)) {
      if (((at - home(slots_[at].key)) & mask_) < ((at - hole) & mask_)) continue;
      slots_[hole] = slots_[at];
      hole = at;
    }
    slots_[hole].value = none;
    --size_;
    return erased;
  }

  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  struct slot {
    std::uint64_t key = 0;
    std::uint32_t value = none;
  };

  /// Most keys count up, so each run of eight stays together, in two cache lines.
  [[nodiscard]] std::size_t home(std::uint64_t key) const {
    return ((key >> 3U) * golden_ratio >> shift_) ^ (key & 7U);
  }
  [[nodiscard]] std::size_t next(std::size_t at) const { return (at + 1) & mask_; }
  [[nodiscard]] std::size_t find(std::uint64_t key) const {
    std::size_t at = home(key);
    while (slots_[at].value != none && slots_[at].key != key) at = next(at);
    return at;
  }

  void grow() {
    const vector<slot> old = std::exchange(slots_, vector<slot>(2 * slots_.size()));
    mask_ = slots_.size() - 1;
    --shift_;
    for (const slot& entry : old) {
      if (entry.value != none) slots_[find(entry.key)] = entry;
    }
  }

  vector<slot> slots_ = vector<slot>(8);
  std::size_t size_ = 0, mask_ = 7;
  unsigned shift_ = 61;
};

BUSYTIME_END_DETAIL
