// Programs in which one thread reads results while others launch.
#include <sched.h>
#include <sys/prctl.h>
#include <atomic>
#include <future>

#include "../rig/graphs.hpp"
#include "scenario.hpp"

namespace gpu {
namespace {

/// Calls `step` on a thread of its own until it is finished.
class repeater {
 public:
  template <class Prepare, class Step>
  repeater(Prepare prepare, Step step)
      : steps_{std::async(std::launch::async, [this, prepare, step] {
          prepare();
          long steps = 0;
          for (; !is_finished_; ++steps) step();
          return steps;
        })} {}
  repeater(const repeater&) = delete;
  repeater& operator=(const repeater&) = delete;
  ~repeater() { is_finished_ = true; }

  /// Returns the number of steps.
  long finish() {
    is_finished_ = true;
    return steps_.get();
  }

 private:
  std::atomic<bool> is_finished_{false};
  std::future<long> steps_;
};

void move_to_cpu(int cpu) {
  cpu_set_t only{};
  CPU_SET(static_cast<std::size_t>(cpu), &only);
  sched_setaffinity(0, sizeof only, &only);
}

/// Makes one operation per step on stream 1. The last two kinds block for most of the time.
class launcher {
 public:
  explicit launcher(std::string kind) : kind_{std::move(kind)} {}

  void step() {
    BUSYTIME_SCOPE("launcher");
    if (kind_ == "kernels") {
      spin(on_, 0us);
    } else if (kind_ == "graphs") {
      ok(cudaGraphLaunch(graph_.get(), on_));
    } else if (kind_ == "full_queue") {
      spin(on_, 300us);
    } else {
      ok(cudaMemcpyAsync(pageable_.data(), bytes_.get(), pageable_.size(), cudaMemcpyDefault, on_));
    }
  }

 private:
  std::string kind_;
  cudaStream_t on_ = stream(1);
  executable graph_ = instantiate(capture(on_, [this] { spin(on_, 0us); }));
  std::vector<char> pageable_ = std::vector<char>(std::size_t{2} << 20U);
  memory bytes_ = device_memory(pageable_.size());
};

micros chosen_length() {
  const char* seconds = std::getenv("GPU_TEST_SECONDS");
  return 1s * (seconds != nullptr ? std::stod(seconds) : 1);
}

/// The launching thread loses its CPU thousands of times per second, while this one flushes.
SCENARIO(flushes_beside_preempted_launches) {
  busytime::start();
  load_kernels();
  launcher work{argument};
  work.step();
  const int cpu = sched_getcpu();
  repeater launches{[cpu] {
                      move_to_cpu(cpu);
                      const sched_param no_priority{};
                      sched_setscheduler(0, SCHED_IDLE, &no_priority);
                    },
                    [&] { work.step(); }};
  repeater rival{[cpu] {
                   move_to_cpu(cpu);
                   prctl(PR_SET_TIMERSLACK, 1);
                 },
                 [] {
                   std::this_thread::sleep_for(40us);
                   for (const stopwatch busy; busy.read() < 150us;) continue;
                 }};
  long reads = 0;
  for (const stopwatch running; running.read() < chosen_length(); ++reads) {
    static_cast<void>(busytime::snapshot());
  }
  const long preemptions = rival.finish();
  const long steps = 1 + launches.finish();
  ok(cudaDeviceSynchronize());
  return {{"steps", steps}, {"reads", reads}, {"preemptions", preemptions}};
}

/// This thread waits for one ticket after another, of a kernel of 500 us each.
SCENARIO(tickets_beside_launches) {
  busytime::start();
  load_kernels();
  launcher work{argument};
  work.step();
  repeater launches{[] {}, [&] { work.step(); }};
  std::vector<double> waits;
  long complete = 0;
  const stopwatch running;
  while (running.read() < chosen_length()) {
    const stopwatch waiting;
    busytime::scope call{"reader"};
    spin(stream(), 500us);
    complete += call.stop().get().complete ? 1 : 0;
    waits.push_back((waiting.read() - 500us) / 1us);
  }
  const long steps = 1 + launches.finish();
  const double step_us = running.read() / 1us / static_cast<double>(steps);
  ok(cudaDeviceSynchronize());
  std::sort(waits.begin(), waits.end());
  return {{"steps", steps},
          {"step_us", step_us},
          {"tickets", waits.size()},
          {"complete", complete},
          {"median_wait_us", waits[waits.size() / 2]},
          {"longest_wait_us", waits.back()}};
}

}  // namespace
}  // namespace gpu
