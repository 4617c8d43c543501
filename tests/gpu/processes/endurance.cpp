#include "run.hpp"

namespace gpu {
namespace {

/// Pools and bounded tables have filled after two fifths of a run.
void check_flat_memory(run& done, double most_megabytes) {
  json resident = done.facts["resident"];
  CHECK((number(resident[4]) - number(resident[1])) / 1e6 < most_megabytes);
}

void check_soak(long operations, std::chrono::seconds limit, bool is_long) {
  run done{{"soak", std::to_string(operations)}, {"BUSYTIME_TIMEOUT_MS=10000"}, {}, limit};
  INFO(done);
  CHECK(done.child.status == 0);
  CHECK(text(done.report["complete"]) == "true");
  CHECK(number(done.row({"step"})["operations"]) == static_cast<double>(operations));
  CHECK(number(done.report["devices"][0]["operations"]) == static_cast<double>(operations));
  for (const char* name : {"layer 0", "layer 4", "direct"}) {
    CHECK(number(done.row({"step", name})["calls"]) == number(done.facts["steps"]));
  }
  CHECK(number(done.facts["wrong_tickets"]) == 0);
  CHECK(number(done.facts["snapshots"]) > 0);
  // Memory follows the longest backlog so far, so only a long run can show a leak: here, of one
  // byte per operation.
  if (is_long) check_flat_memory(done, 30);
}

TEST_CASE("a million operations are all counted while reads go on", "[endurance]") {
  check_soak(1'000'000, 40s, false);
}

TEST_CASE("50 million operations are all counted, in flat memory", "[.][soak]") {
  check_soak(50'000'000, 180s, true);
}

TEST_CASE("beside 16 workers, intervals add up to 10 million operations", "[intervals]") {
  run done{{"monitored_workers", "10000000"}, {"BUSYTIME_TIMEOUT_MS=10000"}, {}, 120s};
  INFO(done);
  CHECK(done.child.status == 0);
  CHECK(number(done.facts["intervals"]) > 10);
  CHECK(number(done.facts["with_work_in_flight"]) > 5);
  CHECK(text(done.facts["incomplete"]) == "[]");
  CHECK(number(done.facts["on_device"]) == 10'000'000);
  CHECK(number(done.facts["rows"]["request"]["operations"]) == 10'000'000);
  for (const words& path : {words{"request"}, {"request", "model"}, {"request", "reply"}}) {
    json added = done.facts["rows"][path.back()], whole = done.row(path);
    CAPTURE(path);
    CHECK(number(added["calls"]) == number(done.facts["requests"]));
    for (const char* key : {"calls", "operations", "busy_ns", "sum_ns", "gaps_ns"}) {
      CAPTURE(key);
      CHECK(number(added[key]) == number(whole[key]));
    }
  }
  CHECK(number(done.facts["device_busy_ns"]) == number(done.report["devices"][0]["busy_ns"]));
  check_flat_memory(done, 30);
}

TEST_CASE("an interval has its own percentiles, causes and findings", "[intervals]") {
  run done{{"changing_service"}};
  INFO(done);
  CHECK(done.child.status == 0);
  const auto request = [&](const char* phase) { return row(done.facts[phase], {"request"}); };
  const auto finds = [&](const char* phase, const char* kind) {
    const json& all = done.facts[phase]["findings"];
    return std::any_of(all.begin(), all.end(), [&](const json& f) { return f["kind"] == kind; });
  };
  CHECK(number(request("quick")["busy_per_call"]["p95_ns"]) / 1000 == within{500, 7});
  CHECK(number(request("slow")["busy_per_call"]["p95_ns"]) / 1000 == within{1500, 17});
  CHECK(number(done.row({"request"})["busy_per_call"]["p95_ns"]) / 1000 == within{500, 7});
  CHECK(finds("tiny", "launch_bound"));
  CHECK_FALSE(finds("slow", "launch_bound"));

  json held = done.facts["held"];
  CHECK(held["complete"] == true);
  CHECK(number(held["lost"]["pending"]) == 2);
  CHECK(number(held["interval"]["calls_in_flight"]) == 1);
  CHECK(request("held").is_null());
  CHECK(number(request("released")["calls"]) == 1);
  CHECK(number(request("released")["delay_causes"]["dependency_ns"]) > 19e6);
  CHECK(number(request("slow")["delay_causes"]["dependency_ns"]) < 1e6);
}

TEST_CASE("a deep queue of graphs runs unharmed, whenever tracing begins", "[endurance]") {
  const std::string order = GENERATE("scope_first", "cuda_first");
  run done{{"deep_queue", order}};
  INFO(order << ": " << done);
  CHECK(done.child.status == 0);
  CHECK(text(done.facts["error"]) == "cudaSuccess");
  CHECK(number(done.row({"step"})["calls"]) == 400);
  CHECK(number(done.row({"step"})["operations"]) == 400000);
}

TEST_CASE("100,000 short-lived streams are all counted, in bounded memory", "[endurance]") {
  run done{{"short_lived_streams", "100000"}};
  INFO(done);
  CHECK(done.child.status == 0);
  json brief = done.row({"brief"});
  CHECK(number(brief["operations"]) == 100000);
  CHECK(brief["streams"].size() <= 1025);
  double on_streams = 0;
  for (json& each : brief["streams"]) on_streams += number(each["operations"]);
  CHECK(on_streams == 100000);
  CHECK(text(done.report["warnings"]) == "[]");
  check_flat_memory(done, 4);
}

TEST_CASE("destroyed graphs leave nothing behind", "[.][churn]") {
  run done{{"short_lived_graphs", "20000"}};
  INFO(done);
  CHECK(done.child.status == 0);
  json layer = done.row({"step", "layer"});
  CHECK(number(layer["calls"]) == 20000);
  CHECK(number(layer["operations"]) == 400000);
  CHECK(text(done.report["warnings"]) == "[]");
  check_flat_memory(done, 4);
}

}  // namespace
}  // namespace gpu
