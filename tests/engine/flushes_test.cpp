// A flush and another thread's launch keep apart, and neither holds the other up for good.
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <array>
#include <atomic>
#include <future>
#include <thread>

#include "rig.hpp"

namespace rig {
namespace {

std::atomic<bool> is_in_call{false}, may_return{false};

/// Runs `inside` in an API call of another thread, and returns once it has set `is_in_call`.
std::future<void> begin_call(void (*inside)()) {
  std::future<void> call = std::async(std::launch::async, [inside] { fake::free(0, inside); });
  while (!is_in_call) std::this_thread::yield();
  return call;
}

busytime::ticket ticket_of_kernel() {
  busytime::scope call{"timed"};
  fake::kernel({5us});
  return call.stop();
}

void sleep_in_call() {
  for (is_in_call = true; !may_return;) std::this_thread::sleep_for(10ms);
}

void spin_in_call() {
  for (is_in_call = true; !may_return;) continue;
}

std::array<int, 2> begun{}, release{};

/// The parent of a vfork neither runs nor sleeps interruptibly, like a thread without a CPU.
void stall_in_call() {
  is_in_call = true;
  const long child = syscall(SYS_clone, CLONE_VFORK | SIGCHLD, nullptr, nullptr, nullptr, nullptr);
  if (child == 0) {
    char byte = 0;
    syscall(SYS_close, release[1]);
    syscall(SYS_write, begun[1], &byte, 1);
    syscall(SYS_read, release[0], &byte, 1);
    syscall(SYS_exit, 0);
  }
  waitpid(static_cast<pid_t>(child), nullptr, 0);
}

}  // namespace

TEST_CASE("results come beside a thread that is blocked in a call", "[proc]") {
  if (ran_for_each(fake_gpu(), "BLOCKED", {"sleeping", "spinning"})) return;
  busytime::start();
  fake::initialize();
  const std::future<void> call =
      begin_call(variable("BLOCKED") == "sleeping" ? sleep_in_call : spin_in_call);
  const busytime::measurement result = ticket_of_kernel().get();
  may_return = true;
  CHECK(result.complete);
  CHECK(ns(result.busy) == 5000);
}

TEST_CASE("a synchronise flushes only if no other thread is in a call", "[proc]") {
  if (ran_in_child(fake_gpu())) return;
  busytime::start();
  fake::initialize();
  fake::hold_buffers(true);
  fake::kernel({});
  const std::future<void> call = begin_call(sleep_in_call);
  fake::call("cuEventSynchronize");
  CHECK(fake::flushes_on_this_thread() == 0);
  may_return = true;
  call.wait();
  // One of the worker's flushes may be in the way.
  for (int i = 0; i < 100 && fake::flushes_on_this_thread() == 0; ++i) {
    fake::call("cuEventSynchronize");
    std::this_thread::sleep_for(3ms);
  }
  CHECK(fake::flushes_on_this_thread() == 1);
  fake::hold_buffers(false);
}

TEST_CASE("a pending cancellation survives a flush beside a blocked call", "[proc]") {
  if (ran_in_child(fake_gpu())) return;
  busytime::start();
  fake::initialize();
  const std::future<void> call = begin_call(sleep_in_call);
  bool is_complete = false;
  std::thread{[&] {
    const busytime::ticket ticket = ticket_of_kernel();
    pthread_cancel(pthread_self());
    is_complete = ticket.get().complete;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
  }}.join();
  may_return = true;
  CHECK(is_complete);
}

TEST_CASE("a thread that is stalled in a call puts a flush off, but not for good", "[forks]") {
  if (sanitized) support::skip("the sanitizers do not support a fork beside threads");
  if (ran_in_child(fake_gpu())) return;
  busytime::start();
  fake::initialize();
  REQUIRE((pipe(begun.data()) == 0 && pipe(release.data()) == 0));
  const std::future<void> call = begin_call(stall_in_call);
  char byte = 0;
  REQUIRE(read(begun[0], &byte, 1) == 1);
  const busytime::ticket ticket = ticket_of_kernel();
  for (int i = 0; i < 3; ++i) static_cast<void>(ticket.try_get());
  CHECK(fake::flushes_on_this_thread() == 0);
  CHECK(row(busytime::snapshot(), "timed").operations == 1);
  CHECK(ns(ticket_of_kernel().get().busy) == 5000);
  close(release[1]);
}

TEST_CASE("a launch waits for a flush, but not for one that waits for the launch") {
  if (ran_in_child(fake_gpu())) return;
  busytime::start();
  static std::atomic<std::chrono::steady_clock::time_point> launched{};
  const auto asked = std::chrono::steady_clock::now();
  fake::in_next_flush([] {
    std::thread{[] { fake::kernel({}); }}.join();
    launched = std::chrono::steady_clock::now();
  });
  CHECK(ticket_of_kernel().get().complete);
  CHECK(launched.load() - asked >= 20ms);
  CHECK(row(busytime::collect(), "(unscoped)").operations == 1);
}

TEST_CASE("a record that a flush has cut off is counted, and its buffer is not used again") {
  if (ran_in_child(fake_gpu())) return;
  busytime::start();
  fake::spoil_next_buffer();
  std::thread{[] { fake::kernel({}); }}.join();
  static_cast<void>(busytime::collect());
  for (int i = 0; i < 50; ++i) static_cast<void>(ticket_of_kernel().get());
  const busytime::report report = busytime::collect();
  CHECK(report.lost.dropped == 1);
  CHECK_FALSE(report.complete);
  CHECK_FALSE(fake::was_spoilt_buffer_reused());
}

}  // namespace rig
