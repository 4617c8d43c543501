// Detaching and whole graphs.
#include "run.hpp"

namespace gpu {
namespace {

bool warns(const run& done, const std::string& part) {
  return !done.report.is_null() &&
         done.report.at("warnings").dump().find(part) != std::string::npos;
}

bool can_finalize(run& done) {
  const double version = number(done.report["cupti_version"]);
  return version == 26 || version > 130000;
}

/// Two releases mark kernels that overlap, and lose nothing by that.
bool lost_nothing(run& done) {
  const std::string reason = text(done.report["reason"]);
  return done.report["complete"] == true ||
         (reason.rfind("with CUPTI 12.9", 0) == 0 && reason.find(';') == std::string::npos);
}

void check_cycles(int cycles, int threads) {
  run done{{"detaching_on_" + std::to_string(threads) + "_threads", std::to_string(cycles)},
           {"BUSYTIME_DETACH=1"},
           {},
           280s};
  INFO(threads << ": " << done);
  REQUIRE(done.child.status == 0);
  CHECK(done.facts["right"] == true);
  CHECK(lost_nothing(done));
  json counts = done.report["detached"];
  CHECK(number(counts["finalized"]) + number(counts["records_disabled"]) == cycles);
  CHECK((number(counts["finalized"]) > 0) == (threads == 1 && can_finalize(done)));
  CHECK(number(done.row({"observed"})["calls"]) == threads * cycles);
  CHECK(number(done.row({"observed"})["operations"]) == 3 * threads * cycles);
  CHECK(number(done.row({"gemm"})["operations"]) >= cycles);
  CHECK(number(done.row({"last"})["operations"]) == 3);
  CHECK(number(done.row({"last"})["busy_ns"]) >= number(done.facts["last"]["busy_ns"]));
  const json& resident = done.facts["resident"];
  const double growth = (number(resident[4]) - number(resident[0])) / (0.8 * cycles);
  WARN(threads << ": " << counts << " in " << done.facts["seconds"]
               << " s; bytes per cycle: " << growth);
}

TEST_CASE("after detaching, programs have their results and figures", "[detach]") {
  check_cycles(50, GENERATE(1, 8));
}

TEST_CASE("2,000 cycles of finalising do no harm", "[.][finalize_cycles]") {
  check_cycles(2000, 1);
}

TEST_CASE("2,000 cycles of disabling records do no harm", "[.][records_cycles]") {
  check_cycles(2000, 8);
}

TEST_CASE("beside a persistent kernel it stays attached, and says so", "[detach]") {
  const std::string way = GENERATE("1", "records");
  run done{{"detaching_beside_persistent_kernel", "before"}, {"BUSYTIME_DETACH=" + way}};
  INFO(way << ": " << done);
  REQUIRE(done.child.status == 0);
  CHECK(done.facts["expired"] == false);
  CHECK(done.report["detached"] == json{{"finalized", 0}, {"records_disabled", 0}});
  CHECK(warns(done, "stayed attached during a pause, as work was in flight"));
  CHECK(number(done.row({"observed"})["operations"]) == 12);
}

TEST_CASE("a persistent kernel that began while detached holds nothing up", "[detach]") {
  const std::string way = GENERATE("1", "records");
  run done{{"detaching_beside_persistent_kernel", "while_detached"}, {"BUSYTIME_DETACH=" + way}};
  INFO(way << ": " << done);
  REQUIRE(done.child.status == 0);
  CHECK(done.facts["expired"] == false);
  CHECK(done.facts["right"] == true);
  CHECK(number(done.report["detached"]["finalized"]) == (way == "1" && can_finalize(done) ? 1 : 0));
  CHECK(number(done.facts["beside"]) == 0);
  const bool was_gone = way == "1" && can_finalize(done);
  CHECK(number(done.row({"observed"})["operations"]) == (was_gone ? 3 : 12));
  CHECK(warns(done, "could not resume for a while, as work was in flight") == was_gone);
  CHECK(number(done.row({"afterwards"})["operations"]) == 3);
  CHECK(done.report["complete"] == true);
}

TEST_CASE("CUPTI goes and comes beside four threads that launch graphs", "[detach]") {
  const std::string api = GENERATE("0", "1");
  run done{{"graphs_on_four_threads", "3"}, {"BUSYTIME_DETACH=1", "BUSYTIME_API=" + api}};
  INFO(api << ": " << done);
  REQUIRE(done.child.status == 0);
  CHECK(done.facts["right"] == true);
  if (can_finalize(done)) CHECK(done.report["detached"]["finalized"] == done.facts["pauses"]);
  CHECK(number(done.row({"last"})["operations"]) == 3);
  CHECK(lost_nothing(done));
  WARN(done.facts["pauses"] << " pauses: " << done.report["detached"]);
}

TEST_CASE("the first scope has its figures after CUPTI was let go for want of one", "[detach]") {
  run done{{"first_scope_after_many_graphs"}};
  INFO(done);
  REQUIRE(done.child.status == 0);
  CHECK(done.report["complete"] == true);
  done.check_busy({"first"}, done.facts["first"]);
}

TEST_CASE("CUPTI is finalised unless a graph has a conditional node", "[detach]") {
  const std::string program = GENERATE("loop", "bare", "watchdog");
  run done{{"detaching_without_finalizing", program}, {"BUSYTIME_DETACH=1"}};
  INFO(program << ": " << done);
  REQUIRE(done.child.status == 0);
  const int finalized = program != "loop" && can_finalize(done) ? 10 : 0;
  CHECK(done.report["detached"] ==
        json{{"finalized", finalized}, {"records_disabled", 10 - finalized}});
  CHECK(number(done.row({"last"})["operations"]) == 3);
  if (program == "loop" && number(done.report["cupti_version"]) < 24) return;
  CHECK(number(done.row({"step"})["operations"]) == (program == "loop" ? 70 : 10));
  CHECK(done.report["complete"] == true);
}

const words whole{"BUSYTIME_GRAPHS=whole"};

/// Whether the release can. If not, the report must say so.
bool traced_whole(run& done) {
  const bool can = number(done.report["cupti_version"]) >= 130000;
  CHECK(warns(done, "graphs are traced by node") == !can);
  return can;
}

TEST_CASE("a whole graph's busy time is its span, and is labelled", "[whole]") {
  run done{{"whole_replay"}, whole};
  INFO(done);
  REQUIRE(done.child.status == 0);
  CHECK(done.report["complete"] == true);
  if (!traced_whole(done)) return done.check_busy({"gapped"}, done.facts["gapped"]);
  json gapped = done.row({"gapped"});
  CHECK(number(gapped["operations"]) == 1);
  CHECK(number(gapped["whole_replays"]) == 1);
  CHECK(gapped["kernels"][0]["whole_graph"] == true);
  CHECK(number(gapped["busy_ns"]) / 1000 ==
        within{number(done.facts["gapped"]["span_ns"]) / 1000, 15});
  CHECK(number(done.facts["ticket_ms"]) * 1000 == within{5000, 15});
  CHECK(number(done.report["whole_replays"]) == 5);
}

TEST_CASE("a graph from before the trace keeps graphs from being traced whole", "[whole]") {
  run done{{"whole_replay", "late"}, whole};
  INFO(done);
  REQUIRE(done.child.status == 0);
  CHECK(warns(done, "graphs are traced by node"));
  CHECK(number(done.row({"old"})["operations"]) == 3);
  CHECK(number(done.row({"gapped"})["operations"]) == 2);
}

TEST_CASE("empty, looping and device-launchable graphs are traced whole", "[whole]") {
  run done{{"whole_odd_graphs"}, whole};
  INFO(done);
  REQUIRE(done.child.status == 0);
  CHECK(number(done.row({"last"})["operations"]) == 3);
  if (!traced_whole(done)) return;
  CHECK(done.report["complete"] == true);
  CHECK(number(done.row({"for device"})["operations"]) == 2);
  CHECK(number(done.row({"loop"})["operations"]) == 2);
  CHECK(number(done.row({"loop"})["busy_ns"]) > 2 * 950e3);
}

}  // namespace
}  // namespace gpu
