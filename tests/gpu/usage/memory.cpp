// Device memory, through each way to allocate it.
#include "../rig/driver_api.hpp"
#include "fixture.hpp"

namespace gpu {
namespace {

constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20U;

using counts = std::array<std::uint64_t, 3>;

/// Allocations, bytes and peak.
counts counts_of(const busytime::figures& scope) {
  const busytime::memory_figures& used = present(scope, scope.memory);
  return {used.allocations, used.allocated_bytes, used.peak_bytes};
}

busytime::device_memory on_device() {
  launch_empty();
  const busytime::report report = busytime::collect();
  REQUIRE(report.devices.at(0).memory.has_value());
  return *report.devices[0].memory;
}

}  // namespace

TEST_CASE("cudaMalloc is counted exactly, and the peak names the scopes that held it") {
  begin_test();
  const std::uint64_t before = on_device().held_bytes;
  CHECK(before == 2 * buffer_bytes);
  for (int call = 0; call < 2; ++call) {
    BUSYTIME_SCOPE("outer");
    const memory kept = device_memory(1000);
    BUSYTIME_SCOPE("inner");
    device_memory(3 * mebibyte);
    device_memory(5 * mebibyte + 1);
  }
  const busytime::report report = busytime::collect();
  CHECK(counts_of(row_of(report, "outer/inner")) == counts{4, 16 * mebibyte + 2, 5 * mebibyte + 1});
  CHECK(counts_of(row_of(report, "outer")) == counts{6, 16 * mebibyte + 2002, 5 * mebibyte + 1001});
  const busytime::device_memory after = on_device();
  CHECK(after.held_bytes == before);
  CHECK(after.peak_bytes == before + 5 * mebibyte + 1001);
  REQUIRE(after.at_peak.size() == 3);
  CHECK(after.at_peak[1].path == busytime::scope_path{"outer", "inner"});
  CHECK(after.at_peak[1].bytes == 5 * mebibyte + 1);
  CHECK(after.at_peak[2].bytes == 1000);
}

TEST_CASE("a pitched allocation counts its padding, and pinned memory is not the device's") {
  begin_test();
  busytime::scope allocating{"allocating"};
  void* address = nullptr;
  std::size_t pitch = 0;
  ok(cudaMallocPitch(&address, &pitch, 1000, 30));
  ok(cudaFree(address));
  pinned_memory(mebibyte);
  CHECK(counts_of(allocating.stop().get()) == counts{1, 30 * pitch, 30 * pitch});
}

TEST_CASE("stream-ordered allocations are counted, from the default pool and from another") {
  begin_test();
  const std::uint64_t before = on_device().held_bytes;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, 0};
  cudaMemPool_t pool = nullptr;
  ok(cudaMemPoolCreate(&pool, &properties));
  busytime::scope allocating{"allocating"};
  for (int round = 0; round < 3; ++round) {
    void *first = nullptr, *second = nullptr;
    ok(cudaMallocAsync(&first, mebibyte, stream()));
    ok(cudaMallocFromPoolAsync(&second, 777, pool, stream()));
    ok(cudaFreeAsync(first, stream()));
    ok(cudaFreeAsync(second, stream()));
  }
  CHECK(counts_of(allocating.stop().get()) == counts{6, 3 * (mebibyte + 777), mebibyte + 777});
  synchronize();
  ok(cudaMemPoolDestroy(pool));
  CHECK(on_device().held_bytes == before);
}

TEST_CASE("physical memory counts once, until it is both released and unmapped") {
  begin_test();
  const std::uint64_t before = on_device().held_bytes;
  constexpr std::size_t bytes = 8 * mebibyte;
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
  CUdeviceptr range = 0;
  CUmemGenericAllocationHandle physical = 0;
  busytime::scope allocating{"allocating"};
  CALL_DRIVER(cuMemAddressReserve, &range, 4 * bytes, 0, 0, 0);
  CALL_DRIVER(cuMemCreate, &physical, bytes, &properties, 0);
  CALL_DRIVER(cuMemMap, range, bytes, 0, physical, 0);
  CALL_DRIVER(cuMemMap, range + bytes, bytes, 0, physical, 0);
  CALL_DRIVER(cuMemRelease, physical);
  CHECK(counts_of(allocating.stop().get()) == counts{1, bytes, bytes});
  CALL_DRIVER(cuMemUnmap, range, bytes);
  CHECK(on_device().held_bytes == before + bytes);
  CALL_DRIVER(cuMemUnmap, range + bytes, bytes);
  CALL_DRIVER(cuMemAddressFree, range, 4 * bytes);
  CHECK(on_device().held_bytes == before);
}

}  // namespace gpu
