// The start and end of processes and threads, and forks.
#include <thread>

#include "rig.hpp"

namespace rig {
namespace {

/// The report at exit of a scenario that prints nothing.
nlohmann::json report_of(const std::string& scenario, environment settings, int status = 0) {
  const scratch folder;
  settings.push_back("BUSYTIME_REPORT=" + folder / "run.json");
  CHECK(run_program(scenario, settings, status).err.empty());
  return read_json(folder / "run.json");
}

/// A child of a process with threads can't start one under ThreadSanitizer, and under
/// AddressSanitizer may inherit a locked allocator.
void skip_if_sanitized() {
  if (sanitized) support::skip("the sanitizers do not support a fork beside threads");
}

}  // namespace

TEST_CASE("scopes before main and in static destructors are in the report at exit") {
  const bool has_gpu = GENERATE(false, true);
  const environment early{"SCOPE_BEFORE_MAIN=1"};
  const nlohmann::json report =
      report_of("scope_after_main", has_gpu ? fake_gpu(early) : no_driver(early));
  for (const char* name : {"before main", "main", "after main"}) {
    CHECK(row(report, {name}).at("calls") == 1);
  }
  CHECK(report.at("complete") == true);
  if (has_gpu) CHECK(row(report, {"before main"}).at("busy_ns") == 4000);
}

TEST_CASE("work launched after the exit handlers is marked as unmeasured") {
  const nlohmann::json report = report_of("work_after_main", fake_gpu());
  CHECK(row(report, {"main"}).at("busy_ns") == 4000);
  CHECK(row(report, {"after main"}).at("busy_ns").is_null());
  CHECK(report.at("complete") == false);
  CHECK_THAT(report.at("reason").get<std::string>(), ContainsSubstring("exit"));
}

TEST_CASE("a static destructor does not wait for records that can no longer come") {
  const std::string reason =
      run_program("collect_after_main", fake_gpu({"BUSYTIME_TIMEOUT_MS=1000000"})).out;
  CHECK_THAT(reason, ContainsSubstring("pending"));
}

TEST_CASE("exit from a thread keeps its status and reports, while others run scopes") {
  const bool has_gpu = GENERATE(false, true);
  const nlohmann::json report =
      report_of("exit_from_thread", has_gpu ? fake_gpu() : no_driver(), 7);
  CHECK(row(report, {"waiting"}).at("open_calls") == 1);
  CHECK(row(report, {"leaving"}).at("open_calls") == 1);
  if (has_gpu) CHECK(row(report, {"waiting", "main"}).at("busy_ns") == 4000);
}

TEST_CASE("records that CUPTI holds back are forced out for the report at exit") {
  const nlohmann::json report =
      report_of("exit_with_buffers_held", fake_gpu({"BUSYTIME_TIMEOUT_MS=20"}));
  CHECK(row(report, {"main"}).at("busy_ns") == 4000);
}

TEST_CASE("a process whose main thread ends first still ends with its last thread",
          "[main_thread_exit]") {
#ifdef __SANITIZE_THREAD__
  support::skip("ThreadSanitizer's own thread keeps such a process alive");
#else
  const nlohmann::json report = report_of("main_thread_ends_first", no_driver());
  CHECK(row(report, {"main"}).at("calls") == 1);
  CHECK(row(report, {"last"}).at("calls") == 1);
#endif
}

TEST_CASE("exit from a signal handler that interrupted busytime does not hang") {
  CHECK(run_program("exit_from_signal_handler", fake_gpu(), 7).err.empty());
  CHECK_THAT(run_program("exit_from_signal_handler", fake_gpu({"BUSYTIME_REPORT=stderr"}), 7).err,
             Catch::Matchers::StartsWith("busytime: no report"));
}

TEST_CASE("a thread that ends closes its scopes, and its successor starts afresh") {
  if (ran_in_child(fake_gpu())) return;
  struct at_thread_end {
    ~at_thread_end() { BUSYTIME_SCOPE("destructor"); }
  };
  std::thread{[] {
    thread_local const at_thread_end object;
    busytime::push("left open", nullptr);
    fake::kernel({2us});
  }}.join();
  bool popped = true;
  std::thread{[&] {
    BUSYTIME_SCOPE("successor");
    popped = busytime::pop();
    fake::kernel({3us});
  }}.join();
  const busytime::report report = busytime::collect();
  CHECK_FALSE(popped);
  CHECK(paths(report) == words{"left open", "left open/destructor", "successor"});
  CHECK(row(report, "left open").open_calls == 0);
  CHECK(ns(row(report, "left open").busy) == 2000);
  CHECK(ns(row(report, "successor").busy) == 3000);
  CHECK(warnings_with(report, "\"left open\" was still open when its thread ended") == 1);
}

TEST_CASE("a stream destroyed inside its scope ends the event pair") {
  if (ran_in_child(fake_gpu())) return;
  CUstream stream = fake::create_stream();
  busytime::scope call{"call", stream};
  fake::kernel({4us, fake::fate::delivered, stream});
  fake::destroy_stream(stream);
  std::this_thread::sleep_for(5ms);
  const busytime::measurement result = call.stop().get();
  CHECK(ns(result.elapsed) >= 4000);
  CHECK(ns(result.elapsed) < ns(result.host) - ns(4ms));
}

TEST_CASE("a later start keeps the timeout, and refuses options for the text") {
  if (ran_in_child(fake_gpu())) return;
  busytime::options settings;
  settings.timeout = 20ms;
  REQUIRE(busytime::start(settings));
  REQUIRE(busytime::start());
  fake::hold_buffers(true);
  busytime::scope call{"call"};
  fake::kernel({});
  // A wait of the default 10 s would outlast this.
  std::thread release{[] {
    std::this_thread::sleep_for(1s);
    fake::hold_buffers(false);
  }};
  CHECK_FALSE(call.stop().get().complete);
  release.join();
  settings.text.depth = 1;
  CHECK_FALSE(busytime::start(settings));
}

TEST_CASE("after a fork before the first scope both processes measure") {
  const scratch folder;
  const std::string child_id =
      run_program("fork_first", fake_gpu({"BUSYTIME_REPORT=" + folder / "run.json"})).out;
  REQUIRE(folder.names().size() == 2);
  CHECK(row(read_json(folder / "run.json"), {"parent"}).at("calls") == 1);
  CHECK(row(read_json(folder / ("run." + child_id + ".json")), {"child"}).at("calls") == 1);
  for (const std::string& name : folder.names()) {
    const nlohmann::json scopes = read_json(folder / name).at("scopes");
    REQUIRE(scopes.size() == 1);
    CHECK(scopes[0].at("busy_ns") == 4000);
  }
}

TEST_CASE("a forked child reports only its own scopes, in a file of its own", "[forks]") {
  skip_if_sanitized();
  const bool had_cuda = GENERATE(false, true);
  const scratch folder;
  const std::string child_id = run_program(had_cuda ? "fork_after_work" : "fork_after_scope",
                                           fake_gpu({"BUSYTIME_REPORT=" + folder / "run.json"}))
                                   .out;
  const nlohmann::json parent = read_json(folder / "run.json");
  CHECK(parent.at("scopes").size() == 2);
  CHECK(row(parent, {"parent"}).at("busy_ns") == 4000);
  const nlohmann::json child = read_json(folder / ("run." + child_id + ".json"));
  CHECK(child.at("scopes").size() == 1);
  if (had_cuda) {
    CHECK(row(child, {"child"}).at("busy_ns").is_null());
    CHECK_THAT(child.at("reason").get<std::string>(), ContainsSubstring("fork"));
  } else {
    CHECK(row(child, {"child"}).at("busy_ns") == 4000);
  }
}

TEST_CASE("a forked child that opens no scope writes no report", "[forks]") {
  skip_if_sanitized();
  const scratch folder;
  run_program("fork_without_scopes", fake_gpu({"BUSYTIME_REPORT=" + folder / "run.json"}));
  CHECK(folder.names() == words{"run.json"});
}

TEST_CASE("a fork while other threads run scopes gives a child with a clean report", "[forks]") {
  skip_if_sanitized();
  const std::string unclean_reports = run_program("fork_beside_threads", no_driver()).err;
  CAPTURE(unclean_reports);
  CHECK(unclean_reports.empty());
}

TEST_CASE("a fork while another thread starts busytime does not hang the child", "[forks]") {
  skip_if_sanitized();
  CHECK(run_program("fork_during_start", fake_gpu()).err.empty());
}

}  // namespace rig
