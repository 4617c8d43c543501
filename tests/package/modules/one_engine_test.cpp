// However its modules were built and loaded, a process has one engine. Host time shows that, so
// these tests need no GPU.
#include "process.hpp"
#include "support/gpu.hpp"

namespace modules {

TEST_CASE("scopes nest across an executable without -rdynamic and any plugin") {
  const std::string name =
      GENERATE("plain", "hidden", "version_script", "gc_sections", "old_strings");
  CAPTURE(name);
  check_one_report(process{"plain", {name}}, numbered(2), 2);
}

TEST_CASE("any plugin can hold the engine for the others") {
  const std::string name = GENERATE("version_script", "gc_sections", "old_strings");
  CAPTURE(name);
  check_one_report(process{"empty", {name, "plain", "hidden", "scopes"}}, numbered(4), 3);
}

TEST_CASE("scopes nest when modules see each other's symbols") {
  const std::string host = GENERATE("rdynamic", "plain");
  check_one_report(process{host, {"--global", "plain", "hidden"}}, numbered(3), 3);
}

TEST_CASE("scopes nest across shared libraries that are linked at build time") {
  check_one_report(process{"linked", {}}, numbered(4), 3);
}

TEST_CASE("a module with only results.hpp writes reports through another's engine") {
  check_one_report(process{"plain", {"results", "results_old_strings"}}, numbered(3), 3);
  check_one_report(process{"empty", {"old_strings", "results"}}, numbered(2), 2);
}

TEST_CASE("a linked library may use the old string ABI") {
  check_one_report(process{"linked_old_strings", {}}, numbered(2), 2);
}

TEST_CASE("the engine is found after --gc-sections and stripping") {
  check_one_report(process{"gc_sections", {"gc_sections"}}, numbered(3), 3);
}

TEST_CASE("the engine is found after link-time optimisation", "[.lto]") {
  check_one_report(process{"lto", {"lto"}}, numbered(4), 2);
  check_one_report(process{"empty", {"lto", "plain"}}, numbered(3), 2);
}

TEST_CASE("files with different switches link into one executable") {
  check_one_report(process{"mixed_files", {}}, numbered(4), 2);
  check_one_report(process{"disabled_first", {}}, {"1", "2"}, 1);
}

TEST_CASE("stream 0 is the legacy or the per-thread stream by each file's own flags") {
  CHECK(support::run_child({support::sibling("host_default_streams")}).out == "0x1\n0x2\n");
}

TEST_CASE("a C++ file that includes busytime.hpp defines the C interface for a C file") {
  const support::child_result child = support::run_child({support::sibling("host_c")});
  CHECK(child.status == 0);
  CHECK_THAT(child.err, ContainsSubstring("\nfrom_c "));
}

TEST_CASE("modules with static and shared cudart share the engine") {
  const process run{"empty", {"static_cudart", "shared_cudart"}};
  check_one_report(run, numbered(2), 2);
  const int kernels_each = support::gpu_count() > 0 ? 1 : 0;
  CHECK(row(run.reports.at("exit"), {"0"}).at("operations") == 2 * kernels_each);
  CHECK(row(run.reports.at("exit"), {"0", "1"}).at("operations") == kernels_each);
}

TEST_CASE("a plugin that only borrowed the engine is unloaded, and its rows remain") {
  const process run{"plain", {"scopes", "version_script"}};
  check_one_report(run, numbered(3), 2);
  CHECK(run.unloaded("scopes"));
  CHECK(run.unloaded("version_script"));
  CHECK_THAT(row(run.reports.at("exit"), numbered(2)).at("file").get<std::string>(),
             ContainsSubstring("module.cpp"));
}

TEST_CASE("the plugin that holds the engine goes on serving after dlclose") {
  const process run{"scopes", {"version_script", "gc_sections"}};
  check_one_report(run, numbered(3), 2);
  CHECK_FALSE(run.unloaded("version_script"));
  CHECK(run.unloaded("gc_sections"));
  CHECK(row(run.reports.at("exit"), {"after"}).at("host_ns") >= 2'000'000);
}

TEST_CASE(
    "a process with only scope.hpp runs, and says why a report that was asked for is missing") {
  CHECK(process{"scopes", {"scopes"}}.result.err.empty());
  CHECK_THAT(process("scopes", {}, {"BUSYTIME_REPORT=stderr"}).result.err,
             ContainsSubstring("must include <busytime/busytime.hpp>"));
}

TEST_CASE("modules from clang and g++ share the engine", "[.clang]") {
  check_one_report(process{"clang_and_gcc", {}}, numbered(2), 2);
  check_one_report(process{"plain", {"clang", "clang_lto"}}, numbered(3), 3);
  check_one_report(process{"empty", {"clang", "plain"}}, numbered(2), 2);
  check_one_report(process{"empty", {"clang_lto", "plain"}}, numbered(2), 2);
}

}  // namespace modules
