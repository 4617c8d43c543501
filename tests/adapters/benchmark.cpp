#include <busytime/adapters/google_benchmark.hpp>
#include <busytime/busytime.hpp>
#include <thread>

#include "../service/device.hpp"

namespace {

void two_kernels(benchmark::State& state) {
  const auto microseconds = static_cast<int>(state.range(0));
  launch_kernel(1);
  synchronize();
  while (state.KeepRunning()) {
    busytime::time_iteration(state, [microseconds] {
      launch_kernel(microseconds);
      synchronize();
      std::this_thread::sleep_for(std::chrono::milliseconds{2});
      launch_kernel(microseconds);
    });
  }
}

void nothing(benchmark::State& state) {
  while (state.KeepRunning()) busytime::time_iteration(state, [] {});
}

}  // namespace

BENCHMARK(two_kernels)->Arg(200)->Arg(500)->UseManualTime()->MinTime(0.01);
BENCHMARK(nothing)->UseManualTime();
BENCHMARK_MAIN();
