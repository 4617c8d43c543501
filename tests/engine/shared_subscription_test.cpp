// CUPTI's V2 interface. The fake refuses the V1 functions under a subscription that allows others.
#include <thread>

#include "rig.hpp"

using namespace rig;

namespace {

environment beside_sharer(const char* cupti, const char* driver, environment more = {}) {
  more.insert(more.end(), {"FAKE_SHARER=1", std::string{"FAKE_CUPTI_VERSION="} + cupti,
                           std::string{"FAKE_DRIVER_VERSION="} + driver});
  return fake_gpu(more);
}

busytime::report report_of_two_kernels() {
  for (int i = 0; i < 2; ++i) {
    BUSYTIME_SCOPE("step");
    fake::kernel({});
  }
  return busytime::collect();
}

}  // namespace

TEST_CASE("busytime traces beside another subscriber where CUPTI and the driver allow that") {
  if (ran_for_each(beside_sharer("130301", "13030"), "CUDA_FIRST", {"yes", "no"})) return;
  if (variable("CUDA_FIRST") == "yes") fake::initialize();
  const busytime::report result = report_of_two_kernels();
  CHECK(result.complete);
  CHECK(row(result, "step").operations == 2);
}

TEST_CASE("an earlier CUPTI or driver, and whole graphs, leave CUPTI to the other subscriber") {
  if (!is_child()) {
    rerun(beside_sharer("130300", "13030"));
    rerun(beside_sharer("130301", "13020"));
    rerun(beside_sharer("130301", "13030", {"BUSYTIME_GRAPHS=whole"}));
    return;
  }
  CHECK_THAT(report_of_two_kernels().reason, ContainsSubstring("held by another client"));
}

TEST_CASE("a CUPTI that refuses to be shared is used alone") {
  if (ran_in_child(fake_gpu(
          {"FAKE_CUPTI_VERSION=130501", "FAKE_DRIVER_VERSION=13030", "FAKE_BROKEN=sharing"}))) {
    return;
  }
  const busytime::report result = report_of_two_kernels();
  CHECK(result.complete);
  CHECK(row(result, "step").operations == 2);
}

TEST_CASE("a pause beside another subscriber ends only our subscription") {
  if (ran_in_child(beside_sharer("130501", "13030", {"BUSYTIME_DETACH=1"}))) return;
  static_cast<void>(report_of_two_kernels());
  busytime::pause();
  for (int round = 0; round < 1000 && fake::is_subscribed(); ++round) {
    BUSYTIME_SCOPE("paused");
    fake::call("cuCtxSynchronize");
    std::this_thread::sleep_for(10ms);
  }
  CHECK_FALSE(fake::is_subscribed());
  CHECK(fake::times_finalized() == 0);
  busytime::resume();
  CHECK(row(report_of_two_kernels(), "step").operations == 4);
}
