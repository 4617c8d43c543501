// The order of every list in a report.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "../../../measurement.hpp"
#include "../../base/containers/vector.hpp"

BUSYTIME_BEGIN_DETAIL

/// The indices of `lengths`, longest first. One sort serves every kind of row, and compiles once.
inline vector<std::size_t> longest_first(const vector<double>& lengths) {
  vector<std::size_t> order(lengths.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return lengths[a] > lengths[b] || (lengths[a] >= lengths[b] && a < b);
  });
  return order;
}

template <class Row, class Owner>
void sort_longest_first(std::vector<Row>& rows, duration Owner::*key) {
  vector<double> lengths;
  lengths.reserve(rows.size());
  for (const Row& row : rows) lengths.push_back((static_cast<const Owner&>(row).*key).count());
  std::vector<Row> sorted(rows.size());
  std::size_t at = 0;
  for (const std::size_t index : longest_first(lengths)) sorted[at++] = std::move(rows[index]);
  rows.swap(sorted);
}

BUSYTIME_END_DETAIL
