#include <unistd.h>
#include <atomic>
#include <filesystem>
#include <thread>

#include "rig.hpp"

namespace rig {
namespace {

busytime::ticket step_of(std::int64_t microseconds, bool with_events = false) {
  std::optional<busytime::scope> step;
  with_events ? step.emplace("step", nullptr) : step.emplace("step");
  fake::kernel({std::chrono::microseconds{microseconds}});
  return step->stop();
}

std::vector<std::int64_t> numbers_of(const std::vector<busytime::measurement>& calls) {
  std::vector<std::int64_t> numbers;
  numbers.reserve(calls.size());
  for (const busytime::measurement& each : calls) numbers.push_back(each.number);
  return numbers;
}

void make_one_slow_call() {
  for (int i = 0; i < 100; ++i) step_of(1);
  step_of(300000);
}

}  // namespace

TEST_CASE("a series gives each call once and in order, and holds back unfinished ones") {
  if (ran_in_child(fake_gpu({"BUSYTIME_TIMEOUT_MS=20"}))) return;
  busytime::series steps;
  steps.add(step_of(3), -7);
  steps.add(step_of(4));
  std::vector<busytime::measurement> taken = steps.take(60s);
  REQUIRE(numbers_of(taken) == std::vector<std::int64_t>{-7, 1});
  CHECK((taken[0].complete && ns(taken[0].busy) == 3000 && ns(taken[1].busy) == 4000));
  CHECK(taken[0].latency >= taken[0].busy);

  fake::hold_buffers(true);
  steps.add(step_of(5), INT64_MAX);
  steps.add(busytime::ticket{});
  CHECK((steps.take().empty() && steps.take(2ms).empty() && steps.take(std::nullopt).empty()));
  CHECK(steps.size() == 2);
  fake::hold_buffers(false);
  taken = steps.take(60s);
  REQUIRE(numbers_of(taken) == std::vector<std::int64_t>{INT64_MAX, 3});
  CHECK(ns(taken[0].busy) == 5000);
  CHECK_THAT(taken[1].reason, ContainsSubstring("the ticket is empty"));
  CHECK((steps.take().empty() && steps.size() == 0 && steps.lost() == 0));
}

TEST_CASE("after a synchronise, a series has every call without a wait") {
  if (ran_for_each(fake_gpu(), "EVENTS", {"0", "1"})) return;
  const bool with_events = variable("EVENTS") == "1";
  busytime::series steps;
  for (int i = 0; i < 200; ++i) steps.add(step_of(1, with_events));
  fake::call("cuCtxSynchronize");
  const std::vector<busytime::measurement> taken = steps.take();
  REQUIRE(taken.size() == 200);
  for (const busytime::measurement& each : taken) REQUIRE(each.elapsed.has_value() == with_events);
}

TEST_CASE("finished calls come also while another thread holds the analysis") {
  if (ran_in_child(fake_gpu())) return;
  std::atomic<bool> done{false};
  std::thread reporter{[&done] {
    for (; !done; usleep(50)) static_cast<void>(busytime::snapshot());
  }};
  busytime::series steps;
  busytime::ticket finished = step_of(1);
  const bool is_complete = finished.get().complete;
  std::size_t held_back = 0, empty = 0;
  for (int round = 0; round < (sanitized ? 50 : 1000); ++round) {
    for (int i = 0; i < 5; ++i) {
      steps.add(step_of(1));
      static_cast<void>(steps.take());
    }
    for (int i = 0; i < 2; ++i) {
      fake::kernel({1us});
      empty += finished.try_get() ? 0U : 1U;
    }
    fake::call("cuCtxSynchronize");
    static_cast<void>(steps.take());
    held_back += steps.size();
  }
  done = true;
  reporter.join();
  CHECK(is_complete);
  CHECK(held_back == 0);
  CHECK(empty == 0);
}

TEST_CASE("a full series drops its oldest calls and counts them, and the report has them all") {
  if (ran_in_child(fake_gpu())) return;
  busytime::series steps{3};
  for (int i = 0; i < 10; ++i) steps.add(step_of(1));
  CHECK(numbers_of(steps.take(60s, 1)) == std::vector<std::int64_t>{7});
  CHECK(numbers_of(steps.take(60s)) == std::vector<std::int64_t>{8, 9});
  CHECK(steps.lost() == 7);
  CHECK(row(busytime::collect(), "step").calls == 10);
}

TEST_CASE("threads that add to and take from one series get every call once") {
  if (ran_in_child(fake_gpu())) return;
  constexpr std::int64_t threads = 4, each = 300;
  busytime::series steps;
  std::vector<std::atomic<int>> seen(threads * each);
  const auto count = [&](const std::vector<busytime::measurement>& taken) {
    for (const busytime::measurement& call : taken) {
      if (ns(call.busy) == 1000 * (1 + call.number % 5)) ++seen.at(call.number);
    }
  };
  std::vector<std::thread> workers;
  for (std::int64_t first = 0; first < threads * each; first += each) {
    workers.emplace_back([&, first] {
      for (std::int64_t number = first; number < first + each; ++number) {
        steps.add(step_of(1 + number % 5), number);
        count(steps.take());
      }
    });
  }
  for (std::thread& worker : workers) worker.join();
  count(steps.take(60s));
  CHECK(std::count(seen.begin(), seen.end(), 1) == threads * each);
}

TEST_CASE("a series gives the calls of pauses and untraced turns too, without figures") {
  if (ran_for_each(fake_gpu({"FAKE_CUPTI_VERSION=130501"}), "BUSYTIME_BUDGET", {"", "0.1%"}))
    return;
  busytime::series steps;
  std::vector<busytime::measurement> taken;
  for (int i = 0; i < 3000; ++i) {
    if (i == 1000) busytime::pause();
    if (i == 2000) busytime::resume();
    steps.add(step_of(2));
    for (busytime::measurement& call : steps.take()) taken.push_back(std::move(call));
  }
  for (busytime::measurement& call : steps.take(60s)) taken.push_back(std::move(call));
  REQUIRE(taken.size() == 3000);
  CHECK(taken[0].complete);
  for (std::size_t i = 0; i < taken.size(); ++i) {
    const busytime::measurement& call = taken[i];
    REQUIRE(call.number == static_cast<std::int64_t>(i));
    REQUIRE(call.latency.has_value() == call.complete);
    REQUIRE((call.complete ? ns(call.busy) == 2000 && i / 1000 != 1 : !call.reason.empty()));
  }
}

TEST_CASE("items give the time per item of a call and of its row") {
  if (ran_in_child(fake_gpu())) return;
  busytime::scope batch{"batch"};
  fake::kernel({12us});
  batch.add_work({0, 0, std::size_t{3}});
  busytime::add_work({0, 0, 1});
  const busytime::work_figures work = batch.stop().get().work.value();
  CHECK((work.items == 4 && ns(work.busy_per_item) == 3000 && !work.bytes_per_second));
  const busytime::report report = busytime::collect();
  CHECK(row(report, "batch").work.value().items_per_second.value() == Approx(1e6 / 3));
  CHECK_THAT(busytime::to_text(report),
             ContainsSubstring("busy  items  throughput  busy/item\n") &&
                 ContainsSubstring("12.0 us      4     333 k/s    3.00 us\n"));
}

TEST_CASE("a slow call leaves a file in a new folder, while the program runs or at its exit") {
  if (is_child()) {
    make_one_slow_call();
    const std::filesystem::path folder = variable("BUSYTIME_SLOW_CALLS");
    CHECK(busytime::collect().complete);
    while (variable("WAITS") == "1" && !std::filesystem::exists(folder)) usleep(1000);
    return;
  }
  for (const char* waits : {"WAITS=0", "WAITS=1"}) {
    const scratch folder;
    rerun(fake_gpu({"BUSYTIME_SLOW_CALLS=" + folder / "slow/calls", waits}));
    std::string evidence;
    for (const auto& file : std::filesystem::directory_iterator{folder / "slow/calls"}) {
      evidence += read_json(file.path()).at("findings").at(0).at("evidence").get<std::string>();
    }
    CHECK_THAT(evidence, ContainsSubstring("300 ms went to running its own operations"));
  }
}

}  // namespace rig
