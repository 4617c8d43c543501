// One thread reads results while another launches.
#include "run.hpp"

namespace gpu {
namespace {

/// Runs for GPU_TEST_SECONDS, or one second.
run run_beside(const std::string& scenario, const std::string& launches) {
  const char* seconds = std::getenv("GPU_TEST_SECONDS");
  return run{{scenario, launches},
             {std::string{"GPU_TEST_SECONDS="} + (seconds != nullptr ? seconds : "1")}};
}

TEST_CASE("a flush does no harm to a launch whose thread has lost its CPU", "[flushes]") {
  const std::string launches = GENERATE("kernels", "graphs", "full_queue", "copies");
  run done = run_beside("flushes_beside_preempted_launches", launches);
  INFO(launches << ": " << done);
  REQUIRE(done.child.status == 0);
  CHECK(number(done.facts["reads"]) > 0);
  // A call that was blocked can still lose its record, as docs/limits.md says.
  const double dropped = number(done.report["lost"]["dropped"]);
  CHECK(dropped <= 1);
  CHECK(done.report["complete"] == (dropped == 0));
  CHECK(number(done.row({"launcher"})["operations"]) + dropped == number(done.facts["steps"]));
}

TEST_CASE("tickets are answered beside a thread that never stops launching", "[beside]") {
  const std::string launches = GENERATE("kernels", "full_queue", "copies");
  run done = run_beside("tickets_beside_launches", launches);
  INFO(launches << ": " << done);
  REQUIRE(done.child.status == 0);
  CHECK(number(done.facts["complete"]) == number(done.facts["tickets"]));
  CHECK(number(done.row({"launcher"})["operations"]) == number(done.facts["steps"]));
  WARN(launches << ": " << done.facts);
}

}  // namespace
}  // namespace gpu
