// BUSYTIME_WINDOW: only a part of the run is measured.
#include <nvtx3/nvToolsExt.h>
#include <thread>

#include "rig.hpp"

namespace rig {
namespace {

void run_in_scope(const char* name, std::chrono::microseconds length) {
  BUSYTIME_SCOPE(name);
  fake::kernel({length});
}

}  // namespace

TEST_CASE("the window of a range holds all of its calls, whole, and nothing else") {
  if (ran_in_child(fake_gpu({"BUSYTIME_WINDOW=range:solve", "BUSYTIME_NVTX=import"}))) return;
  run_in_scope("warm-up", 1us);
  std::this_thread::sleep_for(150ms);  // launches are no longer noted
  run_in_scope("warm-up", 1us);
  for (int i = 0; i < 3; ++i) {
    {
      BUSYTIME_SCOPE("solve");
      run_in_scope("solve", 2us);
      run_in_scope("inner", 4us);
    }
    run_in_scope("between", 8us);
  }
  const nvtxRangeId_t range = nvtxRangeStartA("solve");
  fake::kernel({16us});
  std::thread{[range] { nvtxRangeEnd(range); }}.join();
  run_in_scope("after", 32us);

  const busytime::report report = busytime::collect();
  CAPTURE(report.reason);
  CHECK(report.complete);
  CHECK(paths(report) == words{"solve", "solve/solve", "solve/inner"});
  CHECK(row(report, "solve").calls == 4);
  CHECK(row(report, "solve").partial_calls == 0);
  CHECK(ns(row(report, "solve").busy) == 34000);
  CHECK(report.kernels.at(0).calls == 7);
}

TEST_CASE("a window opens after its delay, and a scope that is open then begins anew") {
  if (ran_in_child(fake_gpu())) return;
  busytime::options settings;
  settings.window = "after:1.5";
  REQUIRE(busytime::start(settings));
  BUSYTIME_SCOPE("main");
  run_in_scope("early", 1us);
  const busytime::report before = busytime::collect();
  CHECK_FALSE(before.complete);
  CHECK(warnings_with(before, "after:1.5 never opened") == 1);
  while (!busytime::snapshot().warnings.empty()) std::this_thread::sleep_for(20ms);
  run_in_scope("late", 2us);
  const busytime::report report = busytime::collect();
  CHECK(paths(report) == words{"main", "main/late"});
  CHECK(ns(row(report, "main").busy) == 2000);
  CHECK(row(report, "main").partial_calls == 0);
}

TEST_CASE("a pause holds inside a window, and resume does not open one") {
  if (ran_in_child(fake_gpu({"BUSYTIME_WINDOW=profiler"}))) return;
  busytime::resume();
  run_in_scope("outside", 1us);
  fake::call("cuProfilerStart");
  busytime::pause();
  run_in_scope("paused", 2us);
  busytime::resume();
  run_in_scope("inside", 4us);
  fake::call("cuProfilerStop");
  busytime::resume();
  run_in_scope("outside", 8us);
  CHECK(paths(busytime::collect()) == words{"inside"});
}

TEST_CASE("a bad window is named, and the whole run is measured") {
  for (const std::string value : {"soon", "range:", "after:", "after:-1", "after:1s", "after:1.2.3",
                                  "after:.", "5", "after:99999999999999999999", "profiler:1"}) {
    const support::child_result child = run_program(
        "print_process_id", no_driver({"BUSYTIME_WINDOW=" + value, "BUSYTIME_REPORT=stdout"}));
    CHECK_THAT(child.err, ContainsSubstring("BUSYTIME_WINDOW=" + value +
                                            " is ignored: expected profiler, range:NAME or"));
    CHECK_THAT(child.out, ContainsSubstring("main"));
  }
}

}  // namespace rig
