// Past a limit, work goes to a labelled row, with one warning, and memory stays bounded.
#include <sys/resource.h>
#include <algorithm>
#include <busytime/detail/base/limits.hpp>
#include <busytime/replay.hpp>
#include <deque>
#include <future>
#include <thread>

#include "rig.hpp"

namespace rig {
namespace {

namespace limit = busytime::detail::limit;

/// The sanitizers reserve terabytes and are slow, so they run a fraction, without a cap.
constexpr std::uint64_t scaled(std::uint64_t count) { return sanitized ? count / 10 : count; }

/// Makes allocations fail, which leaves the report incomplete, once the heap and the stacks of
/// threads have reached this size.
void cap_memory(rlim_t megabytes) {
  const rlimit cap{megabytes << 20U, megabytes << 20U};
  if (!sanitized) REQUIRE(setrlimit(RLIMIT_DATA, &cap) == 0);
}

/// The report, which must be complete and have one warning.
busytime::report overflowed(const std::string& warning) {
  busytime::report report = busytime::collect();
  CAPTURE(report.reason, report.warnings);
  CHECK(report.complete);
  CHECK(report.warnings.size() == 1);
  CHECK(warnings_with(report, warning) == 1);
  return report;
}

void recurse(std::uint64_t levels) {
  BUSYTIME_SCOPE("level");
  if (levels > 1) return recurse(levels - 1);
  fake::kernel({4us});
}

}  // namespace

TEST_CASE("ten million distinct names fit in bounded memory") {
  if (ran_in_child(no_driver())) return;
  cap_memory(192);
  constexpr std::uint64_t names = scaled(10'000'000);
  for (std::uint64_t i = 0; i < names; ++i) {
    std::string name = std::to_string(i);
    for (char& digit : name) digit += 'k' - '0';  // or they would merge
    BUSYTIME_SCOPE(name);
  }
  { BUSYTIME_SCOPE("k"); }
  const busytime::report report = overflowed("distinct scope paths");
  CHECK(report.scopes.size() == limit::paths + 1);
  CHECK(row(report, "k").calls == 2);
  CHECK(row(report, "(overflow)").calls == names - limit::paths);
}

TEST_CASE("numbered scopes keep their rows while the limit is far") {
  if (ran_in_child(no_driver())) return;
  for (int i = 0; i < 15000; ++i) BUSYTIME_SCOPE("step " + std::to_string(i));
  const busytime::report report = busytime::collect();
  CHECK(report.scopes.size() == 15000);
  CHECK(report.warnings.empty());
}

TEST_CASE("near the limit, numbered scopes merge with all their calls, and push nothing out") {
  if (ran_in_child(fake_gpu())) return;
  const scratch folder;
  busytime::options settings;
  settings.record = folder / "run";
  settings.timeline = true;
  REQUIRE(busytime::start(settings));
  for (int step = 1; step <= 6000; ++step) {
    BUSYTIME_SCOPE("step " + std::to_string(step));
    for (const char* part : {"part 1", "part 2", "update"}) {
      BUSYTIME_SCOPE(part);
      fake::kernel({2us});
    }
    if (step == 2000) static_cast<void>(busytime::collect());
  }
  for (const char* name : {"step 1", "evaluate"}) {
    BUSYTIME_SCOPE(name);
    fake::kernel({5us});
  }
  const busytime::report live = overflowed("rows such as \"step #\"");
  for (const busytime::report& report : {live, busytime::replay(folder / "run").result}) {
    CHECK(paths(report) ==
          words{"step #", "step #/part 1", "step #/part 2", "step #/update", "evaluate"});
    CHECK(row(report, "step #").calls == 6001);
    CHECK(ns(row(report, "step #").busy) == 6000 * 6000 + 5000);
    CHECK(ns(row(report, "step #").busy_per_call.value().min) == 5000);
    CHECK(row(report, "step #").kernels.at(0).calls == 18001);
    CHECK(row(report, "step #/part 2").calls == 6000);
    CHECK(row(report, "step #/part 2").kernels.at(0).calls == 6000);
    CHECK(ns(row(report, "evaluate").busy) == 5000);
    const std::vector<busytime::host_range>& ranges = report.timeline.value().ranges;
    CHECK(std::count_if(ranges.begin(), ranges.end(),
                        [](const auto& range) { return range.scope == 2; }) == 6000);
  }
}

TEST_CASE("ten million numbered names fit in bounded memory, and leave room for others") {
  if (ran_in_child(no_driver())) return;
  cap_memory(192);
  constexpr std::uint64_t epochs = scaled(100), steps = 100'000;
  for (std::uint64_t epoch = 0; epoch < epochs; ++epoch) {
    BUSYTIME_SCOPE("epoch " + std::to_string(epoch));
    for (std::uint64_t i = 0; i < steps; ++i)
      BUSYTIME_SCOPE("step " + std::to_string(epoch * steps + i));
  }
  for (int i = 0; i < 10000; ++i) BUSYTIME_SCOPE(std::to_string(i));
  const busytime::report report = overflowed("merged");
  CHECK(report.scopes.size() == 2 * epochs + 10000);
  CHECK(row(report, "epoch 0/step #").calls == steps);
  CHECK(row(report, "epoch 9/step #").calls == steps);
}

TEST_CASE("recursion 100,000 deep keeps its work and unwinds") {
  if (ran_for_each(fake_gpu(), "BY", {"guards", "push"})) return;
  cap_memory(192);
  constexpr std::uint64_t levels = 100'000;
  if (variable("BY") == "guards") {
    constexpr rlim_t room = rlim_t{32} << 20U;
    const rlimit stack{room, room};
    REQUIRE(setrlimit(RLIMIT_STACK, &stack) == 0);
    recurse(scaled(levels));
  } else {
    for (std::uint64_t i = 0; i < levels; ++i) busytime::push("level");
    fake::kernel({4us});
    std::uint64_t popped = 0;
    for (std::uint64_t i = 0; i < levels; ++i) popped += busytime::pop() ? 1U : 0U;
    CHECK(popped == levels);
  }
  { BUSYTIME_SCOPE("next"); }
  const busytime::report report = overflowed("levels of scopes");
  CHECK(report.scopes.size() == limit::depth + 2);
  CHECK(ns(row(report, "level").busy) == 4000);
  CHECK(ns(row(report, "(overflow)").busy) == 4000);
  CHECK(row(report, "next").calls == 1);
}

TEST_CASE("a name that is too long goes to the overflow row") {
  if (ran_in_child(no_driver())) return;
  const std::string longest(limit::name_length, 'x');
  { BUSYTIME_SCOPE(longest); }
  { BUSYTIME_SCOPE(longest + 'x'); }
  { BUSYTIME_SCOPE(std::string(std::size_t{1} << 24U, 'y')); }
  const busytime::report report = overflowed("bytes in a scope's name");
  CHECK(row(report, longest).calls == 1);
  CHECK(row(report, "(overflow)").calls == 2);
}

TEST_CASE("100,000 short-lived threads are all counted in bounded memory") {
  if (ran_in_child(fake_gpu())) return;
  cap_memory(384);  // each thread borrows a buffer, which comes back at the next flush
  constexpr std::uint64_t threads = scaled(100'000);
  for (std::uint64_t i = 0; i < threads; ++i) {
    std::thread{[] {
      BUSYTIME_SCOPE("brief", nullptr);
      fake::kernel({});
    }}.join();
  }
  const busytime::report report = busytime::collect();
  CAPTURE(report.reason, report.warnings);
  CHECK(report.complete);
  CHECK(report.warnings.empty());
  CHECK(row(report, "brief").operations == threads);
  CHECK(row(report, "brief").elapsed_calls == threads);
}

TEST_CASE("unread tickets are limited, and dropping them makes room") {
  if (ran_in_child(no_driver())) return;
  cap_memory(192);
  std::vector<busytime::ticket> tickets(scaled(1'000'000));
  for (busytime::ticket& ticket : tickets) ticket = busytime::scope{"call"}.stop();
  CHECK(tickets[limit::tickets - 1].get().complete);
  CHECK_FALSE(tickets[limit::tickets].get().complete);
  CHECK_THAT(tickets.back().get().reason, ContainsSubstring("limit"));
  CHECK(row(overflowed("tickets alive"), "call").calls == tickets.size());
  tickets.clear();
  CHECK(busytime::scope{"call"}.stop().get().complete);
}

TEST_CASE("100,000 short-lived streams fit in bounded memory") {
  if (ran_in_child(fake_gpu())) return;
  cap_memory(192);
  constexpr std::uint64_t streams = scaled(100'000);
  for (std::uint64_t i = 0; i < streams; ++i) {
    CUstream stream = fake::create_stream();
    BUSYTIME_SCOPE("call", stream);
    busytime::name_stream(stream, "named");
    fake::kernel({1us, fake::fate::delivered, stream});
    fake::destroy_stream(stream);
  }
  busytime::report report = busytime::collect();
  // Rows of destroyed streams are merged many at a time, at most once per 100 ms.
  for (int i = 0; i < 100 && row(report, "call").streams.size() > limit::streams + 1; ++i) {
    usleep(100'000);
    report = busytime::collect();
  }
  CHECK(report.warnings.empty());
  const busytime::scope_row call = row(report, "call");
  CHECK(call.operations == streams);
  REQUIRE(call.streams.size() <= limit::streams + 1);
  CHECK(call.streams.back().name == "(destroyed)");
  CHECK(call.streams.back().operations == streams - (call.streams.size() - 1));
}

TEST_CASE("100,000 kernel names fit in bounded memory") {
  if (ran_in_child(fake_gpu())) return;
  cap_memory(192);
  words names(scaled(100'000));
  for (std::size_t i = 0; i < names.size(); ++i) {
    names[i] = "kernel " + std::to_string(i);
    BUSYTIME_SCOPE("call");
    fake::kernel({1us, fake::fate::delivered, nullptr, names[i].c_str()});
  }
  const busytime::report report = overflowed("kernel names");
  CHECK(row(report, "call").operations == names.size());
  REQUIRE(report.kernels.size() == limit::kernel_names + 1);
  CHECK(report.kernels.front().name == "(overflow)");
  CHECK(report.kernels.front().calls == names.size() - limit::kernel_names);
}

TEST_CASE("all threads together queue at most 32 event pairs on a stream") {
  if (ran_for_each(fake_gpu(), "BUSYTIME", {"on", "events"})) return;
  CUstream held = fake::create_stream();
  const auto open_scopes = [](const char* name, CUstream stream, int count) {
    for (int i = 0; i < count; ++i) BUSYTIME_SCOPE(name, stream);
  };
  fake::hold_events(true);
  open_scopes("held", held, 20);
  std::thread{open_scopes, "held", held, 380}.join();
  open_scopes("elsewhere", fake::create_stream(), 32);
  fake::hold_events(false);
  open_scopes("afterwards", held, 400);
  const busytime::report report = busytime::collect();
  CHECK(report.complete == (variable("BUSYTIME") == "on"));
  CHECK(row(report, "held").elapsed_calls == 32);
  CHECK_THAT(row(report, "held").reason, ContainsSubstring("368 calls without a reading"));
  CHECK(row(report, "elsewhere").elapsed_calls == 32);
  CHECK(row(report, "afterwards").elapsed_calls == 400);
}

TEST_CASE("one thread's unfinished event pairs are limited over all streams") {
  if (ran_in_child(fake_gpu())) return;
  fake::hold_events(true);
  for (std::uint32_t i = 0; i < limit::event_pairs + 10; ++i)
    BUSYTIME_SCOPE("call", fake::create_stream());
  fake::hold_events(false);
  CHECK(row(overflowed("in flight on one thread"), "call").elapsed_calls == limit::event_pairs);
}

TEST_CASE("a reset makes room for new scope paths and kernel names") {
  if (ran_in_child(fake_gpu())) return;
  std::deque<std::string> names;
  for (std::uint32_t i = 0; i <= limit::paths; ++i) {
    BUSYTIME_SCOPE(names.emplace_back(std::to_string(i)));
    fake::kernel({1us, fake::fate::delivered, nullptr, names.back().c_str()});
  }
  CHECK(busytime::collect().warnings.size() == 2);
  busytime::reset();
  {
    BUSYTIME_SCOPE("new");
    fake::kernel({1us, fake::fate::delivered, nullptr, "new kernel"});
  }
  CHECK(row(busytime::collect(), "new").kernels.at(0).name == "new kernel");
}

TEST_CASE("more threads at once than the limit make the report incomplete", "[many_threads]") {
  if (sanitized) support::skip("the sanitizers need too much memory per thread");
  if (ran_in_child(fake_gpu())) return;
  std::promise<void> all_came;
  const std::shared_future<void> go = all_came.get_future();
  std::atomic<int> came{0};
  std::vector<std::thread> threads(4500);
  for (std::thread& each : threads) {
    each = std::thread{[&] {
      BUSYTIME_SCOPE("call");
      if (++came == 4500) all_came.set_value();
      go.wait();
    }};
  }
  for (std::thread& each : threads) each.join();
  const busytime::report report = busytime::collect();
  CHECK_FALSE(report.complete);
  CHECK_THAT(report.reason, ContainsSubstring("threads at once"));
}

TEST_CASE("records that CUPTI holds back stay under the cap") {
  if (ran_in_child(fake_gpu())) return;
  BUSYTIME_SCOPE("run");
  fake::initialize();
  fake::kernel({});
  fake::hold_buffers(true);
  for (int i = 0; i < 3000 && busytime::snapshot().warnings.empty(); ++i) {
    fake::borrow_buffers(6);
    std::this_thread::sleep_for(4ms);
  }
  CHECK(warnings_with(busytime::snapshot(), "held back too many records") == 1);
  CHECK(fake::most_bytes_held() < 256U << 20U);
}

TEST_CASE("a scope that stays open does not make the event pool grow") {
  if (ran_in_child(fake_gpu({"BUSYTIME=events"}))) return;
  BUSYTIME_SCOPE("run", nullptr);
  for (int i = 0; i < 10000; ++i) BUSYTIME_SCOPE("step", nullptr);
  CHECK(row(busytime::collect(), "run/step").elapsed_calls == 10000);
  CHECK(fake::events_created() == 4);
}

}  // namespace rig
