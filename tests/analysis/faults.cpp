// Whatever is lost is counted, and no figure is silently wrong.
#include <busytime/detail/records/losses.hpp>
#include <tuple>

#include "simulator.hpp"
#include "support/catch.hpp"
#include "test_analyzer.hpp"

namespace sim {
namespace {

TEST_CASE("losses are named in one order, and only some make a report incomplete") {
  loss_set lost;
  busytime::report result;
  const auto concluded = [&] {
    lost.conclude(result);
    return std::tuple{result.complete, result.only_pending, result.reason};
  };
  lost.add_count(loss::dropped, 0);
  CHECK(concluded() == std::tuple{true, false, ""});
  lost.add(loss::untraced, "no CUPTI");
  CHECK(concluded() == std::tuple{true, false, "no CUPTI"});
  lost.add_count(loss::pending, 2);
  CHECK(concluded() == std::tuple{false, true, "no CUPTI; 2 launches are pending"});
  lost.add(loss::tracing_lost);
  CHECK(concluded() == std::tuple{false, false, "no CUPTI; 2 launches are pending"});
  lost.add(loss::window_never_opened);
  lost.add(loss::capture, "first");
  lost.add(loss::capture, "second");
  CHECK(lost.words_of_losses() == "first; second; 2 launches are pending; the window never opened");
}

using Catch::Matchers::ContainsSubstring;

constexpr stream own{1}, side{2};

struct fixture : record_writer {
  work job = kernel("job");
  test_analyzer analysis;

  void deliver() { analysis.ingest(next_batch()); }
  busytime::report finish() {
    now += 100 * ms;
    deliver();
    return analysis.report();
  }
  void sound_call() {
    open("sound");
    launch(side, job, now + 10 * us, now + 110 * us);
    close();
    deliver();
  }
};

TEST_CASE_METHOD(fixture, "a record without usable times is counted, and its busy time is absent") {
  sound_call();
  open("hurt");
  launch(own, job, 0, 0);
  const std::uint64_t ticket = close(close_note::ticket);
  using times = std::pair<nanoseconds, nanoseconds>;
  std::tie(out.operations[0].start, out.operations[0].end) =
      GENERATE(times{0, 0}, times{origin + 1 * ms, 0}, times{0, origin + 1 * ms},
               times{origin + 2 * ms, origin + 1 * ms}, times{origin + 1 * ms, INT64_MAX},
               times{origin - 60000 * ms, origin - 59999 * ms});
  const busytime::report got = finish();
  CHECK(got.lost.untimed == 1);
  CHECK_FALSE(got.complete);
  CHECK_FALSE(row(got, "hurt").busy);
  CHECK_THAT(row(got, "hurt").reason, ContainsSubstring("lost records"));
  CHECK(ns(row(got, "sound").busy) == 100 * us);
  CHECK(row(got, "sound").reason.empty());
  CHECK_FALSE(analysis.measure(ticket).complete);
  CHECK_FALSE(analysis.measure(ticket).busy);
}

TEST_CASE_METHOD(fixture, "a missing record marks its calls, whether or not CUPTI admits to it") {
  sound_call();
  open("outer");
  open("hurt");
  launch(own, job, now + 10 * us, now + 20 * us);
  submit(own);
  close();
  close();
  out.dropped = GENERATE(0U, 1U);
  const busytime::report got = finish();
  CHECK(got.lost.dropped == 1);
  CHECK_FALSE(got.complete);
  CHECK_THAT(row(got, "outer").reason, ContainsSubstring("lost records"));
  CHECK_FALSE(row(got, "outer/hurt").busy_per_call);
  CHECK(row(got, "sound").reason.empty());
}

TEST_CASE_METHOD(fixture, "one damaged replay does not taint the later ones") {
  note(graph_created_note{1});
  open("layer");
  note(node_created_note{pair_key(1, 0)});
  close();
  const bool scoped = GENERATE(false, true);
  if (scoped) open("main");
  for (int i = 0; i < 3; ++i) {
    const std::uint32_t id = submit(own, enter_note::submits | enter_note::kernels, launch_time, 1);
    ran(id, own, job, now + 10 * us, now + 20 * us, pair_key(1, 0));
    out.dropped = i == 0 ? 1 : 0;
    deliver();
  }
  CHECK(row(finish(), scoped ? "main/layer" : "layer").reason == "1 call with lost records");
}

TEST_CASE_METHOD(fixture, "a launch that failed, or a copy of nothing, lacks no record") {
  open("fine");
  submit({1, 0, leave_note::nothing});
  submit(own, enter_note::submits);
  close();
  const busytime::report got = finish();
  CHECK(got.complete);
  CHECK(ns(row(got, "fine").busy) == 0);
}

TEST_CASE("records that come twice are counted once") {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const simulation run = simulate(seed, 500);
    batch doubled = run.records;
    for (std::size_t i = 0; i < run.records.operations.size(); i += 3) {
      doubled.operations.push_back(run.records.operations[i]);
    }
    test_analyzer once, twice;
    once.ingest(run.records);
    for (const batch& next : deliver(doubled, seed)) twice.ingest(next);
    const busytime::report want = once.report(), got = twice.report();
    CAPTURE(seed);
    CHECK(got.complete);
    CHECK(got.lost.duplicated > 0);
    for (const busytime::scope_row& each : want.scopes) {
      const busytime::scope_row& same = row(got, joined(each.path).c_str());
      REQUIRE(same.operations == each.operations);
      REQUIRE(same.sum == each.sum);
      REQUIRE(same.shared == each.shared);
    }
  }
}

TEST_CASE_METHOD(fixture,
                 "a record that comes after its launch was let go is reported as left out") {
  open("copy");
  const std::uint32_t id = submit(own, enter_note::submits);
  close();
  finish();
  ran(id, own, copy("HtoD", 8), 10 * us, 20 * us);
  const busytime::report got = finish();
  CHECK(got.lost.late == 1);
  CHECK_FALSE(got.complete);
  CHECK_THAT(got.reason, ContainsSubstring("left out"));
}

TEST_CASE_METHOD(fixture, "a call that was under way when tracing began is no loss") {
  ran(correlation, own, job, 1 * us, 2 * us);
  sound_call();
  const busytime::report got = finish();
  CHECK(got.complete);
  CHECK(got.devices.at(0).operations == 1);
}

TEST_CASE_METHOD(fixture, "an unnoted call is no loss if a noted one has an earlier id") {
  thread = 1;
  launch(own, job, 10 * us, 20 * us);
  ran(++correlation, side, job, 12 * us, 14 * us);
  launch(own, job, 30 * us, 40 * us);
  const busytime::report got = finish();
  CHECK(got.complete);
  CHECK(got.devices.at(0).operations == 2);
}

TEST_CASE_METHOD(fixture, "a record that comes before its call returns is kept") {
  open("copy");
  note(enter_note{0, text("cuMemcpyDtoH"), ++correlation, enter_note::submits});
  ran(correlation, own, copy("DtoH", 8), 10 * us, 20 * us);
  CHECK(finish().lost.pending == 1);
  note(leave_note{own.key(), 0, leave_note::legacy});
  close();
  const busytime::scope_row got = row(finish(), "copy");
  CHECK(ns(got.busy) == 10 * us);
  CHECK(got.streams.at(0).name == "default");
}

TEST_CASE_METHOD(fixture, "two launches whose ids have wrapped into one get their own records") {
  open("old");
  const std::uint32_t id = submit(own);
  close();
  now = 1000 * ms;
  thread = 1;
  --correlation;
  open("new");
  launch(side, job, 1001 * ms, 1002 * ms);
  close();
  if (GENERATE(false, true)) {
    out.holds.push_back({origin, 0});
    deliver();
  }
  ran(id, own, job, 1 * ms, 2001 * ms);
  const busytime::report got = finish();
  CHECK(got.complete);
  CHECK(ns(row(got, "old").busy) == 2000 * ms);
  CHECK(ns(row(got, "new").busy) == 1 * ms);
}

TEST_CASE_METHOD(fixture, "a start that precedes its launch by a little gives no negative time") {
  now = 1 * ms;
  open("skewed");
  launch(own, job, 900 * us, 950 * us);
  launch(own, job, 960 * us, 990 * us);
  close();
  const busytime::scope_row got = row(finish(), "skewed");
  CHECK(ns(got.busy) == 80 * us);
  CHECK(ns(got.delay) == 0);
  CHECK(ns(got.gap_causes->host) == 10 * us);
  CHECK(ns(got.gap_causes->total()) == 10 * us);
}

TEST_CASE_METHOD(fixture, "when the clock steps back, times stay positive and the report says so") {
  now = 5000 * ms;
  open("across");
  sound_call();
  finish();
  now = 1000 * ms;
  sound_call();
  const std::uint64_t ticket = close(close_note::ticket);
  const busytime::report got = finish();
  CHECK_FALSE(got.complete);
  CHECK(got.lost.late == 1);
  CHECK(ns(row(got, "across/sound").busy) == 200 * us);
  CHECK_FALSE(row(got, "across").reason.empty());
  CHECK(ns(analysis.measure(ticket).host) == 0);
}

TEST_CASE_METHOD(fixture, "after tracing is lost, earlier figures stay and later ones are absent") {
  sound_call();
  note(tracing_lost_note{});
  open("later");
  const std::uint64_t ticket = close(close_note::ticket);
  const busytime::report got = finish();
  CHECK_FALSE(got.complete);
  CHECK(ns(row(got, "sound").busy) == 100 * us);
  CHECK_FALSE(row(got, "later").busy);
  CHECK_FALSE(analysis.measure(ticket).busy);
}

TEST_CASE_METHOD(fixture, "a pause does not hide the loss of a record from before it") {
  open("before");
  submit(own);
  close();
  note(pause_note{pause_note::listening});
  const busytime::report got = finish();
  CHECK_FALSE(got.complete);
  CHECK_FALSE(row(got, "before").busy);
  CHECK(got.lost.dropped == 1);
  CHECK(ns(got.wall - got.observed) > 99 * ms);
}

TEST_CASE_METHOD(fixture, "records of launches that a pause did not hear are no loss") {
  correlation = GENERATE(1000U, UINT32_MAX - 5000);
  sound_call();
  note(pause_note{});
  const std::uint32_t unnoted = correlation + 1;
  ran(unnoted, own, job, now + 10 * us, now + 20 * us);
  deliver();
  correlation += 10000;
  note(resume_note{});
  sound_call();
  ran(unnoted + 1, own, job, now + 10 * us, now + 20 * us);
  ran(unnoted + 9999, own, job, now + 30 * us, now + 40 * us);
  const busytime::report got = finish();
  CHECK(got.complete);
  CHECK(got.devices.at(0).operations == 2);

  ran(correlation + 1, own, job, now + 10 * us, now + 20 * us);
  CHECK(finish().lost.late == 1);
}

TEST_CASE_METHOD(fixture, "a reset forgets losses, also of the work that was in flight") {
  open("main");
  submit(own);
  launch(own, job, 20 * us, 10 * us);
  note(reset_note{});
  sound_call();
  close();
  const busytime::report got = finish();
  CHECK(got.complete);
  CHECK(row(got, "main").reason.empty());
  CHECK(ns(row(got, "main").busy) == 100 * us);
}

TEST_CASE_METHOD(fixture, "a ticket that is open across a reset is incomplete, and never reads 0") {
  open("across");
  launch(own, job, 10 * us, 1010 * us);
  if (GENERATE(false, true)) finish();
  note(reset_note{});
  const bool goes_on = GENERATE(false, true);
  if (goes_on) launch(own, job, now + 2 * ms, now + 4 * ms);
  const std::uint64_t ticket = close(close_note::ticket);
  CHECK(finish().complete);
  const busytime::measurement got = analysis.measure(ticket);
  CHECK_FALSE(got.complete);
  CHECK_THAT(got.reason, ContainsSubstring("reset()"));
  REQUIRE(got.busy.has_value() == goes_on);
  if (goes_on) CHECK(ns(got.busy) == 2 * ms);
}

TEST_CASE_METHOD(fixture, "a ticket whose work is in flight at a reset has the whole call") {
  open("outer");
  open("before");
  launch(own, job, 10 * us, 1010 * us);
  const std::uint32_t in_flight = submit(own);
  const std::uint64_t ticket = close(close_note::ticket);
  out.holds.push_back({origin, 0});
  deliver();
  note(reset_note{});
  ran(in_flight, own, job, 2 * ms, 4 * ms);
  CHECK(finish().find("outer/before") == nullptr);
  CHECK(analysis.measure(ticket).complete);
  CHECK(ns(analysis.measure(ticket).busy) == 3 * ms);
}

TEST_CASE_METHOD(fixture, "a closed ticket that is still adopted at a reset is incomplete") {
  open("lent");
  launch(own, job, 10 * us, 1010 * us);
  const position token = current();
  thread = 1;
  adopt(token);
  thread = 0;
  const std::uint64_t ticket = close(close_note::ticket);
  note(reset_note{});
  thread = 1;
  close();
  finish();
  CHECK_FALSE(analysis.measure(ticket).complete);
  CHECK_FALSE(analysis.measure(ticket).busy);
}

TEST_CASE_METHOD(fixture, "scopes that close out of order, twice or never keep their work") {
  const std::uint64_t outer = open("outer");
  open("inner");
  thread = 1;
  note(close_note{outer});
  note(close_note{outer, close_note::ticket});
  thread = 0;
  launch(own, job, 10 * us, 20 * us);
  note(thread_end_note{});
  const busytime::report got = finish();
  CHECK(row(got, "outer").calls == 1);
  CHECK(ns(row(got, "outer").busy) == 10 * us);
  CHECK(row(got, "outer/inner").open_calls == 0);
  REQUIRE(got.warnings.size() == 1);
  CHECK_THAT(got.warnings[0], ContainsSubstring("\"inner\" was still open"));
}

TEST_CASE_METHOD(fixture, "records of unknown kinds are counted") {
  out.unknown = 3;
  CHECK(finish().lost.unknown == 3);
}

}  // namespace
}  // namespace sim
