// Owners, windows and workers in a program that knows nothing of busytime. These tests run on a
// real GPU, and with FAKE_GPU on the fake one.
#include <algorithm>
#include <sstream>

#include "../c/environment.hpp"
#include "run.hpp"
#include "support/reports.hpp"

namespace {

using Catch::Matchers::ContainsSubstring;
using nlohmann::json;
using words = std::vector<std::string>;

/// A run of host_program.cpp's `steps` under the launcher.
struct launched {
  explicit launched(const std::string& steps, words command = {}) {
#ifdef FAKE_GPU
    const char* const program = "tools_on_fake_gpu";
    const words environment = with_fake_gpu();
#else
    const char* const program = "tools_plain";
    const words environment;
#endif
    command.insert(command.end(), {"-o", folder / "run.json", support::sibling(program)});
    std::istringstream list{steps};
    for (std::string step; list >> step;) command.push_back(step);
    child = busytime_run(command, environment);
    CAPTURE(steps, child);
    REQUIRE(child.status == 0);
    for (const std::string& name : folder.names()) {
      (name == "run.json" ? report : children.emplace_back()) = support::read_json(folder / name);
    }
  }

  [[nodiscard]] int operations(const words& path) const {
    return support::row(report, path).at("operations");
  }

  support::scratch folder;
  support::child_result child;
  json report;
  std::vector<json> children;
};

}  // namespace

TEST_CASE("a start/end range has a worker's kernels, and may end on another thread") {
  const launched run{"start=job thread=pool kernel kernel kernel kernel kernel finish join kernel"};
  CAPTURE(run.child);
  CHECK(run.report.at("complete") == true);
  CHECK(run.report.at("warnings") == json::array());
  CHECK(run.operations({"job"}) == 5);
  CHECK(run.operations({"(unscoped)"}) == 1);
}

TEST_CASE("an autograd thread works in its caller's range, and no other thread does") {
  const launched run{
      "range=step kernel range=backward thread=pt_autograd_0 kernel range=node kernel end join "
      "thread=pool kernel join end end"};
  CAPTURE(run.child);
  CHECK(run.report.at("warnings") == json::array());
  CHECK(run.operations({"step"}) == 3);
  CHECK(run.operations({"step", "backward"}) == 2);
  CHECK(run.operations({"step", "backward", "node"}) == 1);
  CHECK(run.operations({"(unscoped)"}) == 1);
}

TEST_CASE("--window=profiler adds up what lies between cudaProfilerStart and Stop") {
  const auto steps = [](int count) {
    std::string text;
    while (count-- > 0) text += " range=step kernel end ";
    return text;
  };
  const launched run{steps(50) + "profiler=on" + steps(6) + "profiler=off" + steps(5) +
                         "profiler=on" + steps(4) + "profiler=off" + steps(5),
                     {"--window=profiler"}};
  CAPTURE(run.child);
  CHECK(run.report.at("complete") == true);
  CHECK(support::paths_of(run.report) == std::vector<words>{{"step"}});
  CHECK(support::row(run.report, {"step"}).at("calls") == 10);
  CHECK(run.operations({"step"}) == 10);
  CHECK(run.report.at("kernels").at(0).at("calls") == 10);
}

TEST_CASE("a window that never opens is named on stderr") {
  const launched run{"range=step kernel end", {"--window=range:stop"}};
  CHECK(run.report.at("complete") == false);
  CHECK(run.report.at("kernels") == json::array());
  CHECK_THAT(run.report.at("warnings").dump(), ContainsSubstring("range:stop never opened"));
  CHECK_THAT(run.child.err, ContainsSubstring("never opened"));
}

TEST_CASE("a worker that is forked before CUDA starts and ends by _exit gets its report") {
  const std::string before = GENERATE("", "range=setup end");
  const launched run{before + " worker range=job kernel kernel end join kernel"};
  CAPTURE(before, run.child);
  REQUIRE(run.children.size() == 1);
  CHECK(run.children[0].at("source") == "cupti");
  CHECK(run.children[0].at("complete") == true);
  CHECK(support::paths_of(run.children[0]) == std::vector<words>{{"job"}});
  CHECK(support::row(run.children[0], {"job"}).at("operations") == 2);
  CHECK(run.operations({"(unscoped)"}) == 1);
  CHECK_THAT(run.child.err, !ContainsSubstring("no report"));
}

TEST_CASE("children that do no GPU work leave no files and no messages") {
  const launched run{
      "worker cuda range=probe end join worker range=load end exit join kernel "
      "worker range=load end join fork",
      {"-q"}};
  CHECK(run.folder.names() == words{"run.json"});
  CHECK(run.child.err.empty());
}

TEST_CASE("a parent that leaves the GPU work to its children leaves no file") {
  const launched run{"worker kernel join cuda range=wait end", {"-q"}};
  CHECK(run.children.size() == 1);
  CHECK(run.folder.names().size() == 1);
  CHECK(run.child.err.empty());
}

TEST_CASE("_exit after GPU work gives a report, except in a signal handler") {
  CHECK(launched{"kernel _exit"}.operations({"(unscoped)"}) == 1);
  const launched interrupted{"kernel signal"};
  CHECK(interrupted.folder.names().empty());
  CHECK_THAT(interrupted.child.err, ContainsSubstring("no report from process"));
}

#ifndef FAKE_GPU
TEST_CASE("trivial API calls are timed only with --all-api") {
  const bool all = GENERATE(false, true);
  const launched run{"kernel kernel kernel", all ? words{"--all-api"} : words{}};
  words names;
  for (const json& row : run.report.at("api")) names.push_back(row.at("name"));
  CAPTURE(all, names);
  CHECK(std::count(names.begin(), names.end(), "cudaLaunchKernel") == 1);
  CHECK(std::count(names.begin(), names.end(), "cudaGetLastError") == (all ? 1 : 0));
}
#endif
