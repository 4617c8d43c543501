// Unmodified PyTorch and JAX programs under the launcher. Importing and compiling take most of
// their time, so all of them start together.
#include <algorithm>
#include <array>
#include <cstdio>
#include <future>
#include <map>

#include "run.hpp"
#include "support/reports.hpp"
#include "support/skip.hpp"

namespace {

using Catch::Matchers::ContainsSubstring;
using nlohmann::json;
using words = std::vector<std::string>;

constexpr int steps = 20;
constexpr std::array<const char*, 3> phases{"forward", "backward", "optimizer"};

bool has_package(const std::string& name) {
  const std::string probe =
      "import importlib.util as u, sys; sys.exit(u.find_spec('" + name + "') is None)";
  return support::run_child({"python3", "-c", probe}).status == 0;
}

class workloads {
 public:
  workloads() {
    for (const std::string style : {"eager", "graphs", "compiled"}) {
      start(style, {launcher(), "--window=profiler", "-o", path(style)}, {style});
      start(style + "-kineto", {}, {style, path(style + "-kineto")});
    }
    for (const char* name : {"emit_nvtx", "workers", "jax"}) {
      start(name, {launcher(), "-o", path(name)}, {name});
    }
  }

  /// Fails the test unless the program succeeded.
  const support::child_result& wait_for(const std::string& name) const {
    const support::child_result& result = runs_.at(name).get();
    CAPTURE(name, result);
    REQUIRE(result.status == 0);
    return result;
  }

  [[nodiscard]] json read(const std::string& name) const {
    wait_for(name);
    return support::read_json(path(name));
  }

  support::scratch folder;

 private:
  [[nodiscard]] std::string path(const std::string& name) const {
    return folder / (name + ".json");
  }

  void start(const std::string& name, words command, const words& arguments) {
    command.insert(command.end(), {"python3", support::sibling("tools_workloads.py"), arguments[0],
                                   folder / "lock"});
    command.insert(command.end(), arguments.begin() + 1, arguments.end());
    const words environment{"XLA_PYTHON_CLIENT_PREALLOCATE=false", "TF_CPP_MIN_LOG_LEVEL=3",
                            "TORCHINDUCTOR_COMPILE_THREADS=1", "OMP_NUM_THREADS=1",
                            "TORCHINDUCTOR_CACHE_DIR=" + folder / ("cache-" + name)};
    runs_[name] = std::async(std::launch::async, [=] {
      return support::run_child(command, environment, std::chrono::seconds{180});
    });
  }

  std::map<std::string, std::shared_future<support::child_result>> runs_;
};

const workloads& all_runs() {
  if (!has_package("torch")) support::skip("needs a python3 that has PyTorch");
  static const workloads started;
  return started;
}

struct kernel_totals {
  long calls = 0;
  double nanoseconds = 0;
};

kernel_totals kernels_of(const json& row) {
  kernel_totals all;
  for (const json& kernel : row.at("kernels")) {
    all.calls += kernel.at("calls").get<long>();
    all.nanoseconds += kernel.at("sum_ns").get<double>();
  }
  return all;
}

std::array<kernel_totals, phases.size()> kernels_by_phase(const json& trace) {
  std::multimap<double, const json*> in_order;
  for (const json& event : trace.at("traceEvents")) {
    // torch.profiler lists a graph's copy nodes as the driver's kernels that run them.
    if (event.value("cat", "") != "kernel" || event.value("name", "").rfind("memcpy", 0) == 0)
      continue;
    in_order.emplace(event.at("ts").get<double>(), &event);
  }
  std::array<kernel_totals, phases.size()> totals{};
  std::size_t marks = 0;
  for (const auto& [start, event] : in_order) {
    if (event->at("name").get<std::string>().find("spin_kernel") != std::string::npos) {
      ++marks;
      continue;
    }
    ++totals[marks % phases.size()].calls;
    totals[marks % phases.size()].nanoseconds += event->at("dur").get<double>() * 1000;
  }
  REQUIRE(marks == steps * phases.size());
  return totals;
}

void check_is_short(const support::child_result& run) {
  const std::string text = run.err.substr(std::min(run.err.find("busytime:"), run.err.size()));
  CAPTURE(text.substr(0, 8000));
  CHECK_FALSE(text.empty());
  CHECK(std::count(text.begin(), text.end(), '\n') <= 120);
}

}  // namespace

TEST_CASE(
    "forward, backward and optimiser have torch.profiler's kernels, and their time within 2%") {
  const std::string style = GENERATE("eager", "graphs", "compiled");
  const json report = all_runs().read(style);
  const auto expected = kernels_by_phase(all_runs().read(style + "-kineto"));
  CAPTURE(style, all_runs().wait_for(style));
  CHECK(report.at("complete") == true);
  CHECK_THAT(report.at("warnings").dump(), !ContainsSubstring("unclear"));
  for (std::size_t i = 0; i < phases.size(); ++i) {
    CAPTURE(phases[i]);
    const json row = support::row(report, {phases[i]});
    const kernel_totals found = kernels_of(row);
    std::printf(
        "%-8s %-9s busytime-run %8.3f ms in %4ld kernels, torch.profiler %8.3f ms in %4ld\n",
        style.c_str(), phases[i], found.nanoseconds / 1e6, found.calls,
        expected[i].nanoseconds / 1e6, expected[i].calls);
    CHECK(row.at("calls") == steps);
    CHECK(found.calls == expected[i].calls);
    CHECK(found.nanoseconds == Approx(expected[i].nanoseconds).epsilon(0.02));
    if (style != "graphs") continue;
    CHECK(kernels_of(support::row(report, {phases[i], "captured"})).calls == found.calls);
  }
}

TEST_CASE("the ranges of emit_nvtx nest under the backward pass, in a short text") {
  const json report = all_runs().read("emit_nvtx");
  long in_nodes = 0;
  for (const json& row : report.at("scopes")) {
    const words path = row.at("path");
    if (path.back().find("AddmmBackward") == std::string::npos) continue;
    CHECK(path.front() == "backward");
    in_nodes += row.at("operations").get<long>();
  }
  CHECK(in_nodes >= 3 * steps);
  check_is_short(all_runs().wait_for("emit_nvtx"));
}

TEST_CASE("each worker of multiprocessing that used the GPU has a report, and no other") {
  const support::child_result& run = all_runs().wait_for("workers");
  CAPTURE(run);
  int reports = 0;
  for (const std::string& name : all_runs().folder.names()) {
    if (name.rfind("workers.", 0) != 0 || name == "workers.json") continue;
    ++reports;
    const json report = support::read_json(all_runs().folder / name);
    CHECK(report.at("complete") == true);
    CHECK(support::row(report, {"job", "add"}).at("operations") == 5);
  }
  CHECK(reports == 2);
  CHECK_THAT(run.err, !ContainsSubstring("no report"));
}

TEST_CASE("a JAX script gives a short text") {
  if (!has_package("jax")) support::skip("needs a python3 that has JAX");
  CHECK(kernels_of(all_runs().read("jax")).calls >= steps);
  check_is_short(all_runs().wait_for("jax"));
}
