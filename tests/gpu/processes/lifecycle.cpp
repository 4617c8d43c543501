#include <cuda_runtime_api.h>

#include "run.hpp"

namespace gpu {
namespace {

TEST_CASE("exit from any thread with work in flight still reports", "[lifecycle]") {
  run done{{"exit_in_flight", GENERATE("main", "thread")}};
  INFO(done);
  CHECK(done.child.status == 7);
  done.check_busy({"done"}, done.facts["done"]);
  json flying = done.row({"in flight"});
  CHECK(number(flying["calls"]) == 1);
  if (done.report["complete"] == true) {
    CHECK(number(flying["busy_ns"]) / 1000 == near(200ms, 1));
  } else {
    json lost = done.report["lost"];
    CHECK(number(lost["pending"]) + number(lost["untimed"]) >= 1);
  }
}

TEST_CASE("scopes work before main and in static destructors", "[lifecycle]") {
  run done{{"between_statics"}, {"GPU_SCENARIO_STATICS=1"}};
  INFO(done);
  CHECK(done.child.status == 0);
  CHECK_THAT(done.child.err, has("left first destructor") && has("left last destructor"));
  CHECK(number(done.row({"before main"})["operations"]) == 1);
  CHECK(number(done.row({"first destructor"})["calls"]) == 1);
  CHECK(number(done.row({"in main"})["operations"]) == 1);
  if (CUDART_VERSION >= 13000) done.check_busy({"kernels"}, done.facts["kernels"]);
}

TEST_CASE("parent and child both work after a fork, and report apart", "[lifecycle][fork]") {
  const std::string before_fork = GENERATE("nothing", "scope", "cuda", "both");
  run done{{"forking", before_fork}};
  json child = read_json(done.folder / ("report." + text(done.facts["child"]) + ".json"));
  INFO(before_fork << " before the fork: " << done);
  CHECK(done.child.status == 0);
  CHECK(number(done.facts["wait_status"]) == 0);
  done.check_busy({"parent"}, done.facts["parent"]);
  CHECK(done.row({"child"}).is_null());

  json own = row(child, {"child"});
  CAPTURE(child["source"], child["reason"]);
  CHECK(number(own["calls"]) == 1);
  if (before_fork == "nothing" || before_fork == "scope") {
    CHECK(number(own["busy_ns"]) / 1000 == near(3ms, 3));
  } else if (own["busy_ns"].is_null()) {
    CHECK(child["reason"].is_string());
  }
}

TEST_CASE("a program can hide all devices after its first scope", "[lifecycle]") {
  run done{{"choose_devices", "-1"}};
  INFO(done);
  CHECK(done.child.status == 0);
  CHECK(number(done.facts["devices"]) == 0);
  CHECK(number(done.row({"main"})["calls"]) == 1);
}

TEST_CASE("a program can choose its device after its first scope", "[lifecycle]") {
  const char* inherited = std::getenv("CUDA_VISIBLE_DEVICES");
  run done{{"choose_devices", inherited != nullptr ? inherited : "0"}, {"CUDA_VISIBLE_DEVICES=-1"}};
  INFO(done);
  CHECK(done.child.status == 0);
  done.check_busy({"main", "work"}, done.facts["work"]);
}

TEST_CASE("timing goes on after cudaDeviceReset", "[lifecycle]") {
  const std::string mode = GENERATE("on", "events");
  run done{{"device_reset"}, {"BUSYTIME=" + mode}};
  INFO(mode << ": " << done);
  CHECK(done.child.status == 0);
  CHECK(text(done.facts["ticket_answered"]) == "true");
  CHECK(text(done.facts["last_error"]) == "cudaSuccess");
  CHECK(text(done.row({"across"})["elapsed_ns"]) == "null");
  if (mode == "on") {
    done.check_busy({"before"}, done.facts["before"]);
    done.check_busy({"after"}, done.facts["after"]);
  }
  CHECK(number(done.row({"after"})["elapsed_ns"]) >= 0.99 * number(done.facts["after"]["busy_ns"]));
}

TEST_CASE("a context may be destroyed with scopes open and events unread", "[lifecycle]") {
  const std::string mode = GENERATE("on", "events");
  run done{{"destroyed_context"}, {"BUSYTIME=" + mode}};
  INFO(mode << ": " << done);
  CHECK(done.child.status == 0);
  CHECK(number(done.row({"across"})["calls"]) == 2);
  CHECK(text(done.row({"across"})["elapsed_ns"]) == "null");
  CHECK(number(done.row({"after"})["elapsed_ns"]) >= 0.99 * number(done.facts["after"]["busy_ns"]));
}

TEST_CASE("a stream may be destroyed inside its scope", "[lifecycle]") {
  const std::string mode = GENERATE("on", "events");
  run done{{"destroyed_stream"}, {"BUSYTIME=" + mode}};
  INFO(mode << ": " << done);
  CHECK(done.child.status == 0);
  CHECK(text(done.facts["last_error"]) == "cudaSuccess");
  json doomed = done.row({"doomed"});
  CHECK(number(doomed["calls"]) == 20);
  if (mode == "events") return done.check_events_only({"after"}, done.facts["after"]);
  if (!doomed["elapsed_ns"].is_null()) {
    CHECK(number(doomed["elapsed_ns"]) >= 0.99e6 * number(doomed["elapsed_calls"]));
  }
  CHECK(number(doomed["operations"]) == 20);
  CHECK(number(doomed["busy_ns"]) / 1000 == near(20ms, 20));
  done.check_busy({"after"}, done.facts["after"]);
}

TEST_CASE("the report keeps what came before a kernel's fault", "[lifecycle][fault]") {
  // A wait for the timeout would outlast the run's limit.
  run done{{"faulting_kernel", GENERATE("synchronised", "unaware")},
           {"BUSYTIME_TIMEOUT_MS=600000"},
           {},
           10s};
  INFO(done);
  CHECK(done.child.status == 0);
  CHECK(text(done.facts["error"]) == "cudaErrorIllegalAddress");
  done.check_busy({"before"}, done.facts["before"]);
  CHECK(number(done.row({"afterwards"})["calls"]) == 1);
  CHECK(done.report["complete"] == false);
  CHECK_THAT(text(done.facts["reason"]),
             has("CUDA_ERROR_ILLEGAL_ADDRESS") && has("increment_kernel"));
}

TEST_CASE("a nearly full GPU harms nothing, and any loss is told", "[lifecycle][full]") {
  run done{{"full_device", GENERATE("traced_first", "full_first")}, {"BUSYTIME_TIMEOUT_MS=500"}};
  INFO(done);
  CHECK(done.child.status == 0);
  CHECK(number(done.facts["free_bytes"]) < 64e6);
  CHECK(number(done.facts["cramped"]["kernels"]) == 1000);
  CHECK(number(done.row({"cramped"})["calls"]) == 1000);
  if (done.report["complete"] == true && done.report["source"] == "cupti") {
    done.check_busy({"cramped"}, done.facts["cramped"]);
  } else {
    CHECK(done.report["reason"].is_string());
  }
}

TEST_CASE("a graph from before tracing began is timed and flagged", "[graphs]") {
  run done{{"graph_before_tracing"}};
  INFO(done);
  CHECK(done.child.status == 0);
  CHECK_THAT(text(done.report["warnings"]), has("before tracing"));
  done.check_busy({"step"}, done.facts);
}

}  // namespace
}  // namespace gpu
