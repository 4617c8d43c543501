// Containers that stop allocating once they have grown: a node a record, as the standard maps and
// deques take, would cost more than the rest of the analysis.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "../../version.hpp"

BUSYTIME_BEGIN_DETAIL

inline constexpr std::uint32_t none = UINT32_MAX;

template <class Container>
std::uint32_t size32(const Container& items) {
  return static_cast<std::uint32_t>(items.size());
}

constexpr std::uint64_t pair_key(std::uint32_t high, std::uint32_t low) {
  return std::uint64_t{high} << 32U | low;
}
constexpr std::uint32_t high_half(std::uint64_t key) {
  return static_cast<std::uint32_t>(key >> 32U);
}
constexpr std::uint32_t low_half(std::uint64_t key) { return static_cast<std::uint32_t>(key); }

inline constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15U;

/// Maps 64-bit keys to indices; a missing key maps to `none`.
class index_map {
 public:
  [[nodiscard]] std::uint32_t get(std::uint64_t key) const { return slots_[find(key)].value; }

  /// Returns what the key mapped to before.
  std::uint32_t set(std::uint64_t key, std::uint32_t value) {
    if (2 * size_ >= slots_.size()) grow();
    slot& place = slots_[find(key)];
    if (place.value == none) ++size_;
    place.key = key;
    return std::exchange(place.value, value);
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

  [[nodiscard]] std::size_t home(std::uint64_t key) const { return key * golden_ratio >> shift_; }
  [[nodiscard]] std::size_t next(std::size_t at) const { return (at + 1) & mask_; }
  [[nodiscard]] std::size_t find(std::uint64_t key) const {
    std::size_t at = home(key);
    while (slots_[at].value != none && slots_[at].key != key) at = next(at);
    return at;
  }

  void grow() {
    const std::vector<slot> old = std::exchange(slots_, std::vector<slot>(2 * slots_.size()));
    mask_ = slots_.size() - 1;
    --shift_;
    for (const slot& entry : old) {
      if (entry.value != none) slots_[find(entry.key)] = entry;
    }
  }

  std::vector<slot> slots_ = std::vector<slot>(8);
  std::size_t size_ = 0, mask_ = 7;
  unsigned shift_ = 61;
};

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

/// A place in a ring. Places count up from 1 and stay with their items; 0 is no place.
using place = std::uint64_t;

/// A queue that can also shrink at its back.
template <class T>
class ring {
 public:
  T& operator[](place at) { return items_[at & mask_]; }
  const T& operator[](place at) const { return items_[at & mask_]; }
  [[nodiscard]] const T& front() const { return (*this)[first_]; }
  [[nodiscard]] const T& back() const { return (*this)[end_ - 1]; }
  T& back() { return (*this)[end_ - 1]; }

  [[nodiscard]] place first() const { return first_; }
  [[nodiscard]] place end() const { return end_; }
  [[nodiscard]] std::size_t size() const { return end_ - first_; }
  [[nodiscard]] bool empty() const { return first_ == end_; }

  T& push(const T& item) {
    if (empty() ? items_.empty() : size() > mask_) grow();
    return (*this)[end_++] = item;
  }
  /// Pushes, and lets the oldest item go if there are `most` already.
  void push_within(std::size_t most, const T& item) {
    if (size() >= most) pop_front();
    push(item);
  }
  void pop_front() { ++first_; }
  void pop_back() { --end_; }
  void clear() { first_ = end_; }

  /// The first place whose item's `key` is at least `value`; keys must not decrease.
  template <class Item>
  [[nodiscard]] place lower_bound(std::int64_t Item::*key, std::int64_t value) const {
    place low = first_;
    place high = end_;
    if (low == high || back().*key < value) return high;
    while (low < high) {
      const place middle = low + (high - low) / 2;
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
    std::vector<T> larger(items_.empty() ? 8 : 2 * items_.size());
    for (place at = first_; at != end_; ++at) larger[at & (larger.size() - 1)] = (*this)[at];
    items_.swap(larger);
    mask_ = items_.size() - 1;
  }

  std::vector<T> items_;
  place first_ = 1, end_ = 1, mask_ = 0;
};

/// A priority queue whose top is the item that comes first by `Before`.
template <class T, class Before>
class heap {
 public:
  [[nodiscard]] const T& top() const { return items_.front(); }
  [[nodiscard]] bool empty() const { return items_.empty(); }
  [[nodiscard]] std::size_t size() const { return items_.size(); }
  [[nodiscard]] const std::vector<T>& items() const { return items_; }

  void push(const T& item) {
    items_.push_back(item);
    std::push_heap(items_.begin(), items_.end(), after{});
  }
  T pop() {
    std::pop_heap(items_.begin(), items_.end(), after{});
    const T item = items_.back();
    items_.pop_back();
    return item;
  }
  void assign(const std::vector<T>& items) {
    items_ = items;
    std::make_heap(items_.begin(), items_.end(), after{});
  }

 private:
  struct after {
    bool operator()(const T& a, const T& b) const { return Before{}(b, a); }
  };

  std::vector<T> items_;
};

/// Objects by index. A released one is handed out again as it was left, with its capacity.
template <class T>
class pool {
 public:
  T& operator[](std::uint32_t index) { return items_[index]; }
  const T& operator[](std::uint32_t index) const { return items_[index]; }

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
  void release(std::uint32_t index) { free_.push_back(index); }

  /// Indices below this are in use or released.
  [[nodiscard]] std::uint32_t extent() const { return size32(items_); }
  [[nodiscard]] std::size_t size() const { return items_.size() - free_.size(); }

 private:
  std::vector<T> items_;
  std::vector<std::uint32_t> free_;
};

BUSYTIME_END_DETAIL
