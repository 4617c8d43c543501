// Calls of the driver, CUPTI and the allocator that fail.
#include "allocations.hpp"
#include "two_calls.hpp"

namespace rig {
namespace {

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

TEST_CASE("the program's own cuInit that fails is named, before or after the start") {
  if (ran_for_each(fake_gpu({"FAKE_BROKEN=cuInit"}), "STARTED", {"0", "1"})) return;
  if (variable("STARTED") == "1") CHECK(busytime::start().ok());
  CHECK(fake::find_no_device() == CUDA_ERROR_NO_DEVICE);
  const busytime::measurement result = busytime::scope{"call"}.stop().get();
  CHECK_THAT(result.reason, ContainsSubstring("no usable GPU"));
  CHECK(ns(result.busy) == -1);
  const busytime::report report = busytime::collect();
  CHECK(report.source == busytime::source::none);
  CHECK_THAT(report.reason, ContainsSubstring("no usable GPU"));
}

}  // namespace rig
