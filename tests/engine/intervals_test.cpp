// busytime::interval, through the whole engine.
#include <sys/wait.h>
#include <unistd.h>
#include <atomic>
#include <thread>

#include "rig.hpp"

namespace rig {
namespace {

void requests(int count, std::chrono::nanoseconds length = 1us, CUstream stream = nullptr) {
  for (int i = 0; i < count; ++i) {
    const busytime::scope call{"request"};
    fake::kernel({length, fake::fate::delivered, stream});
  }
}

}  // namespace

TEST_CASE("an interval has what finished since it was made or last read") {
  if (ran_in_child(fake_gpu())) return;
  requests(7);
  busytime::interval first;
  requests(3, 5us);
  busytime::interval second;
  requests(2, 15us);
  busytime::reset();
  const busytime::report report = first.next();
  CHECK(report.complete);
  CHECK(row(report, "request").calls == 5);
  CHECK(ns(row(report, "request").busy) == 45000);
  CHECK(report.devices.at(0).operations == 5);
  requests(1, 15us);
  CHECK(ns(row(first.next(), "request").busy) == 15000);
  CHECK(ns(row(second.next(), "request").busy_per_call->min) == 15000);
  CHECK(first.next().scopes.empty());
  CHECK(row(busytime::collect(), "request").calls == 1);
  CHECK_FALSE(busytime::collect().interval);
}

TEST_CASE("beside workers and resets, intervals add up and none reads as incomplete") {
  if (ran_in_child(fake_gpu({"CUDA_DEVICE_MAX_CONNECTIONS=32"}))) return;
  constexpr int threads = 16, each = 2000, rows = 125;
  busytime::interval monitor;
  std::atomic<int> running{threads};
  std::vector<std::thread> workers;
  workers.reserve(threads);
  for (int i = 0; i < threads; ++i) {
    workers.emplace_back([&, i] {
      CUstream stream = fake::create_stream();
      for (int call = 0; call < each; ++call) {
        const busytime::scope timed{std::string(std::size_t(1 + i), 'w') + ' ' +
                                        std::string(std::size_t(1 + call % rows), 'r'),
                                    stream};
        fake::kernel({1us, fake::fate::delivered, stream});
      }
      --running;
    });
  }
  std::uint64_t calls = 0, operations = 0, on_device = 0, readings = 0, incomplete = 0;
  for (bool last = false; !last; busytime::reset()) {
    last = running == 0;
    const busytime::report report = last ? monitor.next(std::nullopt) : monitor.next();
    incomplete += report.complete ? 0 : 1;
    for (const busytime::scope_row& scope : report.scopes) {
      calls += scope.calls;
      operations += scope.operations;
      readings += scope.elapsed_calls;
    }
    for (const busytime::device_row& device : report.devices) on_device += device.operations;
    std::this_thread::sleep_for(5ms);
  }
  for (std::thread& worker : workers) worker.join();
  CHECK(incomplete == 0);
  for (const std::uint64_t sum : {calls, operations, on_device, readings}) {
    CHECK(sum == threads * each);
  }
}

TEST_CASE("work in flight can be told from a loss") {
  if (ran_in_child(fake_gpu())) return;
  busytime::interval monitor;
  fake::initialize();
  fake::hold_buffers(true);
  requests(4);
  const busytime::report busy = monitor.next(), snapshot = busytime::snapshot();
  CHECK(busy.complete);
  CHECK(busy.lost.pending == 4);
  CHECK(busy.interval->calls_in_flight == 4);
  CHECK_FALSE(snapshot.complete);
  CHECK(snapshot.lossless());
  CHECK_THAT(busytime::to_json(snapshot), ContainsSubstring("\"lossless\": true"));

  fake::hold_buffers(false);
  fake::kernel({1us, fake::fate::dropped});
  const busytime::report lossy = monitor.next();
  CHECK_FALSE(lossy.lossless());
  CHECK(lossy.lost.dropped == 1);
  CHECK(row(lossy, "request").calls == 4);
  requests(1);
  CHECK(monitor.next().complete);
  CHECK_FALSE(busytime::snapshot().lossless());
}

TEST_CASE("an interval that was moved from, or is past the limit, says that it is empty") {
  if (ran_in_child(no_driver())) return;
  std::vector<busytime::interval> all(65);
  { const busytime::scope call{"request"}; }
  CHECK_THAT(all.back().next().reason, ContainsSubstring("the interval is empty"));
  CHECK(warnings_with(busytime::collect(), "more than 64 intervals") == 1);
  busytime::interval moved = std::move(all[63]);
  CHECK_FALSE(all[63].next().complete);
  CHECK(row(moved.next(), "request").calls == 1);
  all.clear();
  CHECK(busytime::interval{}.next().interval->number == 1);
}

TEST_CASE("while busytime is switched off, an interval is empty") {
  if (ran_in_child(no_driver({"BUSYTIME=off"}))) return;
  CHECK(busytime::interval{}.next().reason == "busytime is switched off");
}

TEST_CASE("in a forked child, an interval has nothing of the parent's", "[forks]") {
  if (ran_in_child(no_driver())) return;
  busytime::interval monitor;
  { const busytime::scope call{"parent"}; }
  const pid_t child = fork();
  if (child == 0) _exit(monitor.next().scopes.empty() ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
  CHECK(row(monitor.next(), "parent").calls == 1);
}

}  // namespace rig
