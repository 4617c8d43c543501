#include <deque>

#include "../rig/plants.hpp"
#include "fixture.hpp"

namespace gpu {
namespace {

busytime::ticket launch_step(micros length, cudaStream_t on = stream()) {
  busytime::scope step{"step", on};
  spin(on, length, "step");
  return step.stop();
}

/// Asks only through try_get, for up to a second.
std::optional<busytime::measurement> poll(const busytime::ticket& ticket) {
  const stopwatch waited;
  std::optional<busytime::measurement> m;
  while (!(m = ticket.try_get()) && waited.read() < 1s) std::this_thread::yield();
  return m;
}

TEST_CASE_METHOD(traced, "try_get delivers each step soon after it ends",
                 "[tickets][own_buffers]") {
  needs_buffers_per_thread();
  const std::size_t ahead = GENERATE(3U, 40U);
  constexpr std::size_t steps = 80;
  std::deque<busytime::ticket> tickets;
  std::vector<event> ends;
  std::vector<double> busy;
  std::vector<double> steps_late;
  std::size_t ended = 0;
  const stopwatch running;
  while (busy.size() < steps && running.read() < 3s) {
    while (ended < ends.size() && cudaEventQuery(ends[ended].get()) == cudaSuccess) ++ended;
    cudaGetLastError();
    if (ends.size() < ended + ahead && ends.size() < 3 * steps) {
      tickets.push_back(launch_step(2ms));
      ends.push_back(record(stream()));
    }
    if (tickets.empty()) continue;
    if (const std::optional<busytime::measurement> m = tickets.front().try_get()) {
      busy.push_back(us(m->busy));
      steps_late.push_back(static_cast<double>(ended) - static_cast<double>(busy.size()));
      tickets.pop_front();
    }
  }
  const truth real = take_truth();
  CAPTURE(ahead, steps_late);
  REQUIRE(busy.size() == steps);
  CHECK(median(steps_late) <= 1);
  for (std::size_t i = 0; i < steps; ++i) CHECK(busy[i] == near(real.at(i).busy(), 1));
  CHECK(us(real.gaps()) < 0.1 * us(real.busy()));  // reading did not starve the GPU
}

TEST_CASE_METHOD(traced, "finished steps are delivered while later ones are stuck",
                 "[tickets][own_buffers]") {
  needs_buffers_per_thread();
  gate start;
  gate closed;
  start.hold_now(stream());
  std::vector<busytime::ticket> tickets;
  for (int i = 0; i < 50; ++i) {
    if (i == 10) closed.hold(stream());
    tickets.push_back(launch_step(100us));
  }
  start.open();
  std::size_t delivered = 0;
  while (delivered < 10 && poll(tickets[delivered])) ++delivered;
  CHECK(delivered == 10);
  CHECK_FALSE(tickets[10].try_get());
  CHECK_FALSE(tickets[49].get_for(20ms));
  closed.open();
  CHECK(tickets[49].get().complete);
  CHECK_FALSE(closed.expired());
  const busytime::report report = whole_report();
  check_row(report, "step", 50, take_truth());
}

TEST_CASE_METHOD(traced, "a ticket does not wait for another thread's streams",
                 "[tickets][own_buffers]") {
  needs_buffers_per_thread();
  gate closed;
  start_bystander(closed);
  const busytime::measurement m = launch_step(1ms).get();
  const std::optional<busytime::measurement> polled = poll(launch_step(1ms));
  CHECK_FALSE(closed.expired());
  closed.open();
  INFO(describe(m));
  CHECK(m.complete);
  CHECK(us(m.busy) == near(take_truth().of("step").at(0).busy(), 1));
  CHECK(polled.has_value());
}

TEST_CASE_METHOD(traced, "get comes back from behind this thread's persistent kernel",
                 "[tickets]") {
  set_timeout(200ms);
  gate closed;
  closed.hold_now(stream(1));
  const busytime::ticket ticket = launch_step(1ms);
  const busytime::measurement early = ticket.get();
  CHECK_FALSE(closed.expired());
  closed.open();
  set_timeout(2s);
  const busytime::measurement late = ticket.get();
  const truth real = take_truth();
  INFO("early: " << describe(early) << "\nlate: " << describe(late));
  CHECK(us(early.elapsed) >= 0.995 * us(real.busy()));
  CHECK(us(early.host) > 0);
  if (early.complete) {  // CUPTI did not withhold the record
    CHECK(us(early.busy) == near(real.busy(), 1));
  } else {
    CHECK_FALSE(early.busy);
    CHECK_FALSE(early.reason.empty());
  }
  CHECK(late.complete);
  CHECK(us(late.busy) == near(real.busy(), 1));
  CHECK(ns(late.elapsed) == ns(early.elapsed));
}

TEST_CASE_METHOD(traced, "get gives up on unfinished work, and succeeds later", "[tickets]") {
  set_timeout(100ms);
  gate closed;
  busytime::scope call{"stuck", stream()};
  closed.hold_now(stream(), "stuck");
  const busytime::ticket ticket = call.stop();
  const stopwatch waited;
  const busytime::measurement early = ticket.get();
  CHECK(us(waited.read()) >= 99000);
  CHECK_FALSE(closed.expired());
  closed.open();
  set_timeout(2s);
  const busytime::measurement late = ticket.get();
  INFO("early: " << describe(early) << "\nlate: " << describe(late));
  CHECK_FALSE(early.complete);
  CHECK_FALSE(early.busy);
  CHECK_FALSE(early.elapsed);
  CHECK_FALSE(early.reason.empty());
  CHECK(late.complete);
  CHECK(us(late.busy) == near(take_truth().busy(), 1));
}

TEST_CASE_METHOD(traced, "any thread may read a ticket, any number of times", "[tickets]") {
  const busytime::ticket ticket = launch_step(5ms);
  std::vector<std::future<busytime::measurement>> readers(4);
  for (auto& each : readers) each = std::async(std::launch::async, [&] { return ticket.get(); });
  const truth real = take_truth();
  for (auto& each : readers) {
    const busytime::measurement m = each.get();
    CHECK(us(m.busy) == near(real.busy(), 1));
    CHECK(ns(m.elapsed) == ns(ticket.get().elapsed));
  }
}

TEST_CASE_METHOD(traced, "snapshots neither wait for a running kernel nor lose it", "[reading]") {
  gate closed;
  {
    BUSYTIME_SCOPE("running");
    closed.hold_now(stream(), "running");
  }
  for (int i = 0; i < 20; ++i) {
    CHECK(busytime::snapshot().lost.pending == 1);
    std::this_thread::sleep_for(1ms);
  }
  CHECK_FALSE(busytime::collect(20ms).complete);
  CHECK_FALSE(closed.expired());
  closed.open();
  const busytime::report report = whole_report();
  check_row(report, "running", 1, take_truth());
}

TEST_CASE_METHOD(traced, "reset drops finished work and work in flight", "[reading]") {
  static_cast<void>(launch_step(1ms).get());
  gate closed;
  {
    BUSYTIME_SCOPE("in flight");
    closed.hold_now(stream());
  }
  {
    BUSYTIME_SCOPE("open");
    spin(stream(), 1ms);
    busytime::reset();
    spin(stream(), 300us, "kept");
  }
  closed.open();
  const busytime::report report = whole_report();
  CHECK_FALSE(closed.expired());
  check_row(report, "open", 1, take_truth().of("kept"));
  CHECK(operations(report, "step") == 0);
  CHECK(operations(report, "in flight") == 0);
  CHECK(operations(report, "(unscoped)") == 0);
}

TEST_CASE_METHOD(traced, "nothing is gathered between pause and resume", "[reading]") {
  const auto step = [](const char* label) {
    BUSYTIME_SCOPE("step");
    spin(stream(), 2ms, label);
  };
  step("seen");
  busytime::pause();
  for (int i = 0; i < 5; ++i) step("unseen");
  ok(cudaStreamSynchronize(stream()));
  busytime::resume();
  step("seen");
  const busytime::report report = whole_report();
  check_row(report, "step", 2, take_truth().of("seen"));
  CHECK(operations(report, "(unscoped)") == 0);
  CHECK(us(report.wall - report.observed) >= 9000);
}

TEST_CASE_METHOD(traced, "the program's CUDA error is not cleared", "[errors]") {
  busytime::scope call{"step", stream()};
  spin(stream(), 1ms);
  const cudaError_t planted = cudaSetDevice(-1);
  CHECK(planted != cudaSuccess);
  const busytime::ticket ticket = call.stop();
  { BUSYTIME_SCOPE("empty", stream()); }
  busytime::name_stream(stream(1), "side");
  CHECK(ticket.get().complete);
  whole_report();
  busytime::reset();
  CHECK(cudaGetLastError() == planted);
}

TEST_CASE_METHOD(traced, "busytime's own failed calls leave no CUDA error", "[errors]") {
  gate closed;
  closed.hold_now(stream());
  const busytime::ticket ticket = launch_step(10us);
  CHECK_FALSE(ticket.try_get());  // its events are not ready
  static_cast<void>(busytime::snapshot());
  CHECK(cudaGetLastError() == cudaSuccess);
  closed.open();
  CHECK(ticket.get().complete);
  CHECK(cudaGetLastError() == cudaSuccess);
}

}  // namespace
}  // namespace gpu
