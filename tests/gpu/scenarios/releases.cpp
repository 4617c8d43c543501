// Programs that some CUPTI releases crash, or make grow without end.
#include <malloc.h>
#include <atomic>
#include <cmath>
#include <optional>
#include <random>
#include <sstream>

#include "../rig/graphs.hpp"
#include "scenario.hpp"

namespace gpu {
namespace {

/// Kernels that count themselves on the device.
class counted_kernels {
 public:
  counted_kernels() { ok(cudaMemset(counter(), 0, sizeof(unsigned))); }

  void launch(cudaStream_t on = stream()) const { count(on, counter()); }

  [[nodiscard]] executable chain(int nodes, cudaStream_t on = stream()) const {
    return instantiate(capture(
        on,
        [&] {
          for (int i = 0; i < nodes; ++i) launch(on);
        },
        cudaStreamCaptureModeThreadLocal));
  }

  [[nodiscard]] unsigned so_far() const {
    unsigned number = 0;
    ok(cudaDeviceSynchronize());
    ok(cudaMemcpy(&number, counter(), sizeof number, cudaMemcpyDeviceToHost));
    return number;
  }

 private:
  [[nodiscard]] unsigned* counter() const { return static_cast<unsigned*>(memory_.get()); }

  memory memory_ = device_memory(sizeof(unsigned));
};

/// A memset, a copy within the device, and then 30 launches of a graph of `argument` kernels.
SCENARIO(graph_after_copy) {
  busytime::start();
  const counted_kernels kernels;
  const memory bytes = device_memory(8192);
  ok(cudaMemsetAsync(bytes.get(), 1, 256, stream()));
  ok(cudaMemcpyAsync(static_cast<char*>(bytes.get()) + 4096, bytes.get(), 256,
                     cudaMemcpyDeviceToDevice, stream()));
  ok(cudaDeviceSynchronize());
  static_cast<void>(busytime::collect());
  replay(kernels.chain(std::stoi(argument)), 30);
  return {{"operations", kernels.so_far()}};
}

/// Graphs of 100 to 50,000 nodes, copies, memsets, waits and reads, in an order that `argument`
/// seeds.
SCENARIO(graphs_and_copies) {
  busytime::start();
  std::mt19937 random{static_cast<unsigned>(std::stoi(argument))};
  const counted_kernels kernels;
  constexpr std::size_t most_bytes = 1U << 20U;
  const memory near = device_memory(most_bytes), far = device_memory(most_bytes),
               host = pinned_memory(most_bytes);
  const auto transfer = [&] {
    const std::size_t bytes = most_bytes >> random() % 16;
    const std::array<const memory*, 3> places{&near, &far, &host};
    const std::size_t from = random() % 3, to = random() % 3;
    ok(from == to ? cudaMemsetAsync(near.get(), 1, bytes, stream())
                  : cudaMemcpyAsync(places.at(to)->get(), places.at(from)->get(), bytes,
                                    cudaMemcpyDefault, stream()));
  };
  std::uint64_t transfers = 0;
  for (int round = 0; round < 6; ++round) {
    BUSYTIME_SCOPE("step");
    const auto between = [&] {
      for (auto left = random() % 4; left > 0; --left, ++transfers) transfer();
      if (random() % 2 == 0) ok(cudaDeviceSynchronize());
      if (random() % 2 == 0) static_cast<void>(busytime::snapshot());
    };
    between();
    const double share =
        round == 0 && argument == "1" ? 1 : static_cast<double>(random() % 101) / 100;
    const auto nodes = static_cast<int>(100 * std::pow(500, share));
    std::uint64_t inside = 0;
    const executable mixed = instantiate(capture(stream(), [&] {
      for (int i = 0; i < nodes; ++i)
        random() % 500 == 0 ? (transfer(), void(++inside)) : kernels.launch();
    }));
    for (int left = std::clamp(60000 / nodes, 2, 30); left > 0; --left, transfers += inside) {
      ok(cudaGraphLaunch(mixed.get(), stream()));
      if (random() % 4 == 0) between();
    }
  }
  return {{"operations", kernels.so_far() + transfers}};
}

/// "<launches> <style>": so many kernels after a graph, which is replayed now and then. The styles
/// are "scopes"; "started", which has none; "threads", where two more launch graphs; and "unused".
SCENARIO(launches_after_graph) {
  std::uint64_t launches = 0;
  std::string style;
  std::istringstream{argument} >> launches >> style;
  if (style != "unused") busytime::start();
  const counted_kernels kernels;
  const executable chain = kernels.chain(10);
  std::atomic<bool> stops{false};
  std::vector<std::thread> others;
  for (std::size_t i = 1; i <= 2 && style == "threads"; ++i) {
    others.emplace_back([&stops, on = stream(i), own = kernels.chain(10, stream(i))] {
      for (; !stops; std::this_thread::sleep_for(200us)) {
        ok(cudaGraphLaunch(own.get(), on));
        ok(cudaStreamSynchronize(on));
      }
    });
  }
  const auto heap = [] { return static_cast<double>(mallinfo2().uordblks + mallinfo2().hblkhd); };
  constexpr std::uint64_t per_step = 1000;
  const std::uint64_t steps = launches / per_step,
                      last_steps = std::min<std::uint64_t>(steps / 4, 100);
  double first = 0, peak = 0, late = 0;
  for (std::uint64_t step = 0; step < steps; ++step) {
    if (step == 50) first = heap();
    if (step % 50 == 0) peak = std::max(peak, heap());
    if (step == steps - last_steps) late = heap();
    std::optional<busytime::scope> call;
    if (style == "scopes") call.emplace("step");
    ok(cudaGraphLaunch(chain.get(), stream()));
    for (std::uint64_t i = 0; i < per_step; ++i) kernels.launch();
    if (style == "scopes") ok(cudaStreamSynchronize(stream()));
  }
  const double lately = (heap() - late) / static_cast<double>(last_steps * per_step);
  stops = true;
  for (std::thread& each : others) each.join();
  return {{"operations", kernels.so_far()},
          {"own", steps * (per_step + 10)},
          {"grown_bytes", peak - first},
          {"bytes_per_launch_lately", lately}};
}

/// With "unused", it opens no scope.
SCENARIO(graphs_after_conditional) {
  json facts = {{"before", argument == "unused" ? json{} : timed_work("before", stream())}};
  const counted_kernels kernels;
  for (int round = 0; round < 30; ++round) {
    const graph parent = empty_graph();
    cudaGraph_t inside = add_conditional(parent, nullptr, cudaGraphCondTypeIf, true).body;
    ok(cudaStreamBeginCaptureToGraph(stream(), inside, nullptr, nullptr, 0,
                                     cudaStreamCaptureModeGlobal));
    kernels.launch();
    ok(cudaStreamEndCapture(stream(), &inside));
    ok(cudaGraphLaunch(instantiate(parent).get(), stream()));
    for (const int nodes : {5, 10, 15}) ok(cudaGraphLaunch(kernels.chain(nodes).get(), stream()));
  }
  facts["operations"] = kernels.so_far();
  return facts;
}

}  // namespace
}  // namespace gpu
