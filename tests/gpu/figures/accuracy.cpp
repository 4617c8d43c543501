#include "../rig/libraries.hpp"
#include "fixture.hpp"

namespace gpu {
namespace {

/// Checks scopes of ten kernels of each length against the kernels' own clocks.
template <class BeforeLaunch>
void check_every_length(BeforeLaunch before_launch) {
  constexpr std::size_t kernels = 10;
  for (const micros length : {2us, 20us, 200us, 2000us, 20000us}) {
    busytime::scope call{"timed", stream()};
    for (std::size_t i = 0; i < kernels; ++i) {
      before_launch();
      spin(stream(), length, "timed");
    }
    const busytime::measurement m = call.stop().get();
    const truth real = take_truth().of("timed");
    INFO(length.count() << " us each: " << describe(m));
    CHECK(m.complete);
    CHECK(m.operations == kernels);
    CHECK(us(m.busy) == near_for_release(real.busy(), kernels));
    CHECK(us(m.span) == near(real.span(), 2));
    CHECK(us(m.elapsed) >= 0.995 * us(real.span()));
    CHECK(ns(m.busy) + ns(m.gaps) == ns(m.span));
  }
}

TEST_CASE_METHOD(traced, "busy is the kernels' own time on an idle GPU", "[accuracy]") {
  check_every_length([] {});
}

TEST_CASE_METHOD(traced, "busy leaves out host sleeps", "[accuracy]") {
  check_every_length([] {
    ok(cudaStreamSynchronize(stream()));
    std::this_thread::sleep_for(1ms);
  });
}

TEST_CASE_METHOD(traced, "busy leaves out waiting for full SMs", "[accuracy]") {
  for (const micros length : {2us, 20us, 200us, 2000us, 20000us}) {
    constexpr std::size_t calls = 5;
    busytime::reset();
    for (std::size_t i = 0; i < calls; ++i) {
      fill_now(stream(1), 5ms, {});
      BUSYTIME_SCOPE("timed", stream());
      spin(stream(), length, "timed");
      ok(cudaStreamSynchronize(stream()));
    }
    const busytime::report report = whole_report();
    CAPTURE(length.count());
    check_row(report, "timed", calls, take_truth().of("timed"));
    CHECK(us(row(report, "timed").delay) > 10000);
    CHECK(us(row(report, "timed").elapsed) > 10000);
  }
}

TEST_CASE_METHOD(traced, "a sort's busy time holds beside a stream that fills the SMs",
                 "[accuracy][sort]") {
  const int keys = GENERATE(1 << 18, 1 << 24);
  radix_sort sort{keys};
  begin_anew();
  for (const bool crowded : {false, true}) {
    for (int i = 0; i < 7; ++i) {
      if (crowded) fill_now(stream(1), 1ms, {});
      for (int more = 0; crowded && more < 20; ++more) fill(stream(1), 1ms, {});
      {
        BUSYTIME_SCOPE(crowded ? "crowded" : "alone", stream());
        sort.run(stream());
      }
      ok(cudaDeviceSynchronize());
    }
  }
  const busytime::report report = whole_report();
  const busytime::scope_row alone = row(report, "alone");
  const busytime::scope_row crowded = row(report, "crowded");
  INFO(keys << " keys\nalone: " << describe(alone) << "\ncrowded: " << describe(crowded));
  REQUIRE((alone.busy_per_call && crowded.busy_per_call));
  const double memsets_us = crowded.copies.empty() ? 0 : us(crowded.copies[0].sum);
  CAPTURE(memsets_us);
  const double usual = us(alone.busy_per_call->median);
  // There, a short kernel beside another stream's can read up to 2 us too long.
  const double slack = uses_pinned_memory() ? 2.0 * static_cast<double>(alone.operations) / 7 : 0;
  CHECK(us(crowded.busy_per_call->median) == within{usual, 0.2 * usual + slack});
  CHECK(us(crowded.elapsed) > 3 * us(crowded.busy));
  CHECK(crowded.operations == alone.operations);
}

TEST_CASE_METHOD(traced, "kernels that overlap on four streams count once", "[accuracy]") {
  gate start;
  for (std::size_t i = 0; i < 4; ++i) start.hold_now(stream(i));
  busytime::scope call{"four"};
  for (std::size_t i = 0; i < 4; ++i) spin(stream(i), 10ms, "four");
  const busytime::ticket ticket = call.stop();
  start.open();
  const busytime::measurement m = ticket.get();
  const truth real = take_truth().of("four");
  INFO(describe(m));
  CHECK(us(real.span()) < 10500);  // tracing did not serialise them
  CHECK(us(m.busy) == near(real.busy(), 4));
  CHECK(us(m.sum) == near(real.sum(), 4));
  CHECK(m.streams.size() == 4);
  for (const busytime::stream_figures& each : m.streams) {
    CHECK(each.operations == 1);
    CHECK(us(each.busy) == near(10ms, 1));
    CHECK(ns(each.span) == ns(each.busy));
  }
}

TEST_CASE_METHOD(traced, "a device's busy time is the union of all scopes", "[accuracy]") {
  for (std::size_t i = 0; i < 4; ++i) {
    BUSYTIME_SCOPE("part");
    spin(stream(i), 10ms, "part");
  }
  const busytime::report report = whole_report();
  const truth real = take_truth();
  REQUIRE_FALSE(report.devices.empty());
  const busytime::device_row& device = report.devices[0];
  CHECK(device.operations == 4);
  CHECK(us(device.busy) == near(real.busy(), 4));
  CHECK(us(device.busy) <= us(report.wall));
  CHECK(us(row(report, "part").busy) == near(real.sum(), 4));
  cudaDeviceProp properties{};
  ok(cudaGetDeviceProperties(&properties, 0));
  CHECK(device.name == properties.name);
  CHECK(static_cast<int>(device.multiprocessors) == properties.multiProcessorCount);
}

TEST_CASE_METHOD(traced, "kernels that overlap in one stream count once", "[.][overlap]") {
  if (attribute(cudaDevAttrComputeCapabilityMajor) < 9) {
    support::skip("programmatic dependent launch needs compute capability 9.0");
  }
  gate start;
  start.hold_now(stream());
  busytime::scope call{"overlapped"};
  spin_twice_overlapped(stream(), 2ms, "overlapped");
  const busytime::ticket ticket = call.stop();
  start.open();
  const busytime::measurement m = ticket.get();
  const truth real = take_truth().of("overlapped");
  INFO(describe(m));
  CHECK(us(real.busy()) < 0.75 * us(real.sum()));
  CHECK(us(m.busy) == near(real.busy(), 2));
  CHECK(us(m.sum) == near(real.sum(), 2));
  REQUIRE(m.streams.size() == 1);
  CHECK(ns(m.streams[0].busy) == ns(m.busy));
}

TEST_CASE_METHOD(traced, "the spread of busy time a call is within 1%", "[accuracy]") {
  for (int i = 1; i <= 101; ++i) {
    BUSYTIME_SCOPE("varied");
    spin(stream(), micros{1000 + 2 * i}, "varied");
  }
  const busytime::scope_row varied = row(whole_report(), "varied");
  const truth real = take_truth();
  REQUIRE(varied.busy_per_call);
  const auto quantile = [&](std::size_t index) {
    const double time = us(real.at(index).busy());
    return within{time, 0.01 * time + 3.5};  // the sketch, a record and one place in the order
  };
  CHECK(us(varied.busy_per_call->min) == near(real.at(0).busy(), 1));
  CHECK(us(varied.busy_per_call->median) == quantile(50));
  CHECK(us(varied.busy_per_call->p95) == quantile(95));
  CHECK(us(varied.busy_per_call->p99) == quantile(99));
  CHECK(us(varied.busy_per_call->max) == near(real.at(100).busy(), 1));
}

}  // namespace
}  // namespace gpu
