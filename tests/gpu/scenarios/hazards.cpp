// Programs that run to their end without busytime, and must with it.
#include <sys/resource.h>

#include "../rig/device_launch.hpp"
#include "../rig/driver_api.hpp"
#include "../rig/graphs.hpp"
#include "scenario.hpp"

namespace gpu {
namespace {

SCENARIO(first_scope_behind_gate) {
  load_kernels();
  gate closed;
  closed.hold_now(stream(1));
  {
    BUSYTIME_SCOPE("first", stream(0));
    spin(stream(0), 1ms, "first");
  }
  closed.open();
  return {{"first", facts_of(take_truth().of("first"))}, {"expired", closed.expired()}};
}

SCENARIO(scopes_behind_gate) {
  busytime::start();
  load_kernels();
  gate closed;
  closed.hold_now(stream());
  for (int i = 0; i < std::stoi(argument); ++i) {
    BUSYTIME_SCOPE("step", stream());
    spin(stream(), 0us);
  }
  closed.open();
  ok(cudaDeviceSynchronize());
  return {{"expired", closed.expired()}};
}

SCENARIO(graphs_behind_persistent_kernel) {
  busytime::start();
  load_kernels();
  const executable chain = instantiate(capture(stream(), [] {
    for (int node = 0; node < 500; ++node) spin(stream(), 0us);
  }));
  const auto peak_bytes = [] {
    rusage used{};
    getrusage(RUSAGE_SELF, &used);
    return used.ru_maxrss * 1024;
  };
  replay(chain, 20);
  const long before = peak_bytes();
  gate closed;
  closed.hold_now(stream(1));
  for (const stopwatch running; running.read() < 4500ms;) replay(chain, 10);
  closed.open();
  return {{"grown_bytes", peak_bytes() - before}};
}

SCENARIO(child_graphs) {
  busytime::start();
  load_kernels();
  const graph parent = empty_graph(), child = capture_spin("child", 0us);
  cudaGraphNode_t last = nullptr;
  for (int i = 0; i < 20000; ++i) {
    cudaGraphNode_t before = last;
    ok(cudaGraphAddChildGraphNode(&last, parent.get(), &before, i > 0 ? 1 : 0, child.get()));
  }
  const stopwatch instantiating;
  const executable all = instantiate(parent);
  const double seconds = instantiating.read() / 1s;
  replay(all, 1);
  return {{"seconds", seconds}};
}

/// With "reset", the stream goes with its context.
SCENARIO(dead_stream) {
  busytime::start();
  cudaStream_t dead = new_stream();
  ok(argument == "reset" ? cudaDeviceReset() : cudaStreamDestroy(dead));
  busytime::name_stream(dead, "dead");
  { BUSYTIME_SCOPE("dead", dead); }
  return {{"after", timed_work("after", new_stream())}};
}

SCENARIO(scope_before_device) {
  { BUSYTIME_SCOPE("early", nullptr); }
  unsigned flags = 0;
  int active = -1;
  CALL_DRIVER(cuDevicePrimaryCtxGetState, 0, &flags, &active);
  return {{"active", active}};
}

SCENARIO(module_before_tracing) {
  launch_parent(stream());
  load_kernels();
  ok(cudaDeviceSynchronize());
  {
    BUSYTIME_SCOPE("parent");
    launch_parent(stream());
  }
  return {{"plain", timed_work("plain", stream())}};
}

/// A WHILE graph of 7 turns from before the first scope.
SCENARIO(loop_before_tracing) {
  load_kernels();
  const executable loop = instantiate(conditional(cudaGraphCondTypeWhile, true, [](auto handle) {
    spin(stream(), 200us, "body");
    repeat(stream(), handle, 7);
  }));
  replay(loop, 10);
  static_cast<void>(busytime::collect());
  return {{"turns", take_truth().of("body").count()}};
}

/// Runs a program that uses CUDA before this one has.
SCENARIO(child_before_cuda) {
  const std::string self = "/proc/" + std::to_string(getpid()) + "/exe";
  return {{"status", std::system(("BUSYTIME=off " + self + " work > /dev/null").c_str())}};
}

}  // namespace
}  // namespace gpu
