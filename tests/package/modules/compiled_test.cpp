// busytime::compiled puts an engine into whatever links it, and mixes with header-only modules.
#include "../../c/environment.hpp"
#include "process.hpp"

namespace modules {

TEST_CASE("the compiled engine serves header-only plugins") {
  check_one_report(process{"compiled", {"plain", "old_strings", "scopes"}}, numbered(4), 3);
}

TEST_CASE("every module reads the same GPU figures") {
  const process run{"fake_gpu", {"scopes", "plain", "old_strings", "compiled"}, with_fake_gpu()};
  check_one_report(run, numbered(5), 4);
  const json served = row(run.reports.at("exit"), numbered(5));
  for (const auto& entry : run.reports) {
    CAPTURE(entry.first);
    CHECK(entry.second.at("complete") == true);
    const json innermost = row(entry.second, numbered(5));
    CHECK(innermost.at("busy_ns") == 7000);
    for (const char* key : {"file", "line", "host_ns", "delay_ns", "elapsed_ns", "operations"}) {
      CHECK(innermost.at(key) == served.at(key));
    }
    CHECK(innermost.at("kernels").at(0).at("name") == "kernel");
  }
}

TEST_CASE("a shared library that links the compiled engine serves or borrows") {
  const std::string name = GENERATE("compiled", "compiled_gc_sections");
  CAPTURE(name);
  check_one_report(process{"empty", {name, "plain"}}, numbered(2), 2);
  check_one_report(process{"plain", {name}}, numbered(2), 2);
  check_one_report(process{"compiled", {"--global", name}}, numbered(2), 2);
}

TEST_CASE("a plugin whose compiled engine was not needed is unloaded") {
  CHECK(process("compiled", {"compiled_gc_sections"}).unloaded("compiled_gc_sections"));
}

TEST_CASE("compiled, header-only and disabled files link into one executable") {
  check_one_report(process{"compiled_mixed", {}}, {"1", "2", "3"}, 2);
}

TEST_CASE("a program with only scope.hpp gets the compiled engine") {
  const support::scratch folder;
  const process run{"compiled_scopes", {}, {"BUSYTIME_REPORT=" + folder / "run.json"}};
  CHECK(row(support::read_json(folder / "run.json"), {"0"}).at("calls") == 1);
}

TEST_CASE("the compiled engine imports NVTX ranges from a program that never names busytime") {
  const support::scratch folder;
  const support::child_result child =
      support::run_child({support::sibling("host_nvtx_only")},
                         {"BUSYTIME_NVTX=import", "BUSYTIME_REPORT=" + folder / "run.json"});
  CAPTURE(child);
  REQUIRE(child.status == 0);
  const json report = support::read_json(folder / "run.json");
  CHECK(row(report, {"before main"}).at("calls") == 1);
  CHECK(row(report, {"main"}).at("calls") == 1);
}

TEST_CASE("disabled files never start the compiled engine") {
  CHECK(process("compiled_disabled", {}, {"BUSYTIME_REPORT=stderr"}).result.err.empty());
}

}  // namespace modules
