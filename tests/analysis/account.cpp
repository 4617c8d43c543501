// A device's account of small programs, and the findings that rest on it.
#include <functional>

#include "support/catch.hpp"
#include "test_analyzer.hpp"

namespace sim {
namespace {

using busytime::idle_cause;
using Catch::Matchers::ContainsSubstring;

/// A program on one stream, whose operations start 4 us after their launch at the earliest.
struct actor : record_writer {
  void run(nanoseconds length, std::uint32_t graph = 0) {
    const std::uint32_t id =
        submit({}, enter_note::submits | enter_note::kernels, launch_time, graph);
    const nanoseconds start = std::max(now + 4 * us, idle_at);
    idle_at = start + length;
    ran(id, {}, solve, start, idle_at, graph != 0 ? pair_key(graph, 0) : 0);
  }
  void wait() { blocked("cudaStreamSynchronize", std::exchange(now, std::max(now, idle_at) + us)); }
  void call(const std::string& api, nanoseconds length) { submit({}, 0, length, 0, api); }
  void compute(nanoseconds length) { now += length; }

  void in(const std::string& scope, const std::function<void()>& body, int times = 1) {
    for (int i = 0; i < times; ++i) {
      open(scope);
      body();
      close();
    }
  }

  /// "kind:path" for each finding.
  std::string found(const run_record& settings = {origin}) {
    result = analyze(*this, settings);
    std::string text;
    for (const busytime::finding& each : result.findings) {
      text += (text.empty() ? "" : " ") + each.kind + ':' + joined(each.path);
    }
    return text;
  }
  [[nodiscard]] double stake() const { return result.findings.at(0).at_stake.count(); }
  [[nodiscard]] const std::string& remedy() const { return result.findings.at(0).remedy; }

  [[nodiscard]] nanoseconds idle(idle_cause cause, const std::string& path) const {
    nanoseconds sum = 0;
    for (const busytime::idle_time& each : result.devices.at(0).account.value().idle_by) {
      if (each.cause == cause && joined(each.path) == path) sum += ns(each.time);
    }
    return sum;
  }

  work solve{define({work_kind::kernel, text("solve"), text("warps"), 0, {400, 2, 1}, {64, 1, 1}}),
             full_device};
  nanoseconds idle_at = 0;
  busytime::report result;
};

TEST_CASE_METHOD(actor, "a wait is blamed for no more idle time than it took") {
  run(100 * us);
  in("check", [&] { wait(); });
  in("think", [&] { compute(5 * ms); });
  run(100 * us);
  CHECK(found().empty());
  CHECK(idle(idle_cause::synchronization, "check") / us == 104);
  CHECK(idle(idle_cause::host, "think") / us == 4896);
}

TEST_CASE_METHOD(actor, "a wait that leaves work in the queue is blamed for nothing") {
  run(1 * ms);
  compute(500 * us);
  blocked("cudaEventSynchronize", now - 500 * us);
  compute(2 * ms);
  run(1 * ms);
  found();
  CHECK(idle(idle_cause::synchronization, "") == 0);
  CHECK(idle(idle_cause::host, "") / us == 1496);
}

TEST_CASE_METHOD(actor, "a wait in every step is found, less busytime's own cost") {
  const auto step = [&] {
    run(50 * us);
    in("check", [&] { wait(); });
    compute(4 * us);
  };
  in("step", step, 201);
  run_record settings{origin};
  settings.python = GENERATE(true, false);
  CHECK(found(settings) == "synchronization:step/check");
  CHECK(idle(idle_cause::synchronization, "step/check") / (200 * us) == 12);
  // Of each gap, 2 us are tracing, and 1 us would remain between two queued kernels.
  // Under Python, so are three changes of scope and a sixth of the other 3.4 us of code.
  CHECK(stake() == Approx(200 * (settings.python ? 0.00783 : 0.009)).epsilon(0.01));
  CHECK_THAT(result.findings[0].evidence,
             ContainsSubstring("200 waits") && ContainsSubstring("Synchronize in step/check"));
  CHECK((remedy().find(".item()") != std::string::npos) == settings.python);
}

TEST_CASE_METHOD(actor, "busytime's flush before a synchronise is not at stake") {
  const auto step = [&] {
    run(50 * us);
    compute(60 * us);
    const nanoseconds called = now;
    compute(300 * us);
    wait();
    note(api_note{now - called, text("cudaStreamSynchronize")});
  };
  in("step", step, 16);
  CHECK(found().empty());
  CHECK(idle(idle_cause::api_call, "step") / (15 * us) == 301);
}

TEST_CASE_METHOD(actor, "a slow asynchronous copy waits only if its memory is pageable") {
  const std::string memory = GENERATE("pageable", "pinned");
  const work fetch{define({work_kind::copy, text("DtoH"), text(memory)}), 8};
  const std::uint32_t id = submit({}, enter_note::submits, 40 * us, 0, "cudaMemcpyAsync");
  ran(id, {}, fetch, now - 10 * us, now - 5 * us);
  run(10 * us);
  found();
  CHECK((idle(idle_cause::synchronization, "") > 0) == (memory == "pageable"));
}

TEST_CASE_METHOD(actor, "host work that cudaFree has exposed counts as allocation") {
  const auto step = [&] {
    compute(500 * us);
    run(1 * ms);
    call("cudaFree", 1104 * us);
  };
  in("step", step, 21);
  CHECK(found() == "allocation:step");
  CHECK(stake() == Approx(12.1).epsilon(0.01));
  CHECK_THAT(result.findings[0].evidence, ContainsSubstring("cudaFree in step (12.1 ms)."));
}

TEST_CASE_METHOD(actor, "tiny kernels are launch-bound, and a graph is not told to be one") {
  const std::uint32_t graph = GENERATE(0U, 7U);
  const auto step = [&] {
    run(2 * us, graph);
    compute(5 * us);
  };
  in("step", step, 1001);
  CHECK(found() == "launch_bound:step");
  CHECK(stake() == Approx(4).epsilon(0.01));
  CHECK_THAT(remedy(), ContainsSubstring(graph != 0 ? "more steps in each" : "as a CUDA graph"));
}

TEST_CASE_METHOD(actor, "gaps that tracing alone explains give no finding") {
  for (int i = 0; i < 5000; ++i) run(1500);
  CHECK(found().empty());
}

TEST_CASE_METHOD(actor, "allocation in a loop is found, with advice for the allocator in use") {
  const bool pool = GENERATE(true, false);
  const auto step = [&] {
    call(pool ? "cudaMallocAsync" : "cudaMalloc", 400 * us);
    run(100 * us);
    call(pool ? "cuMemFreeAsync" : "cudaFree", 204 * us);
  };
  in("sort", step, 21);
  CHECK(found() == "allocation:sort");
  CHECK(stake() == Approx(pool ? 10 : 10.1).epsilon(0.01));
  CHECK_THAT(remedy(),
             ContainsSubstring(pool ? "The pool returns its memory" : "or use cudaMallocAsync"));
}

TEST_CASE_METHOD(actor, "host work between launches is found in its scope, or outside all") {
  const bool scoped = GENERATE(true, false);
  for (int i = 0; i < 21; ++i) {
    run(200 * us);
    scoped ? in("prepare", [&] { compute(1 * ms); }) : compute(1 * ms);
  }
  CHECK(found() == (scoped ? "host_stall:prepare" : "host_stall:(unscoped)"));
  CHECK(stake() == Approx(16).epsilon(0.01));
}

TEST_CASE_METHOD(actor, "a single stall is found between the operations of one call") {
  in("solve", [&] {
    run(100 * us);
    compute(20 * ms);
    run(100 * us);
  });
  CHECK(found() == "host_stall:solve");
  CHECK(stake() == Approx(19.9).epsilon(0.01));
}

TEST_CASE_METHOD(actor, "a range that waits for a thread that keeps the GPU busy is no stall") {
  in("job", [&] {
    run(10 * us);
    thread = 1;
    for (int i = 0; i < 250; ++i) run(1 * ms);
    wait();
    thread = 0;
    compute(10 * ms);
    run(10 * us);
  });
  CHECK(found().empty());
}

TEST_CASE_METHOD(actor, "start-up gives no finding, however long it takes") {
  const work upload{define({work_kind::copy, text("HtoD"), text("pageable")}), 1 << 20};
  for (int i = 0; i < 20; ++i) {
    call("cudaMalloc", 2 * ms);
    compute(30 * ms);
    launch({}, upload, now + 10 * us, now + 110 * us);
  }
  compute(1 * ms);
  const auto step = [&] { run(200 * us); };
  in("step", step, 90);
  CHECK(found().empty());
  CHECK(result.devices[0].account->idle > result.devices[0].account->kernels * 30);
}

TEST_CASE_METHOD(actor, "the time of a pause is left out of the account") {
  run(1 * ms);
  note(pause_note{});
  compute(50 * ms);
  note(resume_note{});
  run(1 * ms);
  found();
  CHECK(ns(result.devices[0].account->window) == 2 * ms);
}

TEST_CASE_METHOD(actor, "an account with too many scopes still adds up") {
  for (int i = 0; i < 5000; ++i) {
    in(std::to_string(i), [&] { compute(20 * us); });
    run(2 * us);
  }
  found();
  const busytime::device_account& account = result.devices[0].account.value();
  CHECK(account.idle_by.size() < 4110);
  CHECK(idle(idle_cause::host, "(overflow)") > 0);
  nanoseconds sum = 0;
  for (const busytime::idle_time& each : account.idle_by) sum += ns(each.time);
  CHECK(sum == ns(account.idle));
}

TEST_CASE_METHOD(actor, "a report has grids, bytes, waits, domains and the device's UUID") {
  in("step", [&] {
    run(1 * ms);
    wait();
    launch({}, copy("DtoH", 4096), now + 10 * us, now + 20 * us);
  });
  out.sites[0].domain = "CCCL";
  out.devices[0].uuid = "GPU-1234";
  run_record settings{origin};
  settings.timeline = true;
  found(settings);
  CHECK(row(result, "step").domain == "CCCL");
  CHECK(result.devices[0].uuid == "GPU-1234");
  const busytime::timeline_window& timeline = result.timeline.value();
  const auto is_kernel = [](auto& each) { return each.kind == busytime::slice::type::kernel; };
  const auto kernel = *std::find_if(timeline.slices.begin(), timeline.slices.end(), is_kernel);
  CHECK((kernel.grid[0] == 400 && kernel.grid[1] == 2 && kernel.block[0] == 64));
  CHECK(kernel.bytes == 0);
  CHECK(timeline.slices.back().bytes == 4096);
  REQUIRE(timeline.waits.size() == 1);
  CHECK(result.names.at(timeline.waits[0].name) == "cudaStreamSynchronize");
  CHECK(ns(timeline.waits[0].end) == ns(kernel.end) + us);
}

}  // namespace
}  // namespace sim
