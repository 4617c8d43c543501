// The host's time, for threads whose doings are planted.
#include <busytime/report/write.hpp>

#include "sample_writer.hpp"
#include "support/catch.hpp"
#include "test_analyzer.hpp"

namespace sim {
namespace {

using Catch::Matchers::ContainsSubstring;

class planted_host : public record_writer {
 public:
  void run_at(nanoseconds time, nanoseconds length = ms) {
    now = time;
    launch({}, work_, time + 10 * us, time + length);
  }

  void sample(counter what, nanoseconds from, nanoseconds to, const char* call = nullptr) {
    out.samples.push_back({origin + from, origin + to, static_cast<std::uint64_t>(to - from),
                           thread, call != nullptr ? text(call) : 0, what});
  }

  void block(const char* call, nanoseconds from, nanoseconds to) {
    sample(counter::system_call, from, to, call);
  }

 private:
  work work_ = kernel("kernel");
};

double ms_in(const std::optional<busytime::host_figures>& figures, const char* call) {
  for (const busytime::system_call_time& each : figures.value().system_calls) {
    if (each.name == call) return each.time.count();
  }
  return 0;
}

Approx about(double milliseconds) { return Approx(milliseconds).margin(0.05); }

TEST_CASE_METHOD(planted_host, "a host gap is split by what its own thread did during it") {
  open("step");
  run_at(0, 10 * ms);
  run_at(60 * ms);
  const std::uint64_t ticket = close(close_note::ticket);
  block("poll", 0, 8 * ms);  // hidden by the first kernel
  block("read", 8 * ms, 30 * ms);
  sample(counter::waiting_for_cpu, 30 * ms, 35 * ms);
  sample(counter::computing, 38 * ms, 70 * ms);
  thread = 1;
  block("futex", 0, 70 * ms);
  test_analyzer analysis{with_usage};
  analysis.ingest(next_batch());
  const busytime::report got = analysis.report();
  for (const auto& gaps : {row(got, "step").host_gaps, analysis.measure(ticket).host_gaps}) {
    CHECK(ns(gaps.value().time) == ns(row(got, "step").gap_causes->host));
    CHECK(gaps->computing.count() == about(22));
    CHECK(ns(gaps->waiting_for_cpu) == 5 * ms);
    CHECK(ns(gaps->unknown) == 3 * ms);
    CHECK(gaps->system_calls.size() == 1);
    CHECK(ms_in(gaps, "read") == about(20));
    CHECK(gaps->estimate);
  }
  CHECK(ms_in(got.host_threads, "futex") == 0);
  CHECK(ns(got.host_threads->in_system_calls) == 30 * ms);
}

TEST_CASE_METHOD(planted_host, "a program without scopes has its host gaps split") {
  for (nanoseconds step = 0; step < 400 * ms; step += 100 * ms) {
    run_at(step, 10 * ms);
    block("poll", step, step + 10 * ms);
    block("read", step + 10 * ms, step + 70 * ms);
    sample(counter::computing, step + 70 * ms, step + 100 * ms);
  }
  const busytime::report got = analyze(*this, with_usage);
  const auto& gaps = row(got, "(unscoped)").host_gaps;
  CHECK(ms_in(gaps, "read") == about(3 * 60));
  CHECK(gaps->computing.count() == about(3 * 30));
  CHECK(gaps->alone == Approx(89.0 / 90).margin(0.001));
  CHECK_FALSE(gaps->estimate);
  CHECK_THAT(busytime::to_text(got),
             ContainsSubstring("in read 180 ms") && !ContainsSubstring("host gaps: nothing"));
}

TEST_CASE_METHOD(planted_host, "a gap between calls is unscoped where no scope was open") {
  open("step");
  run_at(0);
  run_at(11 * ms);
  now = 20 * ms;
  close();
  now = 50 * ms;
  open("step");
  run_at(60 * ms);
  close();
  block("futex", 0, 20 * ms);
  block("read", 20 * ms, 50 * ms);
  block("write", 50 * ms, 70 * ms);
  const busytime::report got = analyze(*this, with_usage);
  CHECK(row(got, "step").host_gaps.value().time.count() == about(10));
  CHECK(row(got, "(unscoped)").host_gaps.value().time.count() == about(30));
  CHECK(ms_in(row(got, "(unscoped)").host_gaps, "read") == about(30));
}

TEST_CASE_METHOD(planted_host, "a thread that waits for its turn to launch does not count") {
  // As in PyTorch, where the backward pass has a thread of its own.
  test_analyzer analysis{with_usage};
  const std::uint32_t interval = analysis.open_interval();
  double read_in_intervals = 0, gaps_in_intervals = 0;
  const auto add_interval = [&](bool last) {
    const busytime::report part = analysis.next_interval(interval, last);
    if (part.host_threads) read_in_intervals += ms_in(part.host_threads, "read");
    for (const busytime::scope_row& each : part.scopes) {
      if (each.host_gaps) gaps_in_intervals += ms_in(each.host_gaps, "read");
    }
  };
  for (nanoseconds step = 0; step < 400 * ms; step += 100 * ms) {
    thread = 0;
    block("read", step, step + 80 * ms);
    run_at(step + 80 * ms);
    block("futex", step + 80 * ms, step + 100 * ms);
    thread = 1;
    block("futex", step, step + 80 * ms);
    sample(counter::computing, step + 80 * ms, step + 100 * ms);
    run_at(step + 100 * ms - 100 * us, 50 * us);
    analysis.ingest(next_batch());
    add_interval(false);
  }
  add_interval(true);
  const busytime::report got = analysis.report();
  CHECK(got.host_threads.value().time.count() == about(400));
  CHECK(ms_in(got.host_threads, "read") == about(320));
  CHECK(ms_in(got.host_threads, "futex") < 1);
  CHECK(ms_in(row(got, "(unscoped)").host_gaps, "read") == about(240));
  CHECK(read_in_intervals == about(320));
  CHECK(gaps_in_intervals == about(240));
}

TEST_CASE_METHOD(planted_host, "a gap with more states than are kept one by one is still split") {
  constexpr nanoseconds length = 30000 * ms;
  run_at(0, 20 * us);
  for (nanoseconds time = 0; time < length; time += 3 * ms) {
    block("read", time, time + ms);
    sample(counter::computing, time + ms, time + 3 * ms);
  }
  run_at(length);
  const busytime::report got = analyze(*this, with_usage);
  for (const auto& figures : {row(got, "(unscoped)").host_gaps, got.host_threads}) {
    CHECK(ms_in(figures, "read") == Approx(10000).epsilon(0.02));
    CHECK(figures->computing.count() == Approx(20000).epsilon(0.02));
  }
}

}  // namespace
}  // namespace sim
