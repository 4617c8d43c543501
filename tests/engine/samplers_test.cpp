// The sampled sources, each of which may be missing or fail while the others go on. The tests read
// what they yield from a recording.
#include <sys/resource.h>
#include <unistd.h>
#include <busytime/detail/records/recording_reader.hpp>
#include <filesystem>
#include <memory>
#include <thread>

#include "rig.hpp"

namespace rig {
namespace {

using busytime::detail::counter;
using busytime::detail::sample_record;
using busytime::detail::sampler;

class sampled_run {
 public:
  sampled_run() {
    busytime::options settings;
    settings.counters = settings.energy = settings.host = true;
    settings.record = folder_ / "run";
    started = busytime::start(settings);
  }

  /// Launches until `done()`, which a machine of any speed reaches.
  template <class Done>
  bool work_until(Done done) {
    for (const auto limit = std::chrono::steady_clock::now() + 30s;
         std::chrono::steady_clock::now() < limit;) {
      work();
      if (done()) return true;
    }
    return false;
  }

  /// Whether a new sample of each of these comes.
  bool goes_on(const std::vector<counter>& counters) {
    work();
    const std::size_t before = samples_.size();
    return work_until([&] {
      return std::all_of(counters.begin(), counters.end(),
                         [&](counter what) { return !of(what, before).empty(); });
    });
  }

  std::string wait_for_trouble(sampler source) {
    work_until([&] { return !trouble(source).empty(); });
    return trouble(source);
  }

  void work() {
    {
      BUSYTIME_SCOPE("step");
      fake::kernel({2ms});
      std::this_thread::sleep_for(10ms);
    }
    ++steps_;
    read();
  }

  void read() {
    report = busytime::collect();
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file{
        std::fopen((folder_ / "run").c_str(), "re"), &std::fclose};
    busytime::detail::recording_reader reader{file.get()};
    samples_.clear();
    for (busytime::detail::batch next; reader.next(next);) {
      samples_.insert(samples_.end(), next.samples.begin(), next.samples.end());
      for (const auto& state : next.samplers) {
        if (!state.trouble.empty()) trouble(state.source) = state.trouble;
      }
    }
  }

  [[nodiscard]] std::vector<sample_record> of(counter what, std::size_t from = 0) const {
    std::vector<sample_record> found;
    for (std::size_t i = from; i < samples_.size(); ++i) {
      if (samples_[i].what == what) found.push_back(samples_[i]);
    }
    return found;
  }

  std::string& trouble(sampler source) { return troubles_.at(static_cast<std::size_t>(source)); }

  /// The sources but `broken` go on without a remark, and busy time is untouched.
  void check_others(sampler broken) {
    std::vector<counter> others;
    for (const counter what : {counter::sm_active, counter::energy, counter::system_call}) {
      if (sampler_of(what) != broken) others.push_back(what);
    }
    CHECK(goes_on(others));
    for (const counter what : others) CHECK(trouble(sampler_of(what)).empty());
    CHECK(report.complete);
    CHECK(ns(row(report, "step").busy) == steps_ * 2'000'000);
  }

  busytime::status started;
  busytime::report report;

 private:
  scratch folder_;
  std::vector<sample_record> samples_;
  std::array<std::string, 3> troubles_;
  std::int64_t steps_ = 0;
};

environment sampled_gpu(environment more = {}) {
  if (access("/proc/self/syscall", R_OK) != 0) support::skip("this kernel has no /proc/*/syscall");
  return fake_gpu(std::move(more));
}

template <class Condition>
bool comes_true(Condition condition) {
  for (int turn = 0; turn < 30000 && !condition(); ++turn) std::this_thread::sleep_for(1ms);
  return condition();
}

}  // namespace

TEST_CASE("sources that were not asked for load nothing and take no counters") {
  if (ran_in_child(fake_gpu())) return;
  BUSYTIME_SCOPE("step");
  fake::kernel({});
  CHECK(busytime::collect().source == busytime::source::cupti);
  CHECK_FALSE(fake::are_counters_taken());
  CHECK_FALSE(is_loaded("nvidia-ml"));
}

TEST_CASE("samples begin before the first launch, and follow one another", "[proc]") {
  if (ran_in_child(sampled_gpu({"BUSYTIME_COUNTERS_INTERVAL_US=250", "FAKE_CLOCK_EVENTS=4"})))
    return;
  sampled_run run;
  fake::initialize();
  CHECK_FALSE(fake::are_counters_taken());
  run.work();
  CHECK(fake::are_counters_running());
  REQUIRE(run.work_until([&] { return run.of(counter::energy).size() >= 3; }));
  for (const counter what : {counter::dram_read, counter::energy}) {
    const std::vector<sample_record> samples = run.of(what);
    const auto is_broken = [](const auto& a, const auto& b) { return a.end != b.start; };
    CHECK((std::adjacent_find(samples.begin(), samples.end(), is_broken) == samples.end()));
  }
  CHECK(run.of(counter::dram_read).at(0).value == 6 * 250'000);
  CHECK(run.of(counter::dram_capacity).at(0).value == 10 * 250'000);
  CHECK(run.of(counter::occupancy).at(0).value == 500'000);
  CHECK(run.of(counter::energy).at(0).value % 10'000'000 == 0);
  CHECK(run.of(counter::clock).at(0).value == 1'500'000'000);
  const sample_record throttled = run.of(counter::throttled).at(0);
  CHECK(static_cast<std::int64_t>(throttled.value) == throttled.end - throttled.start);
}

TEST_CASE("a report waits for the samples of the work before it") {
  if (ran_in_child(fake_gpu({"BUSYTIME_ENERGY=1"}))) return;
  // A stalled machine can outlast the wait's limit, but not every time.
  int with_energy = 0;
  for (int round = 0; round < 5; ++round) {
    busytime::reset();
    busytime::push("step");
    fake::kernel({5ms});
    busytime::pop();
    with_energy += row(busytime::collect(), "step").energy ? 1 : 0;
  }
  CHECK(with_energy >= 3);
}

TEST_CASE("a failing call of PM sampling takes only the counters, and frees them", "[proc]") {
  const words calls{"cuptiProfilerInitialize", "cuptiProfilerHostConfigAddMetrics",
                    "cuptiPmSamplingSetConfig", "cuptiPmSamplingStart"};
  if (ran_for_each(sampled_gpu(), "FAKE_BROKEN", calls)) return;
  sampled_run run;
  CHECK_THAT(run.wait_for_trouble(sampler::counters),
             ContainsSubstring(variable("FAKE_BROKEN")) && ContainsSubstring("GPM can't stand in"));
  CHECK_FALSE(fake::are_counters_taken());
  run.check_others(sampler::counters);
  CHECK(run.of(counter::sm_active).empty());
}

TEST_CASE("counters that are refused say how to get them", "[proc]") {
  if (!is_child()) {
    const std::string broken = "FAKE_BROKEN=cuptiPmSamplingEnable";
    rerun(sampled_gpu({broken, "FAKE_PM_ERROR=35", "EXPECTED=RestrictProfilingToAdminUsers=0"}));
    rerun(sampled_gpu({broken, "FAKE_PM_ERROR=26", "EXPECTED=another process"}));
    rerun(sampled_gpu({"FAKE_CHIP=TU104", "EXPECTED=chip TU104"}));
    rerun(sampled_gpu({"BUSYTIME_COUNTERS_INTERVAL_US=3", "EXPECTED=must be from"}));
    return;
  }
  sampled_run run;
  CHECK_THAT(run.wait_for_trouble(sampler::counters), ContainsSubstring(variable("EXPECTED")));
}

TEST_CASE("GPM stands in when PM sampling fails in mid-run, until it fails too", "[proc]") {
  if (ran_in_child(sampled_gpu({"FAKE_GPM=1"}))) return;
  sampled_run run;
  REQUIRE(run.goes_on({counter::dram_read}));
  CHECK(run.of(counter::dram).empty());
  fake::set_broken("cuptiPmSamplingDecodeData");
  REQUIRE(run.goes_on({counter::dram}));
  CHECK(run.of(counter::dram).at(0).value == 400'000);
  CHECK(run.of(counter::dram).at(0).start >= run.of(counter::dram_read).back().end);
  CHECK_THAT(run.trouble(sampler::counters),
             ContainsSubstring("come from NVML's GPM") && ContainsSubstring("DecodeData"));
  fake::set_broken("nvmlGpmMetricsGet");
  CHECK(run.work_until(
      [&] { return run.trouble(sampler::counters).find("nvmlGpm") != std::string::npos; }));
  run.check_others(sampler::counters);
}

TEST_CASE("PM sampling goes on after its buffer has overflowed", "[proc]") {
  if (ran_in_child(sampled_gpu({"FAKE_PM_ERROR=8"}))) return;
  sampled_run run;
  run.work();
  fake::set_broken("cuptiPmSamplingDecodeData");
  CHECK_THAT(run.wait_for_trouble(sampler::counters), ContainsSubstring("samples were lost"));
  fake::set_broken(nullptr);
  CHECK(run.goes_on({counter::dram_read}));
}

TEST_CASE("a missing or failing NVML takes only the energy", "[proc]") {
  const std::string folders = "LD_LIBRARY_PATH=" + support::sibling("engine_no_nvml") + ':' +
                              support::sibling("engine_fakes");
  if (!is_child()) {
    rerun(sampled_gpu({folders, "EXPECTED=NVML could not be loaded"}));
    rerun(sampled_gpu({"FAKE_BROKEN=nvmlInit_v2", "EXPECTED=nvmlInit gave"}));
    rerun(sampled_gpu({"FAKE_BROKEN=cuDeviceGetUuid", "EXPECTED=HandleByUUID"}));
    rerun(sampled_gpu({"IN_MID_RUN=1", "EXPECTED=TotalEnergyConsumption gave"}));
    return;
  }
  sampled_run run;
  if (!variable("IN_MID_RUN").empty()) {
    REQUIRE(run.goes_on({counter::energy}));
    fake::set_broken("nvmlDeviceGetTotalEnergyConsumption");
  }
  CHECK_THAT(run.wait_for_trouble(sampler::energy), ContainsSubstring(variable("EXPECTED")));
  run.check_others(sampler::energy);
}

TEST_CASE("energy goes on without the instant power or the clock", "[proc]") {
  const words calls{"nvmlDeviceGetFieldValues", "nvmlDeviceGetClockInfo"};
  if (ran_for_each(sampled_gpu(), "FAKE_BROKEN", calls)) return;
  sampled_run run;
  CHECK(run.goes_on({counter::energy}));
  CHECK(run.of(counter::clock).empty() == (variable("FAKE_BROKEN") == calls[1]));
}

TEST_CASE("each step has its own energy, although the counter is not read at each", "[proc]") {
  if (ran_in_child(sampled_gpu({"FAKE_UNEVEN_POWER=1"}))) return;
  sampled_run run;
  const auto steps_of = [&](double joules) {
    const std::vector<sample_record> all = run.of(counter::energy);
    return std::count_if(all.begin(), all.end(), [&](const sample_record& each) {
      return std::abs(static_cast<double>(each.value) / 1e6 - joules) < 0.1 * joules;
    });
  };
  // A busy machine may spoil some steps, but a split by time or by power would spoil every peak.
  for (int i = 0; i < 20 && (steps_of(10) < 8 || steps_of(30) < 2); ++i) {
    std::this_thread::sleep_for(500ms);
    REQUIRE(run.goes_on({counter::system_call}));
  }
  CHECK(steps_of(10) >= 8);
  CHECK(steps_of(30) >= 2);
}

TEST_CASE("collect has the energy of the idle time before it, up to the last step", "[proc]") {
  if (ran_in_child(sampled_gpu())) return;
  sampled_run run;
  REQUIRE(run.goes_on({counter::energy}));
  int up_to_date = 0;
  // A busy machine may spoil some, but a reading per four steps would spoil them all.
  for (int i = 0; i < 10 && up_to_date < 3; ++i) {
    run.work();
    std::this_thread::sleep_for(720ms);
    const std::int64_t asked = std::chrono::steady_clock::now().time_since_epoch() / 1ns;
    run.read();
    if (asked - run.of(counter::energy).back().end < 110'000'000) ++up_to_date;
  }
  CHECK(up_to_date == 3);
}

TEST_CASE("without file descriptors, only the host's time goes", "[proc]") {
  if (sanitized || ran_in_child(sampled_gpu())) return;
  sampled_run run;
  REQUIRE(run.goes_on({counter::system_call}));
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit none{0, limit.rlim_max};
  setrlimit(RLIMIT_NOFILE, &none);
  std::thread{[] {
    fake::kernel({});
    std::this_thread::sleep_for(300ms);
  }}.join();
  setrlimit(RLIMIT_NOFILE, &limit);
  CHECK_THAT(run.wait_for_trouble(sampler::host), ContainsSubstring("Too many open files"));
  run.check_others(sampler::host);
}

TEST_CASE("threads that come and go are sampled, and leave no descriptors", "[proc]") {
  if (ran_in_child(sampled_gpu())) return;
  const auto descriptors = [] {
    return std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {});
  };
  sampled_run run;
  REQUIRE(run.goes_on({counter::system_call}));
  const auto before = descriptors();
  for (int i = 0; i < 3; ++i) {
    std::thread{[&] {
      fake::kernel({});
      CHECK(comes_true([&] { return descriptors() > before; }));
    }}.join();
    CHECK(comes_true([&] { return descriptors() == before; }));
  }
  run.check_others(sampler::counters);
}

TEST_CASE("the counters stop in a pause, and start again after it", "[proc]") {
  if (ran_in_child(sampled_gpu())) return;
  sampled_run run;
  run.work();
  busytime::pause();
  CHECK(comes_true([] { return !fake::are_counters_running(); }));
  busytime::resume();
  CHECK(run.goes_on({counter::sm_active, counter::energy, counter::system_call}));
}

TEST_CASE("without CUPTI, each source says so and nothing is sampled") {
  if (ran_in_child(fake_gpu({"FAKE_HOLDER=other"}))) return;
  sampled_run run;
  for (const sampler source : {sampler::counters, sampler::energy, sampler::host}) {
    CHECK_THAT(run.wait_for_trouble(source), ContainsSubstring("held by other"));
  }
  CHECK_FALSE(is_loaded("nvidia-ml"));
}

TEST_CASE("counters rule out detaching") {
  if (ran_in_child(fake_gpu({"BUSYTIME_COUNTERS=1"}))) return;
  busytime::options settings;
  settings.detach = true;
  REQUIRE(std::freopen("/dev/null", "w", stderr) != nullptr);
  CHECK_THAT(busytime::start(settings).error, ContainsSubstring("detaching is off"));
}

TEST_CASE("programs fork and exit unharmed while every source is on", "[forks]") {
  if (sanitized) support::skip("a sanitizer does not let a forked child start threads");
  const std::string scenario = GENERATE("fork_after_work", "fork_without_scopes", "misuse");
  const environment all{"BUSYTIME_COUNTERS=1", "BUSYTIME_ENERGY=1", "BUSYTIME_HOST=1"};
  CHECK(run_program(scenario, fake_gpu(all)).err.empty());
}

}  // namespace rig
