// Planted waits, whose causes and blockers are known.
#include <busytime/detail/analysis/correlate/launches.hpp>

#include "simulator.hpp"
#include "support/catch.hpp"
#include "test_analyzer.hpp"

namespace sim {
namespace {

using busytime::cause;
using busytime::ordering;

constexpr stream own{1}, side{2}, third{3};
constexpr stream legacy{7, 0, leave_note::legacy}, blocking{8, 0, leave_note::blocking};

struct fixture : record_writer {
  work mine = kernel("mine"), small = kernel("small"), full = kernel("full", full_device);

  void in_scope(const char* name, stream into, work what, nanoseconds start, nanoseconds end) {
    open(name);
    launch(into, what, start, end);
    close();
  }
};

nanoseconds blamed(const busytime::figures& victim, const char* path, const char* kernel,
                   ordering via, stream where) {
  for (const busytime::blocker& each : victim.blockers) {
    const cause why = via == ordering::none ? cause::contention : cause::dependency;
    if (joined(each.path) == path && each.kernel == kernel && each.via == via &&
        each.cause == why && each.stream.id == where.id) {
      return ns(each.time);
    }
  }
  return 0;
}

Approx about(nanoseconds time) { return Approx(time).margin(10 * us); }

TEST_CASE_METHOD(fixture, "a sleep between two launches is a gap caused by the host") {
  const bool watched = GENERATE(false, true);
  if (watched) in_scope("bystander", side, GENERATE(false, true) ? small : full, 10 * us, 1 * ms);
  open("victim");
  launch(own, mine, 20 * us, 120 * us);
  now = 1100 * us;
  launch(own, mine, 1108 * us, 1208 * us);
  close();
  const busytime::scope_row victim = row(analyze(*this), "victim");
  CHECK(ns(victim.busy) == 200 * us);
  CHECK(ns(victim.gap_causes->host) == 983 * us);
  CHECK(ns(victim.gap_causes->launch) == 5 * us);
  CHECK(ns(victim.gaps) == 988 * us);
  for (const busytime::blocker& each : victim.blockers) CHECK(ns(each.in_gaps) == 0);
}

TEST_CASE_METHOD(fixture, "kernels back to back show only launch, even beside a full device") {
  in_scope("bystander", side, full, 5 * us, 5 * ms);
  open("victim");
  for (int i = 0; i < 10; ++i) launch(own, mine, (10 + 102 * i) * us, (110 + 102 * i) * us);
  close();
  const busytime::scope_row victim = row(analyze(*this), "victim");
  CHECK(ns(victim.gaps) == 18 * us);
  CHECK(ns(victim.gap_causes->launch) == 18 * us);
  CHECK(victim.blockers.empty());
}

TEST_CASE_METHOD(fixture, "a wait behind a stream's queue is shared out among what was in it") {
  in_scope("first", own, small, 10 * us, 1 * ms);
  open("second");
  launch(own, full, 1 * ms, 2 * ms);
  launch(own, full, 2 * ms, 4 * ms);
  close();
  now = 100 * us;
  in_scope("victim", own, mine, 4002 * us, 5 * ms);
  const busytime::scope_row victim = row(analyze(*this), "victim");
  CHECK(blamed(victim, "second", "full", ordering::stream, own) == 3 * ms);
  CHECK(blamed(victim, "first", "small", ordering::stream, own) == about(900 * us));
  CHECK(victim.blockers.size() == 2);
}

TEST_CASE_METHOD(fixture, "an event wait names the kernel before the event, and no bystander") {
  in_scope("bystander", third, GENERATE(false, true) ? small : full, 10 * us, 2 * ms);
  in_scope("blocker", side, small, 10 * us, 2010 * us);
  order(side, own);
  in_scope("after the event", side, small, 2011 * us, 2012 * us);
  in_scope("victim", own, mine, 2015 * us, 2100 * us);
  const busytime::scope_row victim = row(analyze(*this), "victim");
  CHECK(blamed(victim, "blocker", "small", ordering::event, side) == about(2 * ms));
  CHECK(victim.blockers.size() == 1);
}

TEST_CASE_METHOD(fixture, "an event of a whole context orders all its streams") {
  const stream context{busytime::detail::all_streams};
  in_scope("blocker", side, small, 10 * us, 2010 * us);
  GENERATE(false, true) ? order(context, own) : order(side, context);
  in_scope("victim", own, mine, 2015 * us, 2100 * us);
  CHECK(blamed(row(analyze(*this), "victim"), "blocker", "small", ordering::event, side) ==
        about(2 * ms));
}

TEST_CASE_METHOD(fixture, "a wait for a destroyed or unrecorded event orders nothing") {
  in_scope("suspect", side, small, 10 * us, 2 * ms);
  note(event_record_note{5, side.key()});
  note(event_destroy_note{5});
  note(event_wait_note{GENERATE(5U, 6U), own.key()});
  in_scope("victim", own, mine, 2005 * us, 2100 * us);
  const busytime::scope_row victim = row(analyze(*this), "victim");
  CHECK(victim.blockers.empty());
  CHECK(ns(victim.delay_causes->other) > 1900 * us);
}

TEST_CASE_METHOD(fixture, "the legacy default stream and blocking streams wait for each other") {
  const bool forth = GENERATE(false, true);
  const stream first = forth ? legacy : blocking;
  in_scope("blocker", first, small, 10 * us, 2010 * us);
  in_scope("victim", forth ? blocking : legacy, mine, 2015 * us, 2100 * us);
  in_scope("exempt", own, mine, 2015 * us, 2100 * us);
  const busytime::report got = analyze(*this);
  CHECK(blamed(row(got, "victim"), "blocker", "small", ordering::default_stream, first) ==
        about(2 * ms));
  CHECK(row(got, "exempt").blockers.empty());
  CHECK(row(got, forth ? "blocker" : "victim").streams.at(0).name == "default");
}

TEST_CASE_METHOD(fixture, "a kernel that fills the device is contention, on that device only") {
  out.stream_names.push_back({side.key(), "side"});
  in_scope("hog", side, full, 10 * us, 3010 * us);
  in_scope("bystander", third, small, 8 * us, 3010 * us);
  in_scope("victim", own, mine, 3012 * us, 3100 * us);
  in_scope("elsewhere", {1, 1}, kernel("mine", 1000, 1), 3012 * us, 3100 * us);
  in_scope("copy", {4}, copy("HtoD", 100), 3012 * us, 3100 * us);
  const busytime::report got = analyze(*this);
  CHECK(blamed(row(got, "victim"), "hog", "full", ordering::none, side) == about(3 * ms));
  CHECK(row(got, "victim").blockers.at(0).stream.name == "side");
  CHECK(row(got, "victim").blockers.size() == 1);
  CHECK(row(got, "elsewhere").blockers.empty());
  CHECK(row(got, "copy").blockers.empty());
}

TEST_CASE_METHOD(fixture, "a copy contends with copies of its own direction") {
  const work up = copy("HtoD", 1000);
  in_scope("upload", side, up, 10 * us, 2010 * us);
  in_scope("download", third, copy("DtoH", 1000), 8 * us, 2010 * us);
  in_scope("victim", own, up, 2012 * us, 2100 * us);
  const busytime::scope_row victim = row(analyze(*this), "victim");
  CHECK(blamed(victim, "upload", "[copy HtoD]", ordering::none, side) == about(2 * ms));
  CHECK(victim.blockers.size() == 1);
}

TEST_CASE_METHOD(fixture, "three causes in one gap each get their part") {
  in_scope("blocker", side, small, 10 * us, 3 * ms);
  in_scope("hog", third, full, 2 * ms, 6 * ms);
  open("victim");
  launch(own, mine, 20 * us, 100 * us);
  now = 1100 * us;
  order(side, own);
  launch(own, mine, 6002 * us, 6100 * us);
  close();
  const busytime::causes gaps = *row(analyze(*this), "victim").gap_causes;
  CHECK(ns(gaps.host) == about(1 * ms));
  CHECK(ns(gaps.dependency) == about(1900 * us));
  CHECK(ns(gaps.contention) == 3 * ms);
  CHECK(ns(gaps.launch) == 2 * us);
  CHECK(ns(gaps.other) == 0);
}

TEST_CASE_METHOD(fixture, "host time names blocking calls and module loading") {
  open("victim");
  launch(own, mine, 10 * us, 100 * us);
  now = 2200 * us;
  note(blocked_note{origin + 200 * us, text("cuMemAlloc")});
  note(enter_note{0, text("cuLaunchKernel"), ++correlation,
                  enter_note::submits | enter_note::kernels});
  now += 300 * ms - 1;
  note(leave_note{own.key(), 0, leave_note::loaded});
  ran(correlation, own, mine, now + 5 * us, now + 65 * us);
  close();
  const busytime::scope_row victim = row(analyze(*this), "victim");
  CHECK(ns(victim.busy) == 150 * us);
  CHECK(ns(victim.loading) == 300 * ms);
  REQUIRE(victim.host_stalls.size() == 2);
  CHECK(victim.host_stalls[0].call == "module loading");
  CHECK(ns(victim.host_stalls[0].time) == 300 * ms);
  CHECK(victim.host_stalls[1].call == "cuMemAlloc");
  CHECK(ns(victim.host_stalls[1].time) == 2 * ms);
}

TEST_CASE_METHOD(fixture, "a blocking copy waited for the work before it, and not for the host") {
  in_scope("blocker", own, small, 10 * us, 5010 * us);
  open("victim");
  ran(submit(own, enter_note::submits, 6 * ms, 0, "cuMemcpyDtoH"), own, copy("DtoH", 8), 5015 * us,
      6 * ms);
  close();
  const busytime::scope_row victim = row(analyze(*this), "victim");
  CHECK(blamed(victim, "blocker", "small", ordering::stream, own) == about(5 * ms));
  CHECK(ns(victim.copies.at(0).host) == 6 * ms);
}

TEST_CASE_METHOD(fixture, "shared time names the kernels of others, and leaves out copies") {
  in_scope("collective", side, small, 50 * us, 400 * us);
  in_scope("upload", third, copy("HtoD", 8), 10 * us, 1 * ms);
  open("victim");
  launch(own, mine, 100 * us, 1 * ms);
  in_scope("inner", {4}, mine, 800 * us, 900 * us);
  close();
  const busytime::report got = analyze(*this);
  CHECK(ns(row(got, "victim").shared) == 300 * us);
  CHECK(joined(row(got, "victim").shared_with.at(0).path) == "collective");
  CHECK(ns(row(got, "victim/inner").shared) == 100 * us);
  CHECK(joined(row(got, "victim/inner").shared_with.at(0).path) == "victim");
}

TEST_CASE_METHOD(fixture, "a ticket has no shared time while a neighbour's record may come") {
  const std::uint32_t neighbour = submit(side);
  const nanoseconds left = origin + now - 1;
  thread = 1;
  open("victim");
  launch(own, mine, 20 * us, 100 * us);
  const std::uint64_t ticket = close(close_note::ticket);
  out.holds.push_back({left, 0});
  test_analyzer analysis;
  analysis.ingest(next_batch());
  CHECK(ns(analysis.measure(ticket).busy) == 80 * us);
  CHECK_FALSE(analysis.measure(ticket).shared);
  CHECK_THAT(analysis.measure(ticket).reason, Catch::Matchers::ContainsSubstring("shared"));
  ran(neighbour, side, small, 60 * us, 1 * ms);
  analysis.ingest(next_batch());
  CHECK(ns(analysis.measure(ticket).shared) == 40 * us);
}

TEST_CASE("the search for a kernel in another stream agrees with looking at every launch") {
  for (std::uint64_t seed = 0; seed < seeds(); ++seed) {
    random_source random{seed};
    busytime::detail::launch_table launches;
    std::uint64_t into = 1;
    for (nanoseconds time = 1; time < 100; ++time) {
      const auto thread = random.below<std::uint16_t>(3);
      const std::uint8_t flags = random.one_in(4) ? enter_note::submits : enter_note::kernels;
      if (random.one_in(20)) into = 3 - into;
      launches.end_api_call(thread, time, into);
      const enter_note call{0, 0, static_cast<std::uint32_t>(time), flags};
      launches.enter({time, thread, call}).has_records = !random.one_in(8);
      const nanoseconds before = random.between(0, time + 2);
      bool expected = false;
      launches.for_each([&](const busytime::detail::launch& each) {
        expected |= each.flags == enter_note::kernels && !each.has_records && each.left != never &&
                    each.entered < before && each.stream != into;
      });
      REQUIRE(launches.awaits_kernel_outside(into, before) == expected);
    }
  }
}

TEST_CASE_METHOD(fixture, "the slowest call's slices cover it from its launch to its end") {
  in_scope("step", own, mine, 10 * us, 20 * us);
  now = 1 * ms;
  open("step");
  launch(own, mine, 1010 * us, 1100 * us);
  now = 2 * ms;
  launch(own, small, 2010 * us, 2100 * us);
  close();
  const busytime::report got = analyze(*this, {origin, true, false, false, true});
  const busytime::slowest_call slowest = row(got, "step").slowest.value();
  CHECK(ns(slowest.span) == 1090 * us);
  CHECK(ns(slowest.slices.at(0).start) == 1 * ms + 1);
  for (std::size_t i = 1; i < slowest.slices.size(); ++i) {
    CHECK(slowest.slices[i].start == slowest.slices[i - 1].end);
  }
  CHECK(ns(slowest.slices.back().end) == 2100 * us);
  CHECK(got.names.at(slowest.slices.back().name) == "small");
  CHECK(got.timeline.value().ranges.size() == 2);
  CHECK(got.timeline->slices.size() == slowest.slices.size() + 3);
}

}  // namespace
}  // namespace sim
