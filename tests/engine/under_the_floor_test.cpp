// Detaching, whole graphs and polling: the decisions, and what a failure costs.
#include <cstdlib>
#include <map>
#include <thread>

#include "rig.hpp"

namespace rig {
namespace {

void synchronised_step(const char* name) {
  {
    const busytime::scope step{name};
    fake::kernel({});
  }
  fake::call("cuCtxSynchronize");
}

/// Returns whether the records stopped.
bool pause_with_steps(std::chrono::milliseconds longest = 5s) {
  busytime::pause();
  const auto deadline = std::chrono::steady_clock::now() + longest;
  while (fake::are_kernels_recorded() && std::chrono::steady_clock::now() < deadline) {
    synchronised_step("paused");
  }
  const bool stopped = !fake::are_kernels_recorded();
  synchronised_step("paused");
  busytime::resume();
  return stopped;
}

busytime::report after_three_pauses() {
  for (int i = 0; i < 3; ++i) {
    synchronised_step("observed");
    CHECK(pause_with_steps());
  }
  synchronised_step("observed");
  busytime::report result = busytime::collect();
  CHECK(result.complete);
  CHECK(row(result, "observed").operations == 4);
  REQUIRE(result.detached);
  CHECK(result.detached->finalized + result.detached->records_disabled == 3);
  return result;
}

}  // namespace

TEST_CASE("one thread's pauses finalise CUPTI, and no figure is lost") {
  if (ran_in_child(fake_gpu({"BUSYTIME_DETACH=1"}))) return;
  CHECK(after_three_pauses().detached.value_or(busytime::detachments{}).finalized > 0);
}

TEST_CASE("another thread is in the way of finalising only if it has launched graphs") {
  if (ran_for_each(fake_gpu({"BUSYTIME_DETACH=1"}), "WORK", {"kernel", "graph"})) return;
  synchronised_step("first");
  const bool is_graph = variable("WORK") == "graph";
  std::thread{[&] { is_graph ? fake::old_graph({}) : fake::kernel({}); }}.join();
  const busytime::report result = after_three_pauses();
  CHECK(result.detached.value_or(busytime::detachments{9, 0}).finalized == (is_graph ? 0 : 3));
}

TEST_CASE("CUPTI stays away for the whole pause") {
  if (ran_in_child(fake_gpu({"BUSYTIME_DETACH=1"}))) return;
  synchronised_step("observed");
  busytime::pause();
  while (fake::times_finalized() == 0) synchronised_step("paused");
  for (int i = 0; i < 10; ++i) synchronised_step("paused");
  CHECK(busytime::collect().complete);
  CHECK_FALSE(fake::is_subscribed());
  busytime::resume();
  CHECK(fake::is_subscribed());
}

TEST_CASE("it does not come back beside a kernel that goes on, or a capture that may") {
  if (ran_for_each(fake_gpu({"BUSYTIME_DETACH=1"}), "WHY", {"kernel", "capture"})) return;
  synchronised_step("observed");
  busytime::pause();
  while (fake::times_finalized() == 0) synchronised_step("paused");
  const bool is_kernel = variable("WHY") == "kernel";
  is_kernel ? fake::hold_events(true) : fake::make_graph();
  busytime::resume();
  std::this_thread::sleep_for(60ms);
  const busytime::measurement missed = busytime::scope{"missed"}.stop().get();
  CHECK_FALSE(missed.complete);
  CHECK_FALSE(missed.busy);
  CHECK_FALSE(fake::is_subscribed());
  CHECK(warnings_with(busytime::snapshot(), is_kernel ? "resume for a while, as work was in flight"
                                                      : "may have been in capture") == 1);
  fake::hold_events(false);
  while (!fake::are_kernels_recorded()) std::this_thread::sleep_for(10ms);  // the worker attaches
  busytime::resume();
  synchronised_step("observed");
  CHECK(row(busytime::collect(), "observed").operations == 2);
}

TEST_CASE("records are disabled where finalising is unwanted, unsafe or fails") {
  if (!is_child()) {
    rerun(fake_gpu({"BUSYTIME_DETACH=records"}));
    for (const char* setting : {"BUSYTIME_MEMORY=1", "FAKE_CUPTI_VERSION=130000",
                                "FAKE_CUPTI_VERSION=24", "FAKE_BROKEN=cuptiFinalize"}) {
      rerun(fake_gpu({"BUSYTIME_DETACH=1", setting}));
    }
    return;
  }
  CHECK(after_three_pauses().detached.value_or(busytime::detachments{1, 0}).finalized == 0);
}

TEST_CASE("with work in flight or a capture, CUPTI stays attached and the report says why") {
  if (ran_for_each(fake_gpu({"BUSYTIME_DETACH=1"}), "WHY", {"recorded", "unrecorded", "capture"}))
    return;
  synchronised_step("observed");
  const std::string why = variable("WHY");
  fake::hold_buffers(why == "recorded");
  fake::hold_events(why == "unrecorded");
  if (why == "capture") fake::call("cuStreamBeginRecaptureToGraph");
  CHECK_FALSE(pause_with_steps(300ms));
  CHECK(warnings_with(busytime::snapshot(),
                      why == "capture" ? "a graph was being captured" : "work was in flight") == 1);
}

TEST_CASE("a pause without a synchronise is reported while it lasts") {
  if (ran_in_child(fake_gpu({"BUSYTIME_DETACH=1"}))) return;
  synchronised_step("observed");
  busytime::pause();
  std::this_thread::sleep_for(60ms);
  CHECK(warnings_with(busytime::snapshot(), "the program did not synchronise") == 1);
  CHECK(fake::are_kernels_recorded());
}

TEST_CASE("if CUPTI can't be had again, the report is incomplete and says so") {
  if (ran_for_each(fake_gpu({"BUSYTIME_DETACH=1"}), "BROKEN",
                   {"cuptiSubscribe", "cuptiActivityRegisterCallbacks", "cuptiActivityEnable"}))
    return;
  synchronised_step("before");
  fake::set_broken(std::getenv("BROKEN"));
  CHECK(pause_with_steps());
  synchronised_step("after");
  const busytime::report result = busytime::collect();
  CHECK_FALSE(result.complete);
  CHECK_THAT(result.reason, ContainsSubstring("tracing could not go on"));
  CHECK(row(result, "before").operations == 1);
  CHECK_FALSE(row(result, "after").busy);
}

TEST_CASE("detaching is refused beside whole graphs") {
  if (ran_in_child(fake_gpu())) return;
  busytime::options chosen;
  chosen.detach = true;
  chosen.graphs = busytime::graph_tracing::whole;
  CHECK_THAT(busytime::start(chosen).error, ContainsSubstring("detaching is off"));
  synchronised_step("observed");
  CHECK_FALSE(pause_with_steps(100ms));
}

TEST_CASE("every format says that a graph was traced whole") {
  if (ran_in_child(fake_gpu({"BUSYTIME_GRAPHS=whole", "BUSYTIME_TIMELINE=1"}))) return;
  {
    const busytime::scope step{"step"};
    fake::whole_graph({5us});
    fake::kernel({2us});
  }
  const busytime::report result = busytime::collect();
  CHECK(ns(row(result, "step").busy) == 7000);
  CHECK(row(result, "step").whole_replays == 1);
  const scratch folder;
  for (const auto& [file, label] : std::map<std::string, std::string>{
           {"r.txt", "1 replay traced whole"},
           {"r.json", "\"whole_replays\": 1"},
           {"r.html", "\"whole_replays\":1"},
           {"r.csv", ",whole_replays"},
           {"r.trace.json", "[whole graph]"},
           {"r.prom", "busytime_scope_whole_replays_total{scope=\"step\",report=\"r\"} 1"}}) {
    REQUIRE(busytime::write(result, folder / file).ok());
    CHECK_THAT(support::read_file(folder / file), ContainsSubstring(label));
  }
}

TEST_CASE("a CUPTI that can't trace graphs whole says so, also after a reset") {
  if (ran_in_child(fake_gpu({"BUSYTIME_GRAPHS=whole", "FAKE_CUPTI_VERSION=26"}))) return;
  synchronised_step("step");
  busytime::reset();
  CHECK(warnings_with(busytime::collect(), "graphs are traced by node") == 1);
}

TEST_CASE("try_get has the result after every synchronise, and when it is asked again") {
  if (ran_in_child(fake_gpu())) return;
  for (int i = 0; i < 300; ++i) {
    busytime::scope step{"step"};
    fake::kernel({});
    const busytime::ticket ticket = step.stop();
    i % 2 == 0 ? fake::call("cuCtxSynchronize") : static_cast<void>(ticket.try_get());
    const std::optional<busytime::measurement> result = ticket.try_get();
    REQUIRE(result);
    REQUIRE(ns(result.value_or(busytime::measurement{}).busy) == 1000);
  }
}

TEST_CASE("in a pause, try_get answers at once and without a flush") {
  if (ran_in_child(fake_gpu())) return;
  synchronised_step("before");
  busytime::pause();
  const auto answers_without_flush = [] {
    busytime::scope step{"step"};
    fake::kernel({});
    const busytime::ticket ticket = step.stop();
    const std::uint32_t flushes = fake::flushes_on_this_thread();
    return ticket.try_get() && fake::flushes_on_this_thread() == flushes;
  };
  // Launches are noted until the worker has seen the earlier ones settle.
  for (int i = 0; i < 600 && !answers_without_flush(); ++i) std::this_thread::sleep_for(50ms);
  std::this_thread::sleep_for(300ms);
  for (int i = 0; i < 300; ++i) REQUIRE(answers_without_flush());
}

}  // namespace rig
