// The host's time: four planted ways to spend 20 ms between two kernels.
#include <fstream>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

#include "fixture.hpp"
#include "support/files.hpp"

namespace gpu {
namespace {

constexpr auto planted_time = 20ms;

void check_named(const std::string& expected, const std::function<void()>& plant,
                 bool scoped = true) {
  constexpr int calls = 10;
  begin_test();
  skip_if_withheld(&busytime::usage_sources::host, {"needs /proc"});
  micros truth{};
  for (int call = 0; call < calls; ++call) {
    if (scoped) busytime::push("step");
    launch_empty();
    const stopwatch watch;
    plant();
    truth += watch.read();
    launch_empty();
    if (scoped) busytime::pop();
  }
  synchronize();
  const busytime::report report = busytime::collect();
  const busytime::scope_row& row = row_of(report, scoped ? "step" : "(unscoped)");
  const busytime::host_figures& gaps = present(row, row.host_gaps);
  micros named = expected == "computing" ? gaps.computing : 0ms;
  for (const busytime::system_call_time& each : gaps.system_calls) {
    if (each.name == expected) named += each.time;
  }
  std::printf("%s: %.1f%% of the planted time; computing %.1f ms, unknown %.1f ms\n",
              expected.c_str(), 100 * (named / truth), gaps.computing.count(),
              gaps.unknown.count());
  CHECK(named / truth == within{1, 0.2});
}

}  // namespace

TEST_CASE("a sleep in a host gap is named", "[host]") {
  check_named("clock_nanosleep", [] { std::this_thread::sleep_for(planted_time); });
}

TEST_CASE("a host gap outside every scope is split too", "[host]") {
  check_named(
      "clock_nanosleep", [] { std::this_thread::sleep_for(planted_time); }, false);
}

TEST_CASE("a busy loop in a host gap is computing", "[host]") {
  check_named("computing", [] {
    for (const stopwatch watch; watch.read() < planted_time;) {
    }
  });
}

TEST_CASE("a wait for a lock in a host gap is named", "[host]") {
  check_named("futex", [] {
    std::mutex shared;
    std::promise<void> taken;
    std::thread holder{[&] {
      const std::lock_guard held{shared};
      taken.set_value();
      std::this_thread::sleep_for(planted_time);
    }};
    taken.get_future().wait();
    const std::lock_guard held{shared};
    holder.join();
  });
}

TEST_CASE("reading a cached file in a host gap is named, although it never blocks", "[host]") {
  const support::scratch folder;
  std::vector<char> block(std::size_t{16} << 20U, 'x');
  const auto size = static_cast<std::streamsize>(block.size());
  std::ofstream{folder / "input"}.write(block.data(), size);
  std::ifstream input{folder / "input"};
  check_named("read", [&] {
    for (const stopwatch watch; watch.read() < planted_time;)
      input.seekg(0).read(block.data(), size);
  });
  CHECK(input.good());
}

}  // namespace gpu
