// Many threads at once, above all for ThreadSanitizer.
#include <atomic>
#include <mutex>
#include <thread>

#include "rig.hpp"

namespace rig {
namespace {

constexpr int stress_threads = 8, stress_steps = 1500;

struct stress_outcome {
  std::atomic<int> complete{0}, wrong{0};
};

/// Each step has three operations: one of its own, one nested and one under an adoption. Its ticket
/// is read by whichever thread ends a step next.
class workload {
 public:
  explicit workload(bool launches) : launches_{launches} {}

  /// Calls `disturb` over and over from two more threads.
  template <class Disturb>
  void run(Disturb disturb) {
    std::atomic<bool> done{false};
    std::vector<std::thread> others(2), workers(stress_threads);
    for (std::thread& other : others) {
      other = std::thread{[&] {
        for (int round = 0; !done; ++round) {
          disturb(round);
          std::this_thread::sleep_for(200us);
        }
      }};
    }
    for (std::size_t i = 0; i < workers.size(); ++i) {
      workers[i] = std::thread{[this, i] { work("thread " + std::to_string(i)); }};
    }
    for (std::thread& worker : workers) worker.join();
    done = true;
    for (std::thread& other : others) other.join();
  }

  stress_outcome tickets;

 private:
  void work(const std::string& name) {
    CUstream stream = launches_ ? fake::create_stream() : nullptr;
    const auto launch = [&] {
      if (launches_) fake::kernel({1us, fake::fate::delivered, stream});
    };
    for (int i = 0; i < stress_steps; ++i) {
      busytime::scope step{name, stream};
      launch();
      busytime::push("part " + std::to_string(i % 10));
      launch();
      busytime::pop();
      const auto help = [&, scopes = busytime::current()] {
        const busytime::adopt adopted{scopes};
        launch();
      };
      i % 100 == 0 ? std::thread{help}.join() : help();
      pass_on(step.stop(), i % 4 == 0);
    }
  }

  void pass_on(busytime::ticket ticket, bool read) {
    {
      const std::lock_guard held{mutex_};
      std::swap(ticket, passed_);
    }
    if (!read) return;
    const busytime::measurement result = ticket.get();
    if (!result.complete) return;
    ++tickets.complete;
    if (ns(result.sum) != (launches_ ? 3000 : -1)) ++tickets.wrong;
  }

  bool launches_;
  std::mutex mutex_;
  busytime::ticket passed_;
};

/// Without a driver, with a buffer a thread, and with buffers that threads share.
bool ran_on_each_platform() {
  if (is_child()) {
    // CUPTI 12 has to begin before CUDA does. Elsewhere the threads race to start the engine.
    if (!variable("FAKE_CUPTI_VERSION").empty()) REQUIRE(busytime::start());
    return false;
  }
  rerun(no_driver());
  rerun(fake_gpu({"CUDA_DEVICE_MAX_CONNECTIONS=32"}));
  rerun(fake_gpu({"CUDA_DEVICE_MAX_CONNECTIONS=32", "FAKE_CUPTI_VERSION=22"}));
  return true;
}

bool has_fake_gpu() { return !variable("BUSYTIME_CUPTI").empty(); }

void check_every_step_is_counted() {
  const busytime::report report = busytime::collect();
  CAPTURE(report.reason, report.warnings);
  CHECK(report.complete);
  CHECK(report.warnings.empty());
  for (int i = 0; i < stress_threads; ++i) {
    const std::string name = "thread " + std::to_string(i);
    CHECK(row(report, name).calls == stress_steps);
    CHECK(row(report, name + "/part 3").calls == stress_steps / 10);
    if (!has_fake_gpu()) continue;
    CHECK(row(report, name).operations == 3 * stress_steps);
    CHECK(row(report, name).elapsed_calls == stress_steps);
    CHECK(ns(row(report, name).sum) == 3000 * stress_steps);
  }
}

}  // namespace

TEST_CASE("with threads, tickets and snapshots at once every call is counted") {
  if (ran_on_each_platform()) return;
  workload load{has_fake_gpu()};
  load.run([](int /*round*/) { static_cast<void>(busytime::snapshot()); });
  CHECK(load.tickets.complete >= stress_threads * stress_steps / 4 - 1);
  CHECK(load.tickets.wrong == 0);
  check_every_step_is_counted();
}

TEST_CASE("resets and pauses from other threads leave nothing behind") {
  if (ran_on_each_platform()) return;
  workload disturbed{has_fake_gpu()};
  disturbed.run([](int round) {
    switch (round % 4) {
      case 0: return busytime::reset();
      case 1: return busytime::pause();
      case 2: return busytime::resume();
      default: static_cast<void>(busytime::collect(1ms));
    }
  });
  busytime::resume();
  static_cast<void>(busytime::collect());
  busytime::reset();
  workload{has_fake_gpu()}.run([](int /*round*/) {});
  check_every_step_is_counted();
}

TEST_CASE("a ticket that reads complete is right whatever pauses other threads make") {
  if (ran_in_child(fake_gpu())) return;
  workload load{true};
  load.run([](int round) { round % 8 == 0 ? busytime::pause() : busytime::resume(); });
  CHECK(load.tickets.complete > 0);
  CHECK(load.tickets.wrong == 0);
}

}  // namespace rig
