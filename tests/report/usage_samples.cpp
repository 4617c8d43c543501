#include "samples.hpp"

namespace samples {
namespace {

busytime::counter_figures counters(double time, double alone, busytime::verdict limit) {
  return {{ms(time), alone, alone < 0.75},
          3'000'000'000,
          1'000'000'000,
          4e12 / time,
          0.81,
          0.97,
          0.62,
          0.12,
          0,
          limit};
}

busytime::energy_figures energy(double time, double alone, double joules, double self_joules) {
  return {{ms(time), alone, alone < 0.9},
          joules,
          self_joules,
          1000 * joules / time,
          1.76e9,
          1.98e9,
          ms(time / 4),
          "power"};
}

}  // namespace

busytime::report with_usage() {
  const std::string markup = "<img src=x onerror=alert(1)>\x1b[31m";
  busytime::report result = full();
  result.sources = {{true, ""}, {true, "NVML gave " + markup}, {true, ""}, {true, ""}};
  for (busytime::scope_row& each : result.scopes) each.memory.emplace();

  busytime::scope_row& step = result.scopes[0];
  step.counters = counters(4.4, 0.9, busytime::verdict::memory);
  step.energy = energy(100, 0.95, 40, 38);
  step.memory = {200, 300U << 20U, 2U << 20U};
  step.host_gaps = {{ms(30), 0.9, false}, ms(10), ms(2), ms(17), ms(1), {{"read", ms(17)}}};
  step.work = {8e9, 2e12, ms(40), 2e11, 5e13};
  step.latency_per_call = {ms(1), ms(2), ms(3), ms(4), ms(50)};

  result.scopes[1].usage_reason = "no counters: it had samples alone for 3% of its time";
  result.scopes[2].counters = counters(4.4, 0.5, busytime::verdict::too_small);
  result.scopes[2].energy = energy(5, 0.3, 2, 2);
  result.scopes[3].energy = energy(120, 1, 30, 30);
  result.kernels[0].counters = counters(125, 1, busytime::verdict::latency);

  busytime::device_row& device = result.devices[0];
  device.counters = counters(129.4, 1, busytime::verdict::mixed);
  device.energy = energy(220, 1, 70, 30);
  device.memory = {1U << 20U, 3U << 20U, {{{"step"}, 2U << 20U}, {{markup}, 1U << 20U}}};
  result.host_threads = {
      {ms(200), 1, false}, ms(150), ms(10), ms(40), {}, {{"read", ms(30)}, {markup, ms(10)}}};
  result.timeline->tracks = {
      {0, "DRAM read", "GB/s", {{ms(1), ms(2), 900}, {ms(2), ms(3), 50}, {ms(5), ms(6), 7}}},
      {0, "allocated memory", "MiB", {{ms(1), ms(1), 3}, {ms(4), ms(4), 1}}}};
  return result;
}

}  // namespace samples
