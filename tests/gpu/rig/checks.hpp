// Comparisons that print what was measured. All times are microseconds; an absent one is NaN, which
// fails every comparison.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ostream>
#include <string>
#include <vector>

#include "cuda.hpp"
#include "support/catch.hpp"

namespace gpu {

inline double us(micros time) { return time.count(); }

struct within {
  double value, margin;

  friend bool operator==(double measured, const within& bounds) {
    return std::abs(measured - bounds.value) <= bounds.margin;
  }
  friend std::ostream& operator<<(std::ostream& out, const within& bounds) {
    return out << bounds.value << " +- " << bounds.margin;
  }
};

/// The accuracy that busytime promises: 1.5 us per kernel plus 0.5% of the truth.
inline within near(micros real, std::size_t kernels) {
  return {real.count(), 1.5 * static_cast<double>(kernels) + 0.005 * real.count()};
}

inline double median(std::vector<double> values) {
  const auto absent = [](double value) { return std::isnan(value); };
  if (values.empty() || std::any_of(values.begin(), values.end(), absent)) return std::nan("");
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

inline auto has(const std::string& text) { return Catch::Matchers::ContainsSubstring(text); }

}  // namespace gpu
