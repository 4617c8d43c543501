// Latency, Python's garbage collection, and the calls that leave evidence.
#include <busytime/report/output.hpp>
#include <functional>
#include <random>

#include "support/catch.hpp"
#include "test_analyzer.hpp"

namespace sim {
namespace {

using Catch::Matchers::ContainsSubstring;

/// Answers requests of two kernels each, and waits for each.
struct service : record_writer {
  service() { analysis.find_slow_calls(); }

  void run(nanoseconds length) {
    launch({}, solve, now + 5 * us, now + 5 * us + length);
    now += 2 * us + length;
  }

  void request(const std::function<void()>& before = {},
               const std::function<void()>& between = {}) {
    open("request");
    if (before) before();
    run(100 * us);
    if (between) between();
    run(100 * us);
    close();
  }

  void usual_requests(int count) {
    for (int i = 0; i < count; ++i) request();
  }

  void collect_garbage(nanoseconds length, std::uint16_t on = 0) {
    now += length;
    thread = on;
    note(collection_note{length});
    thread = 0;
  }

  /// The files that would be written by now.
  std::vector<busytime::report> files() {
    now += 20 * ms;
    analysis.ingest(next_batch());
    return analysis.take_slow_calls();
  }

  std::string only_evidence() {
    usual_requests(100);
    const std::vector<busytime::report> written = files();
    REQUIRE(written.size() == 1);
    REQUIRE(written[0].findings.size() == 1);
    file = written[0];
    return file.findings[0].evidence;
  }

  work solve = kernel("solve");
  test_analyzer analysis;
  busytime::report file;
};

TEST_CASE_METHOD(service, "latency runs from the opening to the end of the last operation") {
  const std::uint32_t interval = analysis.open_interval();
  open("request");
  now += 2 * ms;
  launch({}, solve, 5 * ms, 6 * ms);
  const std::uint64_t ticket = close(close_note::ticket);
  open("request");
  const std::uint64_t empty = close(close_note::ticket);
  analysis.ingest(next_batch());
  CHECK(ns(analysis.measure(ticket).latency) == 6 * ms);
  CHECK_FALSE(analysis.measure(empty).latency);
  for (const busytime::report& got : {analysis.report(), analysis.next_interval(interval)}) {
    CHECK(ns(row(got, "request").latency_per_call.value().min) == 6 * ms);
    CHECK(ns(row(got, "request").latency_histogram.value().sum) == 6 * ms);
  }
}

TEST_CASE_METHOD(service, "a collection on any thread is a cause of the host's gaps") {
  const std::uint16_t collector = GENERATE(as<std::uint16_t>{}, 0, 1);
  request({}, [&] {
    now += 1 * ms;
    collect_garbage(7 * ms, collector);
  });
  const busytime::report got = analyze(*this);
  const busytime::scope_row& slowed = row(got, "request");
  CHECK(ns(slowed.gap_causes.value().host) / ms == 8);
  REQUIRE(slowed.host_stalls.size() == 1);
  CHECK(slowed.host_stalls[0].call == "garbage collection");
  CHECK(ns(slowed.host_stalls[0].time) == 7 * ms);
  const std::vector<busytime::idle_time>& idle = got.devices.at(0).account.value().idle_by;
  CHECK((idle.at(0).cause == busytime::idle_cause::collection && ns(idle[0].time) == 7 * ms));
  CHECK((idle.at(1).cause == busytime::idle_cause::host && ns(idle[1].time) / us == 1000));
}

TEST_CASE_METHOD(service, "a collection is not blamed for the time that a thread spent in CUDA") {
  request({}, [&] {
    const nanoseconds began = now;
    collect_garbage(7 * ms, 1);
    blocked("cudaMalloc", began);
  });
  const busytime::report got = analyze(*this);
  REQUIRE(row(got, "request").host_stalls.size() == 1);
  CHECK(row(got, "request").host_stalls[0].call == "cudaMalloc");
  CHECK(got.devices.at(0).account.value().idle_by.at(0).call == "cudaMalloc");
}

TEST_CASE_METHOD(service, "a slow call's file names its cause") {
  usual_requests(500);
  const auto collect = [&] { collect_garbage(50 * ms); };
  SECTION("a collection between its kernels") {
    request({}, collect);
    CHECK(only_evidence() ==
          "Its latency was 50.2 ms, where 210 us is usual: 50.0 ms went to garbage collection.");
    CHECK(file.names.at(file.timeline.value().waits.at(0).name) == "garbage collection");
    CHECK(row(file, "request").calls == 1);
    CHECK(ns(row(file, "request").busy) == 200 * us);
  }
  SECTION("a collection before its first launch") {
    request(collect);
    CHECK_THAT(only_evidence(), ContainsSubstring("50.0 ms went to garbage collection."));
  }
  SECTION("a CUDA call, and host code") {
    request([&] { blocked("cudaMalloc", std::exchange(now, now + 30 * ms)); },
            [&] { now += 10 * ms; });
    CHECK_THAT(only_evidence(),
               ContainsSubstring("30.0 ms went to cudaMalloc, 10.0 ms to host code."));
  }
  SECTION("a rival kernel") {
    const nanoseconds ends = now + 6 * ms;
    open("rival");
    launch({2}, kernel("hog", full_device), now + 4 * us, ends);
    close();
    open("request");
    launch({}, solve, ends, ends + 200 * us);
    close();
    now = ends + 200 * us;
    CHECK_THAT(only_evidence(), ContainsSubstring("waiting behind hog in rival on stream 2"));
    std::string ran;
    for (const busytime::slice& each : file.timeline.value().slices) {
      if (each.kind != busytime::slice::type::kernel) continue;
      ran += file.names.at(each.name) + " in " + joined(file.scopes.at(each.scope).path) + "; ";
    }
    CHECK(ran == "hog in rival; solve in request; ");
  }
}

TEST_CASE_METHOD(service, "a healthy run leaves no file") {
  std::mt19937 random{1};
  SECTION("lengths vary, the first call is slow, and the thread loses its CPU at times") {
    std::exponential_distribution<double> length{1.0 / ms};
    request([&] { now += 2000 * ms; });
    for (int i = 1; i < 5000; ++i) {
      request([&] { now += i % 500 == 0 ? 8 * ms : 0; },
              [&] { run(1 + static_cast<nanoseconds>(length(random))); });
    }
  }
  SECTION("the host begins to run ahead") {
    usual_requests(2000);
    for (nanoseconds i = 1, began = now; i < 1000; ++i) {
      open("request");
      launch({}, solve, began + i * 200 * us, began + (i + 1) * 200 * us);
      close();
    }
    now += 200 * ms;
  }
  SECTION("calls span a pause, or come first after one") {
    usual_requests(100);
    request({}, [&] {
      note(pause_note{});
      now += 50 * ms;
      note(resume_note{});
    });
    request([&] { now += 50 * ms; });
  }
  CHECK(files().empty());
}

TEST_CASE_METHOD(service, "slow calls leave few files, and those of bounded size") {
  std::vector<std::size_t> written;
  for (int i = 1; i <= 1000; ++i) {
    open("outer");
    request({}, [&] { now += i % 200 == 0 ? 50 * ms : 0; });
    close();
    if (i % 200 == 0) written.push_back(files().size());
  }
  CHECK(written == std::vector<std::size_t>{1, 1, 1, 1, 0});

  now += 15000 * ms;
  usual_requests(200);
  request({}, [&] {
    for (int i = 0; i < 5000; ++i) run(10 * us);
    now += 20 * ms;
  });
  CHECK_THAT(only_evidence(), ContainsSubstring("50.2 ms went to running its own operations"));
  CHECK_THAT(file.warnings.at(0), ContainsSubstring("2 slow calls"));
  CHECK((file.timeline.value().truncated && file.timeline->slices.size() == 1000));
  CHECK(busytime::to_json(file).size() < 1000000);
}

}  // namespace
}  // namespace sim
