// Programs that pause under BUSYTIME_DETACH.
#include <atomic>
#include <future>
#include <random>

#include "../rig/graphs.hpp"
#include "fifths.hpp"

namespace gpu {
namespace {

std::uint64_t detachments() {
  const busytime::detachments counts =
      busytime::snapshot().detached.value_or(busytime::detachments{});
  return counts.finalized + counts.records_disabled;
}

/// Adds to a byte by a kernel and by a graph, and counts how often.
class counting_worker {
 public:
  counting_worker() {
    ok(cudaMemsetAsync(bytes_.get(), 0, 2, on_));
    rebuild();
  }

  void rebuild() {
    auto* bytes = static_cast<char*>(bytes_.get());
    const auto work = [&] {
      BUSYTIME_SCOPE("captured");
      increment(on_, bytes, 1);
      ok(cudaMemcpyAsync(bytes + 1, bytes, 1, cudaMemcpyDeviceToDevice, on_));
    };
    graph_ = instantiate(capture(on_, work, cudaStreamCaptureModeThreadLocal));
  }

  void step(const char* name) {
    {
      BUSYTIME_SCOPE(name, on_);
      increment(on_, bytes_.get(), 1);
      ok(cudaGraphLaunch(graph_.get(), on_));
    }
    ok(cudaStreamSynchronize(on_));
    added_ += 2;
  }

  /// A call that busytime does not see.
  void query() const { ok(cudaStreamQuery(on_)); }

  [[nodiscard]] bool is_right() const {
    unsigned char copied = 0;
    ok(cudaMemcpy(&copied, static_cast<char*>(bytes_.get()) + 1, 1, cudaMemcpyDeviceToHost));
    return copied == added_ % 256;
  }

 private:
  cudaStream_t on_ = new_stream();
  memory bytes_ = device_memory(2);
  executable graph_{nullptr, cudaGraphExecDestroy};
  long added_ = 0;
};

/// Steps until a pause has detached, or for `longest`. Without BUSYTIME_DETACH, for a moment.
void step_until_detached(counting_worker& worker, std::uint64_t before, micros longest) {
  if (std::getenv("BUSYTIME_DETACH") == nullptr) longest = 1ms;
  for (const stopwatch waiting; detachments() == before && waiting.read() < longest;) {
    worker.step("paused");
    worker.step("paused");
  }
}

/// After a graph was made while CUPTI was gone, tracing resumes two seconds late.
void wait_for_tracing() {
  for (const stopwatch waiting; waiting.read() < 10s; std::this_thread::sleep_for(1ms)) {
    if (busytime::scope{"waiting"}.stop().get().busy) return;
  }
}

class detaching_crew {
 public:
  explicit detaching_crew(std::size_t threads) : workers_(threads) {}

  /// The other threads launch, capture and query while the first detaches and resumes.
  void cycle() {
    together([&](counting_worker& worker, std::size_t index) {
      worker.step("observed");
      if (index == 0) multiply("gemm");
    });
    const std::uint64_t before = detachments();
    busytime::pause();
    std::atomic<bool> resumed{false};
    together([&](counting_worker& worker, std::size_t index) {
      if (index > 0) return disturb(worker, index, resumed);
      multiply("paused");
      step_until_detached(worker, before, 2s);
      multiply("paused");
      if (cycles_ % 400 == 10) worker.rebuild();
      worker.step("paused");
      busytime::resume();
      wait_for_tracing();
      resumed = true;
    });
    ++cycles_;
  }

  [[nodiscard]] bool is_right() const {
    float corner = 0;
    ok(cudaMemcpy(&corner, product_.get(), sizeof corner, cudaMemcpyDeviceToHost));
    return corner == side && std::all_of(workers_.begin(), workers_.end(),
                                         [](const auto& each) { return each.is_right(); });
  }

 private:
  static constexpr int side = 64;

  static memory ones() {
    const std::vector<float> values(std::size_t{side} * side, 1);
    memory made = device_memory(sizeof(float) * values.size());
    ok(cudaMemcpy(made.get(), values.data(), sizeof(float) * values.size(), cudaMemcpyDefault));
    return made;
  }

  template <class Work>
  void together(Work work) {
    std::vector<std::future<void>> others;
    for (std::size_t i = 1; i < workers_.size(); ++i) {
      others.push_back(std::async(std::launch::async, work, std::ref(workers_[i]), i));
    }
    work(workers_[0], 0);
    for (std::future<void>& each : others) each.get();
  }

  void disturb(counting_worker& worker, std::size_t index, const std::atomic<bool>& resumed) const {
    std::minstd_rand random{static_cast<unsigned>(cycles_ * workers_.size() + index)};
    if (random() % 100 == 0) worker.rebuild();
    for (int pause = 100; !resumed; pause = std::min(2 * pause, 20000)) {
      random() % 2 == 0 ? worker.step("paused") : worker.query();
      std::this_thread::sleep_for(static_cast<int>(random() % static_cast<unsigned>(pause)) * 1us);
    }
  }

  void multiply(const char* name) const {
    static const auto square = symbol<int(cudaStream_t, void*, void*, int)>(
        dlopen("libgpu_blas.so", RTLD_NOW), "square_matrix");
    BUSYTIME_SCOPE(name);
    if (square(stream(), ones_.get(), product_.get(), side) != 0)
      throw std::runtime_error{"cuBLAS"};
    ok(cudaStreamSynchronize(stream()));
  }

  std::vector<counting_worker> workers_;
  memory ones_ = ones(), product_ = ones();
  std::size_t cycles_ = 0;
};

/// `cycles` is a multiple of 5.
json detach_in_cycles(std::size_t threads, int cycles) {
  ok(cudaSetDeviceFlags(cudaDeviceScheduleYield));
  busytime::start();
  load_kernels();
  detaching_crew crew{threads};
  json facts = in_fifths([&] {
    for (int i = cycles / 5; i > 0; --i) crew.cycle();
  });
  facts["right"] = crew.is_right();
  facts["last"] = timed_work("last", stream());
  return facts;
}

SCENARIO(detaching_on_1_threads) { return detach_in_cycles(1, std::stoi(argument)); }
SCENARIO(detaching_on_8_threads) { return detach_in_cycles(8, std::stoi(argument)); }

/// Four threads launch graphs without a break for this many seconds, each in its own scopes.
SCENARIO(graphs_on_four_threads) {
  busytime::start();
  load_kernels();
  std::array<counting_worker, 4> workers;
  std::atomic<bool> stops{false};
  std::vector<std::future<void>> threads;
  threads.reserve(workers.size());
  for (counting_worker& each : workers) {
    threads.push_back(std::async(std::launch::async, [&stops, &each] {
      while (!stops) each.step("step");
    }));
  }
  int pauses = 0;
  for (const stopwatch running; running.read() < std::stoi(argument) * 1s; ++pauses) {
    std::this_thread::sleep_for(5ms);
    const std::uint64_t before = detachments();
    busytime::pause();
    for (const stopwatch paused; detachments() == before && paused.read() < 2s;) {
      std::this_thread::sleep_for(1ms);
    }
    busytime::resume();
    wait_for_tracing();
  }
  stops = true;
  for (std::future<void>& each : threads) each.get();
  const auto is_right = [](const counting_worker& each) { return each.is_right(); };
  return {{"pauses", pauses},
          {"right", std::all_of(workers.begin(), workers.end(), is_right)},
          {"last", timed_work("last", stream())}};
}

/// Replays a graph with no scope, then opens the first one while the GPU is still at work.
SCENARIO(first_scope_after_many_graphs) {
  load_kernels();
  const executable replayed = instantiate(capture(stream(), [] { spin(stream(), 1us); }));
  for (int i = 0; i < 1100; ++i) {
    ok(cudaGraphLaunch(replayed.get(), stream()));
    ok(cudaStreamSynchronize(stream()));
  }
  spin(stream(1), 20ms);
  return {{"first", timed_work("first", stream())}};
}

/// The kernel begins "before" the first pause, or "while_detached".
SCENARIO(detaching_beside_persistent_kernel) {
  busytime::start();
  load_kernels();
  std::array<counting_worker, 16> workers;
  gate persistent;
  workers[0].step("observed");
  if (argument == "before") persistent.hold_now(stream());
  busytime::pause();
  step_until_detached(workers[0], 0, 400ms);
  if (argument != "before") persistent.hold_now(stream());
  const std::uint64_t at_start = detachments();
  micros longest_resume{};
  for (int i = 0; i < 3; ++i) {
    const stopwatch resuming;
    busytime::resume();
    longest_resume = std::max(longest_resume, resuming.read());
    workers[0].step("observed");
    busytime::pause();
    for (const stopwatch paused; paused.read() < 150ms;) {
      for (counting_worker& each : workers) each.step("paused");
    }
  }
  busytime::resume();
  const std::uint64_t beside = detachments() - at_start;
  const bool expired = persistent.expired();
  persistent.open();
  ok(cudaDeviceSynchronize());
  wait_for_tracing();
  workers[0].step("afterwards");
  return {{"expired", expired},
          {"beside", beside},
          {"longest_resume_ms", longest_resume / 1ms},
          {"right", workers[0].is_right()}};
}

/// Ten pauses, in a program with a WHILE graph ("loop"), with no scope in its pauses ("bare"), or
/// with a second thread that only queries ("watchdog").
SCENARIO(detaching_without_finalizing) {
  busytime::start();
  load_kernels();
  const executable looping =
      instantiate(argument != "loop" ? capture_spin("head", 50us)
                                     : conditional(cudaGraphCondTypeWhile, true, [](auto handle) {
                                         spin(stream(), 50us);
                                         repeat(stream(), handle, 3);
                                       }));
  if (argument == "watchdog") std::thread{[] { ok(cudaStreamQuery(stream(1))); }}.join();
  for (int i = 0; i < 10; ++i) {
    replay(looping, 1);
    const std::uint64_t before = detachments();
    busytime::pause();
    const auto step = [&] {
      if (argument != "bare") return replay(looping, 1, "paused");
      ok(cudaGraphLaunch(looping.get(), stream()));
      ok(cudaStreamSynchronize(stream()));
    };
    for (const stopwatch waiting; detachments() == before && waiting.read() < 2s;) step();
    step();
    busytime::resume();
  }
  return {{"last", timed_work("last", stream())}};
}

}  // namespace
}  // namespace gpu
