// The turns of sampling and of a budget, by a simulated clock and then on the fake GPU.
#include <algorithm>
#include <array>
#include <busytime/detail/capture/session/turns.hpp>
#include <cmath>
#include <thread>

#include "rig.hpp"

namespace rig {
namespace {

using busytime::detail::millisecond;
using busytime::detail::second;
using busytime::detail::turns;
using moment = busytime::detail::nanoseconds;

struct simulated_run {
  moment cost = 0, traced = 0;
  std::uint64_t turns = 0;
};

/// A loop of calls, of whose time tracing costs `share`. Attaching and finalising take 12 ms each.
simulated_run under_budget(double budget, double share, moment call, moment length,
                           std::uint64_t seed, std::uint32_t depth = 0) {
  turns plan{1, budget, true, seed};
  simulated_run run;
  moment owed = 0;
  for (moment time = 0; time < length; time += call) {
    plan.see_scopes(time);
    owed = plan.advance(time, owed) || plan.at_scope(time, depth) ? 12 * millisecond : 0;
    if (plan.is_traced()) {
      owed += static_cast<moment>(share * static_cast<double>(call));
      run.traced += call;
    }
    run.cost += owed;
  }
  run.turns = plan.traced_so_far();
  return run;
}

double ratio(moment part, moment of) { return static_cast<double>(part) / static_cast<double>(of); }

}  // namespace

TEST_CASE("a budget is held over a minute, and most of it is used") {
  const double share = GENERATE(0.1, 0.45, 0.8);
  const moment call = GENERATE(moment{2}, 20, 300) * millisecond;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const simulated_run run = under_budget(0.02, share, call, 60 * second, seed);
    CAPTURE(share, call, seed);
    REQUIRE(ratio(run.cost, 60 * second) <= 0.0225);
    REQUIRE(ratio(run.cost, 60 * second) >= 0.01);
    REQUIRE(run.turns >= 2);
  }
}

TEST_CASE("so it is inside a scope that is open for the whole run") {
  const simulated_run run = under_budget(0.02, 0.45, 5 * millisecond, 120 * second, 1, 1);
  CHECK(ratio(run.cost, 120 * second) <= 0.02);
  CHECK(run.turns >= 10);
}

TEST_CASE("a load that costs less than the budget is traced all the time") {
  const simulated_run run = under_budget(0.02, 0.01, 10 * millisecond, 600 * second, 1);
  CHECK(run.turns == 1);
  CHECK(run.traced == 600 * second);
}

TEST_CASE("turns go on coming where even the rests cost more than the budget") {
  turns plan{1, 0.02, true, 1};
  for (moment time = 0; time < 600 * second; time += second) plan.advance(time, second / 10);
  CHECK(plan.traced_so_far() >= 5);
}

TEST_CASE("a day of turns makes CUPTI lose under 50 MB") {
  constexpr moment day = 86400 * second;
  constexpr std::uint64_t most_turns = 50000 / 171;  // kilobytes
  CHECK(under_budget(GENERATE(0.005, 0.02, 0.1), 0.45, 100 * millisecond, day, 1).turns <
        most_turns);
  turns sampled{100, 0, true, 1};
  moment traced = 0;
  for (moment time = 0; time < day;) {
    const moment next = sampled.next_change();
    if (sampled.is_traced()) traced += next - time;
    REQUIRE(sampled.advance(time = next, 0));
    sampled.on_resumed(time);
  }
  CHECK(sampled.traced_so_far() < most_turns);
  CHECK(std::abs(ratio(traced, day) - 0.01) < 0.001);
}

TEST_CASE("sampled turns meet every phase of a periodic job equally often") {
  turns plan{10, 0, false, 1};
  std::array<int, 10> phases{};
  for (int i = 0; i < 20000; ++i) {
    const moment time = plan.next_change();
    plan.advance(time, 0);
    plan.on_resumed(time);
    if (plan.is_traced()) ++phases.at(static_cast<std::size_t>(time % second * 10 / second));
  }
  CHECK(*std::min_element(phases.begin(), phases.end()) > 880);
  CHECK(*std::max_element(phases.begin(), phases.end()) < 1120);
}

TEST_CASE("under a budget CUPTI goes and comes back between calls, and the cost is reported") {
  if (ran_in_child(fake_gpu({"BUSYTIME_BUDGET=2%", "FAKE_CUPTI_VERSION=130501"}))) return;
  const auto step = [] {
    BUSYTIME_SCOPE("step");
    fake::old_graph({1ms});
    fake::kernel({1us});
    fake::call("cuCtxSynchronize");
  };
  while (fake::times_finalized() == 0) step();
  CHECK_FALSE(fake::is_subscribed());
  while (!fake::is_subscribed()) step();
  step();
  const busytime::report result = busytime::collect();
  CAPTURE(result.reason);
  CHECK(result.complete);
  CHECK(row(result, "step").partial_calls == 0);
  const busytime::cost_figures cost = result.cost.value_or(busytime::cost_figures{});
  CHECK(cost.budget == 0.02);
  CHECK(cost.turns == 2);
  CHECK(cost.share > 0.01);
}

TEST_CASE("a budget that can't be held says why") {
  if (ran_in_child(fake_gpu({"BUSYTIME_BUDGET=0.5%", "BUSYTIME_GRAPHS=whole"}))) return;
  std::string reason;
  for (int round = 0; round < 100 && reason.empty(); ++round) {
    for (int i = 0; i < 50; ++i) {
      BUSYTIME_SCOPE("step");
      fake::whole_graph({1ms});
    }
    reason = busytime::collect().cost.value_or(busytime::cost_figures{}).reason;
  }
  CHECK_THAT(reason, ContainsSubstring("whole graphs"));
}

TEST_CASE("a budget must be a percentage") {
  if (ran_for_each(fake_gpu(), "BUDGET", {"2", "0%", "-1%", "101%", "%", "2,5%"})) return;
  busytime::options chosen;
  chosen.budget = variable("BUDGET");
  CHECK_THAT(busytime::start(chosen).error, ContainsSubstring("expected a percentage such as 2%"));
  CHECK_FALSE(busytime::collect().cost);
}

}  // namespace rig
