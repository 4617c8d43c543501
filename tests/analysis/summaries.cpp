// Distributions, the tables of kernels, copies and API calls, and events.
#include <algorithm>
#include <busytime/detail/analysis/totals/quantile_sketch.hpp>

#include "simulator.hpp"
#include "support/catch.hpp"
#include "test_analyzer.hpp"

namespace sim {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr stream own{1};

TEST_CASE("a sketch's percentiles are within 1% from a nanosecond to a day, merged or not") {
  random_source rng{GENERATE(1U, 2U, 3U)};
  const int bits = GENERATE(4, 12, 24, 46);
  std::vector<nanoseconds> values;
  quantile_sketch whole, half;
  for (int i = 0; i < 5000; ++i) {
    values.push_back(rng.below(nanoseconds{2} << rng.below(bits)));
    (i % 2 == 0 ? whole : half).add(values.back());
  }
  whole.merge(half);
  std::sort(values.begin(), values.end());
  for (std::size_t percent = 1; percent <= 100; ++percent) {
    const nanoseconds want = values[percent * 50 - 1];
    REQUIRE(std::abs(whole.percentile(percent) - want) <= want / 100);
  }
  CHECK(whole.percentile(0) == values.front());
  CHECK(whole.percentile(100) == values.back());
}

TEST_CASE_METHOD(record_writer,
                 "a kernel's row joins its configurations, under its demangled name") {
  const std::uint32_t name = text("_Z4fillPfi"), limiter = text("registers");
  const work wide{
      define({work_kind::kernel, name, limiter, 0, {500, 2, 1}, {16, 16, 1}, 64, 8, 16, 4}),
      full_device};
  const work narrow{define({work_kind::kernel, name, limiter, 0, {1, 1, 1}, {1, 1, 1}}), 1};
  launch(own, narrow, 100 * us, 102 * us);
  launch(own, wide, 200 * us, 204 * us);
  launch(own, wide, 300 * us, 309 * us);
  launch(own, kernel("f"), 400 * us, 405 * us);
  const busytime::report got = analyze(*this);
  REQUIRE(got.kernels.size() == 2);
  CHECK(got.kernels[1].name == "f");
  const busytime::kernel_row& fill = got.kernels[0];
  CHECK(fill.name == "fill(float*, int)");
  CHECK(fill.share == Approx(0.75));
  CHECK(ns(fill.average) == 5 * us);
  CHECK(ns(fill.stddev) == 3606);  // the square root of 13 us squared
  REQUIRE(fill.launches.size() == 2);
  CHECK(fill.launches[0].calls == 2);
  CHECK(fill.launches[0].occupancy == 0.5);  // 4 blocks of 256 threads, of 2,048
  CHECK(fill.launches[0].waves == 2.5);      // 1,000 blocks, 4 on each of 100 SMs
  CHECK(fill.launches[0].limiter == "registers");
  CHECK_FALSE(fill.launches[0].multiprocessors);
  CHECK_FALSE(fill.launches[1].occupancy);
}

TEST_CASE_METHOD(record_writer,
                 "kernels whose names are too long to demangle keep their own names") {
  const auto [head, tail, want] = GENERATE(table<std::string, std::string, std::string>({
      {"_ZN7cutlass13device_kernelI", "EEvv", "cutlass::device_kernel<"},
      {"_ZN7cutlass13device_kernelI", "9cut", "cutlass::device_kernel<"},
      {"_ZN12_GLOBAL__N_14gemm4mainB5cxx11I", "9cut", "(anonymous namespace)::gemm::main<"},
      {"_ZL6kernel", "9cut", "kernel("},
  }));
  std::string types;
  while (types.size() < 1300) types += "9TileShape";
  launch(own, kernel(head + types + "f" + tail), 100 * us, 102 * us);
  launch(own, kernel(head + types + "d" + tail), 200 * us, 201 * us);
  const busytime::report got = analyze(*this);
  REQUIRE(got.kernels.size() == 2);
  CHECK_THAT(got.kernels[0].name, ContainsSubstring(want));
  CHECK_THAT(got.kernels[1].name, ContainsSubstring(want));
  CHECK_THAT(got.kernels[0].name, !ContainsSubstring("_Z"));
  CHECK(got.kernels[0].name != got.kernels[1].name);
}

TEST_CASE_METHOD(record_writer, "a name that only looks mangled is left as it is") {
  const std::string name =
      GENERATE("_Z", "_ZN", "_Z99short", "_Z99999999999999999999999x", "_Zebra");
  launch(own, kernel(name), 100 * us, 102 * us);
  CHECK(analyze(*this).kernels.at(0).name == name);
}

TEST_CASE_METHOD(record_writer,
                 "only kernels of many large, quick blocks are marked as slowed by tracing") {
  const auto [threads, waves, length, slowed] =
      GENERATE(table<std::uint32_t, std::uint32_t, nanoseconds, bool>({
          {256, 62, 54 * us, true},
          {32, 62, 54 * us, false},
          {256, 2, 3 * us, false},
          {256, 62, 5 * ms, false},
      }));
  work_record scale{work_kind::kernel, text("scale"), text("warps")};
  scale.grid = {waves * 8 * 100, 1, 1};
  scale.block = {threads, 1, 1};
  scale.resident_blocks = 8;
  const work job{define(scale), full_device};
  for (int i = 1; i <= 10; ++i) launch(own, job, i * 10 * ms, i * 10 * ms + length);
  CHECK(analyze(*this).kernels.at(0).launches.at(0).slowed_by_tracing == slowed);
}

TEST_CASE_METHOD(record_writer, "a copy's row has its bytes and bandwidth") {
  const work up = copy("HtoD", 1000000);
  launch(own, up, 1 * ms, 2 * ms);
  launch(own, up, 2 * ms, 5 * ms);
  const busytime::copy_row got = analyze(*this).copies.at(0);
  CHECK(got.memory == "pinned");
  CHECK(got.bytes == 2000000);
  CHECK(got.bytes_per_second == 5e8);
  CHECK(ns(got.host) == 2 * launch_time);
}

TEST_CASE_METHOD(record_writer, "API calls go to their scopes, with start-up set apart") {
  note(api_note{300 * ms, text("context creation"), api_note::startup});
  note(api_note{1 * ms, text("cudaMalloc")});
  open("outer");
  open("inner");
  note(api_note{3 * ms, text("cudaMemcpy")});
  note(pause_note{});
  note(api_note{5 * ms, text("cudaMemcpy")});
  const busytime::report got = analyze(*this, {origin, true, true});
  REQUIRE(got.api.size() == 3);
  CHECK((got.api[0].startup && got.api[0].share == 0));
  CHECK(got.api[1].name == "cudaMemcpy");
  CHECK(got.api[1].share == Approx(0.75));
  REQUIRE(row(got, "outer").api.size() == 1);
  CHECK(ns(row(got, "outer").api[0].sum) == 3 * ms);
}

TEST_CASE_METHOD(record_writer,
                 "without tracing, a call has its events and host time, and no busy time") {
  test_analyzer analysis{{origin, false}};
  open("timed");
  const std::uint32_t site = current().site;
  now = 2 * ms;
  const std::uint64_t ticket =
      close(close_note::ticket | close_note::has_events | close_note::events_recorded);
  analysis.ingest(next_batch());
  CHECK_FALSE(analysis.is_final(ticket));
  CHECK_FALSE(row(analysis.report(), "timed").elapsed);

  const bool read = GENERATE(false, true);
  note(elapsed_note{ticket, 5 * ms, site, read ? std::uint8_t{0} : elapsed_note::unread});
  analysis.ingest(next_batch());
  const busytime::measurement call = analysis.measure(ticket);
  CHECK(analysis.is_final(ticket));
  CHECK(ns(call.host) == 2 * ms);
  CHECK_FALSE(call.busy);
  CHECK_FALSE(row(analysis.report(), "timed").busy);
  CHECK(call.elapsed == row(analysis.report(), "timed").elapsed);
  CHECK(ns(call.elapsed.value_or(busytime::duration{})) == (read ? 5 * ms : 0));
  CHECK(call.elapsed.has_value() == read);
}

}  // namespace
}  // namespace sim
