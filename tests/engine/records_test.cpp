// Records that go wrong: the loss is counted and explained, and the other figures stay right.
#include <thread>

#include "rig.hpp"

namespace rig {
namespace {

/// Waits for the call, so that a fault in a later one can't touch it.
template <class Work>
busytime::measurement measure(const char* name, Work work) {
  busytime::scope call{name};
  work();
  return call.stop().get();
}

void check_sound_call(const char* name) {
  const busytime::measurement sound = measure(name, [] { fake::kernel({5us}); });
  CAPTURE(name, sound.reason);
  CHECK(sound.complete);
  CHECK(ns(sound.busy) == 5000);
}

/// Runs `work`, which must spoil its call, between two sound calls.
template <class Work>
busytime::report spoil(Work work) {
  check_sound_call("before");
  const busytime::measurement spoilt = measure("spoilt", work);
  CHECK_FALSE(spoilt.complete);
  CHECK_FALSE(spoilt.reason.empty());
  CHECK(ns(spoilt.busy) != 0);
  check_sound_call("after");

  busytime::report report = busytime::collect();
  CHECK_FALSE(report.complete);
  CHECK_FALSE(row(report, "spoilt").reason.empty());
  CHECK(ns(row(report, "before").busy) == 5000);
  CHECK(ns(row(report, "after").busy) == 5000);
  return report;
}

busytime::report lose_one_of_three(fake::fate fate) {
  return spoil([fate] {
    fake::kernel({2us});
    fake::kernel({3us, fate});
    fake::kernel({4us});
  });
}

}  // namespace

TEST_CASE("a dropped record is counted, and a reset clears the loss") {
  if (ran_in_child(fake_gpu())) return;
  const busytime::report report = lose_one_of_three(fake::fate::dropped);
  CHECK(report.lost.dropped == 1);
  CHECK_THAT(report.reason, ContainsSubstring("dropped"));
  busytime::reset();
  check_sound_call("afresh");
  CHECK(busytime::collect().complete);
}

TEST_CASE("a dropped copy is counted even if no buffer comes with it") {
  if (ran_in_child(fake_gpu())) return;
  CHECK(spoil([] { fake::fill({3us, fake::fate::dropped}, 64); }).lost.dropped == 1);
}

TEST_CASE("a record that another client took is missed") {
  if (ran_in_child(fake_gpu())) return;
  const busytime::report report = spoil([] { fake::kernel({3us, fake::fate::taken}); });
  CHECK(report.lost.dropped == 1);
  CHECK_THAT(report.reason, ContainsSubstring("another CUPTI client"));
}

TEST_CASE("a record with zero or inverted times is counted as untimed") {
  if (ran_for_each(fake_gpu(), "TIMES", {"zero", "inverted"})) return;
  const busytime::report report =
      lose_one_of_three(variable("TIMES") == "zero" ? fake::fate::untimed : fake::fate::inverted);
  CHECK(report.lost.untimed == 1);
  CHECK_THAT(report.reason, ContainsSubstring("no usable times"));
  CHECK(ns(row(report, "spoilt").sum) == 6000);
}

TEST_CASE("a record of an unknown kind is counted, and the walk goes on") {
  if (ran_in_child(fake_gpu())) return;
  const busytime::report report = lose_one_of_three(fake::fate::unknown_kind);
  CHECK(report.lost.unknown == 1);
  CHECK(ns(row(report, "spoilt").sum) == 6000);
}

TEST_CASE("a record that comes twice is counted once") {
  if (ran_in_child(fake_gpu())) return;
  const busytime::measurement twice = measure("twice", [] {
    fake::kernel({3us, fake::fate::duplicated});
  });
  CHECK(twice.operations == 1);
  CHECK(ns(twice.sum) == 3000);
  const busytime::report report = busytime::collect();
  CHECK(report.lost.duplicated == 1);
  CHECK(report.kernels.at(0).calls == 1);
}

TEST_CASE("a record that comes after its call was settled is charged to no other") {
  if (ran_in_child(fake_gpu())) return;
  lose_one_of_three(fake::fate::late);
  const busytime::measurement bystander = measure("bystander", [] {
    fake::deliver_late();
    fake::kernel({5us});
  });
  CHECK(ns(bystander.sum) == 5000);
  const busytime::report report = busytime::collect();
  CHECK(report.lost.late == 1);
  CHECK_THAT(report.reason, ContainsSubstring("late"));
}

TEST_CASE("correlation ids that wrap keep their scopes") {
  if (ran_in_child(fake_gpu())) return;
  fake::hold_buffers(true);
  for (const char* name : {"first round", "second round"}) {
    BUSYTIME_SCOPE(name);
    fake::set_next_correlation(UINT32_MAX - 5);
    for (int i = 0; i < 10; ++i) fake::kernel({name[0] == 'f' ? 2us : 3us});
    std::this_thread::sleep_for(30ms);
  }
  fake::hold_buffers(false);
  const busytime::report report = busytime::collect();
  CHECK(report.complete);
  CHECK(ns(row(report, "first round").busy) == 20000);
  CHECK(ns(row(report, "second round").busy) == 30000);
}

TEST_CASE("a call across a step of the clock is incomplete, and later ones are right") {
  if (ran_for_each(fake_gpu(), "STEP_MS", {"5", "-5", "3600000", "-3600000"})) return;
  const busytime::report report = spoil([] {
    fake::hold_buffers(true);
    fake::kernel({2us});
    fake::step_clock(std::chrono::milliseconds{std::stol(variable("STEP_MS"))});
    fake::kernel({2us});
    fake::hold_buffers(false);
  });
  CHECK(report.lost.untimed > 0);
  CHECK_THAT(report.reason, ContainsSubstring("clock"));
}

TEST_CASE("records that CUPTI still holds when a step of the clock is seen have no times") {
  if (ran_for_each(fake_gpu(), "STEP_MS", {"5", "-5"})) return;
  const busytime::report report = spoil([] {
    fake::hold_buffers(true);
    fake::kernel({2us});
    fake::step_clock(std::chrono::milliseconds{std::stol(variable("STEP_MS"))});
    static_cast<void>(busytime::snapshot());
    std::this_thread::sleep_for(20ms);  // so that no time lies in the future
    fake::hold_buffers(false);
  });
  CHECK(report.lost.untimed == 1);
  CHECK_THAT(report.reason, ContainsSubstring("clock"));
}

TEST_CASE("when CUPTI detaches itself what came before is kept, and the rest is absent") {
  if (ran_in_child(fake_gpu())) return;
  check_sound_call("before");
  fake::hold_buffers(true);
  const busytime::measurement during = measure("during", [] {
    fake::kernel({2us});
    fake::detach("out of luck");
  });
  const busytime::measurement after = measure("after", [] { fake::kernel({2us}); });
  for (const busytime::measurement& result : {during, after}) {
    CHECK_FALSE(result.complete);
    CHECK(ns(result.busy) == -1);
    CHECK_THAT(result.reason, ContainsSubstring("out of luck"));
  }
  const busytime::report report = busytime::collect();
  CHECK_FALSE(report.complete);
  CHECK_THAT(report.reason, ContainsSubstring("detached") && ContainsSubstring("out of luck"));
  CHECK(report.lost.dropped == 1);
  CHECK(ns(row(report, "before").busy) == 5000);
  CHECK(ns(row(report, "after").busy) == -1);
  busytime::reset();
  CHECK_FALSE(busytime::collect().complete);
}

TEST_CASE("too many records held back are forced out, with a warning") {
  if (ran_in_child(fake_gpu())) return;
  constexpr std::uint64_t launches = 100'000;
  fake::hold_buffers(true);
  {
    BUSYTIME_SCOPE("held");
    for (std::uint64_t i = 0; i < launches; ++i) fake::kernel({});
  }
  const busytime::report report = busytime::collect(busytime::duration{2min});
  CHECK(warnings_with(report, "held back too many records") == 1);
  CHECK(row(report, "held").operations == launches);
}

}  // namespace rig
