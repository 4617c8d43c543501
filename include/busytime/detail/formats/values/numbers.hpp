// Numbers as text. Only integers are converted to digits, so the locale cannot affect the result.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "../../../duration.hpp"
#include "../../base/strings.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// The nearest integer, clamped so that adding a few of them cannot overflow. NaN gives 0.
[[gnu::noinline]] inline std::int64_t nearest(double value) {
  constexpr double limit = 1.5e18;
  return std::isnan(value) ? 0 : std::llround(std::clamp(value, -limit, limit));
}

inline std::int64_t nearest_ns(duration time) { return nearest(time.count() * 1e6); }

/// Not cold: optimised for size, it would divide for each digit.
[[gnu::noinline]] inline std::string count(std::uint64_t number) { return std::to_string(number); }

/// `scaled` divided by 10^`decimals`, exactly, followed by `unit`.
BUSYTIME_COLD std::string decimal(std::int64_t scaled, std::size_t decimals = 0,
                                  std::string_view unit = "") {
  const auto bits = static_cast<std::uint64_t>(scaled);
  std::string digits = count(scaled < 0 ? 0 - bits : bits);
  if (scaled >= 0 && decimals == 0 && unit.empty()) return digits;
  if (digits.size() <= decimals) digits.insert(0, decimals + 1 - digits.size(), '0');
  if (decimals > 0) digits.insert(digits.size() - decimals, 1, '.');
  return concat({scaled < 0 ? "-" : "", digits, unit});
}

/// "1 call", "2 calls".
BUSYTIME_COLD std::string count(std::uint64_t number, std::string_view noun) {
  return concat({count(number), " ", noun, number == 1 ? "" : "s"});
}

/// Three significant digits.
BUSYTIME_COLD std::string significant(double value, std::string_view unit = "") {
  if (std::abs(value) < 9.995) return decimal(nearest(value * 100), 2, unit);
  if (std::abs(value) < 99.95) return decimal(nearest(value * 10), 1, unit);
  return decimal(nearest(value), 0, unit);
}

/// For files that programs read: six decimals, or none above a billion. `value` must be finite.
BUSYTIME_COLD std::string real_text(double value) {
  return value > 1e9 ? decimal(nearest(value)) : decimal(nearest(value * 1e6), 6);
}

inline std::string percent(double fraction) { return decimal(nearest(fraction * 100), 0, "%"); }

inline std::string fine_percent(double fraction) {
  return decimal(nearest(fraction * 1000), 1, "%");
}

}  // namespace output
BUSYTIME_END_DETAIL
