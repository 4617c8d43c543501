// The injection library without a GPU: the programs' step "inject" stands in for the driver.
#include <algorithm>
#include <filesystem>
#include <fstream>

#include "run.hpp"
#include "support/reports.hpp"

using Catch::Matchers::ContainsSubstring;
using nlohmann::json;
using words = std::vector<std::string>;

namespace {

const std::string plain = support::sibling("tools_plain");
const std::string scoped = support::sibling("tools_with_scopes");

std::vector<words> scopes_of(const json& report) {
  std::vector<words> paths = support::paths_of(report);
  paths.erase(std::remove(paths.begin(), paths.end(), words{"(unscoped)"}), paths.end());
  return paths;
}

}  // namespace

TEST_CASE("a program's own scopes and the launcher share one engine, whichever starts it") {
  const std::string program = support::sibling(GENERATE("tools_with_scopes", "tools_with_engine"));
  const words steps =
      GENERATE(words{"inject", "scope=a", "scope=b", "pop", "pop"},
               words{"scope=a", "inject", "scope=b", "pop", "pop"},
               words{"range=r", "end", "scope=a", "inject", "scope=b", "pop", "pop"});
  CAPTURE(program, steps);
  const support::scratch folder;
  words command{"-o", folder / "run.json", program};
  command.insert(command.end(), steps.begin(), steps.end());
  const support::child_result result = busytime_run(command);
  CAPTURE(result);
  CHECK(result.status == 0);
  CHECK(folder.names() == words{"run.json"});
  CHECK(support::row(support::read_json(folder / "run.json"), {"a", "b"})["calls"] == 1);
  CHECK(result.err.rfind("busytime:") == 0);  // one report, and no complaint
}

TEST_CASE("results.hpp prints and writes through the engine of another module") {
  const support::scratch folder;
  const support::child_result result =
      busytime_run({"-q", "-o", folder / "exit.json", scoped, "scope=outer", "scope=nested", "pop",
                    "pop", "print", "write=" + folder / "own.json"});
  CAPTURE(result);
  REQUIRE(result.status == 0);
  CHECK_THAT(result.err, ContainsSubstring("nested"));
  CHECK(support::row(support::read_json(folder / "own.json"), {"outer", "nested"})["calls"] == 1);
  const std::string file = support::read_file(folder / "own.json");
  REQUIRE(result.out.substr(0, file.size()) == file);
  const std::string texts = result.out.substr(file.size());
  CHECK_THAT(texts, ContainsSubstring("outer") && !ContainsSubstring("nested"));
  CHECK(texts.substr(0, texts.size() / 2) == texts.substr(texts.size() / 2));
}

TEST_CASE("the engine's error comes back to results.hpp") {
  const support::child_result result = busytime_run({scoped, "write=/nowhere/run.json"});
  CHECK(result.status == 1);
  CHECK_THAT(result.out, ContainsSubstring("/nowhere/run.json\": No such file or directory"));
}

TEST_CASE("results.hpp without any engine fails, and says once what is missing") {
  const support::scratch folder;
  const std::string step = GENERATE(as<std::string>{}, "print", "write=");
  const support::child_result result =
      support::run_child({scoped, step == "print" ? step : step + folder / "run.json"});
  CHECK(result.status == 1);
  CHECK(result.err.rfind("busytime: no report: one file must include <busytime/busytime.hpp>") ==
        0);
  CHECK(folder.names().empty());
}

TEST_CASE("--no-nvtx and --no-api switch off what they name") {
  const words show{"sh", "-c", "echo ${NVTX_INJECTION64_PATH:+set},$BUSYTIME_NVTX,$BUSYTIME_API"};
  CHECK(busytime_run(show).out == "set,import,1\n");
  CHECK(busytime_run({"--no-nvtx", "--no-api", show[0], show[1], show[2]}).out == ",,0\n");
}

TEST_CASE("options reach the program's engine as variables") {
  const std::string show =
      "echo $BUSYTIME_API,$BUSYTIME_WINDOW,$BUSYTIME_FULL,$BUSYTIME_DEPTH,$BUSYTIME_FILTER,"
      "$BUSYTIME_DOMAIN";
  CHECK(busytime_run({"--all-api", "--window=range:a b", "--full", "--depth", "2", "--filter=f",
                      "--domain=d", "sh", "-c", show})
            .out == "all,range:a b,1,2,f,d\n");
  CHECK(busytime_run({"sh", "-c", show}, {"BUSYTIME_API=all", "BUSYTIME_DEPTH=3"}).out ==
        "all,,,3,,\n");
  const std::string more =
      "echo $BUSYTIME,$BUSYTIME_CUPTI,$BUSYTIME_RECORD,$BUSYTIME_TIMEOUT_MS,$BUSYTIME_TIMELINE,"
      "$BUSYTIME_DETACH";
  CHECK(busytime_run({"--mode=events", "--cupti=c", "--record=r", "--timeout-ms=0", "--timeline",
                      "--detach=records", "sh", "-c", more})
            .out == "events,c,r,0,1,records\n");
}

TEST_CASE("every format is written where the launcher was started, and -q keeps stderr empty") {
  const support::scratch folder;
  const words names{"r.txt", "r.json", "r.csv", "r.trace.json", "r.html"};
  const std::string here = folder / "100%p";
  std::filesystem::create_directory(here);
  words command{"env", "-C", here, launcher(), "-q"};
  for (const std::string& name : names) command.insert(command.end(), {"-o", name});
  command.insert(command.end(), {scoped, "inject", "chdir", "scope=marker", "pop"});
  const support::child_result result = support::run_child(command);
  CHECK(result.status == 0);
  CHECK(result.err.empty());
  for (const std::string& name : names) {
    CHECK_THAT(support::read_file(std::filesystem::path{here} / name), ContainsSubstring("marker"));
  }
}

TEST_CASE("child processes get a file each") {
  const support::scratch folder;
  const support::child_result result =
      busytime_run({"-o", folder / "run.json", "sh", "-c",
                    R"("$0" inject scope=child pop; "$0" inject scope=child pop
                       exec "$0" inject scope=parent pop)",
                    scoped});
  CAPTURE(result);
  REQUIRE(folder.names().size() == 3);
  for (const std::string& name : folder.names()) {
    const json report = support::read_json(folder / name);
    const bool parent = name == "run.json";
    CHECK(scopes_of(report) == std::vector<words>{{parent ? "parent" : "child"}});
    if (!parent) CHECK(name == "run." + report["process"].dump() + ".json");
  }
}

TEST_CASE("a forked child does not replace its parent's report") {
  const support::scratch folder;
  const support::child_result result =
      busytime_run({"-o", folder / "run.json", scoped, "inject", "fork", "scope=after", "pop"});
  CAPTURE(result);
  CHECK(result.status == 0);
  CHECK(support::row(support::read_json(folder / "run.json"), {"after"})["calls"] == 1);
}

TEST_CASE("a full disk gives a message and a failing status") {
  const support::scratch folder;
  std::filesystem::create_symlink("/dev/full", folder / "run.json");
  const support::child_result result = busytime_run({"-o", folder / "run.json", plain, "inject"});
  CHECK(result.status == 125);
  CHECK_THAT(result.err, ContainsSubstring("No space left on device"));
}

TEST_CASE("a child's failed report fails the run, unless the program has a failure of its own") {
  const support::scratch folder;
  const auto status_after = [&](const std::string& own) {
    const std::string script = R"("$0" inject; exit )" + own;
    return busytime_run({"-o", folder / "no-%h/run.json", "sh", "-c", script, plain}).status;
  };
  CHECK(status_after("0") == 125);
  CHECK(status_after("3") == 3);
}

TEST_CASE("an older report survives a write that fails half way") {
  const support::scratch folder;
  std::ofstream{folder / "run.json"} << "older";
  const support::child_result result =
      busytime_run({"-q", "-o", folder / "run.json", "sh", "-c",
                    R"(ulimit -f 1; exec "$0" inject scope=a pop)", scoped});
  CAPTURE(result);
  CHECK(result.status == 125);
  CHECK(support::read_file(folder / "run.json") == "older");
  CHECK(folder.names() == words{"run.json"});
}

TEST_CASE("a program that skips its exit handlers is told why it has no report") {
  const support::child_result result = busytime_run({plain, "inject", "_exit"});
  CHECK(result.status == 0);
  CHECK_THAT(result.err, ContainsSubstring("ended by a signal or by _exit"));
}

TEST_CASE("the library exports its entry points and nothing else") {
  const std::string library = support::sibling("libbusytime_injection.so");
  CHECK(support::run_child({"nm", "-D", "--defined-only", "--format=just-symbols", library}).out ==
        "InitializeInjection\nInitializeInjectionNvtx2\nInitializeInjectionNvtxExtension\n");
}
