// The findings' stakes, against the gain that a stopwatch measures with the change.
#include <algorithm>
#include <functional>
#include <vector>

#include "../rig/misuses.hpp"
#include "fixture.hpp"
#include "host_work.hpp"

namespace gpu {
namespace {

/// One step of a program, with the change or without.
using changeable_step = std::function<void(bool changed)>;

struct trial {
  trial(const changeable_step& step, int steps) {
    const auto run = [&](bool changed) {
      const stopwatch taken;
      for (int i = 0; i < steps; ++i) step(changed);
      ok(cudaDeviceSynchronize());
      return taken.read().count();
    };
    busytime::pause();
    step(false);
    step(true);
    ok(cudaDeviceSynchronize());
    length = std::min(run(false), run(false));
    gain = length - std::min(run(true), run(true));
    traced::begin_anew();
    run(false);
    report = whole_report();
    traced::begin_anew();
    run(true);
    remedied = whole_report();
  }

  double length, gain;  ///< in microseconds, while tracing is paused
  busytime::report report, remedied;
};

/// Checks that the finding is on top, that its stake is near the gain, and that the remedy ends it.
busytime::finding check_remedy(const std::string& kind, const changeable_step& step, int steps) {
  const trial tried{step, steps};
  INFO(busytime::to_text(tried.report));
  REQUIRE_FALSE(tried.report.findings.empty());
  const busytime::finding& top = tried.report.findings[0];
  std::printf("%-14s run %6.0f us, gain %6.0f, stake %6.0f\n", top.kind.c_str(), tried.length,
              tried.gain, us(top.at_stake));
  CHECK(top.kind == kind);
  CHECK(us(top.at_stake) > tried.gain / 2);
  CHECK(us(top.at_stake) < tried.gain * 2);
  for (const busytime::finding& each : tried.remedied.findings) CHECK(each.kind != kind);
  return top;
}

TEST_CASE_METHOD(traced, "uploads on the compute stream are told to overlap", "[remedies]") {
  constexpr std::size_t bytes = 32U << 20U;
  const memory host = pinned_memory(bytes), device = device_memory(bytes);
  const auto step = [&](bool changed) {
    cudaStream_t copies = stream(changed ? 1 : 0);
    ok(cudaMemcpyAsync(device.get(), host.get(), bytes, cudaMemcpyHostToDevice, copies));
    order(copies, stream());
    fill(stream(), 1ms);
  };
  check_remedy("serial_copy", step, 30);
}

TEST_CASE_METHOD(traced, "pageable copies of 100 KB are named, and not the launches",
                 "[remedies]") {
  const std::vector<char> pageable(100000, 1);
  const memory pinned = pinned_memory(pageable.size()), device = device_memory(pageable.size());
  const auto step = [&](bool changed) {
    for (int i = 0; i < 3; ++i) {
      ok(changed ? cudaMemcpyAsync(device.get(), pinned.get(), pageable.size(), cudaMemcpyDefault)
                 : cudaMemcpy(device.get(), pageable.data(), pageable.size(), cudaMemcpyDefault));
    }
    increment(nullptr, device.get(), pageable.size());
  };
  check_remedy("blocking_copy", step, 400);
}

TEST_CASE_METHOD(traced, "blocks of four threads are found", "[remedies]") {
  const busytime::finding found = check_remedy(
      "partial_warps", [](bool changed) { polish(changed ? 256 : 4); }, 20);
  CHECK_THAT(found.command, has("ncu ") && has("polish_kernel"));
}

TEST_CASE_METHOD(traced, "a local array of 2 KiB is found", "[remedies]") {
  const busytime::finding found = check_remedy(
      "local_memory", [](bool changed) { sum_window(!changed); }, 20);
  CHECK_THAT(found.evidence, has("KiB of local memory"));
}

TEST_CASE_METHOD(traced, "a server that sleeps between requests has no problem", "[findings]") {
  const bool sleeps = GENERATE(true, false);
  for (int request = 0; request < 20; ++request) {
    sleeps ? std::this_thread::sleep_for(10ms) : keep_cpu_busy(10ms);
    BUSYTIME_SCOPE("request");
    fill(stream(), 2ms);
    wait_for_stream();
  }
  const busytime::report report = whole_report();
  INFO(busytime::to_text(report));
  CHECK(report.findings.empty() == sleeps);
}

}  // namespace
}  // namespace gpu
