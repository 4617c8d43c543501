// Intervals over random programs against the brute-force model, and over acted-out ones.
#include <busytime/report/write.hpp>
#include <numeric>

#include "model.hpp"
#include "support/catch.hpp"
#include "test_analyzer.hpp"

namespace sim {
namespace {

using Catch::Matchers::ContainsSubstring;

/// Figures by "<path> <name>". One that is 0 is left out.
class ledger {
 public:
  template <class Number>
  void add(const std::string& owner, const std::string& name, Number value) {
    if (value != 0) sums[owner + ' ' + name] += static_cast<std::int64_t>(value);
  }

  void add(const busytime::report& interval) {
    for (const busytime::scope_row& each : interval.scopes) add(joined(each.path), each);
    for (const busytime::device_row& each : interval.devices) {
      add(each.name, "operations", each.operations);
      if (each.busy) add(each.name, "busy", ns(each.busy));
    }
    add_tables("", interval);
  }

  void add(const std::string& path, const true_figures& want) {
    add(path, "calls", want.calls);
    add(path, "partial", want.partial_calls);
    add(path, "in histogram", want.busy_per_call.size());
    add(path, "host", want.host);
    add(path, "operations", want.all.operations);
    add(path, "sum", want.all.sum);
    for (const auto& [name, work] : want.works) add(path, name, work.durations.size());
    if (path == "(unscoped)") return;
    add(path, "busy", want.all.busy);
    add(path, "self", want.self_busy);
    add(path, "gaps", want.all.gaps);
    add(path, "delay", want.delay.total);
    add(path, "shared", want.shared);
    add(path, "waits for host", want.gaps.host + want.delay.host);
    add(path, "waits for work", want.gaps.dependency + want.delay.dependency);
  }

  std::map<std::string, std::int64_t> sums;

 private:
  void add(const std::string& path, const busytime::scope_row& got) {
    add(path, "calls", got.calls);
    add(path, "partial", got.partial_calls);
    if (got.busy_histogram) {
      for (const std::uint64_t count : got.busy_histogram->counts) add(path, "in histogram", count);
    }
    add(path, "host", ns(got.host));
    add(path, "operations", got.operations);
    add_tables(path, got);
    if (got.sum) add(path, "sum", ns(got.sum));
    if (!got.gaps) return;
    add(path, "busy", ns(got.busy));
    add(path, "self", ns(got.self_busy));
    add(path, "gaps", ns(got.gaps));
    add(path, "delay", ns(got.delay));
    add(path, "shared", ns(got.shared));
    add(path, "waits for host", ns(got.gap_causes->host + got.delay_causes->host));
    add(path, "waits for work", ns(got.gap_causes->dependency + got.delay_causes->dependency));
  }

  void add_tables(const std::string& path, const busytime::summaries& got) {
    for (const busytime::kernel_row& each : got.kernels) add(path, each.name, each.calls);
    for (const busytime::copy_row& each : got.copies) add(path, each.kind, each.calls);
  }
};

ledger model_without_resets(simulation run) {
  run.last_reset = 0;
  for (true_call& call : run.calls) {
    if (std::exchange(call.since, 0) != 0) call.pauses_at_open = call.pauses_at_first_open;
  }
  ledger want;
  for (const auto& [path, figures] : model_rows(run)) want.add(path, figures);
  const true_figures whole = model_program(run);
  for (const auto& [name, work] : whole.works) want.add("", name, work.durations.size());
  for (const auto& [device, covered] : whole.devices) {
    want.add("GPU " + std::to_string(device), "operations", covered.operations);
    want.add("GPU " + std::to_string(device), "busy", covered.busy);
  }
  return want;
}

void require_same(ledger got, ledger want) {
  for (const auto& [key, sum] : got.sums) want.sums[key];
  for (const auto& [key, sum] : want.sums) {
    CAPTURE(key);
    if (got.sums[key] != sum) REQUIRE(got.sums[key] == sum);
  }
}

TEST_CASE("intervals add up to the model whenever they are read, and whatever is reset") {
  std::size_t with_resets = 0, in_flight = 0;
  for (std::uint64_t seed = 0; seed < seeds(); ++seed) {
    CAPTURE(seed);
    const simulation run = simulate(seed, 700);
    with_resets += run.last_reset > 0 ? 1 : 0;
    random_source rng{seed};
    test_analyzer analysis, undisturbed;
    const std::uint32_t often = analysis.open_interval(), seldom = analysis.open_interval();
    std::map<std::uint32_t, ledger> got;
    std::map<std::uint32_t, nanoseconds> wall;
    const auto read = [&](std::uint32_t id) {
      const busytime::report interval = analysis.next_interval(id);
      CAPTURE(interval.reason);
      REQUIRE(interval.complete);
      REQUIRE(ns(interval.interval->start) == wall[id]);
      wall[id] += ns(interval.wall);
      in_flight += interval.lost.pending;
      got[id].add(interval);
    };
    for (const batch& next : deliver(run.records, seed)) {
      analysis.ingest(next);
      undisturbed.ingest(next);
      if (rng.one_in(3)) read(often);
      if (rng.one_in(40)) read(seldom);
      if (rng.one_in(40)) analysis.close_interval(analysis.open_interval());
    }
    const ledger want = model_without_resets(run);
    for (const std::uint32_t id : {often, seldom}) {
      read(id);
      require_same(got[id], want);
    }
    REQUIRE(busytime::to_json(analysis.report()) == busytime::to_json(undisturbed.report()));
  }
  CHECK(with_resets > 0);
  CHECK(in_flight > 0);
}

TEST_CASE("with its last reading, the intervals have all that a snapshot has") {
  for (std::uint64_t seed = 0; seed < seeds(); ++seed) {
    CAPTURE(seed);
    const simulation run = simulate(seed, 700);
    if (run.last_reset > 0) continue;
    test_analyzer analysis;
    const std::uint32_t id = analysis.open_interval();
    const std::vector<batch> batches = deliver(run.records, seed);
    ledger got, want;
    for (std::size_t i = 0; i <= batches.size() / 2; ++i) {
      analysis.ingest(batches[i]);
      if (i % 5 == 0) got.add(analysis.next_interval(id));
    }
    const busytime::report last = analysis.next_interval(id, true), snapshot = analysis.report();
    got.add(last);
    want.add(snapshot);
    REQUIRE(last.complete == snapshot.complete);
    REQUIRE(last.lossless());
    // A row whose only work is pending has no figures, so it hides its calls that had none.
    for (const busytime::scope_row& each : snapshot.scopes) {
      for (ledger* sums : {&got, &want}) sums->sums.erase(joined(each.path) + " in histogram");
    }
    require_same(got, want);
  }
}

TEST_CASE("an interval for metrics has the idle time of a full one, cause by cause") {
  std::size_t with_waits = 0;
  for (std::uint64_t seed = 0; seed < seeds(); ++seed) {
    CAPTURE(seed);
    const simulation run = simulate(seed, 700);
    if (run.last_reset > 0) continue;
    test_analyzer analysis;
    const std::uint32_t full = analysis.open_interval(), metrics = analysis.open_interval(true);
    const std::uint32_t other = analysis.open_interval();
    random_source rng{seed};
    for (const batch& next : deliver(run.records, seed)) {
      analysis.ingest(next);
      // Any reading takes all intervals ahead of the totals.
      if (rng.one_in(5)) analysis.next_interval(other);
    }
    std::map<std::uint32_t, ledger> got;
    for (const std::uint32_t id : {full, metrics}) {
      for (const busytime::device_row& device : analysis.next_interval(id).devices) {
        if (!device.account) continue;
        for (const busytime::idle_time& idle : device.account->idle_by) {
          got[id].add(device.name, std::to_string(static_cast<int>(idle.cause)), ns(idle.time));
          with_waits += idle.cause == busytime::idle_cause::synchronization ? 1 : 0;
        }
      }
    }
    require_same(got[metrics], got[full]);
  }
  CHECK(with_waits > 0);
}

/// Acts out a program, and reads one interval.
struct service {
  /// A call of `name` with one kernel, which the host waits for.
  void request(const std::string& name, nanoseconds length) {
    program.open(name);
    program.launch({}, kernel, program.now + 5 * us, program.now + 5 * us + length);
    program.close();
    program.now += length + 10 * us;
  }
  busytime::report next() {
    analysis.ingest(program.next_batch());
    return analysis.next_interval(id);
  }

  record_writer program;
  record_writer::work kernel = program.kernel("kernel");
  test_analyzer analysis;
  std::uint32_t id = analysis.open_interval();
};

TEST_CASE("an interval has its own percentiles and histogram") {
  service it;
  for (int i = 0; i < 1000; ++i) it.request("request", 400 * us);
  CHECK(ns(row(it.next(), "request").busy_per_call->p95) == 400 * us);
  for (int i = 0; i < 20; ++i) it.request("request", 1200 * us);
  const busytime::report slow = it.next();
  CHECK(slow.interval->number == 2);
  CHECK(ns(row(slow, "request").busy_per_call->p95) == 1200 * us);
  const busytime::histogram buckets = row(slow, "request").busy_histogram.value();
  CHECK(busytime::histogram::bounds_ns[10] == 2500 * us);
  CHECK(buckets.counts[10] == 20);
  CHECK(std::accumulate(buckets.counts.begin(), buckets.counts.end(), std::uint64_t{0}) == 20);
  CHECK(ns(buckets.sum) == 24 * ms);
  CHECK(row(it.analysis.report(), "request").busy_histogram->counts[8] == 1000);
  CHECK(it.next().scopes.empty());
}

TEST_CASE("an interval has its own findings") {
  service it;
  for (int i = 0; i < 2000; ++i) it.request("tiny", 2 * us);
  const busytime::report starved = it.next();
  REQUIRE(starved.findings.size() == 1);
  CHECK(starved.findings[0].kind == "launch_bound");
  for (int i = 0; i < 20; ++i) it.request("large", 5 * ms);
  for (const busytime::finding& each : it.next().findings) CHECK(each.kind != "launch_bound");
}

TEST_CASE("a call that is still open has its kernels in an interval, but no figures") {
  service it;
  it.program.open("serve");
  it.request("request", ms);
  const busytime::report first = it.next();
  CHECK(first.complete);
  CHECK(first.interval->calls_in_flight == 1);
  CHECK(row(first, "serve/request").calls == 1);
  CHECK(row(first, "serve").kernels.at(0).calls == 1);
  CHECK_FALSE(row(first, "serve").busy);
  CHECK_THAT(row(first, "serve").reason, ContainsSubstring("none of its calls finished"));
  it.request("request", ms);
  it.program.close();
  CHECK(ns(row(it.next(), "serve").busy) == 2 * ms);
}

TEST_CASE("a kernel that never ends delays the other threads' calls only briefly") {
  service it;
  it.program.thread = 1;
  it.program.submit({2});
  it.program.thread = 0;
  const auto read = [&] {
    it.program.out.holds.push_back({origin, 1});
    return it.next();
  };
  it.request("request", ms);
  CHECK(read().interval->calls_in_flight == 1);
  it.program.now += 100 * ms;
  const busytime::report later = read();
  CHECK(later.complete);
  CHECK(later.lost.pending == 1);
  CHECK(ns(row(later, "request").busy) == ms);
  CHECK_THAT(row(later, "request").reason, ContainsSubstring("beside unfinished work"));
  CHECK(later.interval->unsettled_operations == 1);
  CHECK_FALSE(later.devices.at(0).busy);
}

TEST_CASE("a loss is told once, in the interval in which it is found") {
  service it;
  it.program.open("request");
  it.program.submit({});
  it.program.close();
  it.program.out.dropped = 1;
  it.program.out.holds.push_back({origin, 0});
  const busytime::report first = it.next();
  CHECK_FALSE(first.lossless());
  CHECK(first.lost.dropped == 1);
  const busytime::report second = it.next();
  CHECK(second.lost.dropped == 0);
  CHECK_FALSE(second.complete);
  CHECK_THAT(row(second, "request").reason, ContainsSubstring("lost records"));
  it.request("request", ms);
  CHECK(it.next().complete);
  CHECK_FALSE(it.analysis.report().lossless());
}

TEST_CASE("numbered rows merge in intervals and in a device's idle list") {
  service it;
  const auto step = [&](int number) {
    it.program.open("step " + std::to_string(number));
    it.program.now += ms;
    it.program.launch({}, it.kernel, it.program.now + 5 * us, it.program.now + 6 * us);
    it.program.close();
  };
  for (int i = 0; i < 50; ++i) step(i);
  it.analysis.ingest(it.program.next_batch());
  it.program.out.merged_names.emplace_back("step #");
  step(50);
  for (const busytime::report& got : {it.next(), it.analysis.report()}) {
    REQUIRE(got.scopes.size() == 1);
    CHECK(row(got, "step #").calls == 51);
    const busytime::device_account& account = got.devices.at(0).account.value();
    const busytime::idle_time& longest = account.idle_by.at(0);
    CHECK(joined(longest.path) == "step #");
    CHECK(longest.gaps == 50);
    CHECK(longest.time > account.idle * 0.99);
  }
}

}  // namespace
}  // namespace sim
