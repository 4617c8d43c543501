// Busy time beside other processes.
#include <filesystem>
#include <future>
#include <memory>
#include <thread>

#include "run.hpp"

namespace gpu {
namespace {

/// Processes that do not use busytime, from when all are under way until this ends.
class neighbours {
 public:
  neighbours(const std::string& scenario, std::uintmax_t number) {
    std::ofstream{flag_}.close();
    for (std::uintmax_t i = 0; i < number; ++i) {
      running_.push_back(std::async(std::launch::async, [=] {
        return support::run_child({support::sibling("gpu_scenarios"), scenario, flag_},
                                  {"BUSYTIME=off"}, 90s);
      }));
    }
    for (const stopwatch waited;
         std::filesystem::file_size(flag_) < number && waited.read() < 30s;) {
      std::this_thread::sleep_for(5ms);
    }
    CHECK(std::filesystem::file_size(flag_) == number);
    std::this_thread::sleep_for(400ms);  // their start is work too, and NVML's samples lag
  }
  neighbours(const neighbours&) = delete;
  neighbours& operator=(const neighbours&) = delete;
  ~neighbours() { std::remove(flag_.c_str()); }

 private:
  support::scratch folder_;
  std::string flag_ = folder_ / "running";
  std::vector<std::future<support::child_result>> running_;
};

const words known_scopes{"long", "short", "synchronised"};

void check_unmarked(run& done) {
  INFO(done);
  CHECK(done.report["complete"] == true);
  for (const json& finding : done.report["findings"]) CHECK(finding["kind"] != "other_process");
  for (const std::string& name : known_scopes) {
    CHECK(done.facts[name]["complete"] == true);
    CHECK(number(done.facts[name]["busy_ns"]) ==
          Approx(number(done.facts[name]["executed_ns"])).epsilon(0.03));
  }
}

/// In about one run in 40, CUPTI 13.5's records of switches end after the first.
std::unique_ptr<run> run_with_switches() {
  for (int tries = 1;; ++tries) {
    auto done = std::make_unique<run>(words{"known_work"});
    const bool are_missing =
        text(done->report["reason"]).find("missing or late") != std::string::npos;
    if (!are_missing || tries == 3) return done;
    std::puts("CUPTI gave no time slices");
    for (const std::string& name : known_scopes) CHECK(done->facts[name]["complete"] == false);
  }
}

TEST_CASE("beside busy processes, busy time is what the kernels executed, or is marked",
          "[sharing]") {
  const unsigned others = GENERATE(1U, 3U);
  const neighbours busy{"busy_neighbour", others};
  const std::unique_ptr<run> made = run_with_switches();
  run& done = *made;
  INFO(done);
  const bool has_switches = done.report["preempted_reason"].is_null();
  CHECK(has_switches == (done.report["cupti_version"] >= 130400));
  CHECK(done.report["complete"] == has_switches);
  for (const std::string& name : known_scopes) {
    CAPTURE(name);
    json found = done.row({name});
    const double executed = number(done.facts[name]["executed_ns"]);
    std::printf("beside %u: %s reads %.3f times what it executed\n", others, name.c_str(),
                number(found["busy_ns"]) / executed);
    CHECK(done.facts[name]["complete"] == has_switches);
    if (!has_switches) {
      CHECK_THAT(text(found["reason"]), has("another process"));
      continue;
    }
    CHECK(number(found["busy_ns"]) == Approx(executed).epsilon(0.07));
    CHECK(done.facts[name]["busy_ns"] == found["busy_ns"]);
    const double away =
        number(found["preempted_ns"]) + number(found["gap_causes"]["other_process_ns"]);
    CHECK(away > 0.8 * (number(found["span_ns"]) - executed));
  }
  if (has_switches) CHECK(text(done.report["findings"][0]["kind"]) == "other_process");
}

TEST_CASE("an idle process marks nothing", "[sharing]") {
  const neighbours idle{"idle_neighbour", 1};
  run done{{"known_work"}};
  check_unmarked(done);
}

TEST_CASE("nothing is marked in 20 runs alone, and 20 beside an idle process", "[.][unmarked]") {
  const neighbours idle{"idle_neighbour", GENERATE(0U, 1U)};
  for (int i = 0; i < 20; ++i) {
    run done{{"known_work"}};
    check_unmarked(done);
  }
}

}  // namespace
}  // namespace gpu
