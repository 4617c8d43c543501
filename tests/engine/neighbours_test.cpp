// Other processes on the GPU: their time slices where CUPTI records them, and a mark elsewhere.
#include <thread>

#include "rig.hpp"

namespace rig {
namespace {

fake::work preempted_kernel() {
  fake::work made{3ms};
  made.preempted = 2ms;
  return made;
}

}  // namespace

TEST_CASE("another process's slices are taken off busy time") {
  if (ran_in_child(fake_gpu({"FAKE_CUPTI_VERSION=130501", "FAKE_NEIGHBOUR=50"}))) return;
  busytime::scope call{"call"};
  // Their buffers fill and come back before a flush brings the switches.
  for (int i = 0; i < 10; ++i) {
    fake::kernel(preempted_kernel());
    for (int k = 0; k < 2000; ++k) fake::kernel({0ns});
  }
  const busytime::measurement result = call.stop().get();
  CHECK(result.complete);
  CHECK(ns(result.busy) == 30'000'000);
  CHECK(ns(result.preempted) == 20'000'000);
  const busytime::report report = busytime::collect();
  CHECK(report.complete);
  CHECK(report.preempted_reason.empty());
  CHECK(ns(row(report, "call").preempted) == 20'000'000);
}

TEST_CASE("slices from before a step of the clock do not hide later ones") {
  const environment settings = fake_gpu({"FAKE_CUPTI_VERSION=130501", "FAKE_NEIGHBOUR=50"});
  if (ran_for_each(settings, "SEEN", {"before the flush", "at any time"})) return;
  const auto measure = [](std::chrono::hours step) {
    busytime::scope call{"call"};
    fake::hold_buffers(true);
    fake::kernel(preempted_kernel());
    fake::step_clock(step);
    if (variable("SEEN") == "before the flush") static_cast<void>(busytime::snapshot());
    fake::hold_buffers(false);
    return call.stop().get();
  };
  CHECK_FALSE(measure(-1h).complete);
  const busytime::measurement later = measure(0h);
  CHECK(ns(later.busy) == 3'000'000);
  CHECK(ns(later.preempted) == 2'000'000);
}

TEST_CASE("a busy neighbour of which CUPTI gives no record marks the figures") {
  if (ran_in_child(fake_gpu({"FAKE_CUPTI_VERSION=130501", "FAKE_NEIGHBOUR=50"}))) return;
  busytime::scope call{"call"};
  fake::kernel({5ms});
  const busytime::measurement result = call.stop().get();
  CHECK_THAT(result.reason, ContainsSubstring("another process"));
  CHECK_FALSE(result.complete);
  CHECK_THAT(busytime::collect().reason, ContainsSubstring("missing or late"));
}

TEST_CASE("without such records, a busy neighbour marks the figures and an idle one does not") {
  if (!is_child()) {
    for (const char* own : {"FAKE_HOST_PID", "FAKE_HOST_PID=77"}) {
      rerun(fake_gpu({own, "FAKE_NEIGHBOUR=45", "MARKED=1"}));
      rerun(fake_gpu({own, "FAKE_NEIGHBOUR=2"}));
      rerun(fake_gpu({own}));
    }
    rerun(fake_gpu({"FAKE_CUPTI_VERSION=130300", "FAKE_NEIGHBOUR=45", "MARKED=1"}));
    rerun(fake_gpu(
        {"FAKE_CUPTI_VERSION=130501", "FAKE_REFUSED=kind 57", "FAKE_NEIGHBOUR=45", "MARKED=1"}));
    return;
  }
  const bool marked = !variable("MARKED").empty();
  busytime::scope call{"call"};
  fake::kernel(preempted_kernel());
  const busytime::measurement result = call.stop().get();
  const busytime::report report = busytime::collect();
  CHECK(result.complete == !marked);
  CHECK(report.lossless() == !marked);
  CHECK(ns(result.busy) == 5'000'000);
  CHECK_FALSE(result.preempted);
  CHECK_THAT(report.preempted_reason, ContainsSubstring("13.4"));
  if (!marked) return;
  CHECK_THAT(result.reason, ContainsSubstring("another process"));
  CHECK_THAT(report.reason, ContainsSubstring("another process"));
}

}  // namespace rig
