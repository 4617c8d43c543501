#include "fixture.hpp"

namespace gpu {
namespace {

busytime::copy_row copies_of(const busytime::summaries& in, const std::string& kind,
                             const std::string& memory_kind) {
  std::string rows;
  for (const busytime::copy_row& each : in.copies) {
    if (each.kind == kind && each.memory == memory_kind) return each;
    rows += " [" + each.kind + " " + each.memory + "]";
  }
  FAIL_CHECK("no copies " << kind << ' ' << memory_kind << " among" << rows);
  return {};
}

TEST_CASE_METHOD(traced, "kernels are summed up by name, longest first", "[summaries]") {
  {
    BUSYTIME_SCOPE("spins");
    for (const micros length : {1ms, 2ms, 6ms}) spin(stream(), length, "spins");
  }
  fill(stream(), 1ms, "fill", 3);
  const busytime::report report = whole_report();
  const truth all = take_truth();
  const truth real = all.of("spins");
  REQUIRE(report.kernels.size() == 2);
  const busytime::kernel_row& spins = report.kernels[0];
  CHECK_THAT(spins.name, has("gpu::spin_kernel("));
  CHECK(spins.calls == 3);
  CHECK(us(spins.sum) == near(real.sum(), 3));
  CHECK(us(spins.average) == near(real.sum() / 3, 1));
  CHECK(us(spins.min) == near(real.at(0).sum(), 1));
  CHECK(us(spins.median) == within{us(real.at(1).sum()), 25});
  CHECK(us(spins.max) == near(real.at(2).sum(), 1));
  CHECK(spins.share == within{real.sum() / all.busy(), 0.01});
  CHECK(row(report, "spins").kernels.size() == 1);

  REQUIRE(report.kernels[1].launches.size() == 1);
  const busytime::launch_row& shape = report.kernels[1].launches[0];
  CHECK(shape.grid[0] == all.of("fill").count());
  CHECK(shape.block == std::array<std::uint32_t, 3>{512, 1, 1});
  CHECK(shape.waves.value_or(0) == within{3, 0.001});
}

TEST_CASE_METHOD(traced, "occupancy is what the runtime computes, with its limiter",
                 "[summaries][occupancy]") {
  const std::vector<limited_kernel> launched = launch_limited_kernels(stream());
  const busytime::report report = whole_report();
  for (const limited_kernel& expected : launched) {
    CAPTURE(expected.name);
    const auto found = std::find_if(
        report.kernels.begin(), report.kernels.end(),
        [&](const auto& each) { return each.name.find(expected.name) != std::string::npos; });
    REQUIRE((found != report.kernels.end() && found->launches.size() == 4));
    for (const busytime::launch_row& each : found->launches) {
      CAPTURE(each.grid[0]);
      CHECK(each.occupancy.value_or(-1) == within{expected.occupancy, 1e-6});
    }
    const busytime::launch_row& shape = found->launches[0];
    CHECK_THAT(shape.limiter, has(expected.limiter));
    CHECK(static_cast<int>(shape.block[0]) == expected.block);
    // CUPTI may give the registers that were allotted: a multiple of 8, and at least 16.
    CHECK(static_cast<double>(shape.registers) == within{expected.registers + 6.0, 6});
    CHECK(static_cast<int>(shape.static_shared) == expected.static_shared);
    CHECK(static_cast<int>(shape.dynamic_shared) == expected.dynamic_shared);
  }
}

TEST_CASE_METHOD(traced, "copies and memsets are charged, with their bytes", "[summaries]") {
  constexpr std::size_t bytes = 64U << 20U;
  const memory host = pinned_memory(bytes);
  const memory first = device_memory(bytes);
  const memory second = device_memory(bytes);
  const auto transfer = [&] {
    BUSYTIME_SCOPE("transfer");
    ok(cudaMemcpyAsync(first.get(), host.get(), bytes, cudaMemcpyHostToDevice, stream()));
    ok(cudaMemcpyAsync(second.get(), first.get(), bytes, cudaMemcpyDeviceToDevice, stream()));
    ok(cudaMemsetAsync(first.get(), 1, bytes, stream()));
    ok(cudaMemcpyAsync(host.get(), second.get(), bytes / 2, cudaMemcpyDeviceToHost, stream()));
  };
  transfer();
  begin_anew();
  gate start;
  start.hold_now(stream(), "around");
  transfer();
  spin(stream(), 10us, "around");
  start.open();
  const busytime::scope_row found = row(whole_report(), "transfer");
  const double between = us(take_truth().gaps());
  INFO(describe(found));
  CHECK(found.operations == 4);
  CHECK(us(found.busy) <= between);
  CHECK(us(found.busy) >= 0.85 * between);
  CHECK(copies_of(found, "DtoD", "device").bytes == bytes);
  CHECK(copies_of(found, "memset", "device").bytes == bytes);
  CHECK(copies_of(found, "DtoH", "pinned").bytes == bytes / 2);
  const busytime::copy_row upload = copies_of(found, "HtoD", "pinned");
  CHECK(upload.calls == 1);
  CHECK(upload.bytes == bytes);
  CHECK(upload.bytes_per_second.value_or(0) == Approx(bytes / us(upload.sum) * 1e6).epsilon(0.001));
}

TEST_CASE_METHOD(traced, "a copy from pageable memory shows its host time", "[summaries]") {
  const std::vector<char> pageable(64U << 20U, 1);
  const memory device = device_memory(pageable.size());
  micros blocked{};
  {
    BUSYTIME_SCOPE("upload");
    const stopwatch call;
    ok(cudaMemcpyAsync(device.get(), pageable.data(), pageable.size(), cudaMemcpyHostToDevice,
                       stream()));
    blocked = call.read();
  }
  const busytime::scope_row found = row(whole_report(), "upload");
  INFO(describe(found));
  const busytime::copy_row upload = copies_of(found, "HtoD", "pageable");
  CHECK(upload.bytes == pageable.size());
  CHECK(us(upload.host) == within{us(blocked), 0.2 * us(blocked)});
  CHECK(us(upload.sum) > 100);
  CHECK(ns(found.sum) == ns(upload.sum));
}

TEST_CASE_METHOD(traced, "peer copies and a second device are charged", "[.][peer]") {
  int devices = 0;
  ok(cudaGetDeviceCount(&devices));
  if (devices < 2) support::skip("peer copies need two GPUs");
  constexpr std::size_t bytes = 16U << 20U;
  const memory here = device_memory(bytes);
  const bool direct = cudaDeviceEnablePeerAccess(1, 0) == cudaSuccess;
  cudaGetLastError();
  ok(cudaSetDevice(1));
  const memory there = device_memory(bytes);
  busytime::scope call{"both", stream()};
  ok(cudaMemcpyPeerAsync(there.get(), 1, here.get(), 0, bytes, stream()));
  spin(cudaStreamLegacy, 2ms, "second device");
  const busytime::measurement m = call.stop().get();
  const busytime::report report = whole_report();
  int current = -1;
  ok(cudaGetDevice(&current));
  const truth real = take_truth();
  ok(cudaSetDevice(0));

  INFO(describe(m));
  CHECK(current == 1);
  CHECK(m.complete);
  CHECK(m.devices.size() == 2);
  CHECK(us(m.elapsed) > 0);
  CHECK(operations(report, "(unscoped)") == 0);
  CHECK(us(m.busy) >= 0.995 * us(real.busy()));
  std::uint64_t copied = 0;
  for (const busytime::copy_row& each : row(report, "both").copies) {
    if (!direct || each.kind == "PtoP") copied += each.bytes;
  }
  CHECK(copied >= bytes);  // without peer access the driver copies twice, through the host
}

}  // namespace
}  // namespace gpu
