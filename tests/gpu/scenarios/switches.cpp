// Programs to run under each of busytime's switches.
#include <atomic>
#include <cstring>
#include <fstream>
#include <thread>
#include <vector>

#include "scenario.hpp"

namespace gpu {
namespace {

bool cupti_is_loaded() {
  std::ifstream maps{"/proc/self/maps"};
  for (std::string line; std::getline(maps, line);) {
    if (line.find("libcupti") != std::string::npos) return true;
  }
  return false;
}

/// With "cuda_first", CUDA is initialised before the first scope.
SCENARIO(work) {
  if (argument == "cuda_first") ok(cudaFree(nullptr));
  BUSYTIME_SCOPE("outer");
  json facts = {{"inner", timed_work("inner", stream())}};

  busytime::scope call{"read", stream()};
  spin(stream(), 1ms);
  const busytime::measurement m = call.stop().get();
  ok(cudaDeviceSynchronize());
  facts["ticket"] = {{"busy", m.busy.has_value()}, {"elapsed", m.elapsed.has_value()}};
  facts["counts_evictions"] = busytime::evictions().has_value();
  facts["cupti_loaded"] = cupti_is_loaded();
  facts["last_error"] = cudaGetErrorName(cudaGetLastError());
  return facts;
}

SCENARIO(steady_steps) {
  busytime::start();
  load_kernels();
  cudaStream_t on = stream();
  busytime::reset();
  for (const stopwatch running; running.read() < 1600ms;) {
    BUSYTIME_SCOPE("step");
    spin(on, 500us, "step");
    ok(cudaStreamSynchronize(on));
  }
  return facts_of(take_truth());
}

/// Kernels, memsets and graphs are in flight whenever a sampling window begins or ends.
SCENARIO(launch_storm) {
  busytime::start();
  load_kernels();
  const memory bytes = device_memory(64);
  const executable pair = instantiate(capture(stream(), [] {
    spin(stream(), 1us);
    spin(stream(), 1us);
  }));
  std::atomic<long> launched{0};
  std::vector<std::thread> threads;
  for (std::size_t i = 0; i < 3; ++i) {
    threads.emplace_back([&, i, on = stream(i)] {
      for (const stopwatch running; running.read() < 2s; launched += i == 0 ? 4 : 2) {
        BUSYTIME_SCOPE("storm");
        spin(on, 1us);
        ok(cudaMemsetAsync(bytes.get(), 0, 64, on));
        if (i == 0) ok(cudaGraphLaunch(pair.get(), on));
      }
      ok(cudaStreamSynchronize(on));
    });
  }
  for (std::thread& thread : threads) thread.join();
  return {{"launched", launched.load()}};
}

SCENARIO(api_calls) {
  busytime::start();
  const memory device = device_memory(sizeof(int));
  load_kernels();
  micros copying{};
  BUSYTIME_SCOPE("calls");
  for (int i = 0; i < 5; ++i) {
    spin(cudaStreamLegacy, 20ms);
    int value = 0;
    const stopwatch call;
    ok(cudaMemcpy(&value, device.get(), sizeof value, cudaMemcpyDeviceToHost));
    copying += call.read();
  }
  return {{"copies", 5}, {"copying_ns", whole_ns(copying)}};
}

/// The only use of managed memory, which can hang some virtual machines' GPUs.
SCENARIO(managed_memory) {
  constexpr std::size_t bytes = 16U << 20U;
  busytime::start();
  if (attribute(cudaDevAttrConcurrentManagedAccess) == 0) return {{"supported", false}};
  unsigned char* managed = nullptr;
  ok(cudaMallocManaged(&managed, bytes));
  const memory owned{managed, cudaFree};
  std::memset(managed, 1, bytes);
  {
    BUSYTIME_SCOPE("touch");
    increment(stream(), managed, bytes);
    ok(cudaDeviceSynchronize());
  }
  const auto right = std::count(managed, managed + bytes, 2);
  std::this_thread::sleep_for(500ms);  // the counters come late
  return {{"supported", true}, {"bytes", bytes}, {"right", right}};
}

SCENARIO(occupancy) {
  busytime::start();
  json facts = json::object();
  for (const limited_kernel& each : launch_limited_kernels(stream())) {
    facts[each.name] = each.occupancy;
  }
  ok(cudaDeviceSynchronize());
  return facts;
}

}  // namespace
}  // namespace gpu
