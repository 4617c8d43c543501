// Long runs, which note the CPU time and the resident memory of each fifth of the work.
#include <future>

#include "../rig/graphs.hpp"
#include "fifths.hpp"

namespace gpu {
namespace {

SCENARIO(short_lived_streams) {
  busytime::start();
  load_kernels();
  json facts = in_fifths([count = std::stol(argument)] {
    for (long i = 0; i < count / 5; ++i) {
      cudaStream_t brief = new_stream();
      {
        BUSYTIME_SCOPE("brief");
        spin(brief, 0us);
      }
      ok(cudaStreamDestroy(brief));
    }
  });
  // The entries of destroyed streams are merged up to 0.1 s after their records have come.
  static_cast<void>(busytime::collect());
  std::this_thread::sleep_for(150ms);
  return facts;
}

SCENARIO(short_lived_graphs) {
  busytime::start();
  load_kernels();
  const auto layer = [] {
    BUSYTIME_SCOPE("layer");
    for (int node = 0; node < 20; ++node) spin(stream(), 0us);
  };
  return in_fifths([&, count = std::stol(argument)] {
    for (long i = 0; i < count / 5; ++i) replay(instantiate(capture(stream(), layer)), 1);
  });
}

/// Queues 400,000 graph nodes, which is more than CUPTI has room for at first. With "cuda_first",
/// CUDA is initialised before tracing begins.
SCENARIO(deep_queue) {
  if (argument == "cuda_first") ok(cudaFree(nullptr));
  busytime::start();
  load_kernels();
  const auto chain = [] {
    for (int node = 0; node < 1000; ++node) spin(stream(), 0us);
  };
  replay(instantiate(capture(stream(), chain)), 400);
  return {{"error", cudaGetErrorName(cudaDeviceSynchronize())}};
}

/// A service for `argument` seconds: scopes, launches and graph replays. It sleeps while it waits,
/// so its CPU time is what the operations cost.
SCENARIO(service) {
  ok(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
  busytime::start();
  load_kernels();
  const auto launch_200 = [] {
    for (int i = 0; i < 200; ++i) {
      BUSYTIME_SCOPE("kernel");
      spin(stream(), 0us);
    }
  };
  const executable chain = instantiate(capture(stream(), launch_200));
  json operations = json::array();
  json facts = in_fifths([&] {
    long count = 0;
    for (const stopwatch running; running.read() < std::stol(argument) * 200ms; count += 1200) {
      launch_200();
      replay(chain, 5);
    }
    operations.push_back(count);
  });
  facts["operations"] = operations;
  return facts;
}

constexpr int soak_threads = 4;
constexpr int soak_layers = 5;
constexpr int soak_layer_kernels = 198;
constexpr int soak_direct_kernels = 10;
constexpr int soak_step_operations = soak_layers * soak_layer_kernels + soak_direct_kernels;

/// Keeps two steps in flight, and returns how many tickets were not what was launched.
long soak_thread(std::size_t index, const executable& layers, long steps) {
  long wrong = 0;
  busytime::ticket previous;
  for (long i = 0; i < steps; ++i) {
    busytime::scope step{"step"};
    ok(cudaGraphLaunch(layers.get(), stream(index)));
    {
      cudaStream_t side = stream(soak_threads + index);
      BUSYTIME_SCOPE("direct", side);
      for (int k = 0; k < soak_direct_kernels; ++k) spin(side, 0us);
    }
    const busytime::ticket before = std::exchange(previous, step.stop());
    if (i == 0) continue;
    const busytime::measurement m = before.get();
    if (!m.complete || m.operations != soak_step_operations) ++wrong;
  }
  return wrong;
}

/// Launches `argument` operations, a multiple of 20,000, while another thread takes snapshots.
SCENARIO(soak) {
  busytime::start();
  load_kernels();
  const graph captured = capture(stream(), [] {
    for (int layer = 0; layer < soak_layers; ++layer) {
      BUSYTIME_SCOPE("layer " + std::to_string(layer));
      for (int k = 0; k < soak_layer_kernels; ++k) spin(stream(), 0us);
    }
  });
  std::vector<executable> copies;
  std::generate_n(std::back_inserter(copies), soak_threads, [&] { return instantiate(captured); });

  const long steps = std::stol(argument) / soak_step_operations / soak_threads / 5;
  long wrong = 0;
  long snapshots = 0;
  json facts = in_fifths([&] {
    std::vector<std::future<long>> running(soak_threads);
    for (std::size_t i = 0; i < running.size(); ++i) {
      running[i] = std::async(std::launch::async, soak_thread, i, std::cref(copies[i]), steps);
    }
    for (std::future<long>& each : running) {
      for (; each.wait_for(20ms) == std::future_status::timeout; ++snapshots) {
        static_cast<void>(busytime::snapshot());
      }
      wrong += each.get();
    }
  });
  facts["steps"] = steps * soak_threads * 5;
  facts["wrong_tickets"] = wrong;
  facts["snapshots"] = snapshots;
  return facts;
}

}  // namespace
}  // namespace gpu
