#include <cxxabi.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>

#include "run.hpp"
#include "support/reports.hpp"

using nlohmann::json;

namespace {

void exit_unless_installed(const char* package) {
  const char* probe = "import importlib.util as u, sys; sys.exit(u.find_spec(sys.argv[1]) is None)";
  if (support::run_child({"python3", "-c", probe, package}).status == 0) return;
  std::fprintf(stderr, "SKIPPED: this test needs a python3 that has %s\n", package);
  std::exit(77);
}

/// `environment`, and the choice of CUPTI that this test was given, which a child does not inherit.
std::vector<std::string> with_chosen_cupti(std::vector<std::string> environment = {}) {
  if (const char* cupti = std::getenv("BUSYTIME_CUPTI")) {
    environment.push_back(std::string{"BUSYTIME_CUPTI="} + cupti);
  }
  return environment;
}

/// Launches by kernel name. Names are compared without spaces, in which demanglers differ.
struct kernel_totals {
  std::map<std::string, long> calls;
  double nanoseconds = 0;

  void add(std::string name, long count, double time) {
    // torch.profiler leaves very long names mangled.
    if (char* plain = abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr)) {
      name = plain;
      std::free(plain);
    }
    name.erase(std::remove(name.begin(), name.end(), ' '), name.end());
    calls[name] += count;
    nanoseconds += time;
  }
};

}  // namespace

TEST_CASE("a PyTorch model has torch.profiler's kernel counts, and its kernel time within 3%") {
  exit_unless_installed("torch");
  const support::scratch folder;
  const std::string model = support::sibling("tools_model.py");
  const support::child_result ours = busytime_run({"-o", folder / "run.json", "python3", model});
  const support::child_result theirs =
      support::run_child({"python3", model, folder / "kineto.json"}, {}, std::chrono::seconds{120});
  CAPTURE(ours, theirs);
  REQUIRE(ours.status == 0);
  REQUIRE(theirs.status == 0);

  const json report = support::read_json(folder / "run.json");
  const json trace = support::read_json(folder / "kineto.json");
  kernel_totals found;
  kernel_totals expected;
  for (const json& row : report["kernels"]) found.add(row["name"], row["calls"], row["sum_ns"]);
  for (const json& event : trace["traceEvents"]) {
    if (event.value("cat", "") != "kernel") continue;
    expected.add(event["name"], 1, event["dur"].get<double>() * 1000);
  }
  std::printf("kernel time: busytime-run %.3f ms in %zu kernels, torch.profiler %.3f ms in %zu\n",
              found.nanoseconds / 1e6, found.calls.size(), expected.nanoseconds / 1e6,
              expected.calls.size());
  REQUIRE_FALSE(expected.calls.empty());
  CHECK(report["complete"] == true);
  CHECK(json::diff(expected.calls, found.calls).dump() == "[]");
  CHECK(found.nanoseconds == Approx(expected.nanoseconds).epsilon(0.03));
  CHECK(support::row(report, {"forward"})["calls"] == 20);
  CHECK(support::row(report, {"forward"})["operations"].get<int>() >= 20 * 9);
}

TEST_CASE("2,000 pauses with --detach change nothing in PyTorch's results", "[.][detach]") {
  exit_unless_installed("torch");
  const support::scratch folder;
  const std::string script = support::sibling("tools_detaching.py");
  const support::child_result ours =
      busytime_run({"-q", "--window=profiler", "--detach", "-o", folder / "run.json", "python3",
                    script, "threads", "2000"},
                   with_chosen_cupti());
  const support::child_result bare =
      support::run_child({"python3", script, "threads", "2000"}, {}, std::chrono::seconds{120});
  CAPTURE(ours, bare);
  REQUIRE(ours.status == 0);
  CHECK(ours.out == bare.out);
  const json report = support::read_json(folder / "run.json");
  CAPTURE(report["reason"], report["warnings"]);
  CHECK(report["complete"] == true);
  const json& counts = report["detached"];
  CHECK(counts["finalized"].get<int>() + counts["records_disabled"].get<int>() > 1000);
  const auto observed = std::find_if(report["scopes"].begin(), report["scopes"].end(),
                                     [](const json& row) { return row["path"][0] == "observed"; });
  REQUIRE(observed != report["scopes"].end());
  CHECK(observed->at("calls") == 2000);
  CHECK(observed->at("operations") > 2000);
  CHECK(observed->at("operations").get<int>() % 2000 == 0);
  WARN(counts);
}

TEST_CASE("finalising 1,000 times changes nothing with DDP, a loader and a graph", "[.][cycles]") {
  exit_unless_installed("torch");
  exit_unless_installed("busytime");
  constexpr int cycles = 1000;
  constexpr int graph_nodes = 100;
  const support::scratch folder;
  const auto train = [&](const std::string& way) {
    const support::child_result child =
        support::run_child({"python3", support::sibling("tools_detaching.py"), way,
                            std::to_string(cycles), folder / way},
                           with_chosen_cupti({"BUSYTIME_DETACH=1"}), std::chrono::seconds{120});
    CAPTURE(way, child);
    REQUIRE(child.status == 0);
    return support::read_json(folder / way);
  };
  const json ours = train("ddp");
  const json bare = train("bare");
  const json& report = ours.at("report");
  std::printf("per cycle: %.1f ms and %.0f KB, or %.1f ms and %.0f KB without busytime; %s\n",
              ours.at("cycle_ms").get<double>(), ours.at("growth_kb").get<double>(),
              bare.at("cycle_ms").get<double>(), bare.at("growth_kb").get<double>(),
              report.at("detached").dump().c_str());
  CAPTURE(report.at("reason"), report.at("warnings"), report.at("lost"));
  CHECK(bare.at("additions") > 3 * cycles * graph_nodes);
  for (const char* result : {"additions", "losses", "weights"}) {
    CHECK(ours.at(result) == bare.at(result));
  }
  CHECK(report.at("complete") == true);
  CHECK(report.at("detached").at("finalized") >= cycles * 95 / 100);

  // The reference is one step from before the first pause.
  const auto operations = [&](const std::vector<std::string>& path) {
    return support::row(report, path).at("operations").get<int>();
  };
  CHECK(operations({"reference", "graph"}) >= graph_nodes);
  CHECK(operations({"reference"}) > operations({"reference", "graph"}));
  CHECK(support::row(report, {"observed"}).at("calls") == cycles);
  CHECK(operations({"observed"}) == cycles * operations({"reference"}));
  CHECK(operations({"observed", "graph"}) == cycles * operations({"reference", "graph"}));
}
