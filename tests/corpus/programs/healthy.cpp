// Programs without a problem. Most have something that looks like one.
#include <thread>

#include "kernels.hpp"
#include "program.hpp"

namespace corpus {
namespace {

/// The host runs far ahead, and each iteration has a tiny kernel of one block.
void large_solver(run& self) {
  constexpr int size = 1 << 24;
  const array a = device_array(size), b = device_array(size), scalars = device_array(32);
  const stream on = make_stream();
  self.measure(200, [&](int) {
    const range iteration{"iteration"};
    relax(on, a, b, size);
    relax(on, b, a, size);
    react(on, scalars, 1, 32, 1);
  });
}

/// Reads a residual with a blocking copy, but only after milliseconds of work.
void rare_checks(run& self) {
  constexpr int size = 1 << 24;
  const array a = device_array(size), b = device_array(size), residual = device_array(1);
  self.measure(15, [&](int) {
    const range cycle{"cycle"};
    for (int i = 0; i < 15; ++i) {
      relax(nullptr, a, b, size);
      relax(nullptr, b, a, size);
    }
    norm(nullptr, a, size, residual, full_grid);
    float on_host = 0;
    check(cudaMemcpy(&on_host, residual, sizeof on_host, cudaMemcpyDeviceToHost));
  });
}

void overlapped_pipeline(run& self) {
  const prefetcher ahead{1 << 22};
  const stream on = make_stream();
  self.measure(40, [&](int index) {
    const range step{"step"};
    ahead.step(index, on, [&](float* batch) {
      const range process{"process"};
      react(on, batch, 80000);
    });
  });
}

void graph_solver(run& self) {
  constexpr int size = 1 << 21;
  const array a = device_array(size), b = device_array(size);
  const stream on = make_stream();
  const graph sweeps = capture(on, [&] {
    for (int i = 0; i < 50; ++i) {
      relax(on, a, b, size);
      relax(on, b, a, size);
    }
  });
  self.measure(20, [&](int) {
    const range solve{"solve"};
    check(cudaGraphLaunch(sweeps, on));
  });
}

/// A range launches a little, waits for a thread that keeps the GPU busy, and launches again.
void worker_thread(run& self) {
  const array state = device_array(cells), summary = device_array(cells);
  const stream own = make_stream(), workers = make_stream();
  self.warm_up_steps = 1;
  self.measure(2, [&](int) {
    const range job{"job"};
    react(own, summary, 1000);
    std::thread{[&] {
      const range work{"work"};
      for (int i = 0; i < 50; ++i) react(workers, state, 50000);
      cudaStreamSynchronize(workers);
    }}.join();
    react(own, summary, 1000);
  });
}

/// Each kernel has few blocks, but together the streams fill the GPU.
void ensemble(run& self) {
  constexpr int members = 6, blocks = 22, size = blocks * threads_per_block;
  const array states = device_array(members * size);
  std::vector<stream> streams;
  streams.reserve(members);
  for (int i = 0; i < members; ++i) streams.push_back(make_stream());
  self.measure(25, [&](int) {
    const range step{"step"};
    float* state = states;
    for (const stream& on : streams) {
      react(on, state, 500000, size, blocks);
      state += size;
    }
  });
}

/// Allocates in every step, from a pool that has the memory at hand.
void pooled_scratch(run& self) {
  constexpr int size = 1 << 24;
  const array field = device_array(size);
  const stream on = make_stream();
  cudaMemPool_t pool = nullptr;
  check(cudaDeviceGetDefaultMemPool(&pool, 0));
  std::uint64_t threshold = UINT64_MAX;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
  self.measure(200, [&](int) {
    const range smooth{"smooth"};
    void* scratch = nullptr;
    check(cudaMallocAsync(&scratch, bytes_of(size), on));
    relax(on, field, static_cast<float*>(scratch), size);
    relax(on, static_cast<float*>(scratch), field, size);
    check(cudaFreeAsync(scratch, on));
  });
}

/// The host works for much of each step, while the GPU runs what is queued.
void hidden_host_work(run& self) {
  const array state = device_array(cells);
  const stream on = make_stream();
  self.measure(25, [&](int) {
    const range step{"step"};
    react(on, state, 150000);
    series(25000);
    check(cudaStreamSynchronize(on));
  });
}

}  // namespace

program_table healthy_programs() {
  return {{"large_solver", large_solver},     {"rare_checks", rare_checks},
          {"graph_solver", graph_solver},     {"overlapped_pipeline", overlapped_pipeline},
          {"worker_thread", worker_thread},   {"ensemble", ensemble},
          {"pooled_scratch", pooled_scratch}, {"hidden_host_work", hidden_host_work}};
}

}  // namespace corpus
