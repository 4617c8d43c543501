// Counters, energy and the host's time, for programs whose true use of the GPU is planted.
#include <algorithm>

#include <busytime/report/write.hpp>

#include "sample_writer.hpp"
#include "support/catch.hpp"
#include "test_analyzer.hpp"

namespace sim {
namespace {

using busytime::verdict;
using Catch::Matchers::ContainsSubstring;

/// What a kernel uses while it runs, as shares of the whole device.
struct load {
  const char* name;
  double dram, sm_active, warps, issue, tensor, watts;
  verdict limit;
};

constexpr load copying{"copy", 0.9, 1, 0.95, 0.05, 0, 500, verdict::memory},
    computing{"compute", 0, 1, 0.9, 0.95, 0, 600, verdict::arithmetic},
    multiplying{"multiply", 0.2, 1, 0.19, 0.3, 0.8, 700, verdict::tensor_cores},
    chasing{"chase", 0.03, 1, 0.12, 0.01, 0, 150, verdict::latency},
    small{"small", 0, 0.25, 0.1, 0.2, 0, 200, verdict::too_small};
constexpr double peak_bytes_per_ns = 3000, idle_watts = 100;

class planted_device : public record_writer {
 public:
  /// A scope of the load's name, which begins at once when the one before it has ended.
  std::uint64_t run(const load& what, nanoseconds length, std::uint8_t flags = 0) {
    if (kernels_.count(what.name) == 0) {
      kernels_[what.name] = kernel(what.name);
      out.works.back().grid[0] = 100;  // a single block would have the whole run at stake
    }
    open(what.name);
    const nanoseconds start = std::max(free_at, now + 10 * us);
    launch({}, kernels_[what.name], start, free_at = start + length);
    run_unrecorded(what, start, free_at);
    return close(flags);
  }

  void run_unrecorded(const load& what, nanoseconds start, nanoseconds end) {
    ran_.push_back({what, start, end});
  }

  void sample_counters(nanoseconds until) {
    write_samples(out, 0, until, ms, [this](nanoseconds from, nanoseconds to) {
      const auto level = [&](double load::*part) { return 1e6 * total(part, from, to) / ms; };
      const double bytes = peak_bytes_per_ns * total(&load::dram, from, to);
      return readings{{counter::dram_read, bytes * 0.75},
                      {counter::dram_write, bytes * 0.25},
                      {counter::dram_capacity, peak_bytes_per_ns * ms},
                      {counter::sm_active, level(&load::sm_active)},
                      {counter::occupancy, level(&load::warps)},
                      {counter::issue, level(&load::issue)},
                      {counter::tensor, level(&load::tensor)}};
    });
  }

  /// Below 2 GHz it is throttled.
  void sample_energy(nanoseconds until, double gigahertz = 2) {
    const auto read = [&](nanoseconds from, nanoseconds to) {
      const double energy = idle_watts * 100 * ms + total(&load::watts, from, to);
      return readings{{counter::energy, microjoules(1, energy)},
                      {counter::clock, gigahertz * 1e9},
                      {counter::full_clock, 2e9},
                      {counter::throttled, gigahertz < 2 ? 100 * ms : 0}};
    };
    write_samples(out, 0, until, 100 * ms, read, 0, text("power"));
  }

  void sample_host() {
    write_samples(out, 0, free_at, free_at, [](nanoseconds from, nanoseconds to) {
      return readings{{counter::computing, static_cast<double>(to - from)}};
    });
  }

  nanoseconds free_at = 0;

 private:
  struct execution {
    load what;
    nanoseconds start, end;
  };

  [[nodiscard]] double total(double load::*part, nanoseconds from, nanoseconds to) const {
    double sum = 0;
    for (const execution& each : ran_)
      sum += each.what.*part * overlap(each.start, each.end, from, to);
    return sum;
  }

  std::map<std::string, work> kernels_;
  std::vector<execution> ran_;
};

TEST_CASE_METHOD(planted_device, "kernels that take turns get their own counters and verdicts") {
  const std::array loads{copying, computing, multiplying, chasing, small};
  constexpr nanoseconds length = 5137 * us;
  for (int round = 0; round < 10; ++round) {
    for (const load& each : loads) run(each, length);
  }
  sample_counters(free_at);
  const busytime::report got = analyze(*this, with_usage);
  for (const load& each : loads) {
    CAPTURE(each.name);
    const busytime::scope_row& scope = row(got, each.name);
    for (const auto& counters : {scope.counters.value(), scope.kernels.at(0).counters.value()}) {
      const double bytes = each.dram * peak_bytes_per_ns * 10 * length;
      CHECK(counters.dram_read_bytes.value() == Approx(0.75 * bytes).margin(1e9));
      CHECK(counters.dram_write_bytes.value() == Approx(0.25 * bytes).margin(1e9));
      CHECK(counters.dram.value() == Approx(each.dram).margin(0.01));
      CHECK(counters.sm_active.value() == Approx(each.sm_active).margin(0.01));
      CHECK(counters.occupancy.value() == Approx(each.warps / each.sm_active).margin(0.02));
      CHECK(counters.issue.value() == Approx(each.issue).margin(0.01));
      CHECK(counters.tensor.value() == Approx(each.tensor).margin(0.01));
      CHECK(counters.verdict == each.limit);
      CHECK_FALSE(counters.estimate);
    }
  }
  CHECK(got.devices.at(0).counters.value().verdict == verdict::mixed);
}

TEST_CASE_METHOD(planted_device,
                 "short phases get figures near the truth or none, and an interval") {
  const load writing{"write", 0.1, 1, 0.5, 0.1, 0, 300, verdict::latency};
  const nanoseconds length = GENERATE(600 * us, 1450 * us, 1900 * us, 3100 * us);
  for (int frame = 0; frame < 100; ++frame) {
    run(copying, 433 * us);
    run(writing, length);
    run(computing, 371 * us);
  }
  sample_counters(free_at);
  sample_energy(free_at);
  const busytime::report got = analyze(*this, with_usage);
  const busytime::scope_row& scope = row(got, "write");
  CHECK_THAT(scope.usage_reason, ContainsSubstring(length < ms       ? "_US=50 "
                                                   : length < 2 * ms ? "_US=100 "
                                                                     : "_US=250 "));
  CHECK_THAT(busytime::to_text(got), ContainsSubstring("_US=50 would fit it."));
  CHECK_FALSE(row(got, "copy").energy.value().joules.has_value());
  CHECK(scope.energy.value().joules.has_value() == (length > ms));
  REQUIRE(scope.counters.has_value() == (length > ms));
  if (!scope.counters || !scope.counters->dram_write_bytes) return;
  const double truth = 0.25 * writing.dram * peak_bytes_per_ns * 100 * static_cast<double>(length);
  CHECK(*scope.counters->dram_write_bytes == Approx(truth).epsilon(0.5));
}

TEST_CASE_METHOD(planted_device, "an estimate that its own samples do not bear out is absent") {
  // The samples at its edges hold bytes that are neither its own nor its neighbour's.
  const load light{"compute", 0.02, 0.5, 0.4, 0.5, 0, 600, verdict::arithmetic};
  run(small, 3 * ms);
  for (int frame = 1; frame < 50; ++frame) {
    now = frame * 4 * ms;
    run(light, 1500 * us);
    run_unrecorded({"", 0.9, 0, 0, 0, 0, 0, verdict::memory}, free_at, free_at + 400 * us);
    run(small, 400 * us);
  }
  sample_counters(free_at);
  const busytime::scope_row scope = row(analyze(*this, with_usage), "compute");
  CHECK(scope.counters.value().estimate);
  CHECK_FALSE(scope.counters->dram_read_bytes.has_value());
}

TEST_CASE_METHOD(planted_device, "bytes moved far over those declared are a finding") {
  const double declared = GENERATE(0.1, 0.8);
  for (int call = 0; call < 10; ++call) {
    open("outer");
    run(copying, 10 * ms);
    note(
        declared_note{0, static_cast<std::uint64_t>(declared * 0.9 * peak_bytes_per_ns * 10 * ms)});
    close();
  }
  sample_counters(free_at);
  const busytime::report got = analyze(*this, with_usage);
  const auto finding = std::find_if(got.findings.begin(), got.findings.end(),
                                    [](const auto& each) { return each.kind == "excess_traffic"; });
  REQUIRE((finding != got.findings.end()) == (declared < 0.5));
  if (declared < 0.5) CHECK(finding->at_stake.count() == Approx(90).epsilon(0.01));
}

TEST_CASE_METHOD(planted_device, "short kernels with idle time around them keep their counters") {
  for (int call = 0; call < 20; ++call, now += 3 * ms) run(copying, 100 * us);
  sample_counters(now);
  const auto counters = row(analyze(*this, with_usage), "copy").counters.value();
  CHECK(counters.dram.value() == Approx(copying.dram).margin(0.001));
  CHECK(counters.verdict == verdict::memory);
  CHECK_FALSE(counters.estimate);
}

TEST_CASE_METHOD(planted_device, "another process's work is not passed off as a scope's") {
  for (int call = 0; call < 20; ++call, now += ms) {
    run(small, 100 * us);
    run_unrecorded(copying, free_at, free_at + 700 * us);
  }
  sample_counters(now);
  const busytime::scope_row scope = row(analyze(*this, with_usage), "small");
  CHECK_FALSE(scope.counters.has_value());
  CHECK_THAT(scope.usage_reason, ContainsSubstring("no counters: it had samples alone for 0%"));
}

TEST_CASE_METHOD(planted_device, "the bytes of an upload are not those of the kernel beside it") {
  run(computing, 10 * ms);
  launch({2}, copy("HtoD", 300'000'000), 2 * ms, 8 * ms);
  write_samples(out, 0, free_at, ms, [](nanoseconds from, nanoseconds to) {
    return readings{{counter::dram_write, 50 * overlap(2 * ms, 8 * ms, from, to)}};
  });
  CHECK(row(analyze(*this, with_usage), "compute").counters.value().dram_write_bytes == 0U);
}

TEST_CASE_METHOD(planted_device, "GPM's figures are estimates, and prove no limit that they miss") {
  run(copying, 1000 * ms);
  run(computing, 1000 * ms);
  write_samples(out, 0, free_at, 100 * ms, [](nanoseconds from, nanoseconds /*to*/) {
    return readings{{counter::dram, from < 1000 * ms ? 9e5 : 0},
                    {counter::sm_active, 1e6},
                    {counter::tensor, 0}};
  });
  const busytime::report got = analyze(*this, with_usage);
  CHECK(row(got, "copy").counters.value().estimate);
  CHECK(row(got, "copy").counters->verdict == verdict::memory);
  CHECK_FALSE(row(got, "copy").counters->dram_read_bytes.has_value());
  CHECK_FALSE(row(got, "compute").counters.value().verdict.has_value());
}

TEST_CASE_METHOD(planted_device, "latency is a verdict if the DRAM's use is known in any form") {
  const bool has_dram = GENERATE(false, true);
  run(chasing, 10 * ms);
  write_samples(out, 0, free_at, ms, [&](nanoseconds /*from*/, nanoseconds /*to*/) {
    readings low{{counter::sm_active, 1e6}, {counter::issue, 1e4}, {counter::tensor, 0}};
    if (has_dram) low.emplace_back(counter::dram, 3e4);
    return low;
  });
  CHECK(row(analyze(*this, with_usage), "chase").counters.value().verdict ==
        (has_dram ? std::optional{verdict::latency} : std::nullopt));
}

TEST_CASE_METHOD(planted_device, "a ticket waits for its samples, unless it is shorter than one") {
  const std::uint64_t brief = run(computing, 200 * us, close_note::ticket);
  const std::uint64_t lasting = run(copying, 20 * ms, close_note::ticket);
  test_analyzer analysis{with_usage};
  analysis.ingest(next_batch());
  CHECK(analysis.is_final(brief));
  CHECK_THAT(analysis.measure(brief).usage_reason, ContainsSubstring("shorter than a sample"));
  CHECK_FALSE(analysis.is_final(lasting));

  sample_counters(free_at);
  sample_host();
  analysis.ingest(next_batch());
  CHECK(analysis.is_final(lasting));
  const busytime::measurement got = analysis.measure(lasting);
  CHECK(got.counters.value().dram.value() == Approx(copying.dram).margin(0.01));
  CHECK_FALSE(got.energy.has_value());
}

TEST_CASE_METHOD(planted_device, "a source that fails in mid-run takes only its later figures") {
  run(copying, 300 * ms);
  const std::uint64_t later = run(computing, 300 * ms, close_note::ticket);
  sample_counters(300 * ms);
  sample_energy(free_at);
  sample_host();
  out.samplers.push_back({sampler::counters, 0, never, "it broke"});
  out.samplers.push_back({sampler::counters, every_subject, never, ""});  // as at exit
  test_analyzer analysis{with_usage};
  analysis.ingest(next_batch());
  const busytime::report got = analysis.report();
  CHECK(got.complete);
  CHECK(got.sources.counters.reason == "it broke");
  CHECK(got.sources.energy.reason.empty());
  CHECK(row(got, "copy").counters.value().verdict == verdict::memory);
  CHECK_FALSE(row(got, "compute").counters.has_value());
  CHECK(ns(row(got, "compute").busy) == 300 * ms);
  CHECK(analysis.is_final(later));
  CHECK_THAT(analysis.measure(later).usage_reason, ContainsSubstring("no counters: it broke"));
  CHECK(analysis.measure(later).energy.value().watts.value() == Approx(700).margin(1));
}

TEST_CASE_METHOD(planted_device, "a long scope's energy is exact, and the idle time is outside") {
  now = 1050 * ms;
  run(computing, 2000 * ms);
  sample_energy(4000 * ms);
  now = 4000 * ms;
  const busytime::report got = analyze(*this, with_usage);
  const busytime::energy_figures energy = row(got, "compute").energy.value();
  CHECK(energy.joules.value() == Approx(2 * 700).margin(1));
  CHECK_FALSE(energy.estimate);
  CHECK(row(got, "(unscoped)").energy.value().joules.value() == Approx(2 * 100).margin(1));
}

TEST_CASE_METHOD(planted_device, "a scope's time and energy are divided among its items") {
  now = 1050 * ms;
  open("batch");
  run(computing, 2000 * ms);
  note(declared_note{0, 50, declared_note::items});
  close();
  sample_energy(4000 * ms);
  now = 4000 * ms;
  const busytime::work_figures got = row(analyze(*this, with_usage), "batch").work.value();
  CHECK(ns(got.busy_per_item) == 40 * ms);
  CHECK(got.joules_per_item.value() == Approx(2 * 700.0 / 50).margin(0.02));
}

TEST_CASE_METHOD(planted_device, "phases that are shorter than a step of energy are estimates") {
  for (int round = 0; round < 50; ++round) {
    run(multiplying, 20 * ms);
    run(chasing, 20 * ms);
  }
  sample_energy(free_at);
  const busytime::report got = analyze(*this, with_usage);
  for (const char* name : {"multiply", "chase"}) {
    CHECK(row(got, name).energy.value().estimate);
    CHECK_FALSE(row(got, name).energy->watts.has_value());
  }
}

TEST_CASE_METHOD(planted_device, "throttling is a finding, unless memory is the limit") {
  const auto [what, gigahertz, found] = GENERATE(table<load, double, bool>(
      {{multiplying, 1.5, true}, {multiplying, 2, false}, {copying, 1.5, false}}));
  run(what, 1000 * ms);
  sample_counters(free_at);
  sample_energy(free_at, gigahertz);
  const busytime::report got = analyze(*this, with_usage);
  CHECK(ns(row(got, what.name).energy.value().throttled) == (gigahertz < 2 ? 1000 * ms : 0));
  const auto finding = std::find_if(got.findings.begin(), got.findings.end(),
                                    [](const auto& each) { return each.kind == "throttled"; });
  REQUIRE((finding != got.findings.end()) == found);
  if (!found) return;
  CHECK(finding->at_stake.count() == Approx(250));
  CHECK_THAT(finding->evidence, ContainsSubstring("by power: the SMs ran at 1.50 GHz"));
}

TEST_CASE_METHOD(planted_device, "the reason for throttling is the one that held for longest") {
  const bool mostly_power = GENERATE(true, false);
  run(multiplying, 1000 * ms);
  sample_energy(free_at, 1.5);
  for (sample_record& each : out.samples) {
    const bool is_early = each.start < origin + 700 * ms;
    if (each.what == counter::throttled && is_early != mostly_power) {
      each.text = text("reliability limit");
    }
  }
  const busytime::report got = analyze(*this, with_usage);
  CHECK(row(got, "multiply").energy.value().throttle_reason ==
        (mostly_power ? "power" : "reliability limit"));
  CHECK(std::any_of(got.findings.begin(), got.findings.end(),
                    [](const auto& each) { return each.kind == "throttled"; }) == mostly_power);
}

}  // namespace
}  // namespace sim
