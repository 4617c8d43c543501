// Device memory and declared work, which come as notes and are exact.
#include <algorithm>
#include <map>

#include "sample_writer.hpp"
#include "simulator.hpp"
#include "support/catch.hpp"
#include "test_analyzer.hpp"

namespace sim {
namespace {

using counts = std::array<std::uint64_t, 3>;

counts counts_of(const busytime::memory_figures& of) {
  return {of.allocations, of.allocated_bytes, of.peak_bytes};
}

/// Two threads open scopes, allocate on two devices, and free whatever anyone has allocated.
class allocating_program {
 public:
  struct call {
    std::string path;
    std::uint64_t ticket;
  };
  struct allocation {
    std::uint64_t bytes;
    std::uint32_t device;
    nanoseconds made, freed;
    std::vector<std::size_t> calls;  ///< from the outermost inwards

    [[nodiscard]] bool is_held_at(nanoseconds time) const { return made <= time && time < freed; }
  };

  explicit allocating_program(std::uint64_t seed) : rng_{seed} {
    out.launch({}, out.kernel("first"), ms, 2 * ms);
    out.launch({1, 1}, out.kernel("second", 1000, 1), ms, 2 * ms);
    for (int i = 0; i < 300; ++i) step();
    for (out.thread = 0; out.thread < stacks_.size(); ++out.thread) {
      while (!stacks_.at(out.thread).empty()) close();
    }
  }

  [[nodiscard]] counts of_call(std::size_t index) const {
    const auto is_own = [&](const allocation& each) {
      return std::count(each.calls.begin(), each.calls.end(), index) > 0;
    };
    counts want{};
    for (const allocation& latest : allocations) {
      if (!is_own(latest)) continue;
      std::uint64_t held = 0;
      for (const allocation& each : allocations) {
        if (is_own(each) && each.is_held_at(latest.made)) held += each.bytes;
      }
      want = {want[0] + 1, want[1] + latest.bytes, std::max(want[2], held)};
    }
    return want;
  }

  /// By the innermost scope; "" has the sum.
  [[nodiscard]] std::map<std::string, std::uint64_t> held_at(nanoseconds time, int device) const {
    std::map<std::string, std::uint64_t> held{{"", 0}};
    for (const allocation& each : allocations) {
      if (static_cast<int>(each.device) != device || !each.is_held_at(time)) continue;
      held[""] += each.bytes;
      held[each.calls.empty() ? "(unscoped)" : calls[each.calls.back()].path] += each.bytes;
    }
    return held;
  }

  record_writer out;
  std::vector<call> calls;
  std::vector<allocation> allocations;

 private:
  void step() {
    out.thread = rng_.below<std::uint16_t>(2);
    out.now += 100 * us;
    std::vector<std::size_t>& stack = stacks_.at(out.thread);
    const int roll = rng_.below(10);
    if (roll < 2 && stack.size() < 3) {
      const std::string name = rng_.one_in(2) ? "a" : "b";
      calls.push_back({stack.empty() ? name : calls[stack.back()].path + '/' + name, 0});
      stack.push_back(calls.size() - 1);
      out.open(name);
    } else if (roll < 4 && !stack.empty()) {
      close();
    } else if (roll < 6 || allocations.empty()) {
      allocations.push_back({1 + rng_.below(1ULL << 34U), rng_.below(2U), out.now, never, stack});
      out.note(
          allocated_note{allocations.size(), allocations.back().bytes, allocations.back().device});
    } else if (const std::size_t i = rng_.below(allocations.size());
               allocations[i].freed == never) {
      allocations[i].freed = out.now;
      out.note(freed_note{i + 1});
    }
  }

  void close() {
    const bool ticket = rng_.one_in(2);
    const std::uint64_t id = out.close(ticket ? close_note::ticket : 0);
    calls[stacks_.at(out.thread).back()].ticket = ticket ? id : 0;
    stacks_.at(out.thread).pop_back();
  }

  random_source rng_;
  std::array<std::vector<std::size_t>, 2> stacks_;
};

TEST_CASE("memory is exact for calls, rows and devices, whoever frees it and when") {
  for (std::uint64_t seed = 0; seed < seeds(); ++seed) {
    CAPTURE(seed);
    allocating_program program{seed};
    test_analyzer analysis{with_usage};
    for (const batch& next : deliver(program.out.next_batch(), seed)) analysis.ingest(next);
    const busytime::report got = analysis.report();

    std::map<std::string, counts> rows;
    for (std::size_t i = 0; i < program.calls.size(); ++i) {
      const auto& [path, ticket] = program.calls[i];
      const counts want = program.of_call(i);
      counts& sum = rows[path];
      sum = {sum[0] + want[0], sum[1] + want[1], std::max(sum[2], want[2])};
      if (ticket != 0) REQUIRE(counts_of(analysis.measure(ticket).memory.value()) == want);
    }
    for (const auto& [path, want] : rows) {
      REQUIRE(counts_of(row(got, path.c_str()).memory.value()) == want);
    }

    REQUIRE(got.devices.size() == 2);
    for (const busytime::device_row& device : got.devices) {
      auto peak = program.held_at(0, device.id);
      for (const auto& each : program.allocations) {
        auto held = program.held_at(each.made, device.id);
        if (held[""] > peak[""]) peak = held;
      }
      std::map<std::string, std::uint64_t> named{{"", device.memory.value().peak_bytes}};
      for (const auto& holder : device.memory->at_peak) named[joined(holder.path)] = holder.bytes;
      REQUIRE(named == peak);
      REQUIRE(device.memory->held_bytes == program.held_at(never - 1, device.id).at(""));
    }
  }
}

TEST_CASE_METHOD(record_writer, "a reset drops the counts and the peak, but not what is held") {
  const work fill = kernel("fill");
  open("load");
  note(allocated_note{1, 100, 0});
  note(allocated_note{2, 5000, 0});
  note(freed_note{2});
  close();
  note(reset_note{});
  open("step");
  note(allocated_note{3, 20, 0});
  launch({}, fill, ms, 2 * ms);
  note(freed_note{1});
  close();
  const busytime::report got = analyze(*this, with_usage);
  CHECK(got.find("load") == nullptr);
  CHECK(counts_of(row(got, "step").memory.value()) == counts{1, 20, 20});
  const busytime::device_memory held = got.devices.at(0).memory.value();
  CHECK(held.held_bytes == 20);
  CHECK(held.peak_bytes == 120);
  CHECK(held.at_peak.at(0).path == busytime::scope_path{"load"});
}

TEST_CASE_METHOD(record_writer, "declared work is over the busy time of the calls that have any") {
  const work solve = kernel("solve");
  const std::uint64_t outer = open("outer");
  for (nanoseconds call = 0; call < 3; ++call) {
    open("inner");
    launch({}, solve, (10 * call + 1) * ms, (10 * call + 3) * ms);
    if (call < 2) note(declared_note{0, 6'000'000});
    if (call == 0) note(declared_note{outer, 3'000'000, declared_note::flops});
    close();
  }
  close();
  const busytime::report got = analyze(*this);
  const busytime::work_figures inner = row(got, "outer/inner").work.value();
  CHECK(inner.bytes == 12e6);
  CHECK(inner.bytes_per_second.value() == Approx(12e6 / 0.004));
  CHECK_FALSE(inner.flops_per_second.has_value());
  CHECK(row(got, "outer").work.value().bytes_per_second.value() == Approx(12e6 / 0.006));
  CHECK(row(got, "outer").work->flops_per_second.value() == Approx(3e6 / 0.006));
  CHECK(got.warnings.empty());
}

TEST_CASE_METHOD(record_writer, "a call that a pause cuts has no rate") {
  const work solve = kernel("solve");
  open("cut");
  note(declared_note{0, 1000});
  launch({}, solve, ms, 2 * ms);
  note(pause_note{});
  now += 5 * ms;
  note(resume_note{});
  close();
  CHECK_FALSE(row(analyze(*this), "cut").work.has_value());
}

TEST_CASE_METHOD(record_writer, "work that a captured scope declares counts at each replay") {
  const work solve = kernel("solve");
  note(capture_begin_note{});
  note(graph_created_note{1});
  open("captured");
  note(enter_note{0, text("cuLaunchKernel"), ++correlation,
                  enter_note::submits | enter_note::kernels});
  note(node_created_note{pair_key(1, 0)});
  note(leave_note{0, 0, leave_note::nothing});
  note(declared_note{0, 1000});
  close();
  note(capture_end_note{});
  open("step");
  for (nanoseconds replay = 1; replay <= 3; ++replay) {
    ran(submit({}, enter_note::submits | enter_note::kernels, launch_time, 1), {}, solve,
        replay * ms, (replay + 1) * ms, pair_key(1, 0));
  }
  close();
  const busytime::report got = analyze(*this);
  for (const char* path : {"step", "step/captured"}) {
    CHECK(row(got, path).work.value().bytes == 3000);
    CHECK(ns(row(got, path).work->busy) == 3 * ms);
  }
}

}  // namespace
}  // namespace sim
