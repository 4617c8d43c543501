// Records in the toolkit's layout, walked by the toolkit's own CUPTI, on their way to the report.
#include <map>
#include <thread>

#include "rig.hpp"

namespace rig {
namespace {

constexpr std::uint64_t mebibyte = 1U << 20U;

bool ran_with_real_iterator() {
  // This release has peer copies' records. The real one never frees what it allocates as it loads.
  environment settings{"BUSYTIME_UNIFIED_MEMORY=1", "FAKE_CUPTI_VERSION=130200",
                       "ASAN_OPTIONS=detect_leaks=0"};
  // From 13.1, CUPTI can't walk a buffer without a real driver, so the fake walks its records.
  if (CUPTI_API_VERSION < 130100) settings.emplace_back("FAKE_ITERATOR=" REAL_CUPTI);
  return ran_in_child(fake_gpu(settings));
}

using totals = std::map<std::string, std::vector<std::int64_t>>;

totals migrations_of(const busytime::summaries& from) {
  totals found;
  for (const busytime::migration_row& each : from.unified_memory.value().migrations) {
    found[each.direction + ", " + each.cause] = {static_cast<std::int64_t>(each.count),
                                                 static_cast<std::int64_t>(each.bytes),
                                                 ns(each.time)};
  }
  return found;
}

void evict(int times) {
  for (int i = 0; i < times; ++i) {
    fake::page(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH, 2 * mebibyte,
               CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_EVICTION, 100us);
  }
}

bool is_oversubscribed(const busytime::report& report) {
  return std::any_of(report.findings.begin(), report.findings.end(),
                     [](const busytime::finding& each) { return each.kind == "oversubscribed"; });
}

void check_paging_is_unavailable(const std::string& reason) {
  {
    BUSYTIME_SCOPE("call");
    fake::kernel({});
  }
  const busytime::report report = busytime::collect();
  CHECK_FALSE(report.unified_memory);
  CHECK_FALSE(row(report, "call").unified_memory);
  CHECK_FALSE(busytime::evictions());
  CHECK_THAT(report.unified_memory_reason, ContainsSubstring(reason));
}

}  // namespace

TEST_CASE("kernels, copies, peer copies and memsets are read field by field") {
  if (ran_with_real_iterator()) return;
  constexpr auto device = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  CUstream stream = fake::create_stream();
  {
    BUSYTIME_SCOPE("call");
    busytime::name_stream(stream, "compute");
    fake::copy({1us}, 100, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE,
               device);
    fake::kernel({2us, fake::fate::delivered, stream, "_Z5scalePfi"});
    fake::copy({3us}, 300, CUPTI_ACTIVITY_MEMCPY_KIND_PTOP, device, device);
    fake::fill({4us}, 400);
    fake::copy({5us}, 500, CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, device,
               CUPTI_ACTIVITY_MEMORY_KIND_PINNED);
    fake::copy({6us}, 600, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD, CUPTI_ACTIVITY_MEMORY_KIND_MANAGED,
               device);
  }
  const busytime::report report = busytime::collect();
  CHECK(is_loaded("libcupti.so") == (CUPTI_API_VERSION < 130100));
  CAPTURE(report.reason);
  CHECK(report.complete);
  const busytime::scope_row call = row(report, "call");
  CHECK(ns(call.sum) == 21000);
  REQUIRE(call.streams.size() == 2);
  CHECK(call.streams[0].name == "default");
  CHECK(call.streams[1].name == "compute");

  totals copies;
  for (const busytime::copy_row& each : call.copies) {
    copies[each.kind + ", " + each.memory] = {static_cast<std::int64_t>(each.bytes), ns(each.sum)};
  }
  CHECK(copies == totals{{"HtoD, pageable", {100, 1000}},
                         {"PtoP, device", {300, 3000}},
                         {"memset, device", {400, 4000}},
                         {"DtoH, pinned", {500, 5000}},
                         {"DtoD, managed", {600, 6000}}});
  CHECK(call.kernels.at(0).name == "scale(float*, int)");
  const busytime::launch_row& launch = call.kernels.at(0).launches.at(0);
  CHECK(launch.grid == std::array<std::uint32_t, 3>{6, 5, 4});
  CHECK(launch.block == std::array<std::uint32_t, 3>{32, 2, 1});
  CHECK(launch.registers == 40);
  CHECK(launch.static_shared == 256);
  CHECK(launch.dynamic_shared == 1024);
}

TEST_CASE("migrations are told by direction and cause, and never count as busy") {
  if (ran_with_real_iterator()) return;
  constexpr auto to_device = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD;
  constexpr auto to_host = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH;
  constexpr auto between = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD;
  {
    BUSYTIME_SCOPE("call");
    fake::kernel({4us});
    std::this_thread::sleep_for(1ms);
    fake::page(to_device, 1000, CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_USER, 1us);
    fake::page(to_device, 2000, CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_USER, 2us);
    fake::page(to_device, 40, CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_PREFETCH, 4us);
    fake::page(to_host, 50, CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE, 5us);
    std::this_thread::sleep_for(1ms);
  }
  std::this_thread::sleep_for(1ms);
  fake::page(between, 60, CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_ACCESS_COUNTERS, 6us);
  fake::page(between, 70, 99, 7us);

  const busytime::report report = busytime::collect();
  totals expected{{"HtoD, user prefetch", {2, 3000, 3000}},
                  {"HtoD, speculation", {1, 40, 4000}},
                  {"DtoH, coherence", {1, 50, 5000}}};
  CHECK(migrations_of(row(report, "call")) == expected);
  expected.insert({{"DtoD, access counters", {1, 60, 6000}}, {"DtoD, unknown", {1, 70, 7000}}});
  CHECK(migrations_of(report) == expected);
  CHECK(ns(row(report, "call").busy) == 4000);
  CHECK(ns(report.devices.at(0).busy) == 4000);
  CHECK(busytime::evictions() == 0U);
  CHECK_FALSE(is_oversubscribed(report));
}

TEST_CASE("GPU faults count groups, and CPU faults and thrashing count records") {
  if (ran_with_real_iterator()) return;
  constexpr std::uint64_t program_counter = 0x7F0012345678;
  // A fault's flags are its kind of access, and one of those has the number of an eviction.
  constexpr auto access = CUPTI_ACTIVITY_UNIFIED_MEMORY_ACCESS_TYPE_PREFETCH;
  fake::initialize();
  busytime::start();
  fake::page(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT, 5, access, 20us);
  fake::page(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT, 2, access, 10us);
  for (int i = 0; i < 3; ++i) {
    fake::page(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT, program_counter,
               access, 0us);
  }
  fake::page(CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_THRASHING, 4096, 0, 0us);
  const busytime::unified_memory_figures paging = busytime::collect().unified_memory.value();
  CHECK(paging.gpu_fault_groups == 7);
  CHECK(ns(paging.gpu_fault_time) == 30000);
  CHECK(paging.cpu_faults == 3);
  CHECK(paging.thrashing == 1);
  CHECK(paging.migrations.empty());
  CHECK(busytime::evictions() == 0U);
}

TEST_CASE("evictions can be polled, and give the finding that the GPU is oversubscribed") {
  if (ran_with_real_iterator()) return;
  fake::initialize();
  busytime::start();
  evict(1000);
  while (busytime::evictions().value() < 1000) std::this_thread::sleep_for(1ms);
  const busytime::report report = busytime::collect();
  CHECK(report.unified_memory.value().evictions == 1000);
  CHECK(migrations_of(report) == totals{{"DtoH, eviction", {1000, 2000 * mebibyte, ns(100ms)}}});
  CHECK(is_oversubscribed(report));
  busytime::reset();
  CHECK(busytime::evictions() == 0U);
  CHECK_FALSE(is_oversubscribed(busytime::collect()));
}

TEST_CASE("a device without page faults is named, not counted as zero") {
  if (ran_in_child(fake_gpu({"BUSYTIME_UNIFIED_MEMORY=1"}))) return;
  busytime::start();
  fake::set_attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS, 0);
  check_paging_is_unavailable("no page faults");
}

TEST_CASE("a platform without counters is named, not counted as zero") {
  if (ran_in_child(fake_gpu({"BUSYTIME_UNIFIED_MEMORY=1",
                             "FAKE_BROKEN=cuptiActivityConfigureUnifiedMemoryCounter"}))) {
    return;
  }
  check_paging_is_unavailable("no counters");
  CHECK(busytime::collect().complete);
}

TEST_CASE("without CUPTI unified memory is not counted as zero") {
  if (ran_in_child(no_driver({"BUSYTIME_UNIFIED_MEMORY=1"}))) return;
  check_paging_is_unavailable("need CUPTI");
}

}  // namespace rig
