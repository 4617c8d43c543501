// Page faults and migrations, and the scopes that they count for.
#include "simulator.hpp"
#include "support/catch.hpp"
#include "test_analyzer.hpp"

namespace sim {
namespace {

constexpr stream own{1};
constexpr run_record paging_run{origin, true, false, true};

struct paging_writer : record_writer {
  void page(counter what, paging_cause cause, nanoseconds at, std::uint64_t amount) {
    out.samples.push_back({origin + at, origin + at + 10 * us, amount, every_subject,
                           static_cast<std::uint32_t>(cause), what});
  }
};

TEST_CASE_METHOD(paging_writer,
                 "page events count for the program, and for the scopes that they overlap") {
  const work job = kernel("job");
  open("gpu");
  launch(own, job, 1 * ms, 2 * ms);
  close();
  now = 3 * ms;
  open("cpu");
  now = 4 * ms;
  close();
  test_analyzer analysis{paging_run};
  if (GENERATE(false, true)) {  // the events come long after the calls have been added up
    now = 500 * ms;
    analysis.ingest(next_batch());
  }
  page(counter::gpu_fault, paging_cause::unknown, 1100 * us, 7);
  page(counter::to_device, paging_cause::coherence, 1200 * us, 4096);
  page(counter::to_device, paging_cause::coherence, 1300 * us, 8192);
  page(counter::cpu_fault, paging_cause::unknown, 3500 * us, 0xABCDEF);
  page(counter::to_host, paging_cause::eviction, 2500 * us, 65536);
  page(counter::thrashing, paging_cause::unknown, 2500 * us, 0);
  analysis.ingest(next_batch());
  const busytime::report got = analysis.report();

  const busytime::unified_memory_figures& all = got.unified_memory.value();
  CHECK(all.migrations.size() == 2);
  CHECK(std::tuple{all.gpu_fault_groups, all.cpu_faults, all.thrashing, all.evictions} ==
        std::tuple{7U, 1U, 1U, 1U});
  const busytime::unified_memory_figures& gpu = row(got, "gpu").unified_memory.value();
  REQUIRE(gpu.migrations.size() == 1);
  CHECK(gpu.migrations[0].direction == "HtoD");
  CHECK(gpu.migrations[0].cause == "coherence");
  CHECK(gpu.migrations[0].bytes == 12288);
  CHECK(ns(gpu.migrations[0].time) == 20 * us);
  CHECK(std::tuple{gpu.gpu_fault_groups, gpu.cpu_faults, gpu.evictions} == std::tuple{7U, 0U, 0U});
  CHECK(row(got, "cpu").unified_memory->cpu_faults == 1);
  CHECK(ns(row(got, "gpu").busy) == 1 * ms);
}

TEST_CASE_METHOD(paging_writer,
                 "a page event counts once for a scope, however many calls overlap it") {
  for (thread = 0; thread < 3; ++thread) open("worker");
  page(counter::cpu_fault, paging_cause::unknown, 1 * ms, 0);
  now = 2 * ms;
  CHECK(row(analyze(*this, paging_run), "worker").unified_memory->cpu_faults == 1);
  CHECK_FALSE(test_analyzer{}.report().unified_memory);
}

TEST_CASE_METHOD(paging_writer,
                 "a kernel's faults go to its scopes, and the host's to the scope that is open") {
  open("step");
  open("launch");
  launch(own, kernel("job"), 1 * ms, 2 * ms);
  close();
  close();
  open("next");
  now = 3 * ms;
  close();
  page(counter::gpu_fault, paging_cause::unknown, 1100 * us, 7);
  page(counter::to_device, paging_cause::coherence, 1200 * us, 4096);
  page(counter::cpu_fault, paging_cause::unknown, 2500 * us, 1);
  page(counter::to_device, paging_cause::user, 2600 * us, 100);
  const busytime::report got = analyze(*this, paging_run);

  for (const char* path : {"step", "step/launch"}) {
    const busytime::unified_memory_figures& launched = row(got, path).unified_memory.value();
    CHECK(std::tuple{launched.gpu_fault_groups, launched.cpu_faults} == std::tuple{7U, 0U});
    REQUIRE(launched.migrations.size() == 1);
    CHECK(launched.migrations[0].bytes == 4096);
  }
  const busytime::unified_memory_figures& next = row(got, "next").unified_memory.value();
  CHECK(std::tuple{next.gpu_fault_groups, next.cpu_faults} == std::tuple{0U, 1U});
  REQUIRE(next.migrations.size() == 1);
  CHECK(next.migrations[0].cause == "user prefetch");
}

TEST_CASE_METHOD(paging_writer, "faults that come late and in any order count once per interval") {
  random_source rng{GENERATE(1U, 2U, 3U)};
  const std::array<const char*, 3> names{"a", "b", "c"};
  const work job = kernel("job");
  test_analyzer analysis{paging_run};
  const std::uint32_t id = analysis.open_interval();
  std::map<std::string, std::uint64_t> planted, in_intervals;
  const auto read = [&](bool last) {
    for (const busytime::scope_row& each : analysis.next_interval(id, last).scopes) {
      in_intervals[joined(each.path)] += each.unified_memory.value().gpu_fault_groups;
    }
  };
  std::vector<std::pair<nanoseconds, std::uint64_t>> late;
  const auto deliver_one = [&] {
    std::swap(late[rng.below(late.size())], late.back());
    page(counter::gpu_fault, paging_cause::unknown, late.back().first, late.back().second);
    late.pop_back();
  };
  for (nanoseconds start = 1 * ms; start < 300 * ms; start += 1 * ms) {
    const char* name = names.at(rng.below(names.size()));
    open(name);
    launch(own, job, start, start + 800 * us);
    close();
    late.emplace_back(start + 400 * us, 1 + rng.below(9));
    planted[name] += late.back().second;
    if (rng.below(3) == 0) deliver_one();
    if (rng.below(4) == 0) analysis.ingest(next_batch());
    if (rng.below(20) == 0) read(false);
  }
  while (!late.empty()) deliver_one();
  analysis.ingest(next_batch());
  read(true);

  CHECK(in_intervals == planted);
  const busytime::report got = analysis.report();
  for (const char* name : names) {
    CHECK(row(got, name).unified_memory.value().gpu_fault_groups == planted[name]);
  }
}

TEST_CASE_METHOD(paging_writer, "after a reset, no scope gets the faults of earlier work") {
  open("step");
  launch(own, kernel("job"), 1 * ms, 2 * ms);
  close();
  now = 1500 * us;
  note(reset_note{});
  open("step");
  close();
  page(counter::gpu_fault, paging_cause::unknown, 1100 * us, 7);
  page(counter::gpu_fault, paging_cause::unknown, 1900 * us, 2);
  const busytime::report got = analyze(*this, paging_run);
  CHECK(got.unified_memory.value().gpu_fault_groups == 2);
  CHECK(row(got, "step").unified_memory.value().gpu_fault_groups == 0);
}

}  // namespace
}  // namespace sim
