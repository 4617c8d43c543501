// What the program does wrong, or CUDA does to it: faults, failed launches and shared queues.
#include <busytime/replay.hpp>

#include "rig.hpp"

namespace rig {

TEST_CASE("after a fault, a ticket names the error and the kernels in flight") {
  if (ran_for_each(fake_gpu({"BUSYTIME_TIMEOUT_MS=600000"}), "SYNCHRONISES", {"0", "1"})) return;
  busytime::scope call{"call"};
  fake::initialize();
  fake::hold_buffers(true);
  fake::kernel({1us, fake::fate::untimed, nullptr, "asserting"});
  fake::kernel({1us, fake::fate::untimed, nullptr, "queued"});
  fake::fault(CUDA_ERROR_ASSERT);
  if (variable("SYNCHRONISES") == "1") fake::synchronize(nullptr);
  const busytime::measurement result = call.stop().get();
  CHECK_FALSE(result.complete);
  CHECK_FALSE(result.busy);
  for (const std::string& reason : {result.reason, busytime::collect().reason}) {
    CHECK_THAT(reason, ContainsSubstring("CUDA_ERROR_ASSERT (710)") &&
                           ContainsSubstring("asserting may have been in flight") &&
                           ContainsSubstring("queued may have been in flight"));
  }
}

TEST_CASE("a launch that fails has a warning with its call, its scope and its error") {
  if (ran_in_child(fake_gpu())) return;
  fake::work refused;
  refused.result = CUDA_ERROR_INVALID_VALUE;
  for (int i = 0; i < 3; ++i) {
    BUSYTIME_SCOPE("step");
    BUSYTIME_SCOPE("solve");
    fake::kernel(refused);
  }
  fake::fill(refused, 8);
  const busytime::report report = busytime::collect();
  CHECK(report.complete);
  CHECK(report.warnings == words{"cudaLaunchKernel in step/solve failed with "
                                 "CUDA_ERROR_INVALID_VALUE (1), so its work did not run",
                                 "cudaMemsetAsync outside every scope failed with "
                                 "CUDA_ERROR_INVALID_VALUE (1), so its work did not run"});
}

TEST_CASE("a copy or memset without a record is missing, unless it had no bytes") {
  if (ran_in_child(fake_gpu())) return;
  for (const std::uint64_t bytes : {0U, 1U}) {
    busytime::scope copy{"copy"};
    fake::copy({1us, fake::fate::taken}, bytes, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD,
               CUPTI_ACTIVITY_MEMORY_KIND_PINNED, CUPTI_ACTIVITY_MEMORY_KIND_DEVICE);
    CHECK(copy.stop().get().complete == (bytes == 0));
    busytime::scope set{"set"};
    fake::fill({1us, fake::fate::taken}, bytes);
    CHECK(ns(set.stop().get().busy) == (bytes == 0 ? 0 : -1));
    CHECK(busytime::collect().lost.dropped == 2 * bytes);
  }
}

TEST_CASE("no event is recorded while streams share hardware queues") {
  if (ran_for_each(fake_gpu(), "CUDA_DEVICE_MAX_CONNECTIONS", {"1", "2", "8"})) return;
  const int queues = std::stoi(variable("CUDA_DEVICE_MAX_CONNECTIONS"));
  const auto has_elapsed = [](CUstream stream) {
    busytime::scope call{"call", stream};
    fake::kernel({1us, fake::fate::delivered, stream});
    const busytime::measurement result = call.stop().get();
    CHECK(ns(result.busy) == 1000);
    return result.elapsed.has_value();
  };
  // One at a time, any number of streams have events.
  for (int i = 0; i < 12; ++i) {
    CUstream stream = fake::create_stream();
    CHECK(has_elapsed(stream) == (queues > 1));
    fake::synchronize(stream);
  }
  for (int i = 1; i <= queues + 1; ++i) {
    CHECK(has_elapsed(fake::create_stream()) == (queues > 1 && i <= queues));
  }
  CHECK(warnings_with(busytime::collect(), "CUDA_DEVICE_MAX_CONNECTIONS") == 1);
  fake::call("cuCtxSynchronize");
  CHECK(has_elapsed(fake::create_stream()) == (queues > 1));
}

TEST_CASE("the recording of an incomplete run replays as incomplete") {
  if (is_child()) {
    busytime::scope call{"call"};
    fake::kernel({});
    CHECK(call.stop().get().host.count() > 0);
    if (variable("TROUBLE") == "fatal") fake::detach("it broke");
    if (variable("TROUBLE") != "clock") return;
    fake::step_clock(5s);
    fake::kernel({});
    return;
  }
  const auto [setting, reason] =
      GENERATE(table<std::string, std::string>({{"TROUBLE=none", ""},
                                                {"TROUBLE=fatal", "it broke"},
                                                {"TROUBLE=clock", "system clock"},
                                                {"BUSYTIME_WINDOW=range:absent", "never opened"}}));
  const scratch folder;
  rerun(fake_gpu({setting, "BUSYTIME_RECORD=" + folder / "run.recording"}));
  const busytime::replayed run = busytime::replay(folder / "run.recording");
  CHECK(run.outcome.ok());
  CHECK(run.result.complete == reason.empty());
  CHECK_THAT(run.result.reason, ContainsSubstring(reason));
}

}  // namespace rig
