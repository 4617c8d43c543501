// Programs that keep the GPU busy, but use it badly.
#include "kernels.hpp"
#include "program.hpp"

namespace corpus {
namespace {

/// A short reduction in a single block. The remedy gives it a block per SM.
void one_block_norm(run& self) {
  const array state = device_array(cells), sum = device_array(1);
  const stream on = make_stream();
  self.measure(200, [&](int) {
    const range step{"step"};
    react(on, state, 6000);
    const range energy{"energy"};
    // Planted: one_block_norm
    norm(on, state, cells, sum, self.remedied ? 132 : 1);
  });
}

/// A grid-stride loop whose grid was chosen for a much smaller GPU.
void fixed_grid(run& self) {
  const array state = device_array(cells);
  const stream on = make_stream();
  self.measure(25, [&](int) {
    const range chemistry{"chemistry"};
    // Planted: fixed_grid
    react(on, state, 10000, cells, self.remedied ? full_grid : 16);
  });
}

/// Two independent models that each need half of the GPU; one is on the legacy default stream.
void two_models(run& self) {
  constexpr int blocks = 64, size = blocks * threads_per_block;
  const array ocean = device_array(size), air = device_array(size);
  const stream side = make_stream(self.remedied ? cudaStreamNonBlocking : cudaStreamDefault);
  self.measure(30, [&](int) {
    {
      const range model{"ocean"};
      react(side, ocean, 250000, size, blocks);
    }
    const range model{"atmosphere"};
    // Planted: two_models
    react(nullptr, air, 200000, size, blocks);
  });
}

/// Requests queue behind a batch job's blocks. The remedy is a stream priority, and the program's
/// time is the latency of the requests.
void urgent_requests(run& self) {
  constexpr int waves = 64, steps = 20, size = 132 * threads_per_block;
  const array batch = device_array(cells * waves), query = device_array(size);
  int least = 0, greatest = 0;
  check(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  const stream background = make_stream(cudaStreamNonBlocking, least);
  const stream urgent = make_stream(cudaStreamNonBlocking, self.remedied ? greatest : least);
  std::vector<double> latencies;
  self.measure(steps, [&](int index) {
    {
      const range job{"batch job"};
      react(background, batch, 2500, cells * waves, full_grid * waves);
    }
    series(2000);
    const double start = now_ms();
    {
      const range request{"request"};
      // Planted: urgent_requests
      react(urgent, query, 20000, size, 132);
      check(cudaStreamSynchronize(urgent));
    }
    if (index == 0) latencies.push_back(0);
    latencies.back() += now_ms() - start;
    check(cudaStreamSynchronize(background));
  });
  self.milliseconds.assign(latencies.end() - self.repeats, latencies.end());
}

}  // namespace

program_table device_programs() {
  return {{"one_block_norm", one_block_norm},
          {"fixed_grid", fixed_grid},
          {"two_models", two_models},
          {"urgent_requests", urgent_requests}};
}

}  // namespace corpus
