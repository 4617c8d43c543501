// The order of every list in a report.
#pragma once

#include <algorithm>
#include <cstddef>

#include "containers/vector.hpp"

BUSYTIME_BEGIN_DETAIL

/// The indices of `sizes`, largest first; equal ones keep their order. What is not above 0 counts
/// as 0. One sort serves every kind of row, so it is compiled once.
inline vector<std::size_t> largest_first(const vector<double>& sizes) {
  vector<std::size_t> order(sizes.size());
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = i;
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    const double own = sizes[a] > 0 ? sizes[a] : 0, other = sizes[b] > 0 ? sizes[b] : 0;
    return own > other || (own >= other && a < b);
  });
  return order;
}

BUSYTIME_END_DETAIL
