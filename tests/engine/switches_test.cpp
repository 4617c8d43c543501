// The environment's switches, their twins in `options`, and the reports at exit.
#include <unistd.h>
#include <filesystem>
#include <thread>

#include "rig.hpp"

namespace rig {
namespace {

busytime::report one_kernel() {
  {
    BUSYTIME_SCOPE("call", nullptr);
    fake::kernel({4us});
  }
  return busytime::collect();
}

busytime::status start_in(busytime::mode mode) {
  busytime::options settings;
  settings.mode = mode;
  return busytime::start(settings);
}

}  // namespace

TEST_CASE("nothing is printed unasked") {
  const environment settings = GENERATE(no_driver(), fake_gpu(), fake_gpu({"FAKE_HOLDER=other"}));
  const support::child_result child = run_program("misuse", settings);
  CHECK(child.out.empty());
  CHECK(child.err.empty());
}

TEST_CASE("BUSYTIME=off loads nothing, starts no thread and wins over the options") {
  if (ran_for_each(fake_gpu({"BUSYTIME_REPORT=stderr"}), "BUSYTIME", {"off", "0"})) return;
  const auto threads = [] {
    return std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {});
  };
  const auto before = threads();
  CHECK(start_in(busytime::mode::on).ok());
  const busytime::report report = one_kernel();
  CHECK(report.scopes.empty());
  CHECK_THAT(report.reason, ContainsSubstring("switched off"));
  CHECK(busytime::print().ok());
  CHECK_FALSE(is_loaded("cupti"));
  CHECK_FALSE(is_loaded("libcuda.so"));
  CHECK(threads() == before);
}

TEST_CASE("the options can switch busytime off, for good") {
  if (ran_in_child(fake_gpu())) return;
  CHECK(start_in(busytime::mode::off).ok());
  CHECK_THAT(start_in(busytime::mode::on).error, ContainsSubstring("started already"));
  CHECK(one_kernel().scopes.empty());
  CHECK_FALSE(is_loaded("cupti"));
}

TEST_CASE("events mode gives elapsed time, never as busy time, and leaves CUPTI alone") {
  if (ran_for_each(fake_gpu(), "BUSYTIME", {"events", ""})) return;
  CHECK(start_in(variable("BUSYTIME").empty() ? busytime::mode::events : busytime::mode::off).ok());
  const busytime::report report = one_kernel();
  CHECK(report.source == busytime::source::events);
  CHECK_THAT(report.reason, ContainsSubstring("BUSYTIME=events"));
  CHECK(ns(row(report, "call").elapsed) >= 4000);
  CHECK(ns(row(report, "call").busy) == -1);
  CHECK_FALSE(is_loaded("cupti"));
}

TEST_CASE("each option takes effect unless the environment says otherwise") {
  if (!is_child()) {
    rerun(fake_gpu());
    rerun(fake_gpu({"BUSYTIME_API=0", "BUSYTIME_UNIFIED_MEMORY=off", "BUSYTIME_TIMELINE=0",
                    "BUSYTIME_SAMPLE=1"}));
    return;
  }
  busytime::options settings;
  settings.api = settings.unified_memory = settings.timeline = true;
  settings.sample = 3;
  settings.cupti = "/nowhere/libcupti.so";
  fake::initialize();
  CHECK(busytime::start(settings).ok());
  const busytime::report report = one_kernel();
  const bool chosen = variable("BUSYTIME_API").empty();
  CHECK(report.source == busytime::source::cupti);
  CHECK(report.api_traced == chosen);
  CHECK(report.unified_memory.has_value() == chosen);
  CHECK(report.timeline.has_value() == chosen);
  CHECK(report.sample == (chosen ? 3 : 1));
}

TEST_CASE("the environment switches on what the options leave off") {
  if (ran_in_child(fake_gpu({"BUSYTIME_API=1", "BUSYTIME_TIMELINE=on"}))) return;
  const busytime::report report = one_kernel();
  REQUIRE(report.api.size() == 2);
  CHECK(report.api[0].calls == 1);
  REQUIRE(report.timeline);
  CHECK(report.timeline->ranges.size() == 1);
}

TEST_CASE("sampling observes only part of the time") {
  if (ran_in_child(fake_gpu({"BUSYTIME_SAMPLE=2"}))) return;
  std::uint64_t steps = 0;
  for (; steps < 100; ++steps) {
    {
      BUSYTIME_SCOPE("step");
      fake::kernel({2us});
    }
    std::this_thread::sleep_for(5ms);
  }
  const busytime::report report = busytime::collect();
  const busytime::scope_row step = row(report, "step");
  CHECK(step.calls < steps);
  CHECK(step.operations + step.partial_calls >= step.calls);
  CHECK(ns(step.busy) == 2000 * static_cast<std::int64_t>(step.operations));
  CHECK(ns(report.observed) < ns(report.wall));
}

TEST_CASE("a bad option is named and replaced by its default, and the others hold") {
  if (ran_for_each(no_driver(), "BAD", {"sample", "timeout"})) return;
  busytime::options settings;
  const bool bad_sample = variable("BAD") == "sample";
  settings.sample = bad_sample ? 0 : 3;
  settings.timeout = bad_sample ? 1ms : -1ms;
  CHECK_THAT(
      busytime::start(settings).error,
      ContainsSubstring(variable("BAD")) && !ContainsSubstring(bad_sample ? "timeout" : "sample"));
  CHECK(busytime::collect().sample == (bad_sample ? 1 : 3));
}

TEST_CASE("a second start may change only the report and the time limit") {
  if (ran_in_child(fake_gpu())) return;
  busytime::options settings;
  settings.timeout = 1h;
  CHECK(busytime::start(settings).ok());
  settings.timeout = 1ms;
  CHECK(busytime::start(settings).ok());
  fake::hold_buffers(true);
  CHECK(one_kernel().lost.pending == 1);
  settings.api = true;
  CHECK_THAT(busytime::start(settings).error, ContainsSubstring("only report and timeout"));
  CHECK_FALSE(busytime::snapshot().api_traced);
}

TEST_CASE("a bad switch is named once and has no effect") {
  const std::string bad =
      GENERATE(as<std::string>{}, "BUSYTIME=maybe", "BUSYTIME_NVTX=export", "BUSYTIME_API=2",
               "BUSYTIME_UNIFIED_MEMORY=yes", "BUSYTIME_TIMELINE=-", "BUSYTIME_SAMPLE=0",
               "BUSYTIME_SAMPLE=3x", "BUSYTIME_SAMPLE=99999999999", "BUSYTIME_TIMEOUT_MS=-1");
  const scratch folder;
  const std::string err =
      run_program("plain", fake_gpu({bad, "BUSYTIME_REPORT=" + folder / "run.json"})).err;
  CHECK_THAT(err, Catch::Matchers::StartsWith("busytime: " + bad + " is ignored: expected"));
  CHECK(std::count(err.begin(), err.end(), '\n') == 1);
  CHECK(row(read_json(folder / "run.json"), {"main"}).at("busy_ns") == 4000);
}

TEST_CASE("NVTX import leaves another listener in place, with a warning") {
  if (ran_in_child(no_driver({"BUSYTIME_NVTX=import", "NVTX_INJECTION64_PATH=/nowhere"}))) return;
  CHECK(warnings_with(busytime::collect(), "NVTX ranges are not imported") == 1);
  CHECK(variable("NVTX_INJECTION64_PATH") == "/nowhere");
}

TEST_CASE("BUSYTIME_REPORT writes each target, with process, rank and host filled in") {
  const scratch folder;
  const support::child_result child =
      run_program("print_process_id",
                  no_driver({"OMPI_COMM_WORLD_RANK=7",
                             "BUSYTIME_REPORT=stderr, " + folder / "a.%p.json,," +
                                 folder / "b.%r.%h.csv," + folder / "c.100%%.%q.trace.json"}));
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const std::string first = "a." + child.out + ".json";
  CHECK(folder.names() ==
        words{first, "b.7." + std::string{host.data()} + ".csv", "c.100%.%q.trace.json"});
  CHECK(read_json(folder / first).at("source") == "none");
  CHECK(row(read_json(folder / first), {"main"}).at("busy_ns").is_null());
  CHECK_THAT(child.err, ContainsSubstring("no CUDA driver") && ContainsSubstring("main"));
}

TEST_CASE("a page among the reports keeps a timeline") {
  const scratch folder;
  const bool page = GENERATE(false, true);
  run_program("plain", fake_gpu({"BUSYTIME_REPORT=" + folder / "run.json" + "," +
                                 folder / (page ? "run.html" : "run.csv")}));
  CHECK(read_json(folder / "run.json").at("timeline").is_object() == page);
}

TEST_CASE("BUSYTIME_REPORT wins over the options' report") {
  const support::child_result chosen = run_program("report_to_stdout", no_driver());
  CHECK_THAT(chosen.out, ContainsSubstring("main"));
  CHECK(chosen.err.empty());
  const support::child_result overruled =
      run_program("report_to_stdout", no_driver({"BUSYTIME_REPORT=stderr"}));
  CHECK(overruled.out.empty());
  CHECK_THAT(overruled.err, ContainsSubstring("main"));
}

TEST_CASE("a target that can't be written is named, and the others are still written") {
  const scratch folder;
  const std::string bad = GENERATE(as<std::string>{}, "missing/run.json", "run.xyz");
  const support::child_result child = run_program(
      "plain", no_driver({"BUSYTIME_REPORT=" + folder / bad + "," + folder / "good.json"}));
  CHECK_THAT(child.err, Catch::Matchers::StartsWith("busytime: ") && ContainsSubstring(bad));
  CHECK(folder.names() == words{"good.json"});
}

TEST_CASE("a recording that can't be written is named, and the figures stay right") {
  const scratch folder;
  const std::string bad = GENERATE(as<std::string>{}, "/nowhere/recording", "/dev/full");
  const support::child_result child = run_program(
      "plain", fake_gpu({"BUSYTIME_RECORD=" + bad, "BUSYTIME_REPORT=" + folder / "run.json"}));
  CHECK_THAT(child.err, Catch::Matchers::StartsWith("busytime: can't write"));
  CHECK(row(read_json(folder / "run.json"), {"main"}).at("busy_ns") == 4000);
}

}  // namespace rig
