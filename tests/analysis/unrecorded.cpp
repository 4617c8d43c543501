// Work that CUPTI has no record for is marked, and never reads as 0 and complete.
#include "long_run.hpp"
#include "support/catch.hpp"

namespace sim {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr stream own{1};
constexpr std::uint32_t source = 1, executable = 2, body = 3;
constexpr const char* decompress = "cuMemBatchDecompressAsync";

struct fixture : long_run {
  void submit_unrecorded(stream into = own) {
    submit(into, enter_note::submits | enter_note::unrecorded, launch_time, 0, decompress);
  }

  std::uint32_t replay() {
    return submit(own, enter_note::submits | enter_note::kernels, launch_time, executable,
                  "cudaGraphLaunch");
  }

  void build_conditional_graph() {
    note(graph_created_note{executable});
    note(node_created_note{pair_key(body, 0)});
    note(node_inlined_note{pair_key(executable, 1), pair_key(body, 0)});
  }
};

TEST_CASE_METHOD(fixture,
                 "an API call without records marks its calls, their rows and the report") {
  step("sound");
  open("outer");
  step("kernel");
  open("hurt");
  submit_unrecorded();
  const std::uint64_t hurt = close(close_note::ticket), outer = close(close_note::ticket);
  const busytime::report got = finish();
  CHECK_FALSE(got.complete);
  CHECK(got.lost.dropped == 0);
  for (const std::string& reason :
       {got.reason, row(got, "outer").reason, row(got, "outer/hurt").reason,
        analysis.measure(outer).reason, analysis.measure(hurt).reason}) {
    CHECK(reason == "CUPTI has no record of the work of cuMemBatchDecompressAsync");
  }
  CHECK_FALSE(row(got, "outer/hurt").busy);
  CHECK_FALSE(analysis.measure(hurt).busy);
  CHECK_FALSE(analysis.measure(hurt).complete);
  CHECK_FALSE(analysis.measure(outer).complete);
  CHECK(ns(row(got, "outer").busy) == 2 * us);
  CHECK_FALSE(row(got, "outer").busy_per_call);
  CHECK(row(got, "outer/kernel").reason.empty());
  CHECK(row(got, "sound").reason.empty());
}

TEST_CASE_METHOD(fixture, "unrecorded work outside every scope marks the unscoped row") {
  submit_unrecorded();
  const busytime::report got = finish();
  CHECK_FALSE(got.complete);
  CHECK_FALSE(row(got, "(unscoped)").busy);
  CHECK_THAT(row(got, "(unscoped)").reason, ContainsSubstring(decompress));
}

TEST_CASE_METHOD(fixture,
                 "unrecorded work that failed, or came in a pause or before a reset, is no loss") {
  open("main");
  SECTION("failed") { submit_unrecorded({1, 0, leave_note::nothing}); }
  SECTION("reset") {
    submit_unrecorded();
    note(reset_note{});
  }
  SECTION("paused") {
    note(pause_note{pause_note::listening});
    submit_unrecorded();
    note(resume_note{});
  }
  close();
  const busytime::report got = finish();
  CHECK(got.complete);
  CHECK(ns(row(got, "main").busy) == 0);
}

TEST_CASE_METHOD(fixture, "unrecorded work that was captured marks the replays, not the capture") {
  note(capture_begin_note{});
  note(graph_created_note{source});
  open("unpack");
  note(
      enter_note{0, text(decompress), ++correlation, enter_note::submits | enter_note::unrecorded});
  note(node_created_note{pair_key(source, 0)});
  note(leave_note{0, 0, leave_note::nothing});
  close();
  open("solve");
  note(node_created_note{pair_key(source, 1)});
  close();
  note(capture_end_note{});
  const bool inlined = GENERATE(false, true);
  for (const std::uint32_t i : {0U, 1U}) {
    const std::uint64_t node = pair_key(executable, i), original = pair_key(source, i);
    note(inlined ? note_item{node_inlined_note{node, original}} : node_cloned_note{node, original});
  }
  CHECK(finish().complete);

  open("step");
  const std::uint32_t id = replay();
  ran(id, own, job, now + 10 * us, now + 20 * us, pair_key(executable, 1));
  close();
  const busytime::report got = finish();
  CHECK_THAT(got.reason, ContainsSubstring(decompress));
  CHECK_THAT(row(got, "step").reason, ContainsSubstring(decompress));
  CHECK(row(got, "step/unpack").calls == 1);
  CHECK_FALSE(row(got, "step/unpack").busy);
  CHECK(row(got, "step/solve").reason.empty());
  CHECK(ns(row(got, "step/solve").busy) == 10 * us);
}

TEST_CASE_METHOD(fixture, "a kernel that launches from the device keeps its time, and is named") {
  work_record parent{work_kind::kernel, text("_Z6parentv"), text("warps")};
  parent.launches_from_device = true;
  job = {define(parent), 1};
  const std::uint64_t ticket = step("nested", own, close_note::ticket);
  const busytime::report got = finish();
  CHECK_FALSE(got.complete);
  CHECK_THAT(got.reason, ContainsSubstring("parent() launches from the device"));
  CHECK(row(got, "nested").reason == got.reason);
  CHECK(ns(analysis.measure(ticket).busy) == 2 * us);
  CHECK_FALSE(analysis.measure(ticket).complete);
}

TEST_CASE_METHOD(fixture, "a conditional graph that never gives a record is marked") {
  build_conditional_graph();
  open("loop");
  replay();
  const std::uint64_t ticket = close(close_note::ticket);
  const busytime::report got = finish();
  CHECK_FALSE(got.complete);
  CHECK_THAT(got.reason, ContainsSubstring("cudaGraphLaunch"));
  CHECK_FALSE(row(got, "loop").busy);
  CHECK_FALSE(analysis.measure(ticket).busy);
  CHECK_FALSE(analysis.measure(ticket).complete);
}

TEST_CASE_METHOD(fixture, "a body that had records before may not run, but other nodes must") {
  build_conditional_graph();
  const std::uint32_t first = replay();
  const bool has_other_node = GENERATE(false, true);
  if (has_other_node) ran(first, own, job, now + 5 * us, now + 8 * us, pair_key(executable, 0));
  ran(0, own, job, now + 10 * us, now + 20 * us, pair_key(executable, 1));
  CHECK(finish().complete);
  open("silent");
  replay();
  close();
  const busytime::report got = finish();
  CHECK(got.complete == !has_other_node);
  CHECK(row(got, "silent").busy.has_value() == !has_other_node);
}

TEST_CASE_METHOD(fixture, "a node whose records CUPTI may leave out is checked in each replay") {
  note(graph_created_note{executable});
  for (const std::uint32_t i : {0U, 1U}) {
    note(node_created_note{pair_key(executable, i), node_created_note::at_risk});
  }
  const bool has_body = GENERATE(false, true), both_came = GENERATE(false, true);
  if (has_body) {
    note(node_created_note{pair_key(body, 0)});
    note(node_inlined_note{pair_key(executable, 2), pair_key(body, 0)});
  }
  const std::uint32_t id = replay();
  ran(id, own, job, now + 5 * us, now + 8 * us, pair_key(executable, 0));
  if (both_came) ran(id, own, job, now + 9 * us, now + 12 * us, pair_key(executable, 1));
  CHECK(finish().complete == (both_came || has_body));
}

TEST_CASE_METHOD(fixture, "a graph from before tracing that gives no record is marked") {
  open("old");
  replay();
  close();
  const busytime::report got = finish();
  CHECK_FALSE(got.complete);
  CHECK_FALSE(row(got, "old").busy);
}

}  // namespace
}  // namespace sim
