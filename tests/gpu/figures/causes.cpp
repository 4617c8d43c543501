#include <filesystem>

#include "../rig/jit.hpp"
#include "../rig/plants.hpp"
#include "fixture.hpp"
#include "support/child.hpp"
#include "support/files.hpp"

namespace gpu {
namespace {

using busytime::cause;
using busytime::ordering;

/// The causes of the gaps, checking that they and those of the delay leave nothing over.
busytime::causes gap_causes(const busytime::figures& of) {
  REQUIRE((of.gap_causes && of.delay_causes));
  CHECK(ns(of.gap_causes->total()) == ns(of.gaps));
  CHECK(ns(of.delay_causes->total()) == ns(of.delay));
  return *of.gap_causes;
}

/// The blocker that cost most, among those with this cause.
busytime::blocker chief_blocker(const busytime::figures& of, cause why) {
  for (const busytime::blocker& each : of.blockers) {
    if (each.cause == why) return each;
  }
  return {};
}

void check_dependency(const std::string& name, ordering via) {
  const busytime::scope_row found = row(whole_report(), name);
  const double planted = us(take_truth().of(name + " blocker").busy());
  INFO(describe(found));
  const busytime::causes gaps = gap_causes(found);
  CHECK(us(gaps.dependency) >= 0.9 * planted);
  CHECK(us(gaps.contention) == 0);
  const busytime::blocker blocker = chief_blocker(found, cause::dependency);
  CHECK(joined(blocker.path) == name + " blocker");
  CHECK_THAT(blocker.kernel, has("spin_kernel"));
  CHECK(blocker.via == via);
  CHECK(us(blocker.in_gaps) == within{planted, 0.1 * planted});
}

TEST_CASE_METHOD(traced, "a sleep is the host's doing, whatever else runs", "[causes]") {
  const bool bystander = GENERATE(false, true);
  gate closed;
  if (bystander) start_bystander(closed);
  plant_sleep("sleep");
  closed.open();
  const busytime::scope_row found = row(whole_report(), "sleep");
  INFO("bystander " << bystander << ": " << describe(found));
  const busytime::causes gaps = gap_causes(found);
  CHECK(us(gaps.host) >= 0.9 * us(take_truth().of("sleep").gaps()));
  CHECK(us(gaps.contention) == 0);
  CHECK(us(gaps.dependency) == 0);
}

TEST_CASE_METHOD(traced, "a millisecond between two short kernels is a host gap", "[causes]") {
  std::vector<double> host_shares;
  for (int i = 0; i < 9; ++i) {
    busytime::scope call{"pair"};
    spin(stream(), 100us, "pair");
    std::this_thread::sleep_for(1ms);
    spin(stream(), 100us, "pair");
    const busytime::measurement m = call.stop().get();
    const truth real = take_truth();
    INFO(describe(m));
    CHECK(us(m.busy) == near(real.busy(), 2));
    CHECK(us(m.gaps) == near(real.gaps(), 2));
    host_shares.push_back(gap_causes(m).host / real.gaps());
  }
  CAPTURE(host_shares);
  CHECK(median(host_shares) >= 0.9);
}

TEST_CASE_METHOD(traced, "an event wait is a dependency, whatever else runs", "[causes]") {
  const bool bystander = GENERATE(false, true);
  CAPTURE(bystander);
  gate closed;
  if (bystander) start_bystander(closed);
  plant_event_wait("event");
  closed.open();
  check_dependency("event", ordering::event);
}

TEST_CASE_METHOD(traced, "the legacy default stream waits for blocking streams", "[causes]") {
  plant_default_stream("legacy", blocking_stream(), cudaStreamLegacy);
  check_dependency("legacy", ordering::default_stream);
}

TEST_CASE_METHOD(traced, "a blocking stream waits for the legacy default stream", "[causes]") {
  plant_default_stream("blocking", cudaStreamLegacy, blocking_stream());
  check_dependency("blocking", ordering::default_stream);
}

TEST_CASE_METHOD(traced, "earlier work in the stream is a dependency of the delay", "[causes]") {
  gate start;
  start.hold_now(stream());
  {
    BUSYTIME_SCOPE("earlier");
    spin(stream(), 20ms, "earlier");
  }
  busytime::scope call{"later"};
  spin(stream(), 100us);
  const busytime::ticket ticket = call.stop();
  start.open();
  const busytime::measurement m = ticket.get();
  const double planted = us(take_truth().busy());
  INFO(describe(m));
  gap_causes(m);
  CHECK(us(m.delay_causes->dependency) >= 0.9 * planted);
  const busytime::blocker blocker = chief_blocker(m, cause::dependency);
  CHECK(joined(blocker.path) == "earlier");
  CHECK(blocker.via == ordering::stream);
  CHECK(us(blocker.in_gaps) == 0);
}

TEST_CASE_METHOD(traced, "a kernel that fills the SMs is contention", "[causes]") {
  const double planted = us(plant_contention("crowded"));
  const busytime::scope_row found = row(whole_report(), "crowded");
  INFO(describe(found));
  CHECK(planted > 5000);
  const busytime::causes gaps = gap_causes(found);
  CHECK(us(gaps.contention) >= 0.9 * planted);
  CHECK(us(gaps.contention) <= 1.01 * us(take_truth().of("crowded blocker").busy()));
  const busytime::blocker blocker = chief_blocker(found, cause::contention);
  CHECK(joined(blocker.path) == "crowded blocker");
  CHECK_THAT(blocker.kernel, has("fill_kernel"));
  CHECK(blocker.stream.name.value_or("") == "side");
  CHECK(us(blocker.time) >= 0.9 * planted);
}

TEST_CASE_METHOD(traced, "three causes in one scope are told apart", "[causes]") {
  const three_waits planted = plant_three("three");
  const busytime::scope_row found = row(whole_report(), "three");
  INFO(describe(found));
  const busytime::causes gaps = gap_causes(found);
  CHECK(us(gaps.host) >= 0.9 * us(planted.host));
  CHECK(us(gaps.dependency) >= 0.9 * us(planted.dependency));
  CHECK(us(gaps.contention) >= 0.9 * us(planted.contention));
  CHECK(joined(chief_blocker(found, cause::dependency).path) == "three producer");
  CHECK(joined(chief_blocker(found, cause::contention).path) == "three hog");
}

TEST_CASE_METHOD(traced, "back-to-back kernels show only launch", "[causes]") {
  plant_nothing("queued");
  const busytime::scope_row found = row(whole_report(), "queued");
  INFO(describe(found));
  CHECK(ns(gap_causes(found).launch) == ns(found.gaps));
}

TEST_CASE_METHOD(traced, "a blocking CUDA call behind a host gap is named", "[causes]") {
  busytime::scope call{"stalled"};
  spin(stream(), 100us);
  elsewhere("slow", [] { spin(stream(1), 20ms); });
  const stopwatch blocked;
  ok(cudaStreamSynchronize(stream(1)));
  const double planted = us(blocked.read());
  spin(stream(), 100us);
  const busytime::measurement m = call.stop().get();
  INFO(describe(m));
  CHECK(us(gap_causes(m).host) >= 0.9 * planted);
  REQUIRE_FALSE(m.host_stalls.empty());
  CHECK_THAT(m.host_stalls[0].call, has("StreamSynchronize"));
  CHECK(us(m.host_stalls[0].time) == within{planted, 0.1 * planted});
}

TEST_CASE_METHOD(traced, "compiling a kernel is host time, named as loading", "[causes]") {
  jit_kernel kernel;
  busytime::scope call{"first"};
  spin(stream(), 10us, "before");
  kernel.launch(stream());
  const busytime::measurement m = call.stop().get();
  const double planted = us(kernel.loading());
  INFO(describe(m));
  CHECK(us(m.busy) == near(kernel.length() + take_truth().busy(), 2));
  CHECK(us(m.host) >= planted);
  CHECK(us(m.loading) == within{planted, 0.1 * planted});
  REQUIRE_FALSE(m.host_stalls.empty());
  CHECK(m.host_stalls[0].call == "module loading");
}

TEST_CASE_METHOD(traced, "busy doubles on half the SMs, and shared says with whom", "[shared]") {
  const auto product = [](const char* name) {
    BUSYTIME_SCOPE(name);
    fill(stream(), 1ms, name, 4);
    ok(cudaStreamSynchronize(stream()));
  };
  product("alone");
  elsewhere("collective", [] { fill_now(stream(1), 50ms, "collective", 0.5); });
  product("beside");
  const busytime::report report = whole_report();
  const truth real = take_truth();
  const busytime::scope_row alone = row(report, "alone");
  const busytime::scope_row beside = row(report, "beside");
  INFO("alone: " << describe(alone) << "\nbeside: " << describe(beside));
  CHECK(us(alone.shared) == 0);
  CHECK(us(beside.busy) == near(real.of("beside").span(), 1));
  CHECK(us(beside.busy) / us(alone.busy) == within{2, 0.3});
  CHECK(ns(beside.shared) == ns(beside.busy));
  REQUIRE(beside.shared_with.size() == 1);
  CHECK(joined(beside.shared_with[0].path) == "collective");
  CHECK_THAT(beside.shared_with[0].kernel, has("fill_kernel"));
}

TEST_CASE_METHOD(traced, "shared is the overlap with others, not with a scope's own", "[shared]") {
  gate start;
  start.hold_now(stream(0));
  order(stream(0), stream(1));
  {
    BUSYTIME_SCOPE("both");
    {
      BUSYTIME_SCOPE("long");
      spin(stream(0), 6ms, "long");
    }
    BUSYTIME_SCOPE("short");
    spin(stream(1), 2ms, "short");
  }
  start.open();
  const busytime::report report = whole_report();
  const micros overlap = take_truth().overlap("long", "short");
  CHECK(us(overlap) > 1000);
  CHECK(us(row(report, "both/long").shared) == near(overlap, 2));
  CHECK(us(row(report, "both/short").shared) == near(overlap, 2));
  CHECK(us(row(report, "both").shared) == 0);
}

}  // namespace
}  // namespace gpu
