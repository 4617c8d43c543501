// Totals for the few keys that have any, in the order in which they came.
#pragma once

#include "../../base/containers.hpp"

BUSYTIME_BEGIN_DETAIL

template <class Totals>
class sparse_totals {
 public:
  struct entry {
    std::uint64_t key;
    Totals totals;
  };

  Totals& operator[](std::uint64_t key) {
    const std::uint32_t known = indices_.get(key);
    if (known != none) return entries_[known].totals;
    indices_.set(key, size32(entries_));
    return entries_.emplace_back(entry{key, {}}).totals;
  }

  [[nodiscard]] const Totals* find(std::uint64_t key) const {
    const std::uint32_t index = indices_.get(key);
    return index != none ? &entries_[index].totals : nullptr;
  }

  /// Whether `key` has totals, or can get some without making more than `most`.
  [[nodiscard]] bool has_room_for(std::uint64_t key, std::size_t most) const {
    return entries_.size() < most || find(key) != nullptr;
  }

  [[nodiscard]] const vector<entry>& entries() const { return entries_; }

  /// Keeps its allocations.
  void clear() {
    for (const entry& each : entries_) indices_.erase(each.key);
    entries_.clear();
  }

 private:
  vector<entry> entries_;
  index_map indices_;
};

BUSYTIME_END_DETAIL
