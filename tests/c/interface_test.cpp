// Runs the C and Fortran programs of this folder, and reads their reports.
#include <unistd.h>

#include "environment.hpp"
#include "support/reports.hpp"

namespace {

using Catch::Matchers::ContainsSubstring;
using nlohmann::json;
using support::row;
using words = std::vector<std::string>;

support::child_result run(words command, const words& environment = {}) {
  command[0] = support::sibling(command[0]);
  support::child_result child = support::run_child(command, with_fake_gpu(environment));
  CAPTURE(command, child);
  REQUIRE(child.status == 0);
  return child;
}

json report_of(const std::string& scenario, const words& environment = {}) {
  return json::parse(run({"c_program", scenario}, environment).out);
}

}  // namespace

TEST_CASE("scopes from C nest, and have their figures, streams and place in the source") {
  const json report = report_of("scopes");
  CHECK(report.at("complete") == true);
  CHECK(row(report, {"outer"}).at("busy_ns") == 30'000);
  const json inner = row(report, {"outer", "inner"});
  CHECK(inner.at("calls") == 2);
  CHECK(inner.at("busy_ns") == 10'000);
  CHECK(inner.at("elapsed_ns").is_null());
  CHECK_THAT(inner.at("file").get<std::string>(), ContainsSubstring("program.c"));
  CHECK(inner.at("line") > 0);
  const json timed = row(report, {"outer", "timed"});
  CHECK(timed.at("elapsed_ns") >= 20'000);
  CHECK(timed.at("streams").at(0).at("name") == "side");
}

TEST_CASE("a ticket in C is pending until its records arrive, and then gives the call's figures") {
  CHECK(row(report_of("tickets"), {"call"}).at("busy_ns") == 40'000);
}

TEST_CASE("reset and pause from C leave work out") {
  const json report = report_of("switches");
  CHECK(support::paths_of(report) == std::vector<words>{{"step"}});
  CHECK(row(report, {"step"}).at("busy_ns") == 5000);
}

TEST_CASE("a scope for all threads and a window work from C") {
  const json report = report_of("window");
  CHECK(support::paths_of(report) == std::vector<words>{{"all"}});
  CHECK(row(report, {"all"}).at("busy_ns") == 6000);
}

TEST_CASE("work is declared for the innermost scope or a given one, and misuse is a warning") {
  const json report = report_of("work");
  CHECK(row(report, {"outer", "inner"}).at("work") == json{{"bytes", 2000},
                                                           {"flops", 0},
                                                           {"busy_ns", 4000},
                                                           {"bytes_per_second", 5e8},
                                                           {"flops_per_second", nullptr}});
  CHECK(row(report, {"outer"}).at("work").at("bytes") == 2000);
  CHECK(row(report, {"outer"}).at("work").at("flops_per_second") == 2e9);
  CHECK_THAT(report.at("warnings").dump(),
             ContainsSubstring("no scope open") && ContainsSubstring("ignored an amount"));
}

TEST_CASE("options from C reach the engine") {
  const support::scratch folder;
  run({"c_program", "options", folder / "exit.json"});
  const json report = support::read_json(folder / "exit.json");
  CHECK(row(report, {"call"}).at("calls") == 1);
  CHECK(report.at("source") != "cupti");
}

TEST_CASE("larger structs are read and filled as far as their members are known") {
  CHECK_FALSE(row(report_of("larger_structs"), {"call"}).at("api").empty());
}

TEST_CASE("misuse from C gives errors and warnings") {
  const json report = report_of("misuse");
  CHECK(row(report, {"(unnamed)"}).at("busy_ns") == 1000);
  CHECK_THAT(report.at("warnings").dump(), ContainsSubstring("pop"));
}

TEST_CASE("C prints and writes the report") {
  const support::scratch folder;
  CHECK_THAT(run({"c_program", "writers", folder / "run.json"}).err, ContainsSubstring("step"));
  CHECK(row(support::read_json(folder / "run.json"), {"step"}).at("busy_ns") == 4000);
}

TEST_CASE("with BUSYTIME=off a C program runs and prints nothing") {
  const support::scratch folder;
  CHECK(run({"c_program", "writers", folder / "run.json"}, {"BUSYTIME=off"}).err.empty());
  CHECK(report_of("scopes", {"BUSYTIME=off"}).at("scopes").empty());
}

TEST_CASE("with BUSYTIME_DISABLE a C program needs no engine and evaluates no name") {
  CHECK(run({"c_disabled"}).out == "busytime is switched off\n");
}

TEST_CASE("stream 0 in C is the legacy or the per-thread stream by each file's own flags") {
  CHECK(run({"c_streams"}).out ==
        "push=1 open=1 name=1 none=0 function=1 \npush=2 open=2 name=2 none=0 function=1 ");
}

TEST_CASE("Fortran gets scopes, tickets and the report through iso_c_binding", "[fortran]") {
  if (access(support::sibling("c_fortran").c_str(), X_OK) != 0) support::skip("needs gfortran");
  const support::scratch folder;
  const auto child = run({"c_fortran"}, {"BUSYTIME_REPORT=" + folder / "run.json"});
  CHECK(child.out == "1 1 0.025\n");
  CHECK_THAT(child.err, ContainsSubstring("solve"));
  const json report = support::read_json(folder / "run.json");
  CHECK(row(report, {"step"}).at("busy_ns") == 30'000);
  CHECK(row(report, {"step", "solve"}).at("busy_ns") == 25'000);
}
