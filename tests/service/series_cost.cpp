// A benchmark of `series`: a loop whose host runs a full queue ahead, with plain scopes and with a
// series, in turns. Usage: series_cost [STEPS [SHORTEST_US LONGEST_US]]
#include <busytime/busytime.hpp>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string>

#include "device.hpp"

namespace {

struct load {
  int steps, shortest, longest;
  busytime::series results;
  std::size_t taken_in_loop = 0;

  double run(int count, bool with_series) {
    std::mt19937 random{1};
    std::uniform_int_distribution<int> length{shortest, longest};
    const auto began = std::chrono::steady_clock::now();
    for (int i = 0; i < count; ++i) {
      busytime::scope step{"step"};
      if (!launch_kernel(length(random))) std::exit(77);
      if (!with_series) continue;
      results.add(step.stop());
      taken_in_loop += results.take().size();
    }
    synchronize();
    static_cast<void>(results.take(std::nullopt));
    return busytime::duration{std::chrono::steady_clock::now() - began}.count();
  }
};

}  // namespace

int main(int argc, char** argv) {
  constexpr int turns = 3;
  load loop{argc > 1 ? std::stoi(argv[1]) : 100000,
            argc > 3 ? std::stoi(argv[2]) : 10,
            argc > 3 ? std::stoi(argv[3]) : 50,
            {}};
  loop.run(3000, false);
  for (int turn = 0; turn < turns; ++turn) {
    loop.taken_in_loop = 0;
    const double plain = loop.run(loop.steps, false), with_series = loop.run(loop.steps, true);
    std::printf(
        "%d steps of %d to %d us: %.1f ms with scopes, %.1f ms with a series (%.3f x); "
        "%zu taken in the loop, %llu lost\n",
        loop.steps, loop.shortest, loop.longest, plain, with_series, with_series / plain,
        loop.taken_in_loop, static_cast<unsigned long long>(loop.results.lost()));
    std::fflush(stdout);
  }
}
