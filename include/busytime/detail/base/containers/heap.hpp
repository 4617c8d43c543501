// A binary heap.
#pragma once

#include <algorithm>

#include "../../../version.hpp"
#include "vector.hpp"

BUSYTIME_BEGIN_DETAIL

/// A priority queue whose top is the item that comes first by `Before`.
template <class T, class Before>
class heap {
 public:
  [[nodiscard]] BUSYTIME_INLINE const T& top() const { return items_.front(); }
  [[nodiscard]] BUSYTIME_INLINE bool empty() const { return items_.empty(); }
  [[nodiscard]] BUSYTIME_INLINE std::size_t size() const { return items_.size(); }
  [[nodiscard]] BUSYTIME_INLINE const vector<T>& items() const { return items_; }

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
  void assign(const vector<T>& items) {
    items_ = items;
    std::make_heap(items_.begin(), items_.end(), after{});
  }

 private:
  struct after {
    bool operator()(const T& a, const T& b) const { return Before{}(b, a); }
  };

  vector<T> items_;
};

BUSYTIME_END_DETAIL
