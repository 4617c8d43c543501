// Times, sizes and rates as text, each in the unit that suits its magnitude.
#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>

#include "numbers.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// `value`, given in the first of `units`, in the first unit that brings it below 1000. Each unit
/// is `step` times the one before. The first unit is shown without decimals.
BUSYTIME_COLD std::string in_units(double value, double step,
                                   std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  for (; std::abs(value) >= 999.5 && unit + 1 != units.end(); ++unit) value /= step;
  return unit == units.begin() ? decimal(nearest(value), 0, *unit) : significant(value, *unit);
}

BUSYTIME_COLD std::string time_text(duration time) {
  if (nearest_ns(time) == 0) return "0";
  return in_units(time.count() * 1e6, 1000, {" ns", " us", " ms", " s"});
}

BUSYTIME_COLD std::string time_text(const std::optional<duration>& time) {
  return time ? time_text(*time) : "n/a";
}

BUSYTIME_COLD std::string bytes_text(std::uint64_t bytes) {
  return in_units(static_cast<double>(bytes), 1024, {" B", " KiB", " MiB", " GiB", " TiB", " PiB"});
}

BUSYTIME_COLD std::string rate_text(const std::optional<double>& bytes_per_second) {
  if (!bytes_per_second) return "n/a";
  return in_units(*bytes_per_second, 1000, {" B/s", " kB/s", " MB/s", " GB/s", " TB/s"});
}

BUSYTIME_COLD std::string hertz_text(double hertz) {
  return in_units(hertz, 1000, {" Hz", " kHz", " MHz", " GHz"});
}

BUSYTIME_COLD std::string energy_text(double joules) {
  return in_units(joules * 1e6, 1000, {" uJ", " mJ", " J", " kJ", " MJ", " GJ"});
}

BUSYTIME_COLD std::string item_rate_text(double rate) {
  return rate < 999.5 ? significant(rate, " /s")
                      : in_units(rate, 1000, {" /s", " k/s", " M/s", " G/s", " T/s"});
}

BUSYTIME_COLD std::string flops_text(double flops) {
  return in_units(flops, 1000,
                  {" FLOP", " kFLOP", " MFLOP", " GFLOP", " TFLOP", " PFLOP", " EFLOP", " ZFLOP"});
}

}  // namespace output
BUSYTIME_END_DETAIL
