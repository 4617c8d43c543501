// What the random programs leave out: child graphs, conditional nodes and unknown graphs.
#include "simulator.hpp"
#include "support/catch.hpp"
#include "test_analyzer.hpp"

namespace sim {
namespace {

constexpr stream own{1}, branch{2};
constexpr std::uint32_t source = 1, executable = 2;

struct fixture : record_writer {
  work job = kernel("job");

  void add_node(const char* scope, std::uint32_t graph, std::uint32_t index) {
    open(scope);
    note(node_created_note{pair_key(graph, index)});
    close();
  }

  /// One node under each scope, in a chain or side by side.
  void build(const std::vector<const char*>& scopes, bool chain) {
    note(graph_created_note{source});
    for (std::uint32_t i = 0; i < scopes.size(); ++i) add_node(scopes[i], source, i);
    note(graph_created_note{executable});
    for (std::uint32_t i = 0; i < scopes.size(); ++i) {
      note(node_cloned_note{pair_key(executable, i), pair_key(source, i)});
      if (chain && i > 0) note(edge_note{pair_key(executable, i), pair_key(executable, i - 1)});
    }
  }

  std::uint32_t replay() {
    return submit(own, enter_note::submits | enter_note::kernels, launch_time, executable);
  }

  void node_ran(std::uint32_t launch, std::uint32_t index, nanoseconds start, nanoseconds end,
                stream in = own) {
    ran(launch, in, job, start, end, pair_key(executable, index));
  }
};

TEST_CASE_METHOD(fixture, "each replay is a call, and rows keep the order of their capture") {
  build({"first", "second"}, true);
  for (int i = 0; i < 1000; ++i) {
    now = (i + 1) * ms;
    open("step");
    const std::uint32_t id = replay();
    node_ran(id, 1, now + 112 * us, now + 312 * us, branch);
    node_ran(id, 0, now + 10 * us, now + 110 * us);
    close();
  }
  const busytime::report got = analyze(*this);
  REQUIRE(got.scopes.size() == 3);
  CHECK(joined(got.scopes[1].path) == "step/first");
  const busytime::scope_row& second = got.scopes[2];
  CHECK(second.calls == 1000);
  CHECK(second.replayed_calls == 1000);
  CHECK(ns(second.busy) == 200 * ms);
  CHECK(joined(second.blockers.at(0).path) == "step/first");
  CHECK(second.blockers.at(0).via == busytime::ordering::graph);
}

TEST_CASE_METHOD(fixture, "a slow launch of a graph is not counted again in each scope inside it") {
  build(std::vector<const char*>(10, "layer"), true);
  open("step");
  const std::uint32_t id =
      submit(own, enter_note::submits | enter_note::kernels, 4 * ms, executable, "cudaGraphLaunch");
  close();
  for (std::uint32_t i = 0; i < 10; ++i)
    node_ran(id, i, now + (i + 1) * 10 * us, now + (i + 2) * 10 * us);
  const busytime::report got = analyze(*this);
  CHECK(ns(row(got, "step").host_stalls.at(0).time) == 4 * ms);
  CHECK(row(got, "step/layer").calls == 10);
  CHECK(row(got, "step/layer").host_stalls.empty());
  CHECK(ns(row(got, "step/layer").delay_causes.value().host) == 0);
}

TEST_CASE_METHOD(fixture, "a node depends on a child graph's node that its record overlaps") {
  // A few nanoseconds are the records' error. More takes a programmatic launch, and a known edge.
  const auto [overlap, has_edge] =
      GENERATE(table<nanoseconds, bool>({{96, false}, {17 * us, true}}));
  note(graph_created_note{9});
  add_node("product", 9, 0);
  build({"tanh"}, true);
  // Node 7 stands for the child graph, and has no record.
  note(edge_note{pair_key(executable, 0), pair_key(executable, has_edge ? 1 : 7)});
  note(node_inlined_note{pair_key(executable, 1), pair_key(9, 0)});
  const std::uint32_t id = replay();
  ran(id, own, kernel("product", full_device), 10 * us, 1 * ms, pair_key(executable, 1));
  node_ran(id, 0, 1 * ms - overlap, 2 * ms, branch);
  const busytime::causes waited = row(analyze(*this), "tanh").delay_causes.value();
  CHECK(ns(waited.contention) == 0);
  CHECK(ns(waited.dependency) == ns(waited.total()));
}

TEST_CASE_METHOD(fixture, "a node is not blamed on a branch that it has no edge from") {
  build({"left", "right"}, false);
  const std::uint32_t id = replay();
  node_ran(id, 0, 10 * us, 1 * ms);
  node_ran(id, 1, 1002 * us, 2 * ms, branch);
  CHECK(row(analyze(*this), "right").blockers.empty());
}

TEST_CASE_METHOD(fixture, "a child graph's nodes keep their scopes") {
  note(graph_created_note{9});
  add_node("child", 9, 0);
  build({"parent"}, true);
  note(node_inlined_note{pair_key(executable, 1), pair_key(9, 0)});
  const std::uint32_t id = replay();
  node_ran(id, 0, 10 * us, 1 * ms);
  node_ran(id, 1, 1002 * us, 1502 * us);
  const busytime::scope_row child = row(analyze(*this), "child");
  CHECK(ns(child.busy) == 500 * us);
  CHECK(joined(child.blockers.at(0).path) == "parent");
}

TEST_CASE_METHOD(fixture, "a loop's body, which names no launch, goes to the replay that ran it") {
  build({"head", "body"}, true);
  const std::vector<const char*> steps{"one", "two", "three"};
  nanoseconds gpu = 100 * us;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    open(steps[i]);
    const std::uint32_t id = replay();
    close();
    for (std::size_t turn = 0; turn <= i + 1; ++turn, gpu += 12 * us) {
      node_ran(turn == 0 ? id : 0, turn == 0 ? 0 : 1, gpu, gpu + 10 * us);
    }
  }
  std::reverse(out.operations.begin(), out.operations.end());
  const busytime::report got = analyze(*this);
  CHECK(got.complete);
  CHECK(row(got, "one/body").operations == 1);
  CHECK(row(got, "two/body").operations == 2);
  CHECK(row(got, "three/body").operations == 3);
  CHECK(row(got, "three/body").calls == 1);
}

TEST_CASE_METHOD(fixture, "a body that comes before the rest of its replay waits for it") {
  build({"head", "body"}, true);
  open("one");
  const std::uint32_t first = replay();
  close();
  const nanoseconds lent = now += us;
  open("two");
  const std::uint32_t second = replay();
  close();
  node_ran(first, 0, 100 * us, 110 * us);
  node_ran(0, 1, 112 * us, 122 * us);
  node_ran(0, 1, 136 * us, 146 * us);
  out.holds.push_back({lent, 0});
  test_analyzer analysis;
  analysis.ingest(next_batch());
  node_ran(second, 0, 124 * us, 134 * us);
  analysis.ingest(next_batch());
  const busytime::report got = analysis.report();
  CHECK(got.complete);
  CHECK(row(got, "one/body").operations == 1);
  CHECK(row(got, "two/body").operations == 1);
}

TEST_CASE_METHOD(fixture, "loop bodies find their replays, whatever the threads and the delivery") {
  const unsigned seed = GENERATE(range(0U, 200U));
  CAPTURE(seed);
  random_source rng{seed};
  build({"head", "body"}, true);
  const nanoseconds lent = now;
  std::vector<std::uint32_t> turns(1 + rng.below(12U));
  nanoseconds gpu = 0;
  for (std::size_t i = 0; i < turns.size(); ++i) {
    thread = rng.below<std::uint16_t>(3);
    now += rng.one_in(4) ? 100 * us : 0;
    open(std::to_string(i));
    const std::uint32_t id = replay();
    close();
    launch({3}, job, now, now + us);
    turns[i] = rng.below(4U);
    gpu = std::max(gpu, now);
    for (std::uint32_t turn = 0; turn <= turns[i]; ++turn, gpu += 12 * us) {
      node_ran(turn == 0 ? id : 0, turn == 0 ? 0 : 1, gpu, gpu + 10 * us);
    }
  }
  now = gpu;

  vector<operation_record> records = std::exchange(out.operations, {});
  rng.shuffle(records);
  test_analyzer analysis;
  while (!records.empty()) {
    for (std::uint32_t left = 1 + rng.below(20U); left > 0 && !records.empty(); --left) {
      out.operations.push_back(records.back());
      records.pop_back();
    }
    if (!records.empty()) out.holds.push_back({origin + lent, any_thread});
    analysis.ingest(next_batch());
  }
  const busytime::report got = analysis.report();
  CHECK(got.complete);
  for (std::size_t i = 0; i < turns.size(); ++i) {
    CHECK(row(got, std::to_string(i).c_str()).operations == 1 + turns[i]);
  }
}

TEST_CASE_METHOD(fixture, "without other nodes, a body goes to the latest launch before it") {
  build({"body"}, true);
  for (const char* step : {"one", "two"}) {
    open(step);
    replay();
    close();
    // The GPU's clock may be a little behind.
    const nanoseconds start = now - (out.operations.empty() ? launch_time + us : 0);
    node_ran(0, 0, start, start + 10 * us);
    now += 20 * us;
  }
  const busytime::report got = analyze(*this);
  CHECK(row(got, "one/body").operations == 1);
  CHECK(row(got, "two/body").operations == 1);
}

TEST_CASE_METHOD(fixture, "a graph from before tracing is flagged, and charged to its launch") {
  open("step");
  node_ran(replay(), 0, 10 * us, 20 * us);
  close();
  const busytime::report got = analyze(*this);
  CHECK(ns(row(got, "step").busy) == 10 * us);
  CHECK_THAT(got.warnings.at(0), Catch::Matchers::ContainsSubstring("before tracing began"));
}

TEST_CASE_METHOD(fixture, "a scope around a capture is not replayed, even after a reset") {
  open("main");
  note(graph_created_note{executable});
  note(reset_note{});
  add_node("layer", executable, 0);
  node_ran(replay(), 0, 10 * us, 20 * us);
  close();
  const busytime::report got = analyze(*this);
  CHECK(got.scopes.size() == 2);
  CHECK(row(got, "main/layer").calls == 1);
}

TEST_CASE_METHOD(fixture, "a graph that is destroyed in flight is charged, and then forgotten") {
  build({"layer"}, true);
  const std::uint32_t id = replay();
  out.holds.push_back({origin, 0});
  note(graph_destroyed_note{source});
  note(graph_destroyed_note{executable});
  test_analyzer analysis;
  analysis.ingest(next_batch());
  node_ran(id, 0, 10 * us, 20 * us);
  analysis.ingest(next_batch());
  CHECK(analysis.graphs_kept() == 0);
  CHECK(ns(row(analysis.report(), "layer").busy) == 10 * us);
}

TEST_CASE_METHOD(fixture, "the ticket of a captured scope says where its work went") {
  note(capture_begin_note{});
  open("layer");
  note(node_created_note{pair_key(source, 0)});
  const std::uint64_t ticket = close(close_note::ticket);
  note(capture_end_note{});
  test_analyzer analysis;
  analysis.ingest(next_batch());
  CHECK_FALSE(analysis.measure(ticket).busy);
  CHECK_THAT(analysis.measure(ticket).reason, Catch::Matchers::ContainsSubstring("captured"));
  CHECK(analysis.report().scopes.empty());
}

}  // namespace
}  // namespace sim
