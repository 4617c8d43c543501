// One process's collectives: from NCCL's ranges to the device's figures.
#include <busytime/detail/base/limits.hpp>
#include <busytime/detail/mpi/rank_waits.hpp>
#include <busytime/report/output.hpp>
#include <random>

#include "support/catch.hpp"
#include "test_analyzer.hpp"

namespace {

using namespace sim;  // NOLINT(google-build-using-namespace)
using Catch::Matchers::ContainsSubstring;
using numbers = std::vector<std::uint64_t>;

constexpr const char* all_reduce = "_Z39ncclDevKernel_AllReduce_Sum_f32_RING_LL4Args";
const collective_note gradients{0xabc, 1024, collective_kind("AllReduce")};

busytime::communication_figures communication_of(record_writer& program) {
  return analyze(program).devices.at(0).communication.value();
}

numbers sorted_samples(const busytime::collective_row& row) {
  numbers all = row.sample_numbers;
  std::sort(all.begin(), all.end());
  return all;
}

void run_next(record_writer& program, record_writer::work what) {
  program.launch({}, what, program.now + 10 * us, program.now + 50 * us);
  program.now += 100 * us;
}

}  // namespace

TEST_CASE("computing, hidden and exposed communication are those of a count of microseconds") {
  std::mt19937 random{GENERATE(1U, 2U, 3U, 4U, 5U)};
  record_writer program;
  const record_writer::work works[] = {program.kernel("gemm"), program.kernel(all_reduce)};
  std::vector<unsigned> running(20000);
  for (std::uint32_t id = 1; id <= 4; ++id) {
    for (std::size_t at = 2000 + random() % 500; at < 19000; at += random() % 600) {
      const std::size_t start = at, kind = random() % 2;
      for (const std::size_t end = at + 1 + random() % 400; at < end; ++at)
        running[at] |= 1U << kind;
      program.launch({id}, works[kind], static_cast<nanoseconds>(start) * us,
                     static_cast<nanoseconds>(at) * us);
    }
  }
  const auto time_of = [&](unsigned kinds) {
    return us * std::count(running.begin(), running.end(), kinds);
  };
  const busytime::communication_figures found = communication_of(program);
  CHECK(ns(found.computing) == time_of(1) + time_of(3));
  CHECK(ns(found.hidden) == time_of(3));
  CHECK(ns(found.exposed) == time_of(2));
}

TEST_CASE("a collective has what NCCL said of it, or else only its kernel's name") {
  record_writer program;
  const record_writer::work nccl = program.kernel(all_reduce),
                            own = program.kernel("myKernel_nccl");
  run_next(program, own);
  CHECK_FALSE(analyze(program).devices.at(0).communication);
  record_writer described;
  const record_writer::work works[] = {described.kernel(all_reduce), described.kernel("gemm")};
  described.open("reduce");
  for (const record_writer::work next : {works[0], works[0], works[1]}) {
    described.note(gradients);
    run_next(described, next);  // a communicator of one rank launches nothing
  }
  described.close();
  run_next(described, nccl);
  const busytime::report result = analyze(described);
  const auto& rows = result.devices.at(0).communication.value().collectives;
  REQUIRE(rows.size() == 2);
  CHECK(rows[0].name == "AllReduce");
  CHECK(rows[0].communicator == "0xabc");
  CHECK(rows[0].path == busytime::scope_path{"reduce"});
  CHECK(rows[0].bytes == 2048U);
  CHECK(sorted_samples(rows[0]) == numbers{1, 2});
  CHECK(rows[1].name == "AllReduce");
  CHECK(rows[1].communicator.empty());
  CHECK_FALSE(rows[1].bytes);
  CHECK_THAT(busytime::to_text(result), ContainsSubstring("exposed communication") &&
                                            ContainsSubstring("includes waiting for peers"));
}

TEST_CASE("collectives keep their numbers across a pause and a reset") {
  record_writer program;
  const record_writer::work nccl = program.kernel(all_reduce);
  for (int i = 1; i <= 6; ++i) {
    if (i == 2) program.note(reset_note{});
    if (i == 3) program.note(pause_note{});
    if (i == 5) program.note(resume_note{});
    program.note(gradients);
    if (i < 3 || i >= 5) run_next(program, nccl);
  }
  CHECK(sorted_samples(communication_of(program).collectives.at(0)) == numbers{2, 5, 6});
}

TEST_CASE("each replay of a captured collective is the communicator's next") {
  record_writer program;
  const record_writer::work nccl = program.kernel(all_reduce);
  program.note(graph_created_note{1});
  program.note(gradients);
  program.note(enter_note{0, program.text("cuLaunchKernel"), ++program.correlation,
                          enter_note::submits | enter_note::kernels});
  program.note(node_created_note{pair_key(1, 0)});
  program.note(leave_note{0, 0, leave_note::nothing});
  program.note(node_cloned_note{pair_key(2, 0), pair_key(1, 0)});
  for (int i = 0; i < 3; ++i) {
    const std::uint32_t launch =
        program.submit({}, enter_note::submits | enter_note::kernels, launch_time, 2);
    program.ran(launch, {}, nccl, program.now + us, program.now + 9 * us, pair_key(2, 0));
    program.now += 20 * us;
  }
  const busytime::collective_row row = communication_of(program).collectives.at(0);
  CHECK(row.communicator == "0xabc");
  CHECK(row.bytes == 3072U);
  CHECK(sorted_samples(row) == numbers{1, 2, 3});
}

TEST_CASE("ever new sizes and communicators stay within the limits, and every call counts") {
  record_writer program;
  const record_writer::work nccl = program.kernel(all_reduce);
  constexpr std::uint64_t calls = limit::collective_sizes + 1000;
  for (std::uint64_t i = 1; i <= calls; ++i) {
    program.note(collective_note{(1 + i % 700) * golden_ratio, i, gradients.kind});
    run_next(program, nccl);
  }
  const busytime::communication_figures found = communication_of(program);
  std::uint64_t counted = 0;
  for (const busytime::collective_row& row : found.collectives) counted += row.calls;
  CHECK(counted == calls);
  CHECK(found.collectives.size() < 2 * limit::collective_rows + 64);
  CHECK(found.communicators.size() == limit::communicators);
}

TEST_CASE("waiting that a scope's own kernels hide stays its busy time") {
  record_writer program;
  program.open("backward");
  program.launch({1}, program.kernel("gemm"), ms, 11 * ms);
  program.open("reduce");
  program.launch({2}, program.kernel(all_reduce), 3 * ms, 14 * ms);
  program.close();
  program.close();
  busytime::report own = analyze(program);
  const busytime::communication_figures& device = own.devices.at(0).communication.value();
  ranks::rank_waits waits;
  waits.add(device.collectives.at(0), busytime::duration{1}, device.hidden);
  for (busytime::scope_row& each : own.scopes) CHECK(ns(waits.take_from(each)) == 10 * ms);
  CHECK(ns(row(own, "backward").busy) == 10 * ms);
  CHECK(ns(row(own, "backward/reduce").busy) == ms);
}

TEST_CASE("the steps of a program without scopes lose their waiting too") {
  record_writer program;
  const record_writer::work gemm = program.kernel("gemm"), nccl = program.kernel(all_reduce);
  for (int step = 0; step < 100; ++step) {
    run_next(program, gemm);
    run_next(program, nccl);
  }
  busytime::report own = analyze(program);
  const busytime::communication_figures& device = own.devices.at(0).communication.value();
  ranks::rank_waits waits;
  waits.add(device.collectives.at(0), to_duration(100 * 10 * us), device.hidden);
  for (busytime::scope_row& each : own.scopes) waits.take_from(each);
  CHECK(ns(row(own, "(unscoped)").busy) == 100 * 50 * us);
  CHECK(ns(row(own, "(step)").busy) ==
        static_cast<nanoseconds>(row(own, "(step)").calls) * 50 * us);
}
