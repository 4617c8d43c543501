// Five kernels that are each limited by something else. The report tells by what, and what each
// cost in energy. The counters need the rights that Nsight Compute needs.
#include <chrono>

#include <busytime/busytime.hpp>

#include "bound_kernels.cuh"
#include "common.cuh"

constexpr std::size_t bytes = std::size_t{1} << 29U;

/// Half a second, which gives the energy counter five of its steps.
template <class Launch>
void repeat(const char* name, busytime::work per_launch, Launch launch) {
  BUSYTIME_SCOPE(name);
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds{500};
  while (std::chrono::steady_clock::now() < end) {
    launch();
    busytime::add_work(per_launch);
    check(cudaDeviceSynchronize());
  }
}

int main() {
  busytime::options options;
  options.counters = options.energy = options.memory = true;
  busytime::start(options);

  float4 *from = nullptr, *to = nullptr;
  {
    BUSYTIME_SCOPE("allocate");
    check(cudaMalloc(&from, bytes));
    check(cudaMalloc(&to, bytes));
    check(cudaMemset(from, 0, bytes));
  }
  auto* const out = reinterpret_cast<float*>(to);
  const unsigned grid = full_grid();
  constexpr int passes = 32, steps = 100000;
  constexpr double chain_flops = 2.0 * 8 * steps * block_size;
  constexpr double tile_flops = 2.0 * 16 * 16 * 16 * 4 * steps * block_size / 32;

  repeat("copy", {2 * bytes * passes, 0},
         [&] { copy_kernel<<<grid, block_size>>>(from, to, bytes / sizeof(float4), passes); });
  repeat("polynomial", {0, chain_flops * grid},
         [&] { polynomial_kernel<<<grid, block_size>>>(out, 0.5F, steps); });
  repeat("matrix", {0, tile_flops * grid},
         [&] { matrix_kernel<<<grid, block_size>>>(out, 0.001F, steps); });
  repeat("pointer chase", {0, 0}, [&] {
    chase_kernel<<<grid, 64>>>(reinterpret_cast<unsigned*>(from), bytes / sizeof(unsigned) - 1,
                               reinterpret_cast<unsigned*>(to), steps / 5);
  });
  repeat("eight blocks", {0, chain_flops * 8},
         [&] { polynomial_kernel<<<8, block_size>>>(out, 0.5F, steps); });

  busytime::print(busytime::collect(), stdout);
}
