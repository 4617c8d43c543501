// Other processes' time slices, against a GPU that is simulated microsecond by microsecond.
#include <busytime/replay.hpp>
#include <random>

#include "long_run.hpp"
#include "support/catch.hpp"

namespace sim {
namespace {

using busytime::idle_cause;
using Catch::Matchers::ContainsSubstring;

/// Runs this process and another in turn.
class sliced_gpu {
 public:
  sliced_gpu(std::mt19937& random, nanoseconds length) {
    for (bool ours = false; static_cast<nanoseconds>(is_ours_.size()) * us < length; ours = !ours) {
      is_ours_.insert(is_ours_.end(), 1000 + random() % 2000, ours);
    }
  }

  [[nodiscard]] bool is_ours(nanoseconds time) const {
    return is_ours_.at(static_cast<std::size_t>(time / us));
  }

  [[nodiscard]] nanoseconds first_ours(nanoseconds time) const {
    while (!is_ours(time)) time += us;
    return time;
  }

  [[nodiscard]] nanoseconds end_of(nanoseconds start, nanoseconds work) const {
    for (; work > 0; start += us) work -= is_ours(start) ? us : 0;
    return start;
  }

  void record(batch& into, nanoseconds lag) const {
    into.switches.push_back({origin + lag, 0, 1, false});
    for (std::size_t i = 1; i < is_ours_.size(); ++i) {
      if (is_ours_[i] == is_ours_[i - 1]) continue;
      into.switches.push_back({origin + static_cast<nanoseconds>(i) * us + lag, 0, 1, is_ours_[i]});
    }
  }

 private:
  std::vector<bool> is_ours_;
};

nanoseconds idle_for(const busytime::report& in, idle_cause cause) {
  nanoseconds sum = 0;
  for (const busytime::idle_time& each : in.devices.at(0).account.value().idle_by) {
    if (each.cause == cause) sum += ns(each.time);
  }
  return sum;
}

TEST_CASE("busy time is what the kernels executed, whatever the offset of the switches' clock") {
  const unsigned seed = GENERATE(range(1U, 9U));
  const nanoseconds lag = GENERATE(0, 161 * us, 480 * us, -300 * us);
  CAPTURE(seed, lag);
  std::mt19937 random{seed};
  const sliced_gpu gpu{random, 400 * ms};
  record_writer program;
  program.note(tracing_began_note{tracing_began_note::switches});
  const record_writer::work kernel = program.kernel("kernel");
  program.open("call");
  std::vector<bool> covered(400 * ms / us);
  nanoseconds sum = 0, first = never, last = 0;
  for (const std::uint32_t id : {1U, 2U, 3U}) {
    nanoseconds time = 500 * us;
    for (int i = 0; i < 30; ++i) {
      const nanoseconds work =
          static_cast<nanoseconds>(1 + random() % (i % 3 == 0 ? 5000 : 100)) * us;
      const nanoseconds start = gpu.first_ours(time), end = gpu.end_of(start, work);
      program.launch({id}, kernel, start, end);
      std::fill(covered.begin() + start / us, covered.begin() + end / us, true);
      sum += work;
      first = std::min(first, start);
      last = std::max(last, end);
      time = end + static_cast<nanoseconds>(random() % 1500) * us;
    }
  }
  const std::uint64_t ticket = program.close(close_note::ticket);
  gpu.record(program.out, lag);
  nanoseconds busy = 0, preempted = 0, away_in_gaps = 0;
  for (nanoseconds time = first; time < last; time += us) {
    const bool runs = covered[static_cast<std::size_t>(time / us)];
    if (gpu.is_ours(time)) {
      busy += runs ? us : 0;
    } else {
      (runs ? preempted : away_in_gaps) += us;
    }
  }

  test_analyzer analysis;
  analysis.ingest(program.next_batch());
  const busytime::report got = analysis.report();
  CHECK(got.complete);
  const busytime::measurement call = analysis.measure(ticket);
  for (const busytime::figures* found :
       std::initializer_list<const busytime::figures*>{&call, &row(got, "call")}) {
    CHECK(ns(found->busy) == busy);
    CHECK(ns(found->self_busy) == busy);
    CHECK(ns(found->sum) == sum);
    CHECK(ns(found->preempted) == preempted);
    CHECK(ns(found->span) == last - first);
    CHECK(ns(found->gaps) == last - first - busy - preempted);
    CHECK(ns(found->gap_causes.value().other_process) == away_in_gaps);
    CHECK(ns(found->gap_causes.value().total()) == ns(found->gaps));
  }
  CHECK(ns(got.kernels.at(0).sum) == sum);
  CHECK(ns(got.devices.at(0).busy) == busy);
  CHECK(ns(got.devices.at(0).account.value().idle) == last - first - busy);
  CHECK(idle_for(got, idle_cause::other_process) == preempted + away_in_gaps);
  const auto is_named = [](const busytime::finding& each) { return each.kind == "other_process"; };
  CHECK(std::count_if(got.findings.begin(), got.findings.end(), is_named) == 1);
}

TEST_CASE("a real run beside a busy process has the times that its kernels executed") {
  // Of the scenario known_work, on an H200 with CUPTI 13.5.
  const busytime::replayed run =
      busytime::replay(BUSYTIME_SOURCE_DIR "/tests/recordings/neighbour.recording");
  CHECK(run.result.complete);
  for (const char* name : {"long", "short"}) {
    CHECK(row(run.result, name).busy.value().count() == Approx(100).epsilon(0.07));
    CHECK(row(run.result, name).span.value().count() > 190);
  }
  const busytime::scope_row& waiting = row(run.result, "synchronised");
  CHECK(waiting.busy.value().count() == Approx(6).epsilon(0.01));
  CHECK(waiting.gap_causes.value().other_process > 0.9 * waiting.gaps.value());
  CHECK(run.result.findings.at(0).kind == "other_process");
}

TEST_CASE_METHOD(long_run, "a call reads the same after the switches' offset has changed") {
  note(tracing_began_note{tracing_began_note::switches});
  // A kernel begins as a slice ends, and is interrupted once, for 2 ms.
  const auto call = [&](const char* name, nanoseconds lag) {
    const nanoseconds start = now + 3 * ms;
    open(name);
    launch({1}, job, start, start + 5 * ms);
    const std::uint64_t ticket = close(close_note::ticket);
    for (const auto& [time, in] :
         {std::pair{-2 * ms, false}, {0, true}, {2 * ms, false}, {4 * ms, true}}) {
      out.switches.push_back({origin + start + time + lag, 0, 1, in});
    }
    deliver();
    return ticket;
  };
  const std::uint64_t first = call("first", 200 * us);
  CHECK(ns(analysis.measure(first).busy) == 3 * ms);
  // This kernel ends just before a slice that is stamped early.
  open("second");
  launch({1}, job, now + 10 * us, now + 1 * ms);
  close();
  out.switches = {{origin + now + 700 * us, 0, 1, false}, {origin + now + 2700 * us, 0, 1, true}};
  const busytime::report got = finish();
  CHECK(ns(row(got, "second").busy) == 990 * us);
  CHECK(ns(row(got, "first").busy) == 3 * ms);
  CHECK(ns(analysis.measure(first).busy) == 3 * ms);
}

TEST_CASE("a copy engine goes on in another's slice, and our own contexts are no other process") {
  record_writer program;
  program.note(tracing_began_note{tracing_began_note::switches});
  program.open("copy");
  program.launch({1}, program.copy("HtoD", 1000), 1 * ms, 5 * ms);
  program.close();
  program.open("kernel");
  program.launch({1}, program.kernel("kernel"), 6 * ms, 9 * ms);
  program.close();
  program.out.switches = {{origin + 2 * ms, 0, 1, false},
                          {origin + 4 * ms, 0, 1, true},
                          {origin + 7 * ms, 0, 1, false},
                          {origin + 7 * ms + 50 * us, 0, 2, true}};
  const busytime::report got = analyze(program);
  CHECK(ns(row(got, "copy").busy) == 4 * ms);
  CHECK(ns(row(got, "kernel").busy) == 3 * ms);
  CHECK(ns(row(got, "kernel").preempted) == 0);
}

TEST_CASE_METHOD(long_run, "only the calls beside a busy neighbour are marked") {
  step("before");
  now += 5000 * ms;
  step("just before the look");
  now += 100 * ms;
  deliver();
  note(neighbours_note{500 * ms, 0, neighbours_note::busy});
  step("beside");
  now += 100 * ms;
  note(neighbours_note{50 * ms, 0});
  step("after");
  const busytime::report got = finish();
  CHECK_FALSE(got.lossless());
  CHECK_THAT(got.reason, ContainsSubstring("another process"));
  CHECK_THAT(row(got, "beside").reason, ContainsSubstring("another process"));
  CHECK(row(got, "beside").busy_per_call);
  CHECK(row(got, "before").reason.empty());
  CHECK(row(got, "after").reason.empty());
}

TEST_CASE_METHOD(long_run, "a busy neighbour marks the figures unless its slices came in time") {
  const std::string records = GENERATE("in time", "late", "none", "only at first", "one");
  CAPTURE(records);
  note(tracing_began_note{tracing_began_note::switches});
  vector<switch_record> switches;
  for (int i = 0; i < 8; ++i) {
    note(neighbours_note{1000 * ms, 0, neighbours_note::busy});
    const nanoseconds start = now + ms;
    open(i < 7 ? "earlier" : "last");
    launch({1}, job, start, start + 30 * ms);
    close();
    if (records == "late") out.switches = switches;
    switches = {{origin + start + 2 * ms, 0, 1, false}, {origin + start + 4 * ms, 0, 1, true}};
    if (records == "in time" || (records == "only at first" && i == 0)) out.switches = switches;
    if (records == "one" && i == 0) out.switches = {{origin + start, 0, 1, true}};
    now += 1000 * ms;
    deliver();
    if (records == "one") CHECK_FALSE(analysis.report().complete);
  }
  const busytime::report got = finish();
  const busytime::scope_row& last = row(got, "last");
  const bool is_right = records == "in time";
  CHECK(ns(last.busy) == (is_right ? 28 : 30) * ms);
  CHECK(got.complete == is_right);
  CHECK(last.reason.empty() == is_right);
  CHECK(last.preempted.has_value() == is_right);
  CHECK(got.preempted_reason.empty() == is_right);
  const busytime::scope_row& earlier = row(got, "earlier");
  CHECK(ns(earlier.busy) + (earlier.preempted ? ns(earlier.preempted) : 0) == 7 * (30 * ms));
}

TEST_CASE_METHOD(long_run, "NVML may see a new neighbour before its first slice is delivered") {
  note(tracing_began_note{tracing_began_note::switches});
  for (int i = 0; i < 2; ++i) {
    step("alone");
    now += 100 * ms;
    deliver();
  }
  note(neighbours_note{500 * ms, 0, neighbours_note::busy});
  launch({1}, job, now + ms, now + 6 * ms);
  out.switches = {{origin + now + 2 * ms, 0, 1, false}, {origin + now + 4 * ms, 0, 1, true}};
  CHECK(finish().complete);
}

TEST_CASE_METHOD(long_run,
                 "a call has no preempted time if its neighbour is seen only afterwards") {
  note(tracing_began_note{tracing_began_note::switches});
  open("call");
  launch({1}, job, now + ms, now + 6 * ms);
  const std::uint64_t ticket = close(close_note::ticket);
  for (int i = 0; i < 3; ++i) {
    now += 100 * ms;
    deliver();
  }
  CHECK(ns(analysis.measure(ticket).preempted) == 0);
  note(neighbours_note{500 * ms, 0, neighbours_note::busy});
  deliver();
  CHECK_FALSE(analysis.measure(ticket).complete);
  CHECK_FALSE(analysis.measure(ticket).preempted);
}

TEST_CASE_METHOD(long_run, "copies need no switches to be right beside a busy neighbour") {
  note(tracing_began_note{tracing_began_note::switches});
  note(neighbours_note{0, 0, neighbours_note::busy});
  launch({1}, copy("HtoD", 1000), now + ms, now + 5 * ms);
  CHECK(finish().complete);
}

TEST_CASE_METHOD(long_run,
                 "where NVML can't see, kernels that wait for whole slices give it away") {
  const auto [hidden, wait, other_call, marked] = GENERATE(
      table<bool, nanoseconds, std::string, bool>({{true, 2 * ms, "cudaMalloc", true},
                                                   {false, 2 * ms, "cudaMalloc", false},
                                                   {true, 100 * us, "cudaMalloc", false},
                                                   {true, 2 * ms, "cudaLaunchHostFunc", false}}));
  if (hidden) note(neighbours_note{0, 0, neighbours_note::unknown});
  const work slow = kernel("kernel");
  for (int i = 0; i < 20; ++i) {
    open("call");
    submit({1}, 0, launch_time, 0, other_call);
    launch({1}, slow, now + wait, now + wait + 10 * us);
    close();
    now += 3 * ms;
  }
  CHECK(finish().complete == !marked);
}

TEST_CASE_METHOD(long_run,
                 "a release with long records marks short kernels that overlap, and no others") {
  const bool reads_long = GENERATE(false, true);
  note(tracing_began_note{reads_long ? tracing_began_note::long_records : std::uint8_t{0}});
  const work each = kernel("kernel");
  const auto call = [&](const char* name, nanoseconds length, std::uint32_t streams) {
    open(name);
    const nanoseconds start = now + 100 * us;
    for (std::uint32_t id = 1; id <= streams; ++id) launch({id}, each, start, start + length);
    now = start + length;
    return close(close_note::ticket);
  };
  const std::uint64_t alone = call("alone", 10 * us, 1), lasting = call("long", 5 * ms, 2),
                      overlapping = call("short", 10 * us, 2);
  const busytime::report got = finish();
  CHECK(got.complete == !reads_long);
  CHECK(analysis.measure(alone).complete);
  CHECK(analysis.measure(lasting).complete);
  CHECK(analysis.measure(overlapping).complete == !reads_long);
  CHECK(row(got, "long").reason.empty());
  CHECK(row(got, "short").reason.empty() == !reads_long);
}

}  // namespace
}  // namespace sim
