// CUPTI 12 may trace only with its times in pinned host memory.
#include "rig.hpp"

namespace rig {
namespace {

constexpr const char* version_12_9 = "FAKE_CUPTI_VERSION=28";

busytime::report report_of_a_kernel() {
  {
    BUSYTIME_SCOPE("work");
    fake::kernel({2us});
  }
  return busytime::collect();
}

TEST_CASE("CUPTI 12 that starts before CUDA keeps its times on the host") {
  if (ran_in_child(fake_gpu({version_12_9}))) return;
  CHECK(ns(row(report_of_a_kernel(), "work").busy) == 2000);
  CHECK(fake::keeps_times_on_host());
}

TEST_CASE("CUPTI 12 is left alone once CUDA is initialised, and the report gives the remedy") {
  if (ran_in_child(fake_gpu({version_12_9}))) return;
  fake::initialize();
  const busytime::report report = report_of_a_kernel();
  CHECK_FALSE(fake::is_subscribed());
  CHECK(report.source == busytime::source::events);
  CHECK(ns(row(report, "work").busy) == -1);
  CHECK_THAT(report.reason, ContainsSubstring("busytime::start() before the first CUDA call"));
}

TEST_CASE("CUPTI 12 traces under busytime-run, which starts it inside cuInit") {
  if (ran_in_child(fake_gpu(
          {version_12_9, "CUDA_INJECTION64_PATH=ours.so", "BUSYTIME_RUN_LIBRARY=ours.so"}))) {
    return;
  }
  fake::initialize();
  CHECK(ns(row(report_of_a_kernel(), "work").busy) == 2000);
  CHECK(fake::keeps_times_on_host());
}

TEST_CASE("CUPTI 12 does not trace where it refuses pinned memory") {
  if (ran_in_child(fake_gpu({version_12_9, "FAKE_BROKEN=cuptiActivitySetAttribute"}))) return;
  const busytime::report report = report_of_a_kernel();
  CHECK(report.source == busytime::source::events);
  CHECK(ns(row(report, "work").busy) == -1);
  CHECK_THAT(report.reason, ContainsSubstring("CUPTI"));
}

TEST_CASE("CUPTI 13 starts at any time, and keeps its times on the device") {
  if (ran_in_child(fake_gpu())) return;
  fake::initialize();
  CHECK(ns(row(report_of_a_kernel(), "work").busy) == 2000);
  CHECK_FALSE(fake::keeps_times_on_host());
}

}  // namespace
}  // namespace rig
