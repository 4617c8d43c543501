// The host's time: readings of real threads, and what is made of made-up ones.
#include <sys/resource.h>
#include <busytime/detail/capture/samplers/host/system_calls.hpp>
#include <busytime/detail/capture/samplers/host/thread_history.hpp>
#include <filesystem>
#include <future>
#include <map>
#include <set>

#include "sampled_run.hpp"
#include "support/skip.hpp"

namespace rig {
namespace {

namespace detail = busytime::detail;

/// Plays a thread that is read once per millisecond, under a scheduler that ticks every 4 ms.
class played_thread {
 public:
  void compute(int ms) { run(ms, &detail::thread_reading::in_user_mode); }
  void run_in_kernel(int ms) { run(ms, &detail::thread_reading::in_kernel); }

  /// The call ends in its last millisecond.
  void read_cached(int ms, std::int64_t bytes) {
    run_in_kernel(ms - 1);
    state_.reads = {state_.reads.bytes + bytes, state_.reads.calls + 1};
    run_in_kernel(1);
  }

  void block(int ms, long call) {
    for (int i = 0; i < ms; ++i) read(call);
  }

  /// It gets a CPU anew in each millisecond, after it has waited and slept for these parts of it.
  void share_cpu(int ms, int waiting_us, int sleeping_us) {
    for (int i = 0; i < ms; ++i) {
      state_.on_cpu += (1000 - waiting_us - sleeping_us) * detail::microsecond;
      state_.queued += waiting_us * detail::microsecond;
      ++state_.time_slices;
      read(detail::thread_reading::runnable);
    }
  }

  void sleep_unwatched(int ms, long call) {
    state_.time += (ms - 1) * detail::millisecond;
    read(call, true);
  }

  /// Milliseconds by name.
  std::map<std::string, std::int64_t> totals() {
    drain(true);
    return totals_;
  }

  [[nodiscard]] std::int64_t undelivered_ms() const {
    return (state_.time - delivered_) / detail::millisecond;
  }

 private:
  void run(int ms, detail::nanoseconds detail::thread_reading::*mode) {
    for (int i = 0; i < ms; ++i) {
      state_.on_cpu += detail::millisecond;
      if (state_.time / detail::millisecond % 4 == 0) state_.*mode += 4 * detail::millisecond;
      read(detail::thread_reading::runnable);
    }
  }

  void read(long call, bool is_late = false) {
    state_.time += detail::millisecond;
    state_.blocked_in = call;
    history_.add(state_, is_late);
    drain(false);
  }

  void drain(bool all) {
    delivered_ = history_.drain(all, [&](const detail::thread_history::stretch& span) {
      if (span.start < delivered_) FAIL("a stretch begins before what was delivered");
      delivered_ = span.end;
      const bool is_call = span.what == detail::counter::system_call;
      totals_[is_call ? detail::system_call_name(span.system_call)
                      : detail::counter_words.at(static_cast<std::size_t>(span.what))] +=
          (span.end - span.start) / detail::millisecond;
    });
  }

  detail::thread_reading state_;
  detail::thread_history history_{state_};
  detail::nanoseconds delivered_ = 0;
  std::map<std::string, std::int64_t> totals_;
};

using named_times = std::map<std::string, std::int64_t>;

}  // namespace

TEST_CASE("a thread's time goes to computing, waiting for a CPU, or the call that blocks it") {
  played_thread thread;
  thread.compute(20);
  thread.block(30, SYS_futex);
  thread.block(7, detail::thread_reading::runnable);
  thread.block(5, -1);
  thread.block(3, 9999);
  CHECK(thread.totals() == named_times{{"computing", 20},
                                       {"futex", 30},
                                       {"waiting_for_cpu", 7},
                                       {"page fault", 5},
                                       {"system call 9999", 3}});
}

TEST_CASE(
    "a shared CPU is split by the scheduler's counts, and brief sleeps are not waits for it") {
  played_thread shared, sleepy;
  shared.share_cpu(100, 250, 0);
  sleepy.share_cpu(100, 0, 500);
  CHECK(shared.totals() == named_times{{"computing", 75}, {"waiting_for_cpu", 25}});
  CHECK(sleepy.totals() == named_times{{"computing", 100}});
}

TEST_CASE("a read that never blocks is named, wherever the ticks fall") {
  played_thread thread;
  thread.compute(20 + GENERATE(0, 1, 2, 3));
  thread.read_cached(20, 100'000'000);
  thread.compute(20);
  const std::int64_t named = thread.totals()["read"];
  CHECK((named >= 17 && named <= 22));
}

TEST_CASE("a small read does not take the blame for other time in the kernel") {
  played_thread thread;
  thread.run_in_kernel(20);
  thread.read_cached(1, 4096);
  thread.compute(20);
  CHECK(thread.totals() == named_times{{"computing", 41}});
}

TEST_CASE("a call that blocks again and again keeps its time in the kernel") {
  played_thread thread;
  thread.block(1, SYS_fsync);
  for (int i = 0; i < 10; ++i) {
    thread.run_in_kernel(7);
    thread.block(1, SYS_fsync);
  }
  CHECK(thread.totals()["fsync"] >= 78);
}

TEST_CASE("time in the kernel is held back for a second at most") {
  played_thread thread;
  thread.run_in_kernel(3000);
  CHECK(thread.undelivered_ms() <= 1001);
}

TEST_CASE("time that nobody watched is named only if the thread did not run") {
  played_thread thread;
  thread.compute(8);
  thread.sleep_unwatched(50, SYS_futex);
  thread.sleep_unwatched(30, SYS_futex);
  CHECK(thread.totals() == named_times{{"computing", 8}, {"futex", 30}});
}

TEST_CASE("a probe finds the call that blocks a real thread, and loses one that has ended",
          "[proc]") {
  if (access("/proc/self/syscall", R_OK) != 0) support::skip("this kernel has no /proc/*/syscall");
  std::promise<int> id;
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  std::thread reader{[&] {
    id.set_value(detail::thread_id());
    for (char byte = 0; read(ends[0], &byte, 1) == 1;) {
    }
  }};
  detail::thread_probe probe{id.get_future().get()};
  detail::thread_reading state;
  const auto patience = std::chrono::steady_clock::now() + 30s;
  const auto is_patient = [&] { return std::chrono::steady_clock::now() < patience; };
  while (probe.read(state) && state.blocked_in != SYS_read && is_patient()) detail::yield();
  CHECK(detail::system_call_name(state.blocked_in) == "read");
  CHECK(state.on_cpu > 0);
  close(ends[1]);
  reader.join();
  close(ends[0]);
  while (probe.read(state) && is_patient()) detail::yield();
  CHECK_FALSE(probe.read(state));
}

TEST_CASE("without file descriptors, only the host's time goes", "[forks]") {
  if (sanitized) support::skip("the sanitizers need file descriptors of their own");
  if (ran_in_child(sampled_gpu())) return;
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

TEST_CASE("a program without scopes has its sleeps named, and not its idle thread", "[proc]") {
  if (ran_in_child(sampled_gpu({"BUSYTIME_HOST=1"}))) return;
  busytime::start();
  std::promise<void> launched, end;
  std::thread idle{[&] {
    fake::kernel({});
    launched.set_value();
    end.get_future().wait();
  }};
  launched.get_future().wait();
  const auto began = std::chrono::steady_clock::now();
  for (int step = 0; step < 10; ++step) {
    std::this_thread::sleep_for(50ms);
    fake::kernel({});
  }
  const busytime::duration slept = std::chrono::steady_clock::now() - began;
  const busytime::report report = busytime::collect();
  end.set_value();
  idle.join();
  for (const auto& figures : {row(report, "(unscoped)").host_gaps, report.host_threads}) {
    const busytime::system_call_time& longest = figures.value().system_calls.at(0);
    CHECK_THAT(longest.name, ContainsSubstring("nanosleep"));
    CHECK(longest.time > 0.6 * slept);
    CHECK(longest.time > 0.6 * figures->time);
  }
}

TEST_CASE("a pool of idle threads does not keep a working one from being sampled", "[proc]") {
  if (ran_in_child(sampled_gpu())) return;
  constexpr std::size_t idle_threads = 40;
  sampled_run run;
  run.work();
  std::promise<void> wake;
  const std::shared_future<void> woken = wake.get_future();
  std::atomic<bool> ended{false};
  std::vector<std::thread> pool(idle_threads);
  for (std::thread& each : pool) {
    each = std::thread{[&, woken] {
      fake::kernel({});
      woken.wait();
      while (!ended) std::this_thread::sleep_for(20ms);
    }};
  }
  const auto calls_by_thread = [&] {
    std::map<std::uint32_t, std::set<std::uint32_t>> calls;
    for (const sample_record& each : run.of(counter::system_call)) {
      calls[each.subject].insert(each.text);
    }
    return calls;
  };
  CHECK(run.work_until([&] { return calls_by_thread().size() == idle_threads + 1; }));
  const auto asleep = calls_by_thread();
  wake.set_value();
  // Those that wake are followed into their next system call.
  CHECK(comes_true([&] {
    run.read();
    auto awake = calls_by_thread();
    return std::count_if(asleep.begin(), asleep.end(),
                         [&](const auto& each) { return awake[each.first] != each.second; }) >= 20;
  }));
  ended = true;
  for (std::thread& each : pool) each.join();
}

}  // namespace rig
