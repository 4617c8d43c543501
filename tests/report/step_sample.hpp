// A made-up report of a program without scopes, for the page's tests.
#pragma once

#include <busytime/detail/formats/values/step_rows.hpp>

#include "samples.hpp"

namespace samples {

/// 9,000 steps of 1 ms, of two sweeps and two halos each. The sweeps come in two variants.
inline busytime::report steps() {
  constexpr int count = 9000;
  busytime::report result = program(
      {row({"(step)"}, count, 4 * count, 6300), row({"(unscoped)"}, 0, 4 * count, 6300)}, count);
  result.kernels = {kernel("sweep", count, 2700), kernel("sweep", count, 2700)};
  result.kernels[0].variant = "96 registers";
  result.kernels[1].variant = "168 registers";
  result.kernels[0].lines = {{"/src/<b>.py", 42, "step", "Tensor.item", "", 0, ms(2025)}};
  busytime::finding& found = result.findings.emplace_back();
  found.kind = "synchronization";
  found.at_stake = ms(2700);
  found.lines = result.kernels[0].lines;
  result.names = {"sweep", "halo"};
  busytime::timeline_window& timeline = result.timeline.emplace();
  for (int i = 0; i < count; ++i) {
    timeline.ranges.push_back({ms(i), ms(i + 1), busytime::detail::output::step_thread, 0});
    for (const double offset : {0.0, 0.31, 0.4, 0.71}) {
      busytime::slice& added = timeline.slices.emplace_back();
      added.name = timeline.slices.size() % 2 == 0 ? 1 : 0;
      added.scope = 1;
      added.launched = added.start = ms(i + offset);
      added.end = added.start + ms(added.name == 0 ? 0.3 : 0.05);
    }
  }
  return result;
}

}  // namespace samples
