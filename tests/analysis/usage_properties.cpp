// Samples over random programs, against their shares as docs/usage.md defines them.
#include <algorithm>
#include <map>
#include <set>

#include "sample_writer.hpp"
#include "simulator.hpp"
#include "support/catch.hpp"
#include "test_analyzer.hpp"

namespace sim {
namespace {

constexpr nanoseconds sample_length = 300 * us;
constexpr double bytes_per_ns = 1000, watts = 400;

using by_path = std::map<std::string, double>;

/// A stretch in which nothing starts or ends, and the calls that share it equally.
struct stretch {
  nanoseconds from, to;
  std::vector<std::size_t> calls;
};

std::vector<true_operation> operations_of(const simulation& run, std::uint32_t device,
                                          bool with_copies) {
  std::vector<true_operation> chosen;
  for (const true_operation& op : run.operations) {
    if (op.where.device == device && (with_copies || op.name != "HtoD")) chosen.push_back(op);
  }
  return chosen;
}

std::vector<stretch> busy_stretches(const std::vector<true_operation>& ops) {
  std::set<nanoseconds> cuts;
  for (const true_operation& op : ops) cuts.insert({op.start, op.end});
  std::vector<stretch> found;
  nanoseconds from = 0;
  for (const nanoseconds to : cuts) {
    stretch next{std::exchange(from, to), to, {}};
    for (const true_operation& op : ops) {
      if (op.start <= next.from && to <= op.end) next.calls.push_back(op.call);
    }
    if (!next.calls.empty()) found.push_back(next);
  }
  return found;
}

/// Each gap without a pause goes to the innermost call that has work on both of its sides.
std::vector<stretch> owned_gaps(const simulation& run, const std::vector<true_operation>& ops) {
  std::vector<stretch> found;
  for (const true_operation& after : ops) {
    const true_operation* before = nullptr;
    for (const true_operation& op : ops) {
      const bool earlier = std::tuple{op.start, op.launched, op.end, &op} <
                           std::tuple{after.start, after.launched, after.end, &after};
      if (earlier && (before == nullptr || op.end > before->end)) before = &op;
    }
    if (before == nullptr || before->end >= after.start || before->pauses != after.pauses) continue;
    std::set<std::size_t> around;
    for (auto i = before->call; i != unscoped; i = run.calls[i].parent) around.insert(i);
    std::size_t owner = after.call;
    while (owner != unscoped && around.count(owner) == 0) owner = run.calls[owner].parent;
    if (owner != unscoped) found.push_back({before->end, after.start, {owner}});
  }
  return found;
}

/// The nanoseconds of each row between two times, nested scopes included; "" has those of all.
by_path shares(const simulation& run, const std::vector<stretch>& stretches, nanoseconds from,
               nanoseconds to) {
  by_path got;
  for (const stretch& each : stretches) {
    const double time = overlap(each.from, each.to, from, to);
    if (time == 0) continue;
    got[""] += time;
    for (std::size_t call : each.calls) {
      const double part = time / static_cast<double>(each.calls.size());
      if (call == unscoped) got["(unscoped)"] += part;
      for (; call != unscoped; call = run.calls[call].parent) got[run.calls[call].path] += part;
    }
  }
  return got;
}

/// The run's batches, with each sample some time after its end.
std::vector<batch> deliver_with_samples(const simulation& run, std::uint64_t seed) {
  batch bare = run.records;
  bare.samples.clear();
  std::vector<batch> batches = deliver(bare, seed);
  const nanoseconds lag = random_source{seed}.below(seed % 2 == 0 ? 50 * ms : ms);
  for (const sample_record& sample : run.records.samples) {
    const auto in_time = [&](const batch& each) { return each.now >= sample.end + lag; };
    std::find_if(batches.begin(), batches.end() - 1, in_time)->samples.push_back(sample);
  }
  return batches;
}

busytime::report report_with_samples(const simulation& run, std::uint64_t seed) {
  test_analyzer analysis{with_usage};
  for (const batch& next : deliver_with_samples(run, seed)) analysis.ingest(next);
  return analysis.report();
}

/// Returns the joules since the last reset.
double write_random_energy(simulation& run, std::uint64_t seed) {
  random_source rng{seed};
  double joules = 0;
  for (const device_record& device : run.records.devices) {
    const auto read = [&](nanoseconds from, nanoseconds to) {
      const double used = microjoules(100 + rng.below(600), 10.0 * ms);
      joules += used / 1e6 * overlap(from, to, run.last_reset, never) / (10 * ms);
      return readings{{counter::energy, used}};
    };
    write_samples(run.records, 0, run.end, 10 * ms, read, device.id);
  }
  return joules;
}

/// Its descendants' own joules and its own. Where it has a total, that must be the same.
double joules_within(const busytime::report& report, const busytime::scope_row& outer) {
  double joules = 0;
  for (const busytime::scope_row& each : report.scopes) {
    const bool inside = each.path.size() >= outer.path.size() &&
                        std::equal(outer.path.begin(), outer.path.end(), each.path.begin());
    if (inside && each.energy) joules += each.energy->self_joules.value();
  }
  if (outer.energy.value().joules) REQUIRE(*outer.energy->joules == Approx(joules));
  return joules;
}

double joules_of_top_rows(const busytime::report& report) {
  double joules = 0;
  for (const busytime::scope_row& each : report.scopes) {
    if (each.path.size() == 1 && each.energy) joules += joules_within(report, each);
  }
  return joules;
}

TEST_CASE("a row's counters are those of its share of each sample, and say how much it had alone") {
  std::map<std::string, int> seen;
  for (std::uint64_t seed = 0; seed < seeds(); ++seed) {
    simulation run = simulate(seed, 300);
    if (run.last_reset != 0) continue;
    by_path time, alone;
    for (const device_record& device : run.records.devices) {
      const std::vector<stretch> busy = busy_stretches(operations_of(run, device.id, false));
      const auto read = [&](nanoseconds from, nanoseconds to) {
        by_path got = shares(run, busy, from, to);
        const double covered = got[""];
        for (const auto& [path, part] : got) {
          time[path] += part;
          if (part >= 0.95 * covered) alone[path] += part;
        }
        return readings{{counter::dram_read, bytes_per_ns * covered},
                        {counter::dram_capacity, 4 * bytes_per_ns * sample_length},
                        {counter::issue, 0},
                        {counter::sm_active, 0.5e6 * covered / sample_length}};
      };
      write_samples(run.records, 0, run.end, sample_length, read, device.id);
    }
    for (const busytime::scope_row& each : report_with_samples(run, seed).scopes) {
      const std::string path = joined(each.path);
      const double share = time[path] > 0 ? alone[path] / time[path] : 0;
      CAPTURE(seed, path, share);
      REQUIRE(each.counters.has_value() == (share >= 0.25));
      ++seen[share < 0.25 ? "absent" : share < 0.75 ? "estimate" : "exact"];
      if (!each.counters) continue;
      REQUIRE(each.counters->time.count() * ms == Approx(time[path]));
      REQUIRE(each.counters->alone == Approx(share));
      REQUIRE(each.counters->estimate == (share < 0.75));
      REQUIRE(each.counters->dram_read_bytes.value() == Approx(bytes_per_ns * time[path]));
      REQUIRE(each.counters->sm_active.value() == Approx(0.5).epsilon(1e-3));
      REQUIRE_FALSE(each.counters->tensor.has_value());
    }
  }
  CHECK(seen.size() == 3);
}

TEST_CASE("at constant power, a row has the energy of its operations and of the gaps inside it") {
  for (std::uint64_t seed = 0; seed < seeds(); ++seed) {
    simulation run = simulate(seed, 300);
    if (run.last_reset != 0) continue;
    by_path time;
    for (const device_record& device : run.records.devices) {
      const std::vector<true_operation> ops = operations_of(run, device.id, true);
      for (const auto& stretches : {busy_stretches(ops), owned_gaps(run, ops)}) {
        for (const auto& [path, part] : shares(run, stretches, 0, never)) time[path] += part;
      }
      const auto read = [](nanoseconds from, nanoseconds to) {
        return readings{{counter::energy, microjoules(watts, static_cast<double>(to - from))}};
      };
      write_samples(run.records, 0, run.end, 10 * ms, read, device.id);
    }
    const busytime::report got = report_with_samples(run, seed);
    for (const auto& [path, want] : time) {
      if (path.empty() || path == "(unscoped)") continue;
      CAPTURE(seed, path);
      REQUIRE(joules_within(got, row(got, path.c_str())) == Approx(watts * want / 1e9));
    }
  }
}

TEST_CASE("whatever the power, the rows add up to the counter since the last reset") {
  for (std::uint64_t seed = 0; seed < seeds(); ++seed) {
    simulation run = simulate(seed, 300);
    const double joules = write_random_energy(run, seed);
    const busytime::report got = report_with_samples(run, seed);
    double of_devices = 0, of_rows_alone = 0;
    for (const busytime::device_row& each : got.devices) {
      of_devices += each.energy.value().joules.value();
    }
    for (const busytime::scope_row& each : got.scopes) {
      if (each.energy) of_rows_alone += each.energy->self_joules.value();
    }
    CAPTURE(seed, run.last_reset);
    REQUIRE(joules_of_top_rows(got) == Approx(of_devices));
    REQUIRE(of_rows_alone == Approx(of_devices));
    // The sample that holds the reset is split by what ran in it, and not by time.
    REQUIRE(of_devices == Approx(joules).margin(run.last_reset != 0 ? 14 : 0));
  }
}

TEST_CASE("each joule is in exactly one interval") {
  for (std::uint64_t seed = 0; seed < seeds(); ++seed) {
    simulation run = simulate(seed, 300);
    if (run.last_reset != 0) continue;
    const double joules = write_random_energy(run, seed);
    test_analyzer analysis{with_usage};
    const std::uint32_t interval = analysis.open_interval();
    random_source rng{seed};
    double of_intervals = 0;
    for (const batch& next : deliver_with_samples(run, seed)) {
      analysis.ingest(next);
      if (rng.one_in(10)) of_intervals += joules_of_top_rows(analysis.next_interval(interval));
    }
    CAPTURE(seed);
    REQUIRE(of_intervals + joules_of_top_rows(analysis.next_interval(interval, true)) ==
            Approx(joules));
  }
}

}  // namespace
}  // namespace sim
