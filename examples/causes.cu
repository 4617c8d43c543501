// Three scopes do the same work, and each waits for a different reason. The report tells which,
// and names what was in the way.
#include <chrono>
#include <thread>

#include <busytime/busytime.hpp>

#include "common.cuh"

__global__ void solve() { work_for(100); }
__global__ void produce() { work_for(2000); }
__global__ void render() { work_for(3000); }

void solve_on(cudaStream_t stream) { solve<<<64, block_size, 0, stream>>>(); }

void waits_for_the_host(cudaStream_t stream) {
  BUSYTIME_FUNCTION();
  solve_on(stream);
  std::this_thread::sleep_for(std::chrono::milliseconds{1});
  solve_on(stream);
}

void waits_for_an_event(cudaStream_t stream, cudaStream_t side) {
  {
    BUSYTIME_SCOPE("producer");
    produce<<<64, block_size, 0, side>>>();
  }
  BUSYTIME_FUNCTION();
  solve_on(stream);
  order(side, stream);
  solve_on(stream);
}

void waits_for_room(cudaStream_t stream, cudaStream_t side) {
  {
    BUSYTIME_SCOPE("renderer");
    render<<<full_grid(), block_size, 0, side>>>();
  }
  BUSYTIME_FUNCTION();
  solve_on(stream);
  solve_on(stream);
}

int main() {
  busytime::start();  // CUPTI 12 has to begin before CUDA does
  cudaStream_t stream = new_stream();
  cudaStream_t side = new_stream();
  busytime::name_stream(stream, "main");
  busytime::name_stream(side, "side");

  for (int round = 0; round <= 10; ++round) {
    if (round == 1) busytime::reset();  // the first round loads the kernels
    waits_for_the_host(stream);
    check(cudaDeviceSynchronize());
    waits_for_an_event(stream, side);
    check(cudaDeviceSynchronize());
    waits_for_room(stream, side);
    check(cudaDeviceSynchronize());
  }

  const busytime::report report = busytime::collect();
  busytime::print(report, stdout);

  // The same is there for the program to read.
  const busytime::scope_row* row = report.find("waits_for_room");
  if (row != nullptr && !row->blockers.empty()) {
    const busytime::blocker& worst = row->blockers.front();
    std::printf("\nwaits_for_room lost %.1f ms to %s\n", worst.time.count(), worst.kernel.c_str());
  }
}
