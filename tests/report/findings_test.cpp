// The rules that read a report's rows. tests/analysis has those that need the run itself.
#include <busytime/detail/analysis/findings/findings.hpp>
#include <string>
#include <vector>

#include "samples.hpp"
#include "support/catch.hpp"

using busytime::causes;
using busytime::ordering;
using busytime::scope_row;
using busytime::detail::find_findings;
using Catch::Matchers::ContainsSubstring;
using namespace samples;

namespace {

/// "kind:path" for each finding.
std::string found_in(const busytime::report& report) {
  std::string out;
  for (const busytime::finding& found : find_findings(report)) {
    out +=
        (out.empty() ? "" : " ") + found.kind + ":" + busytime::detail::output::joined(found.path);
  }
  return out;
}

/// The wall time is generous, as when it includes creating the context.
std::string found_among(const std::vector<scope_row>& rows) {
  return found_in(program(rows, 2000));
}

scope_row blocked(const busytime::scope_path& path, double busy, double wait) {
  scope_row result = row(path, 1, 2, busy);
  add_blocker(result, {"other"}, ordering::none, wait, 0);
  return result;
}

}  // namespace

TEST_CASE("a healthy program has no findings") {
  scope_row step = row({"step"}, 100, 300, 100);
  step.kernels = {kernel("solve()", 300, 100)};
  scope_row other = row({"other"}, 100, 100, 100);
  add_gaps(step, &causes::launch, 0.4);

  SECTION("with back-to-back kernels") {}
  SECTION("whose host runs far ahead") {
    add_blocker(step, {"other"}, GENERATE(ordering::stream, ordering::graph, ordering::event), 0,
                5000);
  }
  SECTION("whose queue was not walked to its end") {
    add_blocker(step, {"(earlier work)"}, ordering::event, 5000, 0);
    step.blockers[0].kernel.clear();
  }
  SECTION("whose stages wait for each other's buffers") {
    add_blocker(step, {"other"}, ordering::event, 300, 0);
    add_blocker(other, {"step"}, ordering::event, 0, 100);
  }
  SECTION("whose own calls compete for the GPU") {
    add_blocker(step, {"step"}, ordering::none, 100, 300);
  }
  SECTION("that fetches its result with a blocking copy") {
    other = row({"fetch"}, 1, 1, 0.4);
    other.copies = {copy("DtoH", "pageable", 1, 4 << 20, 0.4, 99)};
    other.host = other.first_call_host = ms(99);
    add_blocker(other, {"step"}, ordering::default_stream, 0, 98);
  }
  SECTION("that copies pinned memory asynchronously") {
    other.copies = {copy("HtoD", "pinned", 100, 4000U << 20U, 100, 0.5)};
  }
  SECTION("that loads modules for a few milliseconds") {
    step = row({"step"}, 1, 2, 0.1);
    add_gaps(step, &causes::host, 8);
    step.loading = ms(8);
    step.host_stalls = {{"module loading", ms(8)}};
    other = row({"other"}, 1, 1, 0.1);
  }
  CHECK(found_among({step, other}).empty());
}

TEST_CASE("a report without busy time has no findings") {
  CHECK(found_in(events_only()).empty());
  CHECK(found_in(busytime::report{}).empty());
}

TEST_CASE("waiting costs nothing while other work keeps the device busy") {
  scope_row waiter = row({"waiter"}, 10, 20, 5);
  add_blocker(waiter, {"other"}, ordering::event, 90, 0);
  const std::vector<scope_row> rows = {waiter, row({"other"}, 1, 1, 95)};
  CHECK(found_in(program(rows, 101)).empty());
  CHECK_FALSE(found_in(program(rows, 200)).empty());
}

TEST_CASE("short work behind another stream's is blocked, and the stream is named") {
  scope_row sort = row({"sort"}, 1, 6, 0.044);
  add_blocker(sort, {"other"}, GENERATE(ordering::none, ordering::event, ordering::stream), 1.2, 0);
  const auto found = find_findings(program({sort, row({"other"}, 1, 10, 20)}, 300));
  REQUIRE(found.size() == 1);
  CHECK(found[0].kind == "blocked");
  CHECK(found[0].latency);
  CHECK_THAT(found[0].evidence,
             ContainsSubstring("1.20 ms behind hog in other on stream 21 (background)"));
}

TEST_CASE("pageable copies are found, also outside scopes") {
  scope_row unscoped = row({"(unscoped)"}, 0, 20, 30);
  unscoped.copies = {copy("HtoD", "pageable", 10, 200U << 20U, 20, 31)};
  const auto found = find_findings(program({unscoped}, 300));
  REQUIRE(found.size() == 1);
  CHECK(found[0].kind == "blocking_copy");
  CHECK(found[0].at_stake.count() == Approx(20));
}

TEST_CASE("a copy's host time is named only if it was measured") {
  scope_row upload = row({"upload"}, 10, 10, 20);
  upload.copies = {copy("HtoD", "pageable", 10, 200U << 20U, 20, 0)};
  CHECK_THAT(find_findings(program({upload}, 300)).at(0).evidence, !ContainsSubstring("held"));
}

TEST_CASE("the advice on a slow first call fits the way in which the program was run") {
  scope_row first = row({"first"}, 10, 10, 0.6);
  first.loading = ms(300);
  const auto remedy = [&](bool launcher, bool python) {
    return find_findings(program({first}, 400), {launcher, python, {}}).at(0).remedy;
  };
  CHECK_THAT(remedy(false, false), ContainsSubstring("Build for") && ContainsSubstring("reset()"));
  CHECK_THAT(remedy(true, false), ContainsSubstring("--window") && !ContainsSubstring("reset()"));
  CHECK_THAT(remedy(true, true), ContainsSubstring("--window") && !ContainsSubstring("Build for"));
}

TEST_CASE("a slow first call is found once, with or without module loading") {
  scope_row first = row({"main", "first"}, 10, 10, 0.6);
  scope_row outer = row({"main"}, 1, 11, 0.7);
  first.host = outer.host = ms(300.05);
  first.first_call_host = ms(300);
  add_gaps(outer, &causes::host, 300);
  if (GENERATE(true, false)) {
    first.loading = outer.loading = ms(299.9);
    outer.host_stalls = {{"module loading", ms(299.9)}};
  }
  CHECK(found_among({outer, first}) == "slow_first_call:main/first");
}

TEST_CASE("a first call that only waited for the GPU is not slow") {
  scope_row fetch = row({"fetch"}, 10, 10, 0.1);
  fetch.host = ms(300.1);
  fetch.first_call_host = ms(300);
  add_blocker(fetch, {"other"}, ordering::stream, 0, 299);
  CHECK(found_among({row({"other"}, 1, 1, 300), fetch}).empty());
}

TEST_CASE("a kernel that leaves most SMs empty is found") {
  scope_row unscoped = row({"(unscoped)"}, 0, 1, 100);
  unscoped.kernels = {kernel("fill(float*, int)", 1, 100, 1)};
  busytime::report report = program({unscoped}, 400);
  report.kernels = unscoped.kernels;
  const auto found = find_findings(report);
  REQUIRE(found.size() == 1);
  CHECK(found[0].kind == "idle_multiprocessors");
  CHECK(found[0].path == unscoped.path);
  CHECK_THAT(found[0].evidence, ContainsSubstring("fill uses 1 SM of 132"));

  report.kernels = {kernel("fill()", 5000, 100, 1)};
  CHECK(find_findings(report).at(0).at_stake.count() == Approx(85).epsilon(0.01));

  SECTION("unless none could be shorter") { report.kernels = {kernel("fill()", 40000, 100, 1)}; }
  SECTION("unless its grid is large") { report.kernels = {kernel("fill()", 1, 100, 64)}; }
  SECTION("unless it is a collective") { report.kernels[0].name = "ncclDevKernel_AllReduce()"; }
  SECTION("unless others ran beside it") { report.kernels.push_back(kernel("gemm()", 1, 90)); }
  CHECK(found_in(report).empty());
}

TEST_CASE("evictions mean that the GPU is oversubscribed") {
  busytime::report report = small();
  report.unified_memory = {{{"DtoH", "eviction", 9, 18U << 20U, ms(3)}}, 40, ms(12), 0, 0, 9};
  CHECK(found_in(report) == "oversubscribed:");
  report.unified_memory->evictions = 0;
  CHECK(found_in(report).empty());
}

TEST_CASE("one problem is named once, in the scope that holds most of it") {
  const scope_row other = row({"other"}, 1, 1, 20);
  CHECK(found_among({blocked({"a"}, 2, 10), blocked({"a", "b"}, 1, 9),
                     blocked({"a", "b", "c"}, 1, 9), other}) == "blocked:a/b/c");
  CHECK(found_among({blocked({"a"}, 2, 10), blocked({"a", "b"}, 1, 2), other}) == "blocked:a");
  CHECK(found_among({blocked({"a"}, 2, 10), blocked({"a", "b"}, 1, 4), blocked({"a", "c"}, 1, 5),
                     other}) == "blocked:a/c blocked:a/b");
}

TEST_CASE("the five with most at stake are kept, in order") {
  std::vector<scope_row> rows{row({"other"}, 1, 1, 20)};
  for (const int wait : {3, 7, 1, 6, 2, 5, 4})
    rows.push_back(blocked({std::to_string(wait)}, 0.1, wait));
  CHECK(found_among(rows) == "blocked:7 blocked:6 blocked:5 blocked:4 blocked:3");
}
