// Programs to run under BUSYTIME_GRAPHS=whole.
#include <future>

#include "../rig/graphs.hpp"
#include "scenario.hpp"

namespace gpu {
namespace {

/// Two kernels of 200 us with a host function of 1 ms between them.
graph capture_with_gap(cudaStream_t on) {
  const auto work = [&] {
    BUSYTIME_SCOPE("captured");
    spin(on, 200us, "gapped");
    ok(cudaLaunchHostFunc(
        on, [](void*) { std::this_thread::sleep_for(1ms); }, nullptr));
    spin(on, 200us, "gapped");
  };
  return capture(on, work);
}

/// With "late", the graph is older than the trace.
SCENARIO(whole_replay) {
  if (argument != "late") busytime::start();
  load_kernels();
  const executable old = instantiate(capture(stream(), [] { spin(stream(), 100us); }));
  replay(old, 3, "old");
  replay(instantiate(capture_with_gap(stream())), 1, "gapped");
  json facts{{"gapped", facts_of(take_truth().of("gapped"))}};

  // A ticket flushes while its graph is still running.
  const executable slow = instantiate(capture_spin("slow", 5ms));
  busytime::scope call{"ticket"};
  ok(cudaGraphLaunch(slow.get(), stream()));
  facts["ticket_ms"] = call.stop().get().busy.value_or(-1ms).count();
  return facts;
}

SCENARIO(whole_odd_graphs) {
  busytime::start();
  load_kernels();
  replay(instantiate(empty_graph()), 1, "empty");
  cudaGraphExec_t for_device = nullptr;
  ok(cudaGraphInstantiate(&for_device, capture_spin("head", 100us).get(),
                          cudaGraphInstantiateFlagDeviceLaunch));
  replay({for_device, cudaGraphExecDestroy}, 2, "for device");
  const executable looping = instantiate(conditional(cudaGraphCondTypeWhile, true, [](auto handle) {
    spin(stream(), 300us);
    repeat(stream(), handle, 3);
  }));
  replay(looping, 2, "loop");
  return {{"last", timed_work("last", stream())}};
}

}  // namespace
}  // namespace gpu
