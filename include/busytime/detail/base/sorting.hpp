// One sort for the lists that are not sorted often, so that it is compiled once.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "containers.hpp"

BUSYTIME_BEGIN_DETAIL

struct keyed_index {
  std::int64_t key;
  std::uint32_t index;

  bool operator<(const keyed_index& other) const {
    return key != other.key ? key < other.key : index < other.index;
  }
};

/// Sorts by the integer that `key_of` gives. Items with equal keys keep their order.
template <class Item, class KeyOf>
void sort_by_key(vector<Item>& items, KeyOf key_of) {
  vector<keyed_index> order;
  for (const Item& each : items)
    order.push_back({static_cast<std::int64_t>(key_of(each)), size32(order)});
  std::sort(order.begin(), order.end());
  const vector<Item> unsorted = items;
  for (std::uint32_t i = 0; i < order.size(); ++i) items[i] = unsorted[order[i].index];
}

/// The order of every list in a report: the indices of `sizes`, largest first. Equal ones keep
/// their order, and what is not above 0 counts as 0.
inline vector<std::size_t> largest_first(const vector<double>& sizes) {
  vector<std::size_t> order(sizes.size());
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = i;
  sort_by_key(order, [&](std::size_t i) {
    std::int64_t bits = 0;  // of positive doubles, these are in the order of their values
    if (sizes[i] > 0) std::memcpy(&bits, &sizes[i], sizeof bits);
    return -bits;
  });
  return order;
}

BUSYTIME_END_DETAIL
