// What some CUPTI releases do to a program, and busytime must prevent.
#include <future>

#include "run.hpp"

namespace gpu {
namespace {

constexpr double megabyte = 1U << 20U;

void check_all_counted(run done) {
  INFO(done);
  CHECK(done.child.status == 0);
  CHECK(done.report["complete"] == true);
  CHECK(number(done.row({"step"})["operations"]) == number(done.facts["operations"]));
}

TEST_CASE("a graph of thousands of nodes runs after a copy, and every node is counted",
          "[large_graphs]") {
  check_all_counted(run{{"graph_after_copy", GENERATE("2000", "7000")}});
}

TEST_CASE("graphs of 100 to 50,000 nodes mix with copies and memsets", "[large_graphs]") {
  check_all_counted(run{{"graphs_and_copies", GENERATE("1", "2")}});
}

void check_restarted(const std::string& launches) {
  run done{{"launches_after_graph", launches + " scopes"}, {}, {}, 280s};
  WARN(launches << " launches: " << done.facts);
  CHECK(number(done.facts["grown_bytes"]) < 32 * megabyte);
  CHECK(number(done.facts["bytes_per_launch_lately"]) < 16);
  INFO(done);
  CHECK(done.report["complete"] == true);
  CHECK(number(done.row({"step"})["operations"]) == number(done.facts["own"]));
  CHECK(done.facts["operations"] == done.facts["own"]);
}

TEST_CASE("launches after a graph stop taking memory, and are all counted", "[leak]") {
  check_restarted("700000");
}

TEST_CASE("so do 20 million", "[.][leak_soak]") { check_restarted("20000000"); }

TEST_CASE("with no scope to restart at, the leak ends at the cap", "[.][leak_cap]") {
  std::vector<std::pair<std::string, std::future<std::unique_ptr<run>>>> runs;
  for (const std::string style : {"started", "threads", "unused"}) {
    runs.emplace_back(style, std::async(std::launch::async, [style] {
                        return std::make_unique<run>(
                            words{"launches_after_graph", "2500000 " + style}, words{}, words{},
                            100s);
                      }));
  }
  for (auto& [style, running] : runs) {
    const std::unique_ptr<run> done = running.get();
    INFO(style << ": " << *done);
    WARN(style << ": " << done->facts);
    CHECK(done->child.status == 0);
    CHECK(number(done->facts["grown_bytes"]) < 128 * megabyte);
    CHECK(number(done->facts["bytes_per_launch_lately"]) < 16);
    CHECK(number(done->facts["operations"]) >= number(done->facts["own"]));
    if (style == "unused") continue;
    const int version = done->report["cupti_version"];
    const bool has_ended =
        text(done->report["reason"]).find("32 bytes per launch") != std::string::npos;
    CHECK(has_ended == (version >= 130000 && version < 130400));
  }
}

TEST_CASE("graphs can be instantiated after a conditional one is destroyed",
          "[hazards][conditional]") {
  const std::string use = GENERATE("used", "unused");
  run done{{"graphs_after_conditional", use}};
  INFO(use << ": " << done);
  CHECK(done.child.status == 0);
  CHECK(number(done.facts["operations"]) == 30 * 31);
  if (use == "unused") return;
  done.check_busy({"before"}, done.facts["before"]);
  if (done.report["cupti_version"] < 26)
    CHECK_THAT(text(done.report["reason"]), has("tracing has ended"));
}

}  // namespace
}  // namespace gpu
