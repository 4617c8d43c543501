// What-if and the findings' stakes, against the gain that a stopwatch measures with the change.
#include <algorithm>
#include <functional>
#include <vector>

#include "../rig/misuses.hpp"
#include "fixture.hpp"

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

void keep_cpu_busy(micros length) {
  for (const stopwatch taken; taken.read() < length;) continue;
}

void wait_for_stream(std::size_t index = 0) { ok(cudaStreamSynchronize(stream(index))); }

/// The scope "part" in five programs. Its length decides whether it is on the critical path.
void part_beside_a_branch(micros part) {
  order(stream(), stream(1));
  {
    BUSYTIME_SCOPE("part");
    spin(stream(1), part);
  }
  spin(stream(), 1ms);
  order(stream(1), stream());
  spin(stream(), 100us);
}

void part_beside_host_work(micros part) {
  {
    BUSYTIME_SCOPE("part");
    fill(stream(), part);
  }
  keep_cpu_busy(1ms);
  wait_for_stream();
}

void part_on_the_host(micros part) {
  fill(stream(), 1ms);
  {
    BUSYTIME_SCOPE("part");
    keep_cpu_busy(part);
  }
  wait_for_stream();
}

void part_in_a_pipeline(micros part) {
  {
    BUSYTIME_SCOPE("part");
    spin(stream(1), part);
  }
  order(stream(1), stream());
  spin(stream(), 1ms);
}

void part_in_many_launches(micros part) {
  for (int i = 0; i < 20; ++i) {
    keep_cpu_busy(50us);
    spin(stream(), part / 20);
  }
}

TEST_CASE_METHOD(traced, "what-if is within 15% of the gain, and none off the critical path",
                 "[what_if]") {
  const auto [name, program] =
      GENERATE(table<const char*, void (*)(micros)>({{"branch", part_beside_a_branch},
                                                     {"host work", part_beside_host_work},
                                                     {"on the host", part_on_the_host},
                                                     {"pipeline", part_in_a_pipeline},
                                                     {"launches", part_in_many_launches}}));
  const bool critical = GENERATE(true, false);
  // Half of the longer one is hidden in part, so the gain is not simply half of its time.
  const micros part = critical ? 1700us : 400us;
  const trial tried{[&, program = program](bool changed) { program(changed ? part / 2 : part); },
                    40};
  // A scope stands for its launches too, and those are the same with the change.
  const char* changed_part = program == part_in_many_launches ? "gpu::spin_kernel" : "part";
  const double predicted =
      us(tried.report.what_if(changed_part).value_or(busytime::what_if_figures{}).gain);
  std::printf("%-12s %-8s run %6.0f us, gain %6.0f, predicted %6.0f\n", name,
              critical ? "critical" : "hidden", tried.length, tried.gain, predicted);
  CAPTURE(name, critical);
  CHECK((tried.gain > 0.1 * tried.length) == critical);
  CHECK(predicted == within{tried.gain, critical ? 0.15 * tried.gain : 0.02 * tried.length});
}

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
