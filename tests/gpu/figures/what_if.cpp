// What-if, against the gain that a process without busytime measures with the change.
#include <algorithm>
#include <array>
#include <sstream>
#include <vector>

#include "fixture.hpp"
#include "host_work.hpp"
#include "support/child.hpp"

namespace gpu {
namespace {

/// The scope "part" in five programs. Its length decides whether it is on the critical path.
void part_beside_a_branch(micros part) {
  order(stream(), stream(1));
  {
    BUSYTIME_SCOPE("part");
    spin(stream(1), part);
  }
  spin(stream(), 1ms);
  order(stream(1), stream());
  spin(stream(), 100us);
}

void part_beside_host_work(micros part) {
  {
    BUSYTIME_SCOPE("part");
    fill(stream(), part);
  }
  keep_cpu_busy(1ms);
  wait_for_stream();
}

void part_on_the_host(micros part) {
  fill(stream(), 1ms);
  {
    BUSYTIME_SCOPE("part");
    keep_cpu_busy(part);
  }
  wait_for_stream();
}

void part_in_a_pipeline(micros part) {
  {
    BUSYTIME_SCOPE("part");
    spin(stream(1), part);
  }
  order(stream(1), stream());
  spin(stream(), 1ms);
}

void part_in_many_launches(micros part) {
  for (int i = 0; i < 20; ++i) {
    keep_cpu_busy(50us);
    spin(stream(), part / 20);
  }
}

struct planted_change {
  const char* name;
  void (*step)(micros part);
  const char* changed_part;
  bool critical;

  /// In microseconds. Half of the longer part is hidden in part, so the gain is not simply half.
  [[nodiscard]] double run(bool changed) const {
    const micros part = critical ? 1700us : 400us;
    const stopwatch taken;
    for (int i = 0; i < 40; ++i) step(changed ? part / 2 : part);
    ok(cudaDeviceSynchronize());
    return taken.read().count();
  }
};

std::vector<planted_change> planted_changes() {
  std::vector<planted_change> all;
  for (const bool critical : {true, false}) {
    all.push_back({"branch", part_beside_a_branch, "part", critical});
    all.push_back({"host work", part_beside_host_work, "part", critical});
    all.push_back({"on the host", part_on_the_host, "part", critical});
    all.push_back({"pipeline", part_in_a_pipeline, "part", critical});
    // A scope would stand for its launches too, and those are the same with the change.
    all.push_back({"launches", part_in_many_launches, "gpu::spin_kernel", critical});
  }
  return all;
}

constexpr std::string_view untraced_mark = "untraced times:";

// The next test runs this one in a child. A pause would leave CUPTI's cost in each launch.
TEST_CASE("the planted changes are timed without and with the change", "[.][time_changes]") {
  load_kernels();
  fill(stream(), 100ms);  // raises the clocks
  ok(cudaDeviceSynchronize());
  std::ostringstream times;
  for (const planted_change& each : planted_changes()) {
    double before = 1e18, after = 1e18;
    for (int round = 0; round < 9; ++round) {
      before = std::min(before, each.run(false));
      after = std::min(after, each.run(true));
    }
    CHECK((before - after > 0.1 * before) == each.critical);
    times << ' ' << before << ' ' << after;
  }
  std::puts((std::string{untraced_mark} + times.str()).c_str());
}

// It has a process of its own, as later reports would take the child for a busy neighbour.
TEST_CASE_METHOD(traced, "what-if is within 15% of the gain, and none off the critical path",
                 "[.][what_if]") {
  const std::vector<planted_change> changes = planted_changes();
  std::vector<double> predicted;
  for (const planted_change& each : changes) {
    static_cast<void>(each.run(false));
    begin_anew();
    static_cast<void>(each.run(false));
    predicted.push_back(
        us(whole_report().what_if(each.changed_part).value_or(busytime::what_if_figures{}).gain));
  }
  const support::child_result child =
      support::run_child({support::self_path(), "[time_changes]"}, {"BUSYTIME=off"});
  INFO(child);
  REQUIRE(child.status == 0);
  REQUIRE(child.out.find(untraced_mark) != std::string::npos);
  std::istringstream times{child.out.substr(child.out.find(untraced_mark) + untraced_mark.size())};
  for (std::size_t i = 0; i < changes.size(); ++i) {
    const planted_change& each = changes[i];
    double before = 0, after = 0;
    times >> before >> after;
    REQUIRE(after > 0);
    const double gain = before - after;
    std::printf("%-12s %-8s run %6.0f us, gain %6.0f, predicted %6.0f\n", each.name,
                each.critical ? "critical" : "hidden", before, gain, predicted[i]);
    CAPTURE(each.name, each.critical);
    CHECK(predicted[i] == within{gain, each.critical ? 0.15 * gain : 0.02 * before});
  }
}

}  // namespace
}  // namespace gpu
