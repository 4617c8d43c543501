// Many kernels at once: the shortcuts that keep the analysis linear leave the totals exact.
#include <array>
#include <set>

#include "simulator.hpp"
#include "support/catch.hpp"
#include "test_analyzer.hpp"

namespace sim {
namespace {

nanoseconds blamed_for_contention(const busytime::figures& victim) {
  nanoseconds total = 0;
  for (const busytime::blocker& each : victim.blockers) {
    if (each.cause == busytime::cause::contention) total += ns(each.time);
  }
  return total;
}

TEST_CASE_METHOD(record_writer, "512 streams that run 128 kernels at a time wait for contention") {
  constexpr std::uint32_t streams = 512, running = 128, kernels = 20 * streams;
  constexpr nanoseconds pace = 4 * us, length = running * pace;
  const work job = kernel("job", full_device / running + 1);
  for (std::uint32_t i = 0; i < kernels; ++i) {
    now = i * pace;
    open(i < 2 * streams ? "warm-up" : "steady");
    const nanoseconds start = (i + streams) * pace;
    launch({1 + i % streams}, job, start, start + length);
    close();
  }
  const busytime::scope_row got = row(analyze(*this), "steady");
  const auto calls = static_cast<nanoseconds>(got.calls);
  REQUIRE(calls == kernels - 2 * streams);
  CHECK(ns(got.busy) == calls * length);
  CHECK(ns(got.shared) == calls * length - pace);  // the last kernel ends alone
  CHECK(ns(got.delay_causes->contention) == calls * (streams - running) * pace);
  CHECK(ns(got.delay_causes->other) == 0);
  CHECK(blamed_for_contention(got) == ns(got.delay_causes->contention));
}

TEST_CASE_METHOD(record_writer,
                 "contention and shared time in a random crowd match a count of each moment") {
  struct planned {
    nanoseconds returned, start, end;
    std::uint64_t size;
    std::uint32_t device;
    std::uint16_t call;
  };
  constexpr std::uint16_t kernels = 300;
  const std::uint64_t seed = GENERATE(range(0U, 12U));
  const std::uint16_t calls = seed % 3 == 0 ? kernels : seed % 3 == 1 ? 20 : 2;
  random_source rng{seed};
  for (thread = 0; thread < calls; ++thread) open(std::to_string(thread));
  std::vector<planned> plan;
  for (std::uint16_t i = 0; i < kernels; ++i) {
    now = (i + 1) * (4 * us);
    const nanoseconds start = now + rng.between(20, 600) * us;
    const planned next{now + launch_time,
                       start,
                       start + rng.between(1, seed < 6 ? 400 : 40) * us,
                       1 + rng.below(full_device / (seed < 6 ? 20 : 4)),
                       seed % 2 == 0 ? 0 : rng.below(2U),
                       static_cast<std::uint16_t>(i % calls)};
    thread = next.call;
    launch({1U + i, next.device}, kernel("job", next.size, next.device), next.start, next.end);
    plan.push_back(next);
  }
  for (thread = 0; thread < calls; ++thread) close();

  std::vector<nanoseconds> shared(calls), contention(kernels);
  for (nanoseconds time = 0; time < 2500 * us; time += us) {
    std::array<std::uint64_t, 2> taken{};
    std::array<std::set<std::uint16_t>, 2> present;
    for (const planned& each : plan) {
      if (time < each.start || time >= each.end) continue;
      taken.at(each.device) += each.size;
      present.at(each.device).insert(each.call);
    }
    std::set<std::uint16_t> sharing;
    for (const std::set<std::uint16_t>& together : present) {
      if (together.size() > 1) sharing.insert(together.begin(), together.end());
    }
    for (const std::uint16_t call : sharing) shared[call] += us;
    for (std::size_t i = 0; i < kernels; ++i) {
      const bool waiting = plan[i].returned <= time && time < plan[i].start;
      if (waiting && 2 * taken.at(plan[i].device) >= full_device) contention[i] += us;
    }
  }

  test_analyzer analysis;
  for (const batch& next : deliver(next_batch(), seed)) analysis.ingest(next);
  const busytime::report got = analysis.report();
  for (std::uint16_t call = 0; call < calls; ++call) {
    CAPTURE(seed, call);
    const busytime::scope_row& each = row(got, std::to_string(call).c_str());
    REQUIRE(ns(each.shared) == shared[call]);
    if (calls != kernels) continue;
    REQUIRE(ns(each.delay_causes->contention) == contention[call]);
    REQUIRE(blamed_for_contention(each) == contention[call]);
  }
}

}  // namespace
}  // namespace sim
