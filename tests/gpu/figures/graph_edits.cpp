// Graphs that are made of other graphs.
#include "../rig/graphs.hpp"
#include "fixture.hpp"

namespace gpu {
namespace {

/// A kernel in the scope `name`, followed by `child` as a child graph.
graph spin_then(const char* name, const graph& child) {
  graph parent = capture_spin(name, 50us);
  cudaGraphNode_t first = only_node(parent);
  cudaGraphNode_t added = nullptr;
  ok(cudaGraphAddChildGraphNode(&added, parent.get(), &first, 1, child.get()));
  return parent;
}

TEST_CASE_METHOD(traced, "a clone keeps its scopes when the original is gone", "[graphs]") {
  graph latest = capture_fork();
  for (int generation = 0; generation < 2; ++generation) {
    cudaGraph_t clone = nullptr;
    ok(cudaGraphClone(&clone, latest.get()));
    latest.reset(clone);
  }
  const executable runnable = instantiate(latest);
  latest.reset();
  replay(runnable, 10);
  const busytime::report report = whole_report();
  const truth real = take_truth();
  check_row(report, "step/left", 10, real.of("left"));
  check_row(report, "step/right", 10, real.of("right"));
}

TEST_CASE_METHOD(traced, "a graph may be destroyed while it runs", "[graphs]") {
  {
    const executable runnable = instantiate(capture_spin("layer", 20ms));
    BUSYTIME_SCOPE("step");
    ok(cudaGraphLaunch(runnable.get(), stream()));
  }
  const busytime::report report = whole_report();
  check_row(report, "step/layer", 1, take_truth());
}

TEST_CASE_METHOD(traced, "a child graph keeps its scopes", "[graphs]") {
  replay(instantiate(spin_then("parent", capture_spin("child", 100us))), 10);
  const busytime::report report = whole_report();
  const truth real = take_truth();
  check_row(report, "step/parent", 10, real.of("parent"));
  check_row(report, "step/child", 10, real.of("child"));
}

TEST_CASE_METHOD(traced, "nested child graphs keep their scopes", "[graphs]") {
  replay(instantiate(spin_then("outer", spin_then("middle", capture_fork()))), 10);
  const busytime::report report = whole_report();
  const truth real = take_truth();
  check_row(report, "step", 10, real);
  for (const std::string name : {"outer", "middle", "head", "left", "right"}) {
    check_row(report, "step/" + name, 10, real.of(name));
  }
}

TEST_CASE_METHOD(traced, "an updated graph takes the scopes of the new capture", "[graphs]") {
  const executable runnable = instantiate(capture_spin("old", 100us));
  replay(runnable, 3);
  cudaGraphExecUpdateResultInfo outcome{};
  ok(cudaGraphExecUpdate(runnable.get(), capture_spin("new", 300us).get(), &outcome));
  replay(runnable, 5);
  const busytime::report report = whole_report();
  const truth real = take_truth();
  check_row(report, "step/old", 3, real.of("old"));
  check_row(report, "step/new", 5, real.of("new"));
}

// A destroyed conditional graph spoils later graphs under CUPTI 12.6 and older, so each of the
// tests below has a process of its own.

void check_marked(const std::string& path) {
  const busytime::report report = busytime::collect();
  CHECK_FALSE(report.complete);
  CHECK_THAT(row(report, path).reason, has("record"));
}

TEST_CASE_METHOD(traced, "the body of an IF node is charged when it runs", "[.][if]") {
  const auto body = [](cudaGraphConditionalHandle /*unused*/) {
    BUSYTIME_SCOPE("body");
    spin(stream(), 200us, "body");
  };
  const graph taken = conditional(cudaGraphCondTypeIf, true, body);
  const executable runnable = instantiate(taken);
  replay(runnable, 10, "taken");
  replay(instantiate(conditional(cudaGraphCondTypeIf, false, body)), 10, "skipped");
  if (!traces_conditional_bodies()) return check_marked("taken");
  const busytime::report report = whole_report();
  const truth real = take_truth().of("body");
  CHECK(real.count() == 10);
  check_row(report, "taken/body", 10, real);
  CHECK(operations(report, "taken/head") == 10);
  CHECK(operations(report, "skipped/head") == 10);
  CHECK(operations(report, "skipped/body") == 0);
  CHECK(operations(report, "(unscoped)") == 0);
}

TEST_CASE_METHOD(traced, "every turn of a WHILE node is charged", "[.][while]") {
  const auto body = [](cudaGraphConditionalHandle loop) {
    {
      BUSYTIME_SCOPE("body");
      spin(stream(), 200us, "body");
    }
    BUSYTIME_SCOPE("condition");
    repeat(stream(), loop, 7);
  };
  replay(instantiate(conditional(cudaGraphCondTypeWhile, true, body)), 10);
  if (!traces_conditional_bodies()) return check_marked("step");
  const busytime::report report = whole_report();
  const truth real = take_truth();
  CHECK(real.of("body").count() == 70);
  CHECK(operations(report, "step/condition") == 70);
  check_row(report, "step/head", 10, real.of("head"));
  check_row(report, "step/body", 10, real.of("body"));
  CHECK(operations(report, "(unscoped)") == 0);
}

TEST_CASE_METHOD(traced, "a node's wait for a child graph is a dependency", "[graphs]") {
  const graph parent = empty_graph();
  const graph wide = capture(stream(), [] { fill(stream(), 100us); });
  const graph narrow = capture_spin("narrow", 5us);
  cudaGraphNode_t last = nullptr;
  for (int i = 0; i < 8; ++i) {
    cudaGraphNode_t before = last;
    ok(cudaGraphAddChildGraphNode(&last, parent.get(), &before, i > 0 ? 1 : 0,
                                  (i % 2 == 0 ? wide : narrow).get()));
  }
  replay(instantiate(parent), 30);
  const busytime::scope_row found = row(whole_report(), "step/narrow");
  INFO(describe(found));
  CHECK(us(found.delay_causes.value().contention) == 0);
  CHECK(us(found.delay_causes.value().dependency) > 30 * 4 * 100);
}

TEST_CASE_METHOD(traced, "graphs after a destroyed conditional one are whole", "[.][spoilt]") {
  if (cupti_version() < 26) support::skip("before 12.8, tracing ends here");
  for (int i = 0; i < 10; ++i) {
    replay(instantiate(conditional(cudaGraphCondTypeIf, true, [](auto) { spin(stream(), 1us); })),
           1);
    const executable later = instantiate(capture_fork());
    busytime::scope call{"later"};
    replay(later, 2);
    const busytime::measurement result = call.stop().get();
    INFO(describe(result));
    CHECK(result.reason ==
          (uses_pinned_memory() ? "busy may be too long by several us per kernel" : ""));
    CHECK(result.operations == 10);
  }
}

}  // namespace
}  // namespace gpu
