// When a release that leaks or is about to crash is finalised. The GPU gate shows that this helps.
#include <atomic>
#include <busytime/detail/capture/cupti/guard/release_guard.hpp>
#include <thread>

#include "rig.hpp"
#include "support/skip.hpp"

namespace rig {
namespace {

using busytime::detail::release_guard;

void launch_kernels(std::uint64_t number) {
  for (std::uint64_t i = 0; i < number; ++i) fake::kernel({0ns});
}

void destroy_conditional_graph() {
  fake::call("cuGraphConditionalHandleCreate");
  fake::call("cuGraphInstantiateWithFlags");
  fake::call("cuGraphExecDestroy");
}

}  // namespace

TEST_CASE("a release that leaks is restarted once, at a scope, and no launch is lost") {
  if (!is_child()) {
    rerun(fake_gpu({"GRAPH=1", "RESTARTS=1"}));
    if (!sanitized) rerun(fake_gpu({"GRAPH=1", "FAKE_CUPTI_VERSION=130501"}));
    if (!sanitized) rerun(fake_gpu());
    return;
  }
  busytime::scope outer{"outer"};
  fake::initialize();
  if (!variable("GRAPH").empty()) fake::call("cuGraphInstantiateWithFlags");
  launch_kernels(release_guard::restart_from);
  for (int i = 0; i < 2; ++i) {
    launch_kernels(3);
    BUSYTIME_SCOPE("inner");
    fake::kernel({5us});
  }
  CHECK(fake::times_finalized() == (variable("RESTARTS").empty() ? 0 : 1));
  const busytime::measurement whole = outer.stop().get();
  CAPTURE(whole.reason);
  CHECK(whole.complete);
  CHECK(whole.operations == release_guard::restart_from + 8);
  CHECK(ns(whole.busy) == 10000);
}

TEST_CASE("a leak with no scope to restart at ends tracing at the cap", "[leak_cap]") {
  if (sanitized) support::skip("millions of launches take minutes under a sanitizer");
  if (ran_for_each(fake_gpu(), "STARTED", {"0", "1"})) return;
  const bool started = variable("STARTED") == "1";
  if (started) CHECK(busytime::start().ok());
  fake::call("cuGraphInstantiateWithFlags");
  launch_kernels(release_guard::most - 10);
  CHECK(fake::times_finalized() == 0);
  launch_kernels(10);
  CHECK(fake::times_finalized() == 1);
  CHECK_FALSE(fake::is_subscribed());
  if (!started) return;
  const busytime::report report = busytime::collect();
  CHECK_FALSE(report.complete);
  CHECK_THAT(report.reason, ContainsSubstring("32 bytes per launch"));
  CHECK(row(report, "(unscoped)").operations == release_guard::most);
}

TEST_CASE("CUPTI 12.4 and 12.6 are finalised when a conditional graph is destroyed") {
  if (ran_for_each(fake_gpu(), "FAKE_CUPTI_VERSION", {"22", "24", "26"})) return;
  {
    BUSYTIME_SCOPE("before");
    fake::kernel({3us});
  }
  fake::call("cuGraphExecDestroy");
  CHECK(fake::times_finalized() == 0);
  destroy_conditional_graph();
  const bool is_sound = variable("FAKE_CUPTI_VERSION") == "26";
  CHECK(fake::times_finalized() == (is_sound ? 0 : 1));
  busytime::scope after{"after"};
  fake::kernel({3us});
  const busytime::measurement result = after.stop().get();
  CHECK(result.complete == is_sound);
  if (!is_sound) CHECK_THAT(result.reason, ContainsSubstring("conditional node"));
  CHECK(ns(row(busytime::collect(), "before").busy) == 3000);
}

TEST_CASE("they are also in a program that has opened no scope") {
  if (ran_in_child(fake_gpu({"FAKE_CUPTI_VERSION=24"}))) return;
  destroy_conditional_graph();
  CHECK(fake::times_finalized() == 1);
  busytime::scope later{"later"};
  fake::kernel({3us});
  CHECK(ns(later.stop().get().busy) == 3000);
}

TEST_CASE("a program that launches many graphs and opens no scope is rid of CUPTI") {
  if (ran_for_each(fake_gpu(), "FAKE_CUPTI_VERSION", {"26", "130001", "130501"})) return;
  fake::call("cuGraphInstantiateWithFlags");
  const auto replay = [](int times) {
    for (int i = 0; i < times; ++i) {
      fake::old_graph({0ns});
      fake::call("cuCtxSynchronize");
    }
  };
  replay(100);
  CHECK(fake::times_finalized() == 0);
  replay(900);
  CHECK(fake::times_finalized() == 1);
  CHECK_FALSE(fake::is_subscribed());
  busytime::scope first{"first"};
  fake::kernel({3us});
  const busytime::measurement result = first.stop().get();
  CHECK(result.complete);
  CHECK(ns(result.busy) == 3000);
}

TEST_CASE("a first scope for which CUPTI can't come back makes the report incomplete") {
  if (ran_in_child(fake_gpu())) return;
  for (int i = 0; i < 1000; ++i) {
    fake::old_graph({0ns});
    fake::call("cuCtxSynchronize");
  }
  fake::make_graph();
  CHECK_FALSE(busytime::scope{"first"}.stop().get().complete);
  const busytime::report report = busytime::snapshot();
  CHECK_FALSE(report.complete);
  CHECK_THAT(report.reason, ContainsSubstring("the first scopes were not traced"));
}

TEST_CASE("CUPTI stays if it could not come back") {
  if (ran_for_each(fake_gpu(), "FAKE_CUPTI_VERSION", {"130000", "130501"})) return;
  if (variable("FAKE_CUPTI_VERSION") == "130501") fake::call("cuGraphConditionalHandleCreate");
  for (int i = 0; i < 1100; ++i) {
    fake::old_graph({0ns});
    fake::call("cuCtxSynchronize");
  }
  CHECK(fake::times_finalized() == 0);
}

TEST_CASE("finalising waits for the end of a capture") {
  if (ran_in_child(fake_gpu({"FAKE_CUPTI_VERSION=24"}))) return;
  CHECK(busytime::start().ok());
  fake::call("cuStreamBeginRecaptureToGraph");
  destroy_conditional_graph();
  CHECK(fake::times_finalized() == 0);
  fake::call("cuStreamEndCapture");
  CHECK(fake::times_finalized() == 1);
}

TEST_CASE("it is not done with work in flight, and the report says so") {
  if (ran_for_each(fake_gpu({"FAKE_CUPTI_VERSION=24"}), "SEEN_BY", {"probe", "buffers"})) return;
  CHECK(busytime::start().ok());
  variable("SEEN_BY") == "probe" ? fake::hold_events(true) : fake::hold_buffers(true);
  fake::kernel({});
  destroy_conditional_graph();
  CHECK(fake::times_finalized() == 0);
  CHECK(warnings_with(busytime::snapshot(), "Finalising it had to wait") == 1);
}

TEST_CASE("a thread that launched a graph earlier is not in the way") {
  if (ran_in_child(fake_gpu({"FAKE_CUPTI_VERSION=24"}))) return;
  CHECK(busytime::start().ok());
  fake::call("cuGraphConditionalHandleCreate");
  std::thread{[] { fake::old_graph({}); }}.join();
  fake::call("cuGraphExecDestroy");
  CHECK(fake::times_finalized() == 1);
}

TEST_CASE("a thread that launches graphs is held outside its launches while CUPTI is finalised") {
  if (ran_in_child(fake_gpu({"FAKE_CUPTI_VERSION=24"}))) return;
  static std::atomic<std::uint64_t> replays{0}, during{0};
  std::atomic<bool> stops{false};
  CHECK(busytime::start().ok());
  fake::call("cuGraphConditionalHandleCreate");
  std::thread other{[&] {
    for (; !stops; ++replays) fake::old_graph({20us});
  }};
  while (replays < 2) std::this_thread::yield();
  fake::on_finalize([] {
    const std::uint64_t before = replays;
    std::this_thread::sleep_for(50ms);
    during = replays - before;
  });
  while (fake::times_finalized() == 0) fake::call("cuGraphExecDestroy");
  stops = true;
  other.join();
  CHECK(during == 0);
}

}  // namespace rig
