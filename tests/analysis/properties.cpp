// Random programs, delivered in random ways, against the brute-force model.
#include <algorithm>
#include <numeric>
#include <set>

#include "model.hpp"
#include "support/catch.hpp"
#include "test_analyzer.hpp"

namespace sim {
namespace {

constexpr int steps = 700;

template <class Figures>
void check_coverage(const Figures& got, const true_coverage& want, bool has_calls) {
  REQUIRE(got.operations == want.operations);
  REQUIRE(ns(got.busy) == want.busy);
  REQUIRE(ns(got.sum) == want.sum);
  if (!has_calls) return;
  REQUIRE(ns(got.gaps) == want.gaps);
  REQUIRE(ns(got.span) == want.busy + want.gaps);
}

/// What needs only the call's own operations.
void check_own_figures(const busytime::figures& got, const true_figures& want, bool has_calls) {
  check_coverage(got, want.all, has_calls);
  REQUIRE(ns(got.self_busy) == want.self_busy);
  REQUIRE(got.streams.size() == want.streams.size());
  auto next = want.streams.begin();
  for (const busytime::stream_figures& part : got.streams) {
    REQUIRE(std::pair{part.device, part.id} == next->first);
    check_coverage(part, next++->second, has_calls);
  }
  REQUIRE(got.devices.size() == want.devices.size());
  for (const busytime::device_figures& part : got.devices) {
    check_coverage(part, want.devices.at(part.id), has_calls);
  }
  if (!has_calls) return;
  REQUIRE(ns(got.delay) == want.delay.total);
  REQUIRE(ns(got.gap_causes->total()) == want.all.gaps);
  REQUIRE(ns(got.delay_causes->total()) == want.delay.total);
}

void check_causes(const busytime::causes& got, const true_waits& want) {
  REQUIRE(ns(got.host) == want.host);
  REQUIRE(ns(got.dependency) == want.dependency);
  REQUIRE(ns(got.contention) <= want.crowded);
  REQUIRE(ns(got.contention) >= want.crowded - want.count * 10 * us);
  REQUIRE(ns(got.launch) <= want.count * 20 * us);
  REQUIRE(ns(got.other) <= want.held_up);
}

/// What needs the other operations too.
void check_surroundings(const busytime::figures& got, const true_figures& want) {
  REQUIRE(ns(got.shared) == want.shared);
  check_causes(*got.gap_causes, want.gaps);
  check_causes(*got.delay_causes, want.delay);

  nanoseconds shared = 0, dependency = 0, contention = 0, in_gaps = 0;
  for (const busytime::neighbour& each : got.shared_with) shared += ns(each.time);
  for (const busytime::blocker& each : got.blockers) {
    const bool crowded = each.cause == busytime::cause::contention;
    (crowded ? contention : dependency) += ns(each.time);
    in_gaps += ns(each.in_gaps);
    REQUIRE(crowded == (each.via == busytime::ordering::none));
    if (crowded) REQUIRE((each.kernel != "small" && each.kernel != "other"));
  }
  REQUIRE(shared == want.shared);
  REQUIRE(dependency == want.gaps.dependency + want.delay.dependency);
  REQUIRE(contention == ns(got.gap_causes->contention + got.delay_causes->contention));
  REQUIRE(in_gaps == ns(got.gap_causes->contention + got.gap_causes->dependency));
}

void check_percentile(busytime::duration got, std::vector<nanoseconds> values, int percent) {
  std::sort(values.begin(), values.end());
  const double rank = std::ceil(static_cast<double>(values.size()) * percent / 100);
  const nanoseconds want = values[static_cast<std::size_t>(std::max(rank, 1.0)) - 1];
  REQUIRE(std::abs(ns(got) - want) <= (percent % 100 == 0 ? 0 : want / 100));
}

void check_statistics(const busytime::statistics& got, const std::vector<nanoseconds>& want) {
  REQUIRE(got.calls == want.size());
  REQUIRE(ns(got.sum) == std::accumulate(want.begin(), want.end(), nanoseconds{0}));
  check_percentile(got.min, want, 0);
  check_percentile(got.median, want, 50);
  check_percentile(got.max, want, 100);
}

void check_tables(const busytime::summaries& got, const true_figures& want, std::size_t devices) {
  std::set<std::string> names;
  for (const busytime::kernel_row& kernel : got.kernels) {
    REQUIRE(names.insert(kernel.name).second);
    check_statistics(kernel, want.works.at(kernel.name).durations);
    REQUIRE(kernel.launches.size() <= devices);
  }
  for (const busytime::copy_row& copy : got.copies) {
    REQUIRE(names.insert(copy.kind).second);
    check_statistics(copy, want.works.at(copy.kind).durations);
    REQUIRE(copy.bytes == want.works.at(copy.kind).bytes);
  }
  REQUIRE(names.size() == want.works.size());
}

void check_row(const busytime::scope_row& got, const true_figures& want) {
  const bool has_calls = got.path[0] != "(unscoped)";
  check_own_figures(got, want, has_calls);
  check_tables(got, want, want.devices.size());
  REQUIRE(got.calls == want.calls);
  REQUIRE(got.partial_calls == want.partial_calls);
  REQUIRE(got.replayed_calls == want.replayed_calls);
  REQUIRE(ns(got.host) == want.host);
  if (has_calls) check_surroundings(got, want);
  REQUIRE(got.busy_per_call.has_value() == !want.busy_per_call.empty());
  if (!got.busy_per_call) return;
  check_percentile(got.busy_per_call->min, want.busy_per_call, 0);
  check_percentile(got.busy_per_call->median, want.busy_per_call, 50);
  check_percentile(got.busy_per_call->p95, want.busy_per_call, 95);
  check_percentile(got.busy_per_call->p99, want.busy_per_call, 99);
  check_percentile(got.busy_per_call->max, want.busy_per_call, 100);
  REQUIRE(got.latency_per_call.has_value() == !want.latency_per_call.empty());
  if (!got.latency_per_call) return;
  check_percentile(got.latency_per_call->min, want.latency_per_call, 0);
  check_percentile(got.latency_per_call->median, want.latency_per_call, 50);
  check_percentile(got.latency_per_call->max, want.latency_per_call, 100);
}

/// Returns the time of the cause `synchronization`, which is taken out of the model's causes. Where
/// there is none, every entry is exactly the model's.
nanoseconds check_account(const busytime::device_account& got, true_account want) {
  REQUIRE(ns(got.kernels) == want.kernels);
  REQUIRE(ns(got.copies) == want.copies);
  REQUIRE(ns(got.idle) == want.idle);
  REQUIRE(ns(got.window) == want.kernels + want.copies + want.idle);
  nanoseconds sum = 0, drained = 0, longest = never;
  for (const busytime::idle_time& each : got.idle_by) {
    CAPTURE(each.cause, each.path, each.call);
    REQUIRE(ns(each.time) <= std::exchange(longest, ns(each.time)));
    REQUIRE(each.gaps > 0);
    sum += ns(each.time);
    if (each.cause == busytime::idle_cause::synchronization) {
      drained += ns(each.time);
    } else {
      nanoseconds& left = want.idle_by[{each.cause, joined(each.path), each.call}];
      left -= ns(each.time);
      REQUIRE(left >= 0);
    }
  }
  REQUIRE(sum == want.idle);
  return drained;
}

busytime::report report_of(const std::vector<batch>& batches) {
  test_analyzer analysis;
  for (const batch& next : batches) analysis.ingest(next);
  return analysis.report();
}

/// Who was blamed for how long. Which names overflow depends on the order of adding.
std::map<std::string, nanoseconds> blame_in(const busytime::scope_row& row) {
  std::map<std::string, nanoseconds> blame;
  for (const busytime::blocker& each : row.blockers) {
    if (each.path[0] == "(overflow)") return {};
    blame[joined(each.path) + ' ' + each.kernel + ' ' + std::to_string(each.stream.id) + ' ' +
          std::to_string(static_cast<int>(each.via))] += ns(each.time);
  }
  for (const busytime::neighbour& each : row.shared_with) {
    if (each.path[0] == "(overflow)") return {};
    blame[joined(each.path) + ' ' + each.kernel] += ns(each.time);
  }
  return blame;
}

TEST_CASE("a report has the model's rows, however the records come") {
  for (std::uint64_t seed = 0; seed < seeds(); ++seed) {
    const simulation run = simulate(seed, steps);
    const std::map<std::string, true_figures> rows = model_rows(run);
    const true_figures whole = model_program(run);
    for (std::uint64_t way = 0; way < 4; ++way) {
      const busytime::report got =
          report_of(way == 0 ? std::vector{run.records} : deliver(run.records, seed * 4 + way));
      CAPTURE(seed, way, got.reason);
      REQUIRE(got.complete);
      REQUIRE(got.warnings.empty());
      for (const busytime::scope_row& each : got.scopes) {
        CAPTURE(each.path);
        check_row(each, rows.at(joined(each.path)));
      }
      for (const auto& [path, want] : rows) {
        if (want.calls + want.all.operations > 0) REQUIRE(got.find(path) != nullptr);
      }
      check_tables(got, whole, got.devices.size());
      for (const auto& [device, want] : whole.devices) {
        REQUIRE(ns(got.devices.at(static_cast<std::size_t>(device)).busy) == want.busy);
        REQUIRE(got.devices.at(static_cast<std::size_t>(device)).operations == want.operations);
      }
    }
  }
}

TEST_CASE("causes and blame do not depend on how the records come") {
  for (std::uint64_t seed = 0; seed < seeds(); ++seed) {
    const simulation run = simulate(seed, steps);
    const busytime::report once = report_of({run.records});
    const busytime::report cut = report_of(deliver(run.records, seed));
    REQUIRE(cut.scopes.size() == once.scopes.size());
    for (const busytime::scope_row& want : once.scopes) {
      CAPTURE(seed, want.path);
      const busytime::scope_row& got = row(cut, joined(want.path).c_str());
      REQUIRE(blame_in(got) == blame_in(want));
      if (!want.gap_causes) continue;
      REQUIRE(got.gap_causes->contention == want.gap_causes->contention);
      REQUIRE(got.gap_causes->launch == want.gap_causes->launch);
      REQUIRE(got.delay_causes->contention == want.delay_causes->contention);
      REQUIRE(got.delay_causes->launch == want.delay_causes->launch);
    }
  }
}

TEST_CASE("a device's account is the model's, however the records come") {
  nanoseconds after_waits = 0;
  for (std::uint64_t seed = 0; seed < seeds(); ++seed) {
    const simulation run = simulate(seed, steps);
    const busytime::report once = report_of({run.records});
    const busytime::report cut = report_of(deliver(run.records, seed));
    for (std::uint32_t device = 0; device < once.devices.size(); ++device) {
      CAPTURE(seed, device);
      if (once.devices[device].operations == 0) continue;
      const true_account want = model_account(run, device);
      const nanoseconds drained = check_account(once.devices[device].account.value(), want);
      REQUIRE(check_account(cut.devices[device].account.value(), want) == drained);
      nanoseconds waited = 0;
      for (const true_stall& stall : run.stalls) {
        if (stall.call == "cudaDeviceSynchronize") waited += stall.to - stall.from;
      }
      REQUIRE(drained <= waited);
      after_waits += drained;
    }
  }
  CHECK(after_waits > 0);
}

TEST_CASE("a ticket has its own figures once it is final, and the rest in the end") {
  std::size_t checked = 0;
  for (std::uint64_t seed = 0; seed < seeds(); ++seed) {
    const simulation run = simulate(seed, steps);
    std::map<std::size_t, true_figures> tickets;
    for (std::size_t i = 0; i < run.calls.size(); ++i) {
      const true_call& call = run.calls[i];
      const bool observed = call.pauses_at_open == call.pauses_at_close &&
                            call.pauses_at_open % 2 == 0 && call.since < call.closed;
      if (call.ticket == 0 || !observed) continue;
      true_figures want = model_call(run, i);
      if (call.since == 0 || want.all.operations > 0) tickets[i] = std::move(want);
    }
    test_analyzer analysis;
    std::set<std::size_t> read;
    for (const batch& next : deliver(run.records, seed)) {
      analysis.ingest(next);
      for (const auto& [call, want] : tickets) {
        if (origin + run.calls[call].closed >= next.now || read.count(call) > 0) continue;
        CAPTURE(seed, call);
        const busytime::measurement got = analysis.measure(run.calls[call].ticket);
        const bool final = analysis.is_final(run.calls[call].ticket);
        REQUIRE(final == got.busy.has_value());
        if (!final) REQUIRE_FALSE(got.complete);
        if (!final) continue;
        REQUIRE(got.complete == (run.calls[call].since == 0));
        check_own_figures(got, want, true);
        if (got.shared) REQUIRE(ns(got.shared) <= want.shared);
        read.insert(call);
      }
    }
    REQUIRE(read.size() == tickets.size());
    for (const auto& [call, want] : tickets) {
      CAPTURE(seed, call);
      const busytime::measurement got = analysis.measure(run.calls[call].ticket);
      check_own_figures(got, want, true);
      check_surroundings(got, want);
      ++checked;
    }
  }
  CHECK(checked > 10 * seeds());
}

TEST_CASE("a snapshot counts the work that has come, and says that the rest is pending") {
  for (std::uint64_t seed = 0; seed < seeds(); ++seed) {
    const simulation run = simulate(seed, steps);
    std::multiset<nanoseconds> awaited;  // by their ends
    for (const true_operation& op : run.operations) awaited.insert(origin + op.end);
    test_analyzer analysis;
    random_source rng{seed};
    for (const batch& next : deliver(run.records, seed)) {
      analysis.ingest(next);
      for (const operation_record& op : next.operations) {
        if (awaited.count(op.end) > 0) awaited.erase(awaited.find(op.end));
      }
      if (next.now <= origin + run.last_reset || !rng.one_in(10)) continue;
      std::uint64_t come = 0, counted = 0;
      bool lacking = false;
      for (const true_operation& op : run.operations) {
        if (op.launched < run.last_reset || origin + op.launched >= next.now) continue;
        const bool waits = awaited.count(origin + op.end) > 0;
        come += waits ? 0 : 1;
        lacking |= waits;
      }
      const busytime::report got = analysis.report();
      for (const busytime::scope_row& each : got.scopes) {
        if (each.path.size() == 1) counted += each.operations;
      }
      CAPTURE(seed, next.now - origin);
      REQUIRE(counted == come);
      if (lacking) REQUIRE((got.lost.pending > 0 && !got.complete));
    }
  }
}

}  // namespace
}  // namespace sim
