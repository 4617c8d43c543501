// A series, while the host runs as far ahead as the launch queue lets it.
#include <random>
#include <vector>

#include "scenario.hpp"

namespace gpu {
namespace {

/// 100,000 steps of 10 to 50 us. With the argument "events", their scopes have a stream.
SCENARIO(series_of_steps) {
  constexpr std::size_t half = 50000;  // the kernels can't leave more stamps at a time
  load_kernels();
  std::mt19937 random{1};
  busytime::series steps;
  std::vector<double> real, busy, latency;
  std::size_t in_order = 0, complete = 0, with_elapsed = 0, in_loop = 0, most_ahead = 0;
  const auto note = [&](const std::vector<busytime::measurement>& taken) {
    for (const busytime::measurement& each : taken) {
      in_order += each.number == static_cast<std::int64_t>(3 * busy.size()) ? 1U : 0U;
      complete += each.complete ? 1U : 0U;
      with_elapsed += each.elapsed ? 1U : 0U;
      busy.push_back(micros{each.busy.value_or(busytime::duration{})}.count());
      latency.push_back(micros{each.latency.value_or(busytime::duration{})}.count());
    }
    return taken.size();
  };
  while (real.size() < 2 * half) {
    for (std::size_t i = 0; i < half; ++i) {
      std::optional<busytime::scope> step;
      argument == "events" ? step.emplace("step", stream()) : step.emplace("step");
      spin(stream(), micros{10 + random() % 41}, "step");
      steps.add(step->stop(), static_cast<std::int64_t>(3 * (real.size() + i)));
      in_loop += note(steps.take());
      most_ahead = std::max(most_ahead, steps.size());
    }
    note(steps.take(std::nullopt));
    const truth ran = take_truth();
    for (std::size_t i = 0; i < half; ++i) real.push_back(ran.at(i).busy().count());
  }
  return {{"real_us", real},       {"busy_us", busy},
          {"latency_us", latency}, {"in_order", in_order},
          {"in_loop", in_loop},    {"most_ahead", most_ahead},
          {"complete", complete},  {"with_elapsed", with_elapsed},
          {"lost", steps.lost()}};
}

}  // namespace
}  // namespace gpu
