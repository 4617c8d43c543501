// Sorts a report's list by one of its times.
#pragma once

#include <utility>
#include <vector>

#include "../../../duration.hpp"
#include "../../base/sorting.hpp"

BUSYTIME_BEGIN_DETAIL

template <class Row, class Owner>
void sort_longest_first(std::vector<Row>& rows, duration Owner::*key) {
  vector<double> lengths;
  lengths.reserve(rows.size());
  for (const Row& row : rows) lengths.push_back((static_cast<const Owner&>(row).*key).count());
  std::vector<Row> sorted(rows.size());
  std::size_t at = 0;
  for (const std::size_t index : largest_first(lengths)) sorted[at++] = std::move(rows[index]);
  rows.swap(sorted);
}

BUSYTIME_END_DETAIL
