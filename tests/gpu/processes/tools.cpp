// Beside profilers, debuggers and other CUPTI clients. The tests that need a tool from PATH are
// hidden, and CMakeLists.txt registers each alone, so that a missing tool shows as a skip.

#include "run.hpp"

namespace gpu {
namespace {

using Catch::Matchers::Matches;

bool contains(const std::string& whole, const std::string& part) {
  return whole.find(part) != std::string::npos;
}

void require_installed(const std::string& tool) {
  if (support::run_child({tool, "--version"}).status == 127)
    support::skip(tool + " is not in PATH");
}

/// Skips the test if the tool does not print `sign` even with busytime switched off. Some virtual
/// machines refuse profilers and debuggers.
void require_working(const words& tool, const std::string& sign) {
  const run control{{"work"}, {"BUSYTIME=off"}, tool};
  if (control.facts.is_object() && contains(control.child.out, sign)) return;
  support::skip(tool[0] + " does not work on this machine:\n" + control.child.out +
                control.child.err);
}

/// `holder` is a regular expression for the tool's name.
void check_stepped_aside(run& done, const std::string& holder) {
  done.check_events_only({"outer", "inner"}, done.facts["inner"]);
  CHECK_THAT(text(done.report["reason"]), Matches(".*(" + holder + ").*"));
  CHECK(text(done.facts["last_error"]) == "cudaSuccess");
}

/// Runs under the tool, which prints `sign` if it got its data.
void check_under(const words& tool, const std::string& sign, const std::string& holder) {
  require_installed(tool[0]);
  for (const char* order : {"scope_first", "cuda_first"}) {
    run done{{"work", order}, {}, tool};
    const bool saw = done.facts.is_object() && contains(done.child.out, sign);
    if (!saw) require_working(tool, sign);
    INFO(order << ": " << done);
    CHECK(done.child.status == 0);
    CHECK(saw);
    check_stepped_aside(done, holder);
  }
}

TEST_CASE("ncu gets the kernels and our ranges", "[.][tools][ncu]") {
  const words ncu = {"ncu", "--clock-control=none", "--metrics=launch__grid_size", "--nvtx"};
  require_installed("ncu");
  for (const char* order : {"scope_first", "cuda_first"}) {
    words filtered = ncu;
    filtered.insert(filtered.end(), {"--nvtx-include", "busytime@inner/"});
    run done{{"work", order}, {}, filtered};
    const bool saw = contains(done.child.out, "launch__grid_size");
    if (!saw) require_working(ncu, "launch__grid_size");
    INFO(order << ": " << done);
    CHECK(done.child.status == 0);
    CHECK(saw);
    CHECK_THAT(done.child.out, has("spin_kernel"));
    check_stepped_aside(done, "ncu|Nsight Compute");
  }
}

TEST_CASE("compute-sanitizer finds the program's faults and none of ours",
          "[.][tools][sanitizer]") {
  check_under({"compute-sanitizer"}, "ERROR SUMMARY: 0 errors", "[Ss]anitizer");
  const run faulty{{"faulting_kernel"}, {}, {"compute-sanitizer", "--show-backtrace=no"}};
  CHECK_THAT(faulty.child.out, has("Invalid __global__") && has("increment_kernel"));
}

TEST_CASE("cuda-gdb stops in a kernel", "[.][tools][gdb]") {
  check_under({"cuda-gdb", "-nx", "-batch", "-return-child-result", "-ex",
               "set cuda break_on_launch application", "-ex", "run", "-ex",
               "set cuda break_on_launch none", "-ex", "continue", "--args"},
              "spin_kernel", "gdb|debugger");
}

words under_nsys(const support::scratch& traces) {
  return {"nsys",          "profile",         "--trace=cuda,nvtx",
          "--sample=none", "--cpuctxsw=none", "--output=" + traces / "trace"};
}

TEST_CASE("Nsight Systems gets its trace", "[.][tools][nsys]") {
  require_installed("nsys");
  for (const char* order : {"scope_first", "cuda_first"}) {
    const support::scratch traces;
    run done{{"work", order}, {}, under_nsys(traces)};
    INFO(order << ": " << done);
    check_stepped_aside(done, "nsys|Nsight Systems");
    CHECK_FALSE(traces.names().empty());
  }
}

TEST_CASE("the trace of Nsight Systems holds the kernels and our ranges",
          "[.][tools][nsys_report]") {
  require_installed("nsys");
  const support::scratch traces;
  const run done{{"work"}, {}, under_nsys(traces)};
  if (traces.names() == words{"trace.qdstrm"}) support::skip("this nsys can't make reports");
  const support::child_result tables = support::run_child(
      {"nsys", "stats", "--report=cuda_gpu_kern_sum,nvtx_sum", traces / "trace.nsys-rep"});
  CHECK_THAT(tables.out, has("spin_kernel") && has("inner"));
}

TEST_CASE("theoretical occupancy equals ncu's", "[.][tools][occupancy]") {
  const std::string metric = "sm__maximum_warps_per_active_cycle_pct";
  const words ncu = {"ncu", "--clock-control=none", "--csv", "--metrics=" + metric};
  require_installed("ncu");
  const run theirs{{"occupancy"}, {"BUSYTIME=off"}, ncu};
  if (!contains(theirs.child.out, metric)) require_working(ncu, metric);
  run ours{{"occupancy"}};
  INFO(theirs.child << '\n' << ours);
  CHECK(ours.report["kernels"].size() == 5);
  for (json& kernel : ours.report["kernels"]) {
    const std::string full = text(kernel["name"]);
    const std::size_t start = full.find("limited_by");
    const std::string name = full.substr(start, full.find('(') - start);
    double percent = std::nan("");
    std::istringstream lines{theirs.child.out};
    for (std::string line; std::getline(lines, line);) {
      if (!contains(line, name) || !contains(line, metric)) continue;
      const std::string before_value = R"("%",")";
      percent = std::stod(line.substr(line.find(before_value) + before_value.size()));
    }
    CAPTURE(name);
    CHECK(100 * number(kernel["launches"][0]["occupancy"]) == within{percent, 0.01});
  }
}

TEST_CASE("a CUPTI client that came first keeps its callbacks and records", "[clients]") {
  run done{{"earlier_subscriber", GENERATE("scope_first", "cuda_first")}};
  INFO(done);
  CHECK(done.child.status == 0);
  CHECK(number(done.facts["callbacks"]) > 0);
  CHECK(number(done.facts["bytes"]) > 0);
  done.check_events_only({"outer", "inner"}, done.facts["inner"]);
  CHECK_THAT(text(done.report["reason"]), has("CUPTI"));
}

TEST_CASE("a later client that takes our records makes the report incomplete", "[clients]") {
  run done{{"later_client"}, {"BUSYTIME_TIMEOUT_MS=300"}};
  INFO(done);
  CHECK(done.child.status == 0);
  CHECK(number(done.facts["bytes"]) > 0);
  CHECK(text(done.report["complete"]) == "false");
  CHECK(done.report["reason"].is_string());
  CHECK(number(done.row({"after"})["calls"]) == 1);
  CHECK(text(done.row({"after"})["busy_ns"]) == "null");
  done.check_busy({"before"}, done.facts["before"]);
}

}  // namespace
}  // namespace gpu
