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
