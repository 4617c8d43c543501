#include "../rig/libraries.hpp"
#include "../rig/per_thread.hpp"
#include "fixture.hpp"
#include "support/child.hpp"

namespace gpu {
namespace {

TEST_CASE_METHOD(traced, "work is charged to the scopes open at its launch", "[attribution]") {
  gate start;
  start.hold_now(stream(), "unscoped");
  for (int i = 0; i < 3; ++i) {
    BUSYTIME_SCOPE("step");
    spin(stream(), 100us, "own");
    busytime::push("inner");
    spin(stream(), 300us, "inner");
    busytime::pop();
  }
  {
    BUSYTIME_SCOPE("open while it runs");
    start.open();
    ok(cudaStreamSynchronize(stream()));
  }
  const busytime::report report = whole_report();
  const truth real = take_truth();
  CHECK_FALSE(start.expired());
  check_row(report, "step", 3, real.of("own", "inner"));
  check_row(report, "step/inner", 3, real.of("inner"));
  check_row(report, "open while it runs", 1, real.of("nothing"));
  CHECK(us(row(report, "step").self_busy) == near(real.of("own").busy(), 3));
  CHECK(operations(report, "(unscoped)") == 1);
}

TEST_CASE_METHOD(traced, "the phase that waits is not blamed for the one that launched",
                 "[attribution]") {
  const stopwatch both;
  {
    BUSYTIME_SCOPE("A");
    spin(stream(), 5ms, "A");
  }
  const micros head_start = both.read();
  {
    BUSYTIME_SCOPE("B");
    spin(stream(), 50us, "B");
    ok(cudaStreamSynchronize(stream()));
  }
  const micros wall = both.read();
  const busytime::report report = whole_report();
  const truth real = take_truth();
  check_row(report, "A", 1, real.of("A"));
  check_row(report, "B", 1, real.of("B"));
  CHECK(us(row(report, "B").host) >= 0.9 * (5000 - us(head_start)));
  CHECK(us(row(report, "B").host) <= us(wall));
}

TEST_CASE_METHOD(traced, "busy is right whatever stream the scope was given", "[attribution]") {
  gate start;
  start.hold_now(stream());
  busytime::scope call{"elsewhere", cudaStream_t{}};
  spin(stream(), 20ms, "elsewhere");
  const busytime::ticket ticket = call.stop();
  start.open();
  const busytime::measurement m = ticket.get();
  INFO(describe(m));
  CHECK(us(m.busy) == near(take_truth().busy(), 1));
  CHECK(us(m.elapsed) < 10000);
}

TEST_CASE_METHOD(traced, "the legacy default stream is timed and named", "[attribution]") {
  busytime::scope call{"legacy", cudaStream_t{}};
  spin(cudaStream_t{}, 2ms, "legacy");
  const busytime::measurement m = call.stop().get();
  INFO(describe(m));
  CHECK(us(m.busy) == near(take_truth().busy(), 1));
  CHECK(us(m.elapsed) >= 1990);
  REQUIRE(m.streams.size() == 1);
  CHECK(m.streams[0].name.value_or("") == "default");
}

TEST_CASE_METHOD(traced, "stream 0 is the per-thread stream in a file compiled for it",
                 "[attribution][own_buffers]") {
  needs_buffers_per_thread();
  const memory byte = device_memory(1);
  static_cast<void>(time_per_thread_stream("warm-up", 10us, byte.get()).get());
  // An event on the legacy stream would wait for this gate.
  gate closed;
  std::thread{[&] { closed.hold_now(blocking_stream()); }}.join();
  const busytime::measurement m = time_per_thread_stream("per thread", 2ms, byte.get()).get();
  closed.open();
  INFO(describe(m));
  CHECK(m.complete);
  CHECK(m.operations == 2);
  CHECK(us(m.busy) >= 1990);
  CHECK(us(m.elapsed) >= 0.995 * us(m.span));
  REQUIRE(m.streams.size() == 1);
  CHECK(m.streams[0].name.value_or("") != "default");
}

TEST_CASE_METHOD(traced, "driver and cooperative launches are charged", "[attribution]") {
  {
    BUSYTIME_SCOPE("driver");
    spin_by_driver(stream(), 500us, "driver");
  }
  {
    BUSYTIME_SCOPE("cooperative");
    spin_cooperatively(stream(), 1ms, "cooperative");
  }
  const busytime::report report = whole_report();
  const truth real = take_truth();
  check_row(report, "driver", 1, real.of("driver"));
  check_row(report, "cooperative", 1, real.of("cooperative"));
}

/// Runs a library's work in a scope, queued between two kernels whose clocks bound it.
template <class Work>
busytime::scope_row check_library(const char* name, Work work) {
  traced::begin_anew();
  gate start;
  start.hold_now(stream(), "around");
  {
    BUSYTIME_SCOPE(name);
    work();
  }
  spin(stream(), 10us, "around");
  start.open();
  const busytime::report report = whole_report();
  const double between = us(take_truth().gaps());
  busytime::scope_row found = row(report, name);
  INFO(name << ": " << describe(found));
  CHECK_FALSE(start.expired());
  CHECK(operations(report, "(unscoped)") == 2);
  CHECK(us(found.busy) <= between);
  CHECK(us(found.span) >= 0.9 * between - 15);
  REQUIRE_FALSE(found.kernels.empty());
  return found;
}

TEST_CASE_METHOD(traced, "CUB's and Thrust's kernels are charged", "[attribution]") {
  radix_sort sort{1 << 24};
  const busytime::scope_row sorting = check_library("cub", [&] { sort.run(stream()); });
  CHECK_THAT(sorting.kernels[0].name, has("DeviceRadixSort"));
  const busytime::scope_row filling = check_library("thrust", [&] { sort.scramble(stream()); });
  CHECK_THAT(filling.kernels[0].name, has("scrambled_key"));
  CHECK(filling.operations == 1);
}

TEST_CASE_METHOD(traced, "cuBLAS's kernels are charged", "[.][cublas]") {
  void* library = dlopen(support::sibling("libgpu_blas.so").c_str(), RTLD_NOW);
  if (library == nullptr) support::skip(dlerror());
  const auto square = symbol<int(cudaStream_t, void*, void*, int)>(library, "square_matrix");
  constexpr int n = 2048;
  const memory matrix = device_memory(sizeof(float) * n * n);
  const memory product = device_memory(sizeof(float) * n * n);
  const auto multiply = [&] { CHECK(square(stream(), matrix.get(), product.get(), n) == 0); };
  multiply();
  CHECK_THAT(check_library("cublas", multiply).kernels[0].name, has("gemm"));
}

TEST_CASE_METHOD(traced, "a launch that fails leaves nothing pending", "[attribution]") {
  busytime::scope call{"refused"};
  CHECK_THROWS(fill(stream(), 1us, {}, 0));
  const std::optional<busytime::measurement> m = call.stop().get_for(1s);
  REQUIRE(m);
  CHECK(m->operations == 0);
  CHECK(whole_report().lost.pending == 0);
}

TEST_CASE_METHOD(traced, "misuse is reported and leaves other figures right", "[attribution]") {
  CHECK_FALSE(busytime::pop());
  std::optional<busytime::scope> first{std::in_place, "first", stream()};
  std::optional<busytime::scope> second{std::in_place, "second", stream()};
  first.reset();
  std::thread{[&] { second.reset(); }}.join();
  {
    BUSYTIME_SCOPE("");
    spin(stream(), 100us, "unnamed");
  }
  {
    BUSYTIME_SCOPE("afterwards");
    spin(stream(), 200us, "afterwards");
  }
  const busytime::report report = busytime::collect();
  const truth real = take_truth();
  CHECK_FALSE(report.warnings.empty());
  check_row(report, "(unnamed)", 1, real.of("unnamed"));
  check_row(report, "afterwards", 1, real.of("afterwards"));
}

}  // namespace
}  // namespace gpu
