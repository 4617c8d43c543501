// The counters and energy. Each sampled source may be missing or fail while the others go on.
#include "sampled_run.hpp"

namespace rig {

TEST_CASE("sources that were not asked for take no counters") {
  if (ran_in_child(fake_gpu())) return;
  BUSYTIME_SCOPE("step");
  fake::kernel({});
  CHECK(busytime::collect().source == busytime::source::cupti);
  CHECK_FALSE(fake::are_counters_taken());
}

TEST_CASE("samples begin before the first launch, and follow one another", "[proc]") {
  if (ran_in_child(sampled_gpu({"BUSYTIME_COUNTERS_INTERVAL_US=2500", "FAKE_CLOCK_EVENTS=4"})))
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
  CHECK(run.of(counter::dram_read).at(0).value == 6 * 2'500'000);
  CHECK(run.of(counter::dram_capacity).at(0).value == 10 * 2'500'000);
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

TEST_CASE("before CUPTI 12.8, PM sampling is used only where there is one GPU", "[proc]") {
  if (!is_child()) {
    const std::string old = "FAKE_CUPTI_VERSION=24", no_count = "FAKE_BROKEN=nvmlDeviceGetCount_v2";
    rerun(sampled_gpu({old, "FAKE_VISIBLE_GPUS=2", "REFUSED=1"}));
    rerun(sampled_gpu({old, "FAKE_CARDS=8", "REFUSED=1"}));
    rerun(sampled_gpu({old, no_count, "CUDA_VISIBLE_DEVICES=3", "REFUSED=1"}));
    rerun(sampled_gpu({old, "CUDA_VISIBLE_DEVICES=0"}));
    rerun(sampled_gpu({"FAKE_CUPTI_VERSION=26", "FAKE_VISIBLE_GPUS=8", "FAKE_CARDS=8"}));
    return;
  }
  sampled_run run;
  if (variable("REFUSED").empty()) {
    CHECK(run.goes_on({counter::issue}));
    return;
  }
  CHECK_THAT(run.wait_for_trouble(sampler::counters), ContainsSubstring("several GPUs"));
  CHECK_FALSE(fake::are_counters_taken());
}

TEST_CASE("a MIG instance has counters of its own, and never the card's energy", "[proc]") {
  if (ran_in_child(sampled_gpu({"FAKE_MIG=2", "FAKE_GPM=1"}))) return;
  sampled_run run;
  REQUIRE(run.goes_on({counter::sm_active}));
  CHECK(run.of(counter::sm_active).at(0).value == 700'000);
  CHECK_FALSE(fake::are_counters_taken());
  CHECK(run.of(counter::energy).empty());
  CHECK_FALSE(row(run.report, "step").energy);
  CHECK_THAT(run.report.sources.energy.reason, ContainsSubstring("MIG instance"));
}

TEST_CASE("a MIG instance whose own counters can't be read has none", "[proc]") {
  if (!is_child()) {
    const std::string gpm = "FAKE_GPM=1", broken = "FAKE_BROKEN=nvmlDeviceGetGpuInstanceId";
    rerun(sampled_gpu({"FAKE_MIG=2", "EXPECTED=this GPU has none"}));
    rerun(sampled_gpu({"FAKE_MIG=1", gpm, "EXPECTED=only a part"}));
    rerun(sampled_gpu({"FAKE_MIG=2", gpm, broken, "EXPECTED=GetGpuInstanceId gave"}));
    return;
  }
  sampled_run run;
  CHECK_THAT(run.wait_for_trouble(sampler::counters),
             ContainsSubstring("MIG instance") && ContainsSubstring(variable("EXPECTED")));
  CHECK(run.of(counter::sm_active).empty());
}

TEST_CASE("the board and reliability limits are named, unless a graver reason holds", "[proc]") {
  if (!is_child()) {
    rerun(sampled_gpu({"FAKE_CLOCK_EVENTS=0x200", "EXPECTED=board limit"}));
    rerun(sampled_gpu({"FAKE_CLOCK_EVENTS=0x400", "EXPECTED=reliability limit"}));
    rerun(sampled_gpu({"FAKE_CLOCK_EVENTS=0x604", "EXPECTED=power"}));
    return;
  }
  sampled_run run;
  REQUIRE(run.work_until([&] { return run.report.devices.at(0).energy.has_value(); }));
  CHECK(run.report.devices[0].energy->throttle_reason == variable("EXPECTED"));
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
