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

scope_row stalled(const busytime::scope_path& path, double busy, double stall) {
  scope_row result = row(path, 1, 2, busy);
  add_gaps(result, &causes::host, stall);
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
  SECTION("that waits in a synchronise or a copy while the GPU works") {
    add_gaps(step, &causes::host, 100);
    step.host_stalls = {{GENERATE("cudaEventSynchronize", "cudaMemcpy"), ms(99)}};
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
    step = stalled({"step"}, 0.1, 8);
    step.loading = ms(8);
    step.host_stalls = {{"module loading", ms(8)}};
    other = row({"other"}, 1, 1, 0.1);
  }
  SECTION("whose set-up is slow but brief") { other = stalled({"set-up"}, 0.1, 3); }
  CHECK(found_among({step, other}).empty());
}

TEST_CASE("a report without busy time has no findings") {
  CHECK(found_in(events_only()).empty());
  CHECK(found_in(busytime::report{}).empty());
}

TEST_CASE("waiting costs nothing while other work keeps the device busy") {
  scope_row waiter = row({"waiter"}, 10, 20, 5);
  GENERATE(true, false) ? add_gaps(waiter, &causes::host, 90)
                        : add_blocker(waiter, {"other"}, ordering::event, 90, 0);
  const std::vector<scope_row> rows = {waiter, row({"other"}, 1, 1, 95)};
  CHECK(found_in(program(rows, 101)).empty());
  CHECK_FALSE(found_in(program(rows, 200)).empty());
}

TEST_CASE("a host stall names its place, its size and the call") {
  scope_row step = stalled({"step"}, 0.2, 0.9);
  const auto plain = find_findings(program({step}, 300));
  REQUIRE(plain.size() == 1);
  CHECK(plain[0].kind == "host_stall");
  CHECK(plain[0].file == "/src/solver.cu");
  CHECK(plain[0].line == 42);
  CHECK(plain[0].at_stake.count() == Approx(0.9));
  CHECK_THAT(plain[0].evidence, ContainsSubstring("900 us of a 1.10 ms span"));

  step.host_stalls = {{"cudaMalloc", ms(0.8)}};
  const auto in_call = find_findings(program({step}, 300));
  REQUIRE(in_call.size() == 1);
  CHECK_THAT(in_call[0].evidence, ContainsSubstring("cudaMalloc (800 us)"));
  CHECK_THAT(in_call[0].remedy, ContainsSubstring("cudaMallocAsync"));
}

TEST_CASE("many tiny kernels are launch-bound") {
  scope_row loop = row({"loop"}, 1, 1000, 1.5);
  add_gaps(loop, &causes::host, 2);
  add_gaps(loop, &causes::launch, 1);
  CHECK(found_among({loop}) == "launch_bound:loop");
  CHECK(found_among({row({"each"}, 1000, 1000, 1.5)}) == "launch_bound:each");

  scope_row unscoped = row({"(unscoped)"}, 0, 1000, 1.5);
  CHECK(found_among({unscoped}).empty());
  unscoped.api.emplace_back().name = "cudaLaunchKernel";
  unscoped.api[0].sum = ms(4);
  CHECK(found_among({unscoped}) == "launch_bound:(unscoped)");
}

TEST_CASE("short work behind another stream's is blocked, and the stream is named") {
  scope_row sort = row({"sort"}, 1, 6, 0.044);
  add_blocker(sort, {"other"}, GENERATE(ordering::none, ordering::event, ordering::stream), 1.2, 0);
  const auto found = find_findings(program({sort, row({"other"}, 1, 10, 20)}, 300));
  REQUIRE(found.size() == 1);
  CHECK(found[0].kind == "blocked");
  CHECK_THAT(found[0].evidence,
             ContainsSubstring("1.20 ms behind hog in other on stream 21 (background)"));
}

TEST_CASE("the default stream's ordering costs no more than the device ran") {
  scope_row side = row({"side"}, 50, 50, 50);
  add_blocker(side, {"other"}, ordering::default_stream, 0, 2500);
  const auto found = find_findings(program({side, row({"other"}, 50, 50, 50)}, 300));
  REQUIRE(found.size() == 1);
  CHECK(found[0].kind == "default_stream");
  CHECK(found[0].at_stake.count() == Approx(100));
}

TEST_CASE("pageable and synchronous copies are found, also outside scopes") {
  scope_row unscoped = row({"(unscoped)"}, 0, 20, 30);
  unscoped.copies = {copy("HtoD", GENERATE("pageable", "pinned"), 10, 200U << 20U, 20, 31)};
  const auto found = find_findings(program({unscoped}, 300));
  REQUIRE(found.size() == 1);
  CHECK(found[0].kind == "blocking_copy");
  CHECK(found[0].at_stake.count() == Approx(20));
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

TEST_CASE("a long kernel that leaves most SMs empty is found") {
  scope_row unscoped = row({"(unscoped)"}, 0, 1, 100);
  unscoped.kernels = {kernel("fill(float*, int)", 1, 100, 1)};
  busytime::report report = program({unscoped}, 400);
  report.kernels = unscoped.kernels;
  const auto found = find_findings(report);
  REQUIRE(found.size() == 1);
  CHECK(found[0].kind == "idle_multiprocessors");
  CHECK(found[0].path == unscoped.path);
  CHECK_THAT(found[0].evidence, ContainsSubstring("fill uses 1 SM of 132"));

  SECTION("unless it is short") { report.kernels = {kernel("fill()", 1000, 100, 1)}; }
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
  CHECK(found_among({stalled({"a"}, 2, 10), stalled({"a", "b"}, 1, 9),
                     stalled({"a", "b", "c"}, 1, 9)}) == "host_stall:a/b/c");
  CHECK(found_among({stalled({"a"}, 2, 10), stalled({"a", "b"}, 1, 2)}) == "host_stall:a");
  CHECK(found_among({stalled({"a"}, 2, 10), stalled({"a", "b"}, 1, 4),
                     stalled({"a", "c"}, 1, 5)}) == "host_stall:a/c host_stall:a/b");
}

TEST_CASE("the five with most at stake are kept, in order") {
  std::vector<scope_row> rows;
  for (const int stall : {3, 7, 1, 6, 2, 5, 4}) {
    rows.push_back(stalled({std::to_string(stall)}, 1, stall));
  }
  CHECK(found_among(rows) == "host_stall:7 host_stall:6 host_stall:5 host_stall:4 host_stall:3");
}
