// Calls of the driver, CUPTI and the allocator that fail, and a CUPTI that can't be had.
#include "allocations.hpp"
#include "rig.hpp"

namespace rig {
namespace {

constexpr const char* version_12_9 = "FAKE_CUPTI_VERSION=28";

/// Two calls of 9 us, around a pause. Allocates nothing itself.
std::array<busytime::ticket, 2> two_calls() {
  std::array<busytime::ticket, 2> tickets;
  CUstream stream = nullptr;
  for (busytime::ticket& ticket : tickets) {
    busytime::scope call{"call", stream};
    fake::kernel({2us, fake::fate::delivered, stream, "a kernel with a long name"});
    {
      BUSYTIME_SCOPE("part");
      fake::fill({3us, fake::fate::delivered, stream}, 64);
      fake::kernel({4us, fake::fate::delivered, stream});
    }
    ticket = call.stop();
    stream = fake::create_stream();
    busytime::name_stream(stream, "second");
    busytime::pause();
    busytime::resume();
  }
  return tickets;
}

void check_right_or_explained(const busytime::measurement& result) {
  CAPTURE(result.reason);
  if (result.reason.empty()) CHECK((result.complete && result.busy && result.elapsed));
  if (result.complete && result.busy) CHECK(ns(result.sum) == 9000);
  if (result.elapsed) CHECK(ns(result.elapsed) >= 9000);
}

void check_right_or_explained(const busytime::report& report) {
  CAPTURE(report.reason);
  if (report.source == busytime::source::cupti && report.complete) {
    CHECK(row(report, "call").calls == 2);
    CHECK(ns(row(report, "call").sum) == 18000);
    CHECK(ns(row(report, "call/part").sum) == 14000);
    return;
  }
  CHECK_FALSE(report.reason.empty());
  for (const busytime::scope_row& each : report.scopes) {
    if (report.source != busytime::source::cupti) CHECK_FALSE(each.busy);
    CHECK(ns(each.sum) <= 18000);
  }
}

void check_traced() {
  CHECK(ns(two_calls()[1].get().busy) == 9000);
  CHECK(ns(row(busytime::collect(), "call").busy) == 18000);
}

void check_fall_back_to_events(const std::string& reason) {
  const busytime::measurement result = two_calls()[0].get();
  const busytime::report report = busytime::collect();
  CHECK(report.source == busytime::source::events);
  CHECK_THAT(report.reason, ContainsSubstring(reason));
  CHECK_THAT(result.reason, ContainsSubstring(reason));
  CHECK(ns(result.busy) == -1);
  CHECK(ns(result.elapsed) >= 9000);
  CHECK(ns(row(report, "call").busy) == -1);
  CHECK(row(report, "call").elapsed_calls == 2);
}

}  // namespace

TEST_CASE("whichever call of the driver or CUPTI fails, no figure is silently wrong") {
  if (ran_in_turn(fake_gpu({"BUSYTIME_TIMEOUT_MS=20"}), "FAKE_FAIL")) {
    ran_in_turn(fake_gpu({"BUSYTIME_TIMEOUT_MS=20", "FAKE_KEEP_FAILING=1"}), "FAKE_FAIL");
    return;
  }
  const std::array<busytime::ticket, 2> tickets = two_calls();
  const std::array results{tickets[0].get(), tickets[1].get()};
  const busytime::report report = busytime::collect();
  // A wait polls for as long as it lasts, so only the first calls are tried.
  const bool failed = fake::failed_call() != nullptr;
  if (failed && std::stoi(variable("FAKE_FAIL")) < 400) struck();
  INFO((failed ? fake::failed_call() : "no failure"));
  for (const busytime::measurement& result : results) check_right_or_explained(result);
  check_right_or_explained(report);
  if (!failed) CHECK((report.source == busytime::source::cupti && report.complete));
}

TEST_CASE("whichever allocation fails, the program goes on and no figure is silently wrong") {
  if (ran_in_turn(fake_gpu({"BUSYTIME_TIMEOUT_MS=20"}), "FAIL_ALLOCATION")) {
    ran_in_turn(fake_gpu({"BUSYTIME_TIMEOUT_MS=20", "FOR_GOOD=1"}), "FAIL_ALLOCATION");
    return;
  }
  allocations::fail(std::stol(variable("FAIL_ALLOCATION")), !variable("FOR_GOOD").empty());
  const std::array<busytime::ticket, 2> tickets = two_calls();
  std::optional<busytime::measurement> measured;
  std::optional<busytime::report> reported;
  try {
    measured = tickets[0].get();
    reported = busytime::collect();
  } catch (const std::bad_alloc&) {
    // A result holds strings, which are allocated on the caller's side.
  }
  if (allocations::recover()) struck();
  if (measured) check_right_or_explained(*measured);
  if (reported) check_right_or_explained(*reported);
  check_right_or_explained(tickets[1].get());
  check_right_or_explained(busytime::collect());
  CHECK_FALSE(two_calls()[0].get().busy == busytime::duration::zero());
}

TEST_CASE("CUPTI gets its buffers for as long as memory is short") {
  if (ran_in_child(fake_gpu({"BUSYTIME_TIMEOUT_MS=20"}))) return;
  REQUIRE(ns(two_calls()[1].get().busy) == 9000);
  allocations::fail(1, true);
  for (int round = 0; round < 100; ++round) {
    fake::kernel({1us, fake::fate::delivered, nullptr, "a name that there is no memory to keep"});
    try {
      static_cast<void>(busytime::collect());
    } catch (const std::bad_alloc&) {
      // The report's strings.
    }
  }
  CHECK(allocations::recover());
  CHECK(fake::buffers_refused() == 0);
  const busytime::report report = busytime::collect();
  CHECK_FALSE(report.complete);
  CHECK_THAT(report.reason, ContainsSubstring("memory"));
}

TEST_CASE("a CUPTI of an unknown version is refused") {
  if (ran_for_each(fake_gpu(), "FAKE_CUPTI_VERSION", {"0", "18", "5000", "140000"})) return;
  check_fall_back_to_events("API version " + variable("FAKE_CUPTI_VERSION"));
  CHECK_FALSE(fake::is_subscribed());
}

TEST_CASE("each known version of CUPTI is accepted") {
  if (ran_for_each(fake_gpu(), "FAKE_CUPTI_VERSION", {"22", "28", "130001", "130300"})) return;
  check_traced();
}

TEST_CASE("CUPTI 12 that starts before CUDA keeps its times on the host") {
  if (ran_in_child(fake_gpu({version_12_9}))) return;
  check_traced();
  CHECK(fake::keeps_times_on_host());
}

TEST_CASE("CUPTI 12 is left alone once CUDA is initialised, and the report gives the remedy") {
  if (ran_in_child(fake_gpu({version_12_9}))) return;
  fake::initialize();
  check_fall_back_to_events("busytime::start() before the first CUDA call");
  CHECK_FALSE(fake::is_subscribed());
}

TEST_CASE("CUPTI 12 traces under busytime-run, which starts it inside cuInit") {
  if (ran_in_child(fake_gpu(
          {version_12_9, "CUDA_INJECTION64_PATH=ours.so", "BUSYTIME_RUN_LIBRARY=ours.so"}))) {
    return;
  }
  fake::initialize();
  check_traced();
  CHECK(fake::keeps_times_on_host());
}

TEST_CASE("CUPTI 12 does not trace where it refuses pinned memory") {
  if (ran_in_child(fake_gpu({version_12_9, "FAKE_BROKEN=cuptiActivitySetAttribute"}))) return;
  check_fall_back_to_events("CUPTI");
}

TEST_CASE("CUPTI 13 starts at any time, and keeps its times on the device") {
  if (ran_in_child(fake_gpu())) return;
  fake::initialize();
  check_traced();
  CHECK_FALSE(fake::keeps_times_on_host());
}

TEST_CASE("a CUPTI that is missing or is some other library is named") {
  if (ran_for_each(fake_gpu(), "BUSYTIME_CUPTI", {"/nowhere/libcupti.so", "libm.so.6"})) return;
  const bool missing = variable("BUSYTIME_CUPTI")[0] == '/';
  check_fall_back_to_events(missing ? "/nowhere/libcupti.so" : "does not tell its version");
}

TEST_CASE("another subscriber keeps CUPTI") {
  if (ran_in_child(fake_gpu({"FAKE_HOLDER=some profiler"}))) return;
  check_fall_back_to_events(CUPTI_API_VERSION >= 130000 ? "some profiler" : "another client");
}

TEST_CASE("under Nsight Systems CUPTI is not even loaded") {
  if (ran_in_child(fake_gpu({"NSYS_PROFILING_SESSION_ID=1"}))) return;
  check_fall_back_to_events("Nsight Systems");
  CHECK_FALSE(is_loaded("cupti"));
}

TEST_CASE("a CUPTI that can't be set up leaves events, and the failed call is named") {
  const words calls{"cuptiSubscribe", "cuptiEnableCallback", "cuptiActivityRegisterCallbacks",
                    "cuptiActivityEnable", "cuptiGetTimestamp"};
  if (ran_for_each(fake_gpu(), "FAKE_BROKEN", calls)) return;
  check_fall_back_to_events("FAKE_ERROR (999)");
}

TEST_CASE("a driver without a device, or a stub, leaves host time") {
  if (ran_for_each(fake_gpu(), "FAKE_BROKEN", {"cuInit", "cuDriverGetVersion"})) return;
  const std::string reason = variable("FAKE_BROKEN") == "cuInit" ? "no usable GPU" : "stub";
  const busytime::measurement result = busytime::scope{"call", nullptr}.stop().get();
  CHECK_THAT(result.reason, ContainsSubstring(reason));
  CHECK(ns(result.busy) == -1);
  const busytime::report report = busytime::collect();
  CHECK(report.source == busytime::source::none);
  CHECK_THAT(report.reason, ContainsSubstring(reason));
  CHECK(ns(row(report, "call").busy) == -1);
}

}  // namespace rig
