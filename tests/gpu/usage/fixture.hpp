// What the tests of usage share. An absent figure reads as NaN, which fails every comparison.
#pragma once

#include <busytime/busytime.hpp>
#include <optional>
#include <string>

#include "../rig/checks.hpp"
#include "kernels.hpp"

namespace gpu {

using namespace std::chrono_literals;

/// Switches every source on, loads the kernels, and begins a new period.
inline void begin_test() {
  busytime::options all;
  all.counters = all.energy = all.memory = all.host = true;
  REQUIRE(busytime::start(all).error.empty());
  for (const planted_kernel& kernel : planted) kernel.launch();
  occupy(1, 1us);
  launch_empty();
  synchronize();
  busytime::reset();
}

template <class Number>
double value(const std::optional<Number>& figure) {
  return figure ? static_cast<double>(*figure) : std::nan("");
}

inline within within_share(double truth, double share) { return {truth, share * truth}; }

inline const busytime::scope_row& row_of(const busytime::report& report, const std::string& path) {
  const busytime::scope_row* row = report.find(path);
  INFO(path);
  REQUIRE(row != nullptr);
  return *row;
}

/// `figures` is one of the optional members of `owner`.
template <class Figures>
const Figures& present(const busytime::figures& owner, const std::optional<Figures>& figures) {
  INFO(owner.reason << "; " << owner.usage_reason);
  REQUIRE(figures.has_value());
  return *figures;
}

/// Skips the test if this machine withholds the source, which its reason tells by `words`.
inline void skip_if_withheld(busytime::source_state busytime::usage_sources::*source,
                             std::initializer_list<const char*> words) {
  const std::string reason = (busytime::collect().sources.*source).reason;
  for (const char* each : words) {
    if (reason.find(each) != std::string::npos) support::skip(reason);
  }
  REQUIRE(reason == "");  // NOLINT(readability-container-size-empty): Catch2 then prints it
}

}  // namespace gpu
