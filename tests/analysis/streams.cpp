// Streams that come and go: only the live ones count towards the limit.
#include <busytime/detail/base/limits.hpp>

#include "long_run.hpp"
#include "support/catch.hpp"

namespace sim {
namespace {

struct churn : long_run {
  std::uint32_t last_id = 100;

  stream named(const std::string& name) {
    const stream fresh{++last_id};
    out.stream_names.push_back({fresh.key(), name});
    return fresh;
  }

  void short_lived_stream() {
    const stream fresh = named("request " + std::to_string(last_id));
    step("request", fresh);
    note(stream_destroyed_note{fresh.key()});
  }

  /// "victim" waits 9 ms for the SMs that "hog" fills.
  void contend(stream hog, stream victim) {
    const nanoseconds began = now;
    open("hog");
    launch(hog, kernel("fill", full_device), began + 5 * us, began + 10 * ms);
    close();
    now = began + 1 * ms - launch_time - 1;
    open("victim");
    launch(victim, job, began + 10 * ms, began + 11 * ms);
    close();
  }
};

TEST_CASE_METHOD(churn, "after many streams have ended, contention names the right streams") {
  const std::uint32_t count = GENERATE(1100U, 6000U);
  const bool by_context = GENERATE(false, true);
  for (std::uint32_t i = 0; i < count; ++i) {
    if (!by_context) {
      short_lived_stream();
      continue;
    }
    step("request", named("request"));
    if (i % 100 == 99) note(context_destroyed_note{high_half(stream{}.key())});
  }
  const stream hog = named("hog"), victim = named("victim");
  contend(hog, victim);
  if (GENERATE(false, true)) {
    for (const stream each : {hog, victim}) note(stream_destroyed_note{each.key()});
  }
  const busytime::report got = finish();
  CHECK(got.complete);
  CHECK(got.warnings.empty());
  const busytime::scope_row& waited = row(got, "victim");
  CHECK(ns(waited.delay_causes->contention) == 9 * ms);
  CHECK(waited.streams.at(0).id == victim.id);
  CHECK(waited.streams.at(0).name == "victim");
  REQUIRE(waited.blockers.size() == 1);
  CHECK(waited.blockers[0].kernel == "fill");
  CHECK(waited.blockers[0].stream.id == hog.id);
  CHECK(waited.blockers[0].stream.name == "hog");
}

TEST_CASE_METHOD(churn, "causes do not depend on whether streams have rows of their own") {
  for (std::uint32_t i = 0; i < limit::streams; ++i) step("request", {++last_id});
  contend({1}, {2});
  const busytime::scope_row waited = row(finish(), "victim");
  CHECK(ns(waited.delay_causes->contention) == 9 * ms);
  CHECK(waited.blockers.at(0).kernel == "fill");
  CHECK(waited.blockers.at(0).stream.name == "(overflow)");
}

TEST_CASE_METHOD(churn, "100,000 short-lived streams keep their totals in flat memory") {
  const stream lasting = named("lasting");
  open("service");
  step("request", lasting);
  const stream early = named("early");
  const std::uint64_t ticket = step("first", early, close_note::ticket);
  note(stream_destroyed_note{early.key()});
  CHECK(growth(50000, [&] { short_lived_stream(); }) < 4 * flat);
  step("request", lasting);
  finish();
  const busytime::report got = finish();
  CHECK(got.warnings.empty());
  CHECK(got.streams.size() <= limit::streams);
  for (const char* path : {"service", "service/request"}) {
    const busytime::scope_row& each = row(got, path);
    CHECK(each.streams.front().name == "lasting");
    CHECK(ns(each.streams.front().busy) == 4 * us);
    CHECK(each.streams.back().name == "(destroyed)");
    std::uint64_t operations = 0;
    nanoseconds busy = 0;
    for (const busytime::stream_figures& part : each.streams) {
      operations += part.operations;
      busy += ns(part.busy);
    }
    CHECK(operations == each.operations);
    CHECK(busy == ns(each.busy));
  }
  CHECK(row(got, "service/request").operations == 100002);
  CHECK(got.streams.at(row(got, "service/first").slowest->slices.back().stream).name ==
        "(destroyed)");
  CHECK(analysis.measure(ticket).streams.at(0).name == "(destroyed)");
  CHECK(ns(analysis.measure(ticket).streams.at(0).busy) == 2 * us);
}

TEST_CASE_METHOD(churn, "work that is still queued in a destroyed stream keeps the stream's name") {
  const stream slow = named("slow");
  open("queued");
  const std::uint32_t queued = submit(slow);
  close();
  note(stream_destroyed_note{slow.key()});
  holds.push_back({origin, 0});
  thread = 1;
  for (int i = 0; i < 20000; ++i) short_lived_stream();
  deliver();
  ran(queued, slow, job, now, now + 1 * ms);
  deliver();
  CHECK(row(analysis.report(), "queued").streams.at(0).name == "slow");
}

TEST_CASE_METHOD(churn, "a reset makes room, even if nothing told of the streams' end") {
  const stream lasting = named("lasting");
  for (int round = 0; round < 3; ++round) {
    for (std::uint32_t i = 0; i <= limit::streams; ++i) step("request", {++last_id});
    REQUIRE(finish().warnings.size() == 1);
    note(reset_note{});
  }
  step("late", lasting);
  step("late", {++last_id});
  const busytime::report got = finish();
  CHECK(got.warnings.empty());
  CHECK(got.streams.size() <= limit::streams);
  CHECK(row(got, "late").streams.at(0).name == "lasting");
  CHECK(row(got, "late").streams.at(1).id == last_id);
}

TEST_CASE_METHOD(churn, "memory is flat while contexts come and go with their streams and events") {
  std::uint32_t context = 0;
  CHECK(growth(30000, [&] {
          const stream legacy{7, 0, leave_note::legacy, ++context};
          step("request", legacy);
          note(event_record_note{context, legacy.key()});
          note(context_destroyed_note{high_half(legacy.key())});
        }) < 8 * flat);
  const busytime::report got = finish();
  CHECK(got.warnings.empty());
  CHECK(ns(row(got, "request").busy) == 60000 * 2 * us);
}

TEST_CASE_METHOD(churn, "slices and blockers name their own stream or the destroyed ones' row") {
  test_analyzer with_timeline{{origin, true, false, false, true}};
  constexpr std::uint32_t count = 5000;
  const stream lasting = named("lasting");
  for (std::uint32_t i = 0; i < count; ++i) {
    const stream fresh{1000 + i};
    const nanoseconds began = now = (i + 1) * ms;
    launch(fresh, job, began + 5 * us, began + 100 * us);
    order(fresh, lasting);
    note(stream_destroyed_note{fresh.key()});
    open("consumer");
    launch(lasting, job, began + 100 * us, began + 110 * us);
    close();
    if (i % 50 == 49) with_timeline.ingest(next_batch());
  }
  const busytime::report got = with_timeline.report();
  std::uint32_t merged = 0, unmerged = 0;
  for (const busytime::slice& each : got.timeline->slices) {
    const busytime::stream_id& in = got.streams.at(each.stream);
    if (joined(got.scopes.at(each.scope).path) == "consumer") {
      REQUIRE(in.name == "lasting");
    } else if (in.name == "(destroyed)") {
      ++merged;
    } else {
      REQUIRE(in.id == 1000 + ns(each.start) / ms - 1);
      ++unmerged;
    }
  }
  CHECK(merged + unmerged == count);
  CHECK(unmerged >= limit::streams / 4);
  CHECK(unmerged <= limit::streams + limit::streams / 4);

  const busytime::scope_row& consumer = row(got, "consumer");
  nanoseconds blamed = 0;
  for (const busytime::blocker& each : consumer.blockers) {
    CHECK(each.stream.name != "lasting");
    blamed += ns(each.time);
  }
  CHECK(blamed == ns(consumer.delay_causes->dependency));
}

}  // namespace
}  // namespace sim
