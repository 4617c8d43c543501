// A growing ring buffer whose items keep their numbers.
#pragma once

#include <cstdint>

#include "../../../version.hpp"
#include "vector.hpp"

BUSYTIME_BEGIN_DETAIL

/// The number of an item in a ring. Numbers count up from 1 and stay with their items; 0 is no
/// item.
using sequence = std::uint64_t;

/// A queue that can also shrink at its back.
template <class T>
class ring {
 public:
  BUSYTIME_INLINE T& operator[](sequence at) { return items_[at & mask_]; }
  BUSYTIME_INLINE const T& operator[](sequence at) const { return items_[at & mask_]; }
  [[nodiscard]] BUSYTIME_INLINE const T& front() const { return (*this)[first_]; }
  [[nodiscard]] BUSYTIME_INLINE const T& back() const { return (*this)[end_ - 1]; }
  BUSYTIME_INLINE T& back() { return (*this)[end_ - 1]; }

  [[nodiscard]] BUSYTIME_INLINE sequence first() const { return first_; }
  [[nodiscard]] BUSYTIME_INLINE sequence end() const { return end_; }
  [[nodiscard]] BUSYTIME_INLINE std::size_t size() const { return end_ - first_; }
  [[nodiscard]] BUSYTIME_INLINE bool empty() const { return first_ == end_; }

  T& push(const T& item) {
    if (empty() ? items_.empty() : size() > mask_) grow();
    return (*this)[end_++] = item;
  }
  /// Pushes, and drops the oldest item if there are `most` already.
  void push_within(std::size_t most, const T& item) {
    if (size() >= most) pop_front();
    push(item);
  }
  BUSYTIME_INLINE void pop_front() { ++first_; }
  BUSYTIME_INLINE void pop_back() { --end_; }
  BUSYTIME_INLINE void clear() { first_ = end_; }

  /// The first item whose `key` is at least `value`; keys must not decrease.
  template <class Item>
  [[nodiscard]] sequence lower_bound(std::int64_t Item::*key, std::int64_t value) const {
    sequence low = first_;
    sequence high = end_;
    if (low == high || back().*key < value) return high;
    while (low < high) {
      const sequence middle = low + (high - low) / 2;
      if ((*this)[middle].*key < value) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

 private:
  void grow() {
    vector<T> larger(items_.empty() ? 8 : 2 * items_.size());
    for (sequence at = first_; at != end_; ++at) larger[at & (larger.size() - 1)] = (*this)[at];
    items_.swap(larger);
    mask_ = items_.size() - 1;
  }

  vector<T> items_;
  sequence first_ = 1, end_ = 1, mask_ = 0;
};

BUSYTIME_END_DETAIL
