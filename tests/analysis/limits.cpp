// Past a limit, work goes to a labelled overflow with one warning; and memory stays flat.
#include <busytime/detail/base/limits.hpp>

#include "long_run.hpp"
#include "support/catch.hpp"

namespace sim {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr stream own{1}, side{2};

TEST_CASE_METHOD(long_run, "memory is flat inside a scope that never closes") {
  open("service");
  CHECK(growth(30000, [&] {
          order(own, side);
          note(ticket_dropped_note{step("request", side, close_note::ticket)});
          step("reply");
        }) < flat);
  const busytime::scope_row service = row(finish(), "service");
  CHECK(service.open_calls == 1);
  CHECK(ns(service.busy) == 120000 * 2 * us);
}

TEST_CASE_METHOD(long_run, "memory is flat while graphs, streams, events and threads come and go") {
  std::uint32_t id = 0;
  CHECK(growth(20000, [&] {
          const stream fresh{++id, 0, leave_note::blocking};
          thread = static_cast<std::uint16_t>(id % 64);
          note(graph_created_note{id});
          open("layer");
          note(node_created_note{pair_key(id, 0)});
          close();
          const std::uint32_t launch = submit(fresh, enter_note::submits, launch_time, id);
          ran(launch, fresh, job, now + 1 * us, now + 3 * us, pair_key(id, 0));
          note(event_record_note{id, fresh.key()});
          note(event_destroy_note{id});
          note(graph_destroyed_note{id});
          note(thread_end_note{});
          now += 20 * us;
          if (id % 100 == 0) deliver();
        }) < 8 * flat);  // idle streams are swept a few thousand at a time
  CHECK(analysis.graphs_kept() == 0);
  CHECK(row(finish(), "layer").calls == 40000);
}

TEST_CASE_METHOD(long_run, "a straggler bounds memory, keeps its own time, and is called late") {
  open("persistent");
  const std::uint32_t straggler = submit(side);
  close();
  holds.push_back({origin, 0});
  thread = GENERATE(std::uint16_t{0}, std::uint16_t{1});
  constexpr int steps = 2 * limit::unsettled_launches + 20000;
  static_assert(steps > limit::kept_operations);
  CHECK(growth(steps, [&] { step("step"); }) < 4 * flat);
  CHECK_FALSE(row(analysis.report(), "persistent").busy);

  const nanoseconds end = now;
  ran(straggler, side, job, 1 * us, end);
  const busytime::report got = finish();
  CHECK(got.lost.late == 1);
  CHECK(got.lost.dropped == 0);
  CHECK_FALSE(got.complete);
  CHECK(ns(row(got, "persistent").busy) == end - 1 * us);
  CHECK(ns(got.devices.at(0).busy) == end - 1 * us);
  CHECK(row(got, "step").calls == 2 * steps);
  CHECK(ns(row(got, "step").busy) == 2 * steps * 2 * us);
}

TEST_CASE_METHOD(long_run, "one delivery larger than the history loses nothing") {
  constexpr std::size_t count = limit::kept_operations + 20000;
  open("bulk");
  for (std::size_t i = 0; i < count; ++i) launch(own, job, now + 4 * us, now + 6 * us);
  close();
  std::reverse(out.operations.begin(), out.operations.end());
  const busytime::report got = finish();
  CHECK(got.complete);
  CHECK(ns(row(got, "bulk").busy) == count * 2 * us);
}

TEST_CASE_METHOD(long_run, "streams past the limit share an overflow line") {
  for (std::uint32_t i = 1; i <= limit::streams + 50; ++i) step("step", {i});
  const busytime::report got = finish();
  const std::vector<busytime::stream_figures>& streams = row(got, "step").streams;
  REQUIRE(streams.size() == limit::streams + 1);
  CHECK(streams.back().name == "(overflow)");
  CHECK(ns(streams.back().busy) == 50 * 2 * us);
  REQUIRE(got.warnings.size() == 1);
  CHECK_THAT(got.warnings[0], ContainsSubstring("streams"));
}

TEST_CASE_METHOD(long_run, "tickets past the limit are empty, and their calls still count") {
  const std::uint64_t first = step("step", own, close_note::ticket);
  std::uint64_t last = 0;
  for (std::uint32_t i = 0; i <= limit::tickets; ++i) last = step("step", own, close_note::ticket);
  const busytime::report got = finish();
  CHECK(row(got, "step").calls == limit::tickets + 2);
  CHECK(got.warnings.size() == 1);
  CHECK(ns(analysis.measure(first).busy) == 2 * us);
  CHECK(analysis.is_final(last));
  CHECK_THAT(analysis.measure(last).reason, ContainsSubstring("limit"));

  note(ticket_dropped_note{first});
  last = step("step", own, close_note::ticket);
  deliver();
  CHECK(ns(analysis.measure(last).busy) == 2 * us);
}

TEST_CASE_METHOD(long_run, "pairs of a scope and a kernel past the limit go to the overflow row") {
  constexpr std::uint32_t kernels = 256, scopes = limit::summary_rows / kernels + 1;
  for (std::uint32_t k = 0; k < kernels; ++k) {
    job = kernel("kernel " + std::to_string(k));
    for (std::uint32_t s = 0; s < scopes; ++s) step("scope " + std::to_string(s));
  }
  const busytime::report got = finish();
  CHECK(got.warnings.size() == 1);
  REQUIRE(got.kernels.size() == kernels);
  for (const busytime::kernel_row& each : got.kernels) REQUIRE(each.calls == scopes);
  std::uint64_t overflowed = 0;
  for (const busytime::kernel_row& each : row(got, "(overflow)").kernels) overflowed += each.calls;
  CHECK(overflowed == kernels);
  CHECK_FALSE(row(got, "(overflow)").busy);
  CHECK(row(got, "scope 0").operations == kernels);
}

TEST_CASE_METHOD(long_run, "the longest blockers are kept, and the rest adds up under overflow") {
  nanoseconds gpu = 1 * ms;
  for (int i = 0; i < 300; ++i) {
    const nanoseconds length = i == 150 ? 50 * ms : 10 * us;
    launch(own, kernel("blocker " + std::to_string(i)), gpu, gpu + length);
    gpu += length;
  }
  open("victim");
  launch(own, job, gpu, gpu + 1 * us);
  close();
  const busytime::scope_row victim = row(finish(), "victim");
  nanoseconds total = 0;
  for (const busytime::blocker& each : victim.blockers) total += ns(each.time);
  CHECK(total == ns(victim.delay_causes->dependency));
  CHECK(victim.blockers.size() <= limit::blame_entries + 2);
  CHECK(victim.blockers.at(0).kernel == "blocker 150");
}

TEST_CASE_METHOD(long_run, "the far end of a deep queue is blamed as earlier work, and adds up") {
  for (int i = 0; i < 4000; ++i) {
    open(i % 2 == 0 ? "even" : "odd");
    launch(own, job, (i + 1) * ms, (i + 2) * ms);
    close();
  }
  const busytime::scope_row odd = row(finish(), "odd");
  std::map<std::string, nanoseconds> blamed;
  for (const busytime::blocker& each : odd.blockers) blamed[joined(each.path)] += ns(each.time);
  CHECK(blamed.size() == 3);
  CHECK(blamed["even"] + blamed["odd"] + blamed["(earlier work)"] ==
        ns(odd.delay_causes->dependency));
}

TEST_CASE_METHOD(long_run, "scope paths that are defined after resets get rows of their own") {
  for (std::uint32_t i = 0; i < 3 * limit::paths; ++i) {
    if (i % limit::paths == 0) note(reset_note{});
    open("early " + std::to_string(i));
    close();
  }
  note(reset_note{});
  step("late");
  const busytime::report got = finish();
  CHECK(got.warnings.empty());
  REQUIRE(got.scopes.size() == 1);
  CHECK(ns(row(got, "late").busy) == 2 * us);
}

TEST_CASE_METHOD(long_run, "a reset makes room for more paths of replayed scopes") {
  constexpr std::uint32_t layers = 128;
  for (std::uint32_t i = 0; i < layers; ++i) {
    if (i == 0) note(graph_created_note{1});
    open("layer " + std::to_string(i));
    note(node_created_note{pair_key(1, i)});
    close();
  }
  const auto replay_in = [&](const std::string& name) {
    open(name);
    const std::uint32_t id = submit(own, enter_note::submits | enter_note::kernels, launch_time, 1);
    for (std::uint32_t i = 0; i < layers; ++i, now += 2 * us) {
      ran(id, own, job, now, now + 1 * us, pair_key(1, i));
    }
    close();
  };
  for (std::uint32_t i = 0; i <= limit::paths / layers; ++i) replay_in("step " + std::to_string(i));
  const busytime::report full = finish();
  CHECK(row(full, "(overflow)").operations == layers);
  CHECK(full.warnings.size() == 1);

  note(reset_note{});
  replay_in("late");
  const busytime::report got = finish();
  CHECK(ns(row(got, "late/layer 5").busy) == 1 * us);
  CHECK(got.warnings.empty());
}

}  // namespace
}  // namespace sim
