// Work whose record is missing or misleading.
#include <set>

#include "../rig/cupti_release.hpp"
#include "../rig/device_launch.hpp"
#include "../rig/driver_api.hpp"
#include "../rig/graphs.hpp"
#include "../rig/plants.hpp"
#include "fixture.hpp"

namespace gpu {
namespace {

TEST_CASE_METHOD(traced, "no copy counts its wait for the stream as busy", "[odd]") {
  const memory device = device_memory(64), pinned = pinned_memory(64);
  std::array<char, 64> pageable{};
  const std::array<void*, 3> places{device.get(), pinned.get(), pageable.data()};
  for (void* to : places) {
    for (void* from : places) {
      elsewhere("long", [] { spin(stream(), 20ms); });
      busytime::scope call{"copy"};
      ok(cudaMemcpyAsync(to, static_cast<char*>(from) + 32, 8, cudaMemcpyDefault, stream()));
      const busytime::measurement result = call.stop().get();
      INFO(describe(result));
      CHECK(result.complete);
      CHECK(us(result.busy) < 100);
      CHECK(us(result.delay_causes.value().dependency) > 10000);
    }
  }
}

TEST_CASE_METHOD(traced, "kernels that are loaded, run and unloaded keep their names", "[odd]") {
  const std::string way = GENERATE("launch", "capture", "node");
  std::set<std::string> wanted, found;
  for (int i = 0; i < 100; ++i) {
    const std::string name = *wanted.insert(way + std::to_string(i)).first;
    const std::string ptx =
        ".version 7.0\n.target sm_70\n.address_size 64\n.visible .entry " + name + "() { ret; }";
    CUmodule module = nullptr;
    CUfunction function = nullptr;
    CALL_DRIVER(cuModuleLoadData, &module, ptx.c_str());
    CALL_DRIVER(cuModuleGetFunction, &function, module, name.c_str());
    const auto launch = [&] {
      CALL_DRIVER(cuLaunchKernel, function, 1, 1, 1, 1, 1, 1, 0, stream(), nullptr, nullptr);
    };
    if (way == "launch") launch();
    if (way == "capture") replay(instantiate(capture(stream(), launch)), 1);
    if (way == "node") {
      const graph built = empty_graph();
      const CUDA_KERNEL_NODE_PARAMS kernel{function, 1, 1, 1, 1, 1, 1, 0, {}, {}, {}, {}};
      CUgraphNode node = nullptr;
      CALL_DRIVER(cuGraphAddKernelNode, &node, built.get(), nullptr, 0, &kernel);
      replay(instantiate(built), 1);
    }
    ok(cudaStreamSynchronize(stream()));
    CALL_DRIVER(cuModuleUnload, module);
  }
  for (const busytime::kernel_row& kernel : whole_report().kernels) found.insert(kernel.name);
  CHECK(found == wanted);
}

TEST_CASE_METHOD(traced, "a kernel that launches from the device is marked, and only that",
                 "[odd]") {
  const auto measure = [](auto work) {
    busytime::scope call{"call"};
    work();
    return call.stop().get();
  };
  const busytime::measurement parent = measure([] { launch_parent(stream()); });
  CHECK_FALSE(parent.complete);
  CHECK_THAT(parent.reason, has("parent_kernel"));
  CHECK(measure([] { launch_childless(stream()); }).complete);

  cudaGraphExec_t inner = nullptr;
  ok(cudaGraphInstantiate(&inner, capture_spin("inner", 1ms).get(),
                          cudaGraphInstantiateFlagDeviceLaunch));
  ok(cudaGraphUpload(inner, stream()));
  const executable outer =
      instantiate(capture(stream(), [&] { launch_graph_parent(stream(), inner); }));
  CHECK_FALSE(measure([&] { replay(outer, 1); }).complete);
  CHECK_FALSE(busytime::collect().complete);
}

TEST_CASE_METHOD(traced, "a ticket that is open across a reset is whole or incomplete", "[odd]") {
  busytime::scope call{"call"};
  spin(stream(), 1ms);
  busytime::reset();
  const busytime::measurement result = call.stop().get();
  INFO(describe(result));
  CHECK((result.complete ? us(result.busy) == near(1ms, 1) : !result.reason.empty()));
}

TEST_CASE_METHOD(traced, "contention is found after 1,100 streams have come and gone", "[odd]") {
  for (int i = 0; i < 1100; ++i) {
    cudaStream_t brief = new_stream();
    spin(brief, 0us);
    ok(cudaStreamDestroy(brief));
  }
  ok(cudaDeviceSynchronize());
  elsewhere("hog", [] { fill_now(stream(1), 10ms, {}); });
  {
    BUSYTIME_SCOPE("waiter");
    spin(stream(0), 10us);
  }
  const busytime::report report = whole_report();
  const busytime::scope_row waiter = row(report, "waiter");
  INFO(describe(waiter));
  CHECK(us(waiter.delay_causes.value().contention) > 5000);
  CHECK(joined(waiter.blockers.at(0).path) == "hog");
  for (const std::string& warning : report.warnings) {
    CHECK_THAT(warning, !has("streams"));
  }
}

TEST_CASE_METHOD(traced, "a wait in a full green context is contention", "[odd]") {
  CUdevResource whole{}, part{};
  unsigned groups = 1;
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  CALL_DRIVER(cuDeviceGetDevResource, 0, &whole, CU_DEV_RESOURCE_TYPE_SM);
  CALL_DRIVER(cuDevSmResourceSplitByCount, &part, &groups, &whole, nullptr, 0, 16);
  CALL_DRIVER(cuDevResourceGenerateDesc, &description, &part, 1);
  CALL_DRIVER(cuGreenCtxCreate, &green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
  std::array<CUstream, 2> streams{};
  for (CUstream& each : streams) {
    CALL_DRIVER(cuGreenCtxStreamCreate, &each, green, CU_STREAM_NON_BLOCKING, 0);
  }
  const double share = 1.0 * part.sm.smCount / whole.sm.smCount;
  elsewhere("hog", [&] { fill_now(streams[0], 10ms, {}, share * 1.0001); });
  {
    BUSYTIME_SCOPE("waiter");
    spin(streams[1], 10us);
  }
  const busytime::report report = whole_report();
  INFO(describe(row(report, "waiter")));
  CHECK(us(row(report, "waiter").delay_causes.value().contention) > 5000);
  const busytime::launch_row launch = row(report, "hog").kernels.at(0).launches.at(0);
  CHECK(launch.multiprocessors == part.sm.smCount);
  CHECK(launch.waves.value() == Approx(1));
  for (CUstream each : streams) ok(cudaStreamDestroy(each));
  CALL_DRIVER(cuGreenCtxDestroy, green);
}

#if CUDART_VERSION >= 13000
TEST_CASE_METHOD(traced, "events of a whole context order its streams", "[.][context_events]") {
  if (cupti_version() < 23) support::skip("CUPTI 12.4 does not know these calls");
  const event marker = record(stream(0));
  CUcontext context = nullptr;
  CALL_DRIVER(cuCtxGetCurrent, &context);
  elsewhere("producer", [] { spin(stream(1), 10ms); });
  if (GENERATE(true, false)) {
    ok(cudaEventRecord(marker.get(), stream(1)));
    CALL_DRIVER(cuCtxWaitEvent, context, marker.get());
  } else {
    CALL_DRIVER(cuCtxRecordEvent, context, marker.get());
    ok(cudaStreamWaitEvent(stream(0), marker.get()));
  }
  {
    BUSYTIME_SCOPE("consumer");
    spin(stream(0), 10us);
  }
  const busytime::scope_row consumer = row(whole_report(), "consumer");
  INFO(describe(consumer));
  CHECK(us(consumer.delay_causes.value().dependency) > 5000);
  CHECK(joined(consumer.blockers.at(0).path) == "producer");
}
#endif

TEST_CASE_METHOD(traced, "occupancy follows clusters") {
  const double clustered = launch_in_clusters(stream());
  const busytime::report report = whole_report();
  REQUIRE(report.kernels.size() == 1);
  CHECK(report.kernels[0].launches.at(0).occupancy.value() == Approx(clustered));
}

// In a process of its own, as CUPTI 13.0 to 13.3 can omit the preference after the other tests.
TEST_CASE_METHOD(traced, "occupancy follows the cache preference", "[.][cache]") {
  const double preferring_l1 = launch_preferring_l1(stream());
  const busytime::report report = whole_report();
  REQUIRE(report.kernels.size() == 1);
  CHECK(report.kernels[0].launches.at(0).occupancy.value() == Approx(preferring_l1));
}

}  // namespace
}  // namespace gpu
