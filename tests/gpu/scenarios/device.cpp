// What can happen to the device and its streams.
#include <cuda.h>
#include <vector>

#include "scenario.hpp"

namespace gpu {
namespace {

SCENARIO(device_reset) {
  busytime::start();
  json facts = {{"before", timed_work("before", new_stream())}};
  busytime::scope unread{"unread", cudaStreamLegacy};
  spin(cudaStreamLegacy, 1ms);
  const busytime::ticket ticket = unread.stop();
  {
    BUSYTIME_SCOPE("across", new_stream());
    ok(cudaDeviceReset());
  }
  facts["after"] = timed_work("after", new_stream());
  const std::optional<busytime::measurement> m = ticket.get_for(1s);
  facts["ticket_answered"] = m.has_value();
  facts["last_error"] = cudaGetErrorName(cudaGetLastError());
  static_cast<void>(busytime::collect());  // reads the events while they exist
  ok(cudaDeviceReset());                   // as many programs do last
  return facts;
}

SCENARIO(destroyed_context) {
  busytime::start();
  load_kernels();
  for (int i = 0; i < 2; ++i) {
    CUcontext context = nullptr;
    driver<CUresult(CUcontext*, unsigned, CUdevice)>("cuCtxCreate_v2")(&context, 0, 0);
    { BUSYTIME_SCOPE("closed", new_stream()); }
    BUSYTIME_SCOPE("across", new_stream());
    driver<decltype(cuCtxDestroy)>("cuCtxDestroy_v2")(context);
  }
  static_cast<void>(busytime::collect());
  return {{"after", timed_work("after", stream())}};
}

SCENARIO(destroyed_stream) {
  busytime::start();
  load_kernels();
  for (int i = 0; i < 20; ++i) {
    cudaStream_t doomed = new_stream();
    busytime::scope call{"doomed", doomed};
    spin(doomed, 1ms, "doomed");
    ok(cudaStreamDestroy(doomed));
    if (i % 2 == 0) continue;
    ok(cudaDeviceSynchronize());  // the driver now frees the stream, and may reuse its handle
    cudaStream_t successor = new_stream();
    static_cast<void>(call.stop().get());
    ok(cudaStreamDestroy(successor));
  }
  return {{"last_error", cudaGetErrorName(cudaGetLastError())},
          {"doomed", facts_of(take_truth())},
          {"after", timed_work("after", stream())}};
}

SCENARIO(faulting_kernel) {
  busytime::start();
  json facts = {{"before", timed_work("before", stream())}};
  ok(cudaStreamSynchronize(stream()));  // CUPTI 12 does not report CUDA 13's wait for the device
  busytime::scope call{"fault", stream()};
  increment(stream(), nullptr, 1);
  const busytime::ticket ticket = call.stop();
  if (argument == "synchronised") cudaDeviceSynchronize();
  facts["reason"] = ticket.get().reason;
  facts["error"] = cudaGetErrorName(cudaDeviceSynchronize());
  { BUSYTIME_SCOPE("afterwards", stream()); }
  static_cast<void>(busytime::collect());
  return facts;
}

SCENARIO(refused_launch) {
  BUSYTIME_SCOPE("too wide");
  try {
    count(stream(), nullptr, 2048);
  } catch (const std::runtime_error& error) {
    return {{"error", error.what()}};
  }
  return {{"error", nullptr}};
}

/// Kernels of 20 ms in two streams, one of which has a scope with events.
SCENARIO(overlap_beside_events) {
  busytime::start();
  load_kernels();
  {
    BUSYTIME_SCOPE("timed", stream(0));
    spin(stream(0), 20ms, "timed");
  }
  spin(stream(1), 20ms, "other");
  const truth real = take_truth();
  return {{"overlap_ns", whole_ns(real.overlap("timed", "other"))},
          {"timed", facts_of(real.of("timed"))}};
}

/// With "traced_first", tracing begins while there is still room.
SCENARIO(full_device) {
  if (argument == "traced_first") busytime::start();
  load_kernels();
  spin(stream(), 1us);
  take_truth();
  std::vector<memory> ballast;
  for (std::size_t bytes = std::size_t{16} << 30U; bytes >= 2U << 20U; bytes /= 2) {
    for (void* more = nullptr; cudaMalloc(&more, bytes) == cudaSuccess;) {
      ballast.emplace_back(more, cudaFree);
    }
  }
  cudaGetLastError();
  std::size_t left = 0;
  std::size_t total = 0;
  ok(cudaMemGetInfo(&left, &total));
  for (int i = 0; i < 1000; ++i) {
    BUSYTIME_SCOPE("cramped", stream());
    spin(stream(), 10us, "cramped");
  }
  static_cast<void>(busytime::collect());
  return {{"free_bytes", left}, {"cramped", facts_of(take_truth())}};
}

}  // namespace
}  // namespace gpu
