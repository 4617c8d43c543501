#include "run.hpp"

namespace gpu {
namespace {

json named(const json& rows, const std::string& name) {
  for (const json& each : rows) {
    if (each.at("name") == name) return each;
  }
  return {};
}

TEST_CASE("the first scope starts tracing, before or after CUDA", "[switches]") {
  const std::string order = GENERATE("scope_first", "cuda_first");
  run done{{"work", order}};
  INFO(done);
  CHECK(done.child.status == 0);
  CHECK(done.child.err.empty());
  CHECK(text(done.report["source"]) == "cupti");
  CHECK(text(done.report["complete"]) == "true");
  CHECK(text(done.report["api"]) == "[]");
  done.check_busy({"outer", "inner"}, done.facts["inner"]);
  CHECK(text(done.facts["ticket"]) == R"({"busy":true,"elapsed":true})");
  CHECK(text(done.facts["cupti_loaded"]) == "true");
  CHECK(text(done.facts["last_error"]) == "cudaSuccess");
}

TEST_CASE("BUSYTIME=events times with events and leaves CUPTI alone", "[switches]") {
  run done{{"work"}, {"BUSYTIME=events", "BUSYTIME_UNIFIED_MEMORY=1"}};
  INFO(done);
  CHECK(done.child.status == 0);
  done.check_events_only({"outer", "inner"}, done.facts["inner"]);
  CHECK(text(done.facts["ticket"]) == R"({"busy":false,"elapsed":true})");
  CHECK(text(done.facts["cupti_loaded"]) == "false");
  CHECK(text(done.report["unified_memory"]) == "null");
  CHECK(done.report["unified_memory_reason"].is_string());
}

TEST_CASE("BUSYTIME=off measures nothing and never loads CUPTI", "[switches]") {
  run done{{"work"}, {"BUSYTIME=off"}};
  INFO(done);
  CHECK(done.child.status == 0);
  CHECK(done.child.err.empty());
  CHECK(done.row({"outer"}).is_null());
  CHECK(text(done.facts["ticket"]) == R"({"busy":false,"elapsed":false})");
  CHECK(text(done.facts["cupti_loaded"]) == "false");
}

TEST_CASE("without its CUPTI the program runs, and the report says where it looked", "[switches]") {
  const support::scratch empty;
  run done{{"work"}, {"BUSYTIME_CUPTI=" + empty / "libcupti.so"}};
  INFO(done);
  CHECK(done.child.status == 0);
  done.check_events_only({"outer", "inner"}, done.facts["inner"]);
  CHECK_THAT(text(done.report["reason"]), has(empty / "libcupti.so"));
  CHECK(text(done.facts["last_error"]) == "cudaSuccess");
}

TEST_CASE("BUSYTIME_SAMPLE measures its share of the steps, each rightly", "[switches]") {
  run done{{"steady_steps"}, {"BUSYTIME_SAMPLE=4"}};
  INFO(done);
  CHECK(done.child.status == 0);
  json step = done.row({"step"});
  const double launched = number(done.facts["kernels"]);
  const double measured = number(step["operations"]);
  const micros each{number(done.facts["busy_ns"]) / launched / 1000};
  CHECK(number(done.report["sample"]) == 4);
  CHECK(measured / launched == within{0.27, 0.12});
  CHECK(number(done.report["observed_ns"]) / number(done.report["wall_ns"]) == within{0.27, 0.12});
  CHECK(number(step["busy_ns"]) / measured / 1000 == near(each, 1));
  CHECK(number(step["busy_per_call"]["min_ns"]) / 1000 == near(500us, 1));
  CHECK(done.report["complete"] == true);
}

TEST_CASE("sampling loses nothing while threads launch across its windows", "[switches]") {
  run done{{"launch_storm"}, {"BUSYTIME_SAMPLE=2"}};
  INFO(done);
  CHECK(done.child.status == 0);
  CHECK(done.report["complete"] == true);
  const double share = number(done.row({"storm"})["operations"]) / number(done.facts["launched"]);
  CHECK(share == within{0.5, 0.15});
}

TEST_CASE("BUSYTIME_API times calls by their runtime names, start-up apart", "[summaries]") {
  run done{{"api_calls"}, {"BUSYTIME_API=1"}};
  INFO(done << '\n' << done.report["api"]);
  CHECK(done.child.status == 0);
  const double copying = number(done.facts["copying_ns"]);
  for (const json& table : {done.report["api"], done.row({"calls"})["api"]}) {
    json copies = named(table, "cudaMemcpy");
    CHECK(number(copies["calls"]) == number(done.facts["copies"]));
    CHECK(number(copies["sum_ns"]) == within{copying, 0.05 * copying});
    CHECK(number(copies["share"]) > 0.5);
    CHECK(number(named(table, "cudaLaunchKernel")["calls"]) == 5);
  }
  CHECK(text(named(done.report["api"], "context creation")["startup"]) == "true");
}

TEST_CASE("the unified-memory counters can be configured and enabled", "[unified]") {
  const std::string order = GENERATE("scope_first", "cuda_first");
  run done{{"work", order}, {"BUSYTIME_UNIFIED_MEMORY=1"}};
  INFO(done);
  CHECK(done.child.status == 0);
  CHECK(text(done.report["unified_memory_reason"]) == "null");
  CHECK(number(done.report["unified_memory"]["gpu_fault_groups"]) == 0);
  CHECK(text(done.facts["counts_evictions"]) == "true");
  done.check_busy({"outer", "inner"}, done.facts["inner"]);
}

TEST_CASE("managed memory's faults and migrations are counted", "[.][managed]") {
  if (std::getenv("GPU_TEST_MANAGED_MEMORY") == nullptr) {
    support::skip("managed memory is used only when GPU_TEST_MANAGED_MEMORY is set");
  }
  run done{{"managed_memory"}, {"BUSYTIME_UNIFIED_MEMORY=1"}};
  INFO(done << '\n' << done.report["unified_memory"]);
  CHECK(done.child.status == 0);
  if (done.facts["supported"] == false) {
    CHECK(done.report["unified_memory_reason"].is_string());
    return;
  }
  const double bytes = number(done.facts["bytes"]);
  CHECK(number(done.facts["right"]) == bytes);
  json counted = done.report["unified_memory"];
  for (const char* direction : {"HtoD", "DtoH"}) {
    double moved = 0;
    for (json& each : counted["migrations"]) {
      if (each["direction"] == direction) moved += number(each["bytes"]);
    }
    CAPTURE(direction);
    CHECK(moved == within{bytes, 0.05 * bytes});
  }
  CHECK(number(counted["gpu_fault_groups"]) > 0);
  CHECK(number(counted["cpu_faults"]) > 0);
  CHECK(number(counted["evictions"]) == 0);
  json touch = done.row({"touch"});
  CHECK(text(touch["unified_memory"]["estimate"]) == "true");
  CHECK(number(touch["unified_memory"]["gpu_fault_groups"]) > 0);
  CHECK(number(touch["busy_ns"]) == number(touch["sum_ns"]));
}

}  // namespace
}  // namespace gpu
