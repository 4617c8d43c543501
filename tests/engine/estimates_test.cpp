// The estimates of a sampled run, from the scopes to the report.
#include <cmath>
#include <thread>

#include "rig.hpp"

namespace rig {
namespace {

void launch_and_wait_in(const char* name) {
  {
    const busytime::scope step{name};
    fake::kernel({});
  }
  fake::call("cuCtxSynchronize");
}

TEST_CASE("a sampled run counts every call, and estimates their work") {
  if (ran_in_child(fake_gpu({"BUSYTIME_SAMPLE=3"}))) return;
  launch_and_wait_in("once");
  std::uint64_t calls = 0;
  // The worker ends a turn between two batches, so it must not fall behind.
  for (int round = 0; round < 20 && !busytime::snapshot().scale; ++round) {
    for (int i = 0; i < 900; ++i, ++calls) {
      launch_and_wait_in("step");
      std::this_thread::sleep_for(1ms);
    }
  }
  const busytime::report result = busytime::collect();
  const double scale = result.scale.value_or(0);
  CHECK(std::abs(scale - result.wall / result.observed) < 1e-6);
  CHECK(scale > 1);
  const busytime::scope_row step = row(result, "step");
  CHECK(step.calls < calls);
  CHECK(step.calls + step.untraced_calls == calls);
  const busytime::estimated_totals all = step.estimated.value_or(busytime::estimated_totals{});
  CHECK(all.calls == calls);
  // Only a call that a turn's edge cuts can be wrong.
  const double share = static_cast<double>(all.operations) / static_cast<double>(calls);
  CHECK(std::abs(share - 1) < 0.1);
  CHECK(all.busy > step.busy.value_or(1h));
  const busytime::scope_row once = row(result, "once");
  if (once.partial_calls + once.untraced_calls == 0)
    CHECK(ns(once.estimated.value_or(all).busy) == ns(once.busy.value_or(0ms)));
  CHECK_THAT(busytime::to_text(result), ContainsSubstring("estimated totals"));
  CHECK_THAT(busytime::to_json(result), ContainsSubstring("\"estimated\": {"));
}

TEST_CASE("an interval between two traced turns has the work of its calls") {
  if (ran_in_child(fake_gpu({"BUSYTIME_SAMPLE=100"}))) return;
  for (bool has_unbroken = false; !has_unbroken; std::this_thread::sleep_for(1ms)) {
    launch_and_wait_in("step");
    has_unbroken = row(busytime::collect(), "step").busy_per_call.has_value();
  }
  busytime::interval period;
  busytime::report part;
  for (int round = 0; round < 100 && (round == 0 || part.observed > 0ms); ++round) {
    for (int i = 0; i < 50; ++i) {
      launch_and_wait_in("step");
      std::this_thread::sleep_for(1ms);
    }
    part = period.next();
  }
  REQUIRE(part.observed == 0ms);
  const busytime::scope_row step = row(part, "step");
  CHECK(step.untraced_calls == 50);
  const busytime::estimated_totals all = step.estimated.value_or(busytime::estimated_totals{});
  CHECK(all.operations >= 45);
  CHECK(all.busy > 0ms);
}

}  // namespace
}  // namespace rig
