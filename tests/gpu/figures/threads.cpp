#include <cuda.h>

#include "../rig/plants.hpp"
#include "fixture.hpp"
#include "support/warnings.hpp"

namespace gpu {
namespace {

constexpr std::size_t calls_per_thread = 200;

/// Launches from 8 threads, and calls `check` with the report and each one's index, name and truth.
template <class Check>
void check_8_threads(Check check) {
  launch_from_threads(8, calls_per_thread);
  const busytime::report report = whole_report();
  const truth real = take_truth();
  for (std::size_t i = 0; i < 8; ++i) {
    const std::string name = "thread " + std::to_string(i);
    check(report, i, name, real.of(name));
  }
  CHECK(operations(report, "(unscoped)") == 0);
}

TEST_CASE_METHOD(traced, "each of 8 threads has exactly its own operations", "[threads]") {
  check_8_threads([](const auto& report, std::size_t i, const auto& name, const truth& real) {
    const busytime::scope_row found = row(report, name);
    CHECK(found.calls == calls_per_thread);
    CHECK(found.operations == real.count());
    CHECK(operations(report, name + "/inner") == calls_per_thread * i);
    CHECK(found.streams.size() == 1);
    CHECK(ns(found.busy) + ns(found.gaps) == ns(found.span));
  });
}

TEST_CASE_METHOD(traced, "each of 8 threads has its own busy time, or is marked",
                 "[threads][many_streams]") {
  check_8_threads([](const auto& report, std::size_t, const auto& name, const truth& real) {
    const busytime::scope_row found = row(report, name);
    const double excess_per_kernel =
        (us(found.busy) - us(micros{real.busy()})) / static_cast<double>(real.count());
    WARN(name << " reads " << excess_per_kernel << " us long per kernel");
    CHECK(excess_per_kernel > 0);
    if (uses_pinned_memory()) {
      // The mark promises "several us". On an H100 the worst thread reads up to 5.3 us long.
      CHECK_THAT(found.reason, has("too long by several us per kernel"));
      CHECK(excess_per_kernel < 10);
    } else {
      CHECK(found.reason.empty());
      check_row(report, name, calls_per_thread, real);
    }
  });
}

TEST_CASE_METHOD(traced, "a worker's launches are adopted, or else unscoped", "[threads]") {
  {
    BUSYTIME_SCOPE("caller");
    std::thread{[scopes = busytime::current()] {
      spin(stream(), 100us, "stray");
      {
        const busytime::adopt adopted{scopes};
        spin(stream(), 200us, "adopted");
        BUSYTIME_SCOPE("task");
        spin(stream(), 400us, "task");
      }
      spin(stream(), 100us, "stray");
    }}.join();
  }
  const busytime::report report = whole_report();
  const truth real = take_truth();
  check_row(report, "caller", 1, real.of("adopted", "task"));
  check_row(report, "caller/task", 1, real.of("task"));
  check_row(report, "(unscoped)", 0, real.of("stray"));
}

TEST_CASE_METHOD(traced, "a call stays open while it is adopted", "[threads]") {
  std::promise<void> taken;
  std::promise<void> closed;
  busytime::scope call{"caller"};
  std::thread worker{[&, scopes = busytime::current()] {
    const busytime::adopt adopted{scopes};
    taken.set_value();
    closed.get_future().wait();
    spin(stream(), 500us, "late");
  }};
  taken.get_future().wait();
  const busytime::ticket ticket = call.stop();
  CHECK_FALSE(ticket.get_for(20ms));
  closed.set_value();
  worker.join();
  const busytime::measurement m = ticket.get();
  INFO(describe(m));
  CHECK(m.complete);
  CHECK(us(m.busy) == near(take_truth().busy(), 1));
}

TEST_CASE_METHOD(traced, "OpenMP threads adopt the scopes around the region", "[threads]") {
  for (int step = 0; step < 3; ++step) {
    BUSYTIME_SCOPE("region");
    const busytime::token scopes = busytime::current();
#pragma omp parallel for num_threads(4)
    for (int i = 0; i < 16; ++i) {
      const busytime::adopt adopted{scopes};
      BUSYTIME_SCOPE("item");
      spin(stream(), 50us, "item");
    }
  }
  const busytime::report report = whole_report();
  const truth real = take_truth();
  CHECK(real.count() == 48);
  check_row(report, "region", 3, real);
  check_row(report, "region/item", 48, real);
}

TEST_CASE_METHOD(traced, "work outlives the thread that launched it", "[threads][lifecycle]") {
  gate start;
  start.hold_now(stream());
  for (int i = 0; i < 50; ++i) {
    std::thread{[] {
      BUSYTIME_SCOPE("short-lived", stream());
      spin(stream(), 20us, "short-lived");
    }}.join();
  }
  std::thread{[] {
    busytime::push("never popped");
    spin(stream(), 20us, "never popped");
  }}.join();
  start.open();
  const busytime::report report = whole_report();
  const truth real = take_truth();
  CHECK_FALSE(start.expired());
  check_row(report, "short-lived", 50, real.of("short-lived"));
  check_row(report, "never popped", 1, real.of("never popped"));
  CHECK(row(report, "short-lived").elapsed_calls == 32);  // the most that are queued
}

TEST_CASE_METHOD(traced, "a thread keeps its current context, or none", "[threads][lifecycle]") {
  const auto current_context = [] {
    CUcontext context = nullptr;
    driver<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent")(&context);
    return context;
  };
  const auto context_after_timing = [&] {
    busytime::scope call{"timed", stream()};
    static_cast<void>(call.stop().get());
    static_cast<void>(busytime::collect());
    return current_context();
  };
  CUcontext before = current_context();
  CHECK(before != nullptr);
  CHECK(context_after_timing() == before);
  CHECK(std::async(std::launch::async, context_after_timing).get() == nullptr);
}

}  // namespace
}  // namespace gpu
