// Programs that share the GPU with other processes.
#include <filesystem>
#include <fstream>

#include "scenario.hpp"

namespace gpu {
namespace {

/// Adds a line to the file `flag` once it has a context, and goes on until the file is removed.
template <class Step>
json until_removed(const std::string& flag, Step step) {
  load_kernels();
  step();
  std::ofstream{flag, std::ios::app} << '\n';
  for (const stopwatch running; std::filesystem::exists(flag) && running.read() < 60s;) step();
  return {{"done", true}};
}

SCENARIO(busy_neighbour) {
  return until_removed(argument, [] {
    for (int i = 0; i < 4; ++i) execute(stream(), 5ms);
    ok(cudaStreamSynchronize(stream()));
  });
}

SCENARIO(idle_neighbour) {
  return until_removed(argument, [] { std::this_thread::sleep_for(10ms); });
}

/// Each scope's kernels execute for 100 ms, except in "synchronised".
SCENARIO(known_work) {
  load_kernels();
  json facts;
  const auto measure = [&](const char* name, int kernels, micros each, bool waits) {
    busytime::scope call{name};
    for (int i = 0; i < kernels; ++i) {
      execute(stream(), each);
      if (waits) ok(cudaStreamSynchronize(stream()));
    }
    const busytime::measurement result = call.stop().get();
    facts[name] = {{"executed_ns", whole_ns(kernels * each)},
                   {"complete", result.complete},
                   {"busy_ns", whole_ns(result.busy.value_or(0ms))}};
  };
  measure("long", 2, 50ms, false);
  measure("short", 1000, 100us, false);
  measure("synchronised", 30, 200us, true);
  return facts;
}

}  // namespace
}  // namespace gpu
