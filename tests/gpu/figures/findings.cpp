#include "../rig/jit.hpp"
#include "../rig/plants.hpp"
#include "fixture.hpp"

namespace gpu {
namespace {

std::string list_findings(const busytime::report& report) {
  std::string text;
  for (const busytime::finding& each : report.findings) {
    text += each.kind + " in " + joined(each.path) + ": " + each.evidence + "\n";
  }
  return text;
}

/// Checks that the report has this finding about this scope, and returns its evidence.
std::string check_finding(const std::string& kind, const std::string& path) {
  const busytime::report report = whole_report();
  INFO(describe(row(report, path)) << '\n' << list_findings(report));
  for (const busytime::finding& each : report.findings) {
    if (each.kind != kind || joined(each.path) != path) continue;
    CHECK_THAT(each.file, has(".cpp"));
    CHECK(each.line > 0);
    CHECK(us(each.at_stake) > 0);
    CHECK_FALSE(each.remedy.empty());
    return each.evidence;
  }
  FAIL_CHECK("no finding " << kind << " about " << path);
  return {};
}

TEST_CASE_METHOD(traced, "a healthy pipeline has no findings", "[findings]") {
  constexpr std::size_t bytes = 8U << 20U;
  const memory host = pinned_memory(bytes);
  const memory device = device_memory(bytes);
  const auto step = [&] {
    BUSYTIME_SCOPE("step");
    {
      BUSYTIME_SCOPE("upload");
      ok(cudaMemcpyAsync(device.get(), host.get(), bytes, cudaMemcpyHostToDevice, stream(1)));
    }
    order(stream(1), stream());
    BUSYTIME_SCOPE("solve", stream());
    for (int i = 0; i < 3; ++i) fill(stream(), 1ms);
  };
  step();
  begin_anew();
  for (int i = 0; i < 50; ++i) step();
  const busytime::report report = whole_report();
  CHECK(operations(report, "step") == 200);
  INFO(list_findings(report));
  CHECK(report.findings.empty());
}

TEST_CASE_METHOD(traced, "thousands of tiny kernels are launch-bound", "[findings]") {
  {
    BUSYTIME_SCOPE("tiny");
    for (int i = 0; i < 5000; ++i) {
      // On a fast host, the gaps between bare launches are no longer than tracing's own cost.
      const stopwatch pace;
      spin(stream(), 0us);
      while (pace.read() < 10us) {
      }
    }
  }
  check_finding("launch_bound", "tiny");
}

TEST_CASE_METHOD(traced, "a sleep between kernels is a host stall", "[findings]") {
  plant_sleep("sleep");
  check_finding("host_stall", "sleep");
}

TEST_CASE_METHOD(traced, "waiting behind a stream is found, with its name", "[findings]") {
  plant_contention("crowded");
  CHECK_THAT(check_finding("blocked", "crowded"), has("side") && has("fill_kernel"));
}

TEST_CASE_METHOD(traced, "being serialised by the default stream is found", "[findings]") {
  {
    BUSYTIME_SCOPE("blocking");
    fill(blocking_stream(), 20ms, {}, 0.5);
  }
  {
    BUSYTIME_SCOPE("legacy");
    fill(cudaStreamLegacy, 10ms, {}, 0.5);
  }
  check_finding("default_stream", "legacy");
}

TEST_CASE_METHOD(traced, "a pageable copy is found", "[findings]") {
  const std::vector<char> pageable(32U << 20U, 1);
  const memory device = device_memory(pageable.size());
  {
    BUSYTIME_SCOPE("upload");
    ok(cudaMemcpy(device.get(), pageable.data(), pageable.size(), cudaMemcpyHostToDevice));
  }
  CHECK_THAT(check_finding("blocking_copy", "upload"), has("pageable"));
}

TEST_CASE_METHOD(traced, "a first call that compiles its kernel is found", "[findings]") {
  jit_kernel kernel;
  for (int i = 0; i < 10; ++i) {
    BUSYTIME_SCOPE("compiled");
    kernel.launch(stream());
  }
  CAPTURE(us(kernel.loading()));
  check_finding("slow_first_call", "compiled");
}

TEST_CASE_METHOD(traced, "a long kernel on one SM is found", "[findings]") {
  {
    BUSYTIME_SCOPE("narrow");
    spin(stream(), 20ms);
  }
  CHECK_THAT(check_finding("idle_multiprocessors", "narrow"), has("spin_kernel"));
}

}  // namespace
}  // namespace gpu
