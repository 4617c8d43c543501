#include "run.hpp"

namespace gpu {
namespace {

TEST_CASE("the first scope does not wait for a running kernel", "[hazards]") {
  run done{{"first_scope_behind_gate"}};
  INFO(done);
  CHECK(text(done.facts["expired"]) == "false");
  done.check_busy({"first"}, done.facts["first"]);
}

TEST_CASE("our events do not fill a stream's launch queue", "[hazards]") {
  run done{{"scopes_behind_gate", "950"}, {GENERATE("BUSYTIME=on", "BUSYTIME=events")}};
  INFO(done);
  CHECK(text(done.facts["expired"]) == "false");
  CHECK(number(done.row({"step"})["calls"]) == 950);
  CHECK(number(done.row({"step"})["elapsed_calls"]) == 32);
}

TEST_CASE("our events do not undo the overlap of streams that share a queue", "[hazards]") {
  const std::string queues = GENERATE("1", "2");
  run done{{"overlap_beside_events"}, {"CUDA_DEVICE_MAX_CONNECTIONS=" + queues}};
  INFO(done);
  CHECK(number(done.facts["overlap_ns"]) > 15e6);
  done.check_busy({"timed"}, done.facts["timed"]);
  CHECK(done.row({"timed"})["elapsed_ns"].is_null() == (queues == "1"));
  if (queues == "1") CHECK_THAT(text(done.report["warnings"]), has("CUDA_DEVICE_MAX_CONNECTIONS"));
}

TEST_CASE("a launch that CUDA refuses has a warning", "[hazards]") {
  run done{{"refused_launch"}};
  INFO(done);
  CHECK(done.facts["error"].is_string());
  CHECK_THAT(text(done.report["warnings"]),
             has("in too wide failed with CUDA_ERROR_INVALID_VALUE"));
}

TEST_CASE("graphs behind a persistent kernel stay under the cap", "[endurance]") {
  run done{{"graphs_behind_persistent_kernel"}};
  INFO(done);
  CHECK(done.child.status == 0);
  constexpr double cap = 192 << 20;  // on CUPTI's buffers; analysing them takes up to as much again
  CHECK(number(done.facts["grown_bytes"]) < 2 * cap);
}

TEST_CASE("20,000 child graphs are all charged to their scope", "[endurance]") {
  run done{{"child_graphs"}};
  INFO(done);
  CHECK(number(done.row({"step", "child"})["operations"]) == 20000);
}

TEST_CASE("a destroyed stream gives a warning", "[hazards]") {
  run done{{"dead_stream", GENERATE("destroy", "reset")}};
  INFO(done);
  CHECK(done.child.status == 0);
  CHECK(done.report["warnings"].size() == 2);
  CHECK_THAT(text(done.report["warnings"]), has("has been destroyed"));
  CHECK(number(done.row({"after"})["elapsed_calls"]) == 1);
}

TEST_CASE("a scope on the default stream makes no context", "[hazards]") {
  run done{{"scope_before_device"}};
  INFO(done);
  CHECK(number(done.facts["active"]) == 0);
}

TEST_CASE("launches from the device are marked in a module from before tracing", "[hazards]") {
  run done{{"module_before_tracing"}};
  INFO(done);
  CHECK_THAT(text(done.row({"parent"})["reason"]), has("parent_kernel"));
  CHECK(text(done.row({"plain"})["reason"]) == "null");
}

TEST_CASE("a loop in a graph from before tracing is counted whole, or marked", "[hazards][loop]") {
  run done{{"loop_before_tracing"}};
  INFO(done);
  CHECK(number(done.facts["turns"]) == 70);
  json step = done.row({"step"});
  CHECK((step["operations"] == 150 ||
         (done.report["complete"] == false && step["reason"].is_string())));
}

TEST_CASE("a child that inherits the hook's variable uses CUDA as usual", "[hazards]") {
  run done{{"child_before_cuda"}};
  INFO(done);
  CHECK(number(done.facts["status"]) == 0);
  CHECK(done.child.err.empty());
}

TEST_CASE("a plugin that comes after the context traces, or names its release's limit",
          "[hazards]") {
  const support::scratch folder;
  const support::child_result child = support::run_child(
      {support::sibling("gpu_late_host"), support::sibling("libgpu_late_plugin.so")},
      with_chosen_cupti({"BUSYTIME_REPORT=" + folder / "report.json"}));
  json report = read_json(folder / "report.json");
  CAPTURE(child, report["reason"]);
  CHECK(child.status == 0);
  if (report["source"] == "cupti") {
    CHECK(number(row(report, {"late"})["operations"]) == 1);
  } else {
    CHECK_THAT(text(report["reason"]), has("CUPTI 12.9 and 13.0.48"));
  }
}

}  // namespace
}  // namespace gpu
