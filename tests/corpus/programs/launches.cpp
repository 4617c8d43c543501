// Programs whose host does not keep the GPU's queue filled.
#include "kernels.hpp"
#include "program.hpp"

namespace corpus {
namespace {

/// Sweeps that are shorter than a launch. The remedy is a graph.
void small_solver(run& self) {
  constexpr int size = 1 << 16;
  const array a = device_array(size), b = device_array(size);
  const stream on = make_stream();
  const auto sweeps = [&] {
    for (int i = 0; i < 50; ++i) {
      // Planted: small_solver
      relax(on, a, b, size);
      relax(on, b, a, size);
    }
  };
  const graph replay = capture(on, sweeps);
  self.measure(25, [&](int) {
    const range solve{"solve"};
    if (self.remedied) return check(cudaGraphLaunch(replay, on));
    sweeps();
  });
}

/// A launch per patch of a mesh. The remedy is one launch for all.
void patch_loop(run& self) {
  constexpr int patches = 128, size = 1 << 14;
  const array mesh = device_array(patches * size);
  const stream on = make_stream();
  self.measure(16, [&](int) {
    const range update{"update patches"};
    if (self.remedied) return react(on, mesh, 32, patches * size);
    for (int i = 0; i < patches; ++i) {
      // Planted: patch_loop
      react(on, static_cast<float*>(mesh) + i * size, 32, size, size / threads_per_block);
    }
  });
}

/// Reads the residual after every iteration. The remedy reads it after every 25th.
void convergence_check(run& self) {
  constexpr int size = 1 << 22;
  const array a = device_array(size), b = device_array(size), residual = device_array(1);
  const array on_host = pinned_array(1);
  const stream on = make_stream();
  self.measure(300, [&](int iteration) {
    const range outer{"iteration"};
    relax(on, a, b, size);
    relax(on, b, a, size);
    norm(on, a, size, residual, 264);
    if (self.remedied && iteration % 25 != 0) return;
    const range inner{"check"};
    check(cudaMemcpyAsync(on_host, residual, sizeof(float), cudaMemcpyDeviceToHost, on));
    // Planted: convergence_check
    check(cudaStreamSynchronize(on));
  });
}

/// An error check that synchronises after every launch, in a program without ranges.
void checked_launches(run& self) {
  const array state = device_array(cells);
  self.measure(800, [&](int) {
    react(nullptr, state, 2000);
    // Planted: checked_launches
    check(self.remedied ? cudaGetLastError() : cudaDeviceSynchronize());
  });
}

/// Waits for the GPU before host work that does not need its result.
void early_wait(run& self) {
  const array state = device_array(cells);
  const stream on = make_stream();
  self.measure(30, [&](int) {
    const range step{"step"};
    react(on, state, 100000);
    // Planted: early_wait
    if (!self.remedied) check(cudaStreamSynchronize(on));
    const range statistics{"statistics"};
    series(20000);
  });
}

/// Computes the same coefficients on the host in every step. The remedy does so beforehand.
void host_coefficients(run& self) {
  const array state = device_array(cells);
  const stream on = make_stream();
  self.measure(30, [&](int) {
    const range step{"step"};
    react(on, state, 15000);
    if (!self.remedied) {
      const range coefficients{"coefficients"};
      // Planted: host_coefficients
      series(60000);
    }
    react(on, state, 15000);
  });
}

/// A kernel that was not built for this GPU, so that the driver compiles it at the first launch.
void compiled_at_launch(run& self) {
  const array state = device_array(cells);
  const stream on = make_stream();
  react(on, state, 1);
  self.warm_up_steps = 0;
  self.repeats = 1;
  self.measure(40, [&](int) {
    const range step{"step"};
    react(on, state, 50000);
    // Planted: compiled_at_launch
    (self.remedied ? equation_of_state_native : equation_of_state_ptx)(on, state);
  });
}

}  // namespace

program_table launch_programs() {
  return {{"small_solver", small_solver},
          {"patch_loop", patch_loop},
          {"convergence_check", convergence_check},
          {"checked_launches", checked_launches},
          {"early_wait", early_wait},
          {"host_coefficients", host_coefficients},
          {"compiled_at_launch", compiled_at_launch}};
}

}  // namespace corpus
