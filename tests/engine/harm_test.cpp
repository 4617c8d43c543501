// Ways in which busytime could hang or kill its host.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <future>
#include <thread>

#include <busytime/replay.hpp>

#include "allocations.hpp"
#include "rig.hpp"

namespace rig {
namespace {

std::future<bool> plugin_loaded;

void begin_loading_plugin() {
  plugin_loaded = std::async(std::launch::async, [] {
    return dlopen(support::sibling("libengine_plugin.so").c_str(), RTLD_NOW) != nullptr;
  });
  std::this_thread::sleep_for(100ms);
}

/// Runs a scenario that records to `recording`. Its report must be right, whatever happens to that.
std::string record(const std::string& scenario, const std::string& recording) {
  const support::child_result child =
      run_program(scenario, fake_gpu({"BUSYTIME_RECORD=" + recording}));
  const nlohmann::json report = nlohmann::json::parse(child.out);
  CHECK(report.at("complete") == true);
  CHECK(row(report, {"step"}).at("busy_ns") == 2000 * 4000);
  return child.err;
}

}  // namespace

TEST_CASE("a plugin's static initialiser and the first scope both go on") {
  if (ran_in_child(fake_gpu())) return;
  begin_loading_plugin();
  { BUSYTIME_SCOPE("first"); }
  CHECK(plugin_loaded.get());
  const busytime::report report = busytime::collect();
  CHECK(report.complete);
  CHECK(report.scopes.size() == 2);
}

TEST_CASE("they also go on when it is CUPTI that needs the loader, and the loss is told") {
  if (ran_in_child(fake_gpu())) return;
  unsetenv("CUDA_INJECTION64_PATH");  // so that the start subscribes, and not cuInit
  fake::on_subscribe([] {
    begin_loading_plugin();
    dlopen("libm.so.6", RTLD_NOW);
  });
  { BUSYTIME_SCOPE("first"); }
  CHECK(plugin_loaded.get());
  const busytime::report report = busytime::collect();
  CHECK_FALSE(report.complete);
  CHECK_THAT(report.reason, ContainsSubstring("another thread was starting"));
}

TEST_CASE("a closed stderr does not end the program") {
  const scratch folder;
  const std::string bad = GENERATE(as<std::string>{}, "BUSYTIME=on", "BUSYTIME_API=maybe",
                                   "BUSYTIME_RECORD=/nowhere/run");
  run_program("closed_stderr", fake_gpu({bad, "BUSYTIME_REPORT=stderr," + folder / "a.json"}));
  CHECK(row(read_json(folder / "a.json"), {"main"}).at("busy_ns") == 4000);
}

TEST_CASE("a recording ends whole at a file-size limit") {
  const scratch folder;
  CHECK_THAT(record("small_files", folder / "run"), ContainsSubstring("File too large"));
  CHECK(busytime::replay(folder / "run").outcome.ok());
}

TEST_CASE("a recording gives up on a pipe that is not read") {
  const scratch folder;
  REQUIRE(mkfifo((folder / "run").c_str(), 0600) == 0);
  CHECK_THAT(record("many_steps", folder / "run"), ContainsSubstring("nobody reads"));
  const int idle_reader = open((folder / "run").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  CHECK_THAT(record("many_steps", folder / "run"), ContainsSubstring("stopped reading"));
  close(idle_reader);
}

TEST_CASE("a recording stays out of a file that took over its descriptor") {
  const scratch folder;
  CHECK_THAT(record("reuse_descriptors", folder / "run"), ContainsSubstring("has closed"));
  CHECK(support::read_file(folder / "run.own").empty());
}

TEST_CASE("a child from system() records to a file of its own") {
  const scratch folder;
  CHECK_THAT(record("with_child", folder / "run"), ContainsSubstring("another process"));
  const words files = folder.names();
  REQUIRE(files.size() == 2);
  CHECK(paths(busytime::replay(folder / files[0]).result) == words{"step"});
  CHECK(row(busytime::replay(folder / files[0]).result, "step").calls == 2000);
  CHECK(paths(busytime::replay(folder / files[1]).result) == words{"main"});
}

TEST_CASE("each rank gets its own file, whichever launcher is innermost") {
  const environment others =
      GENERATE(environment{"SLURM_PROCID=0", "RANK="}, environment{"RANK=0", "SLURM_PROCID="},
               environment{"SLURM_PROCID=1", "TORCHELASTIC_RUN_ID=none", "RANK="},
               environment{"PMIX_RANK=0", "LOCAL_RANK=0", "RANK="},
               environment{"SLURM_PROCID=1", "RANK=1", "OMPI_COMM_WORLD_RANK="});
  const scratch folder;
  for (const char* rank : {"0", "1", "2", "3"}) {
    environment settings = others;
    settings.back() += rank;
    settings.push_back("BUSYTIME_REPORT=" + folder / "run.%r.json");
    run_program("plain", no_driver(settings));
  }
  CHECK(folder.names() == words{"run.0.json", "run.1.json", "run.2.json", "run.3.json"});
}

TEST_CASE("a destroyed stream gives a warning, and never reaches the driver") {
  if (ran_in_child(fake_gpu())) return;
  busytime::start();
  CUstream stream = fake::create_stream();
  { BUSYTIME_SCOPE("alive", stream); }
  fake::destroy_stream(stream);
  busytime::name_stream(stream, "dead");
  {
    BUSYTIME_SCOPE("dead", stream);
    fake::kernel({4us});
  }
  const busytime::report report = busytime::collect();
  CHECK(warnings_with(report, "has been destroyed") == 2);
  CHECK(ns(row(report, "dead").busy) == 4000);
  CHECK(row(report, "alive").elapsed_calls == 1);
}

TEST_CASE("without CUPTI a stream may still be destroyed inside its scope") {
  if (ran_in_child(fake_gpu({"BUSYTIME=events"}))) return;
  CUstream stream = fake::create_stream();
  busytime::scope call{"call", stream};
  fake::destroy_stream(stream);
  CHECK_THAT(call.stop().get().reason, ContainsSubstring("events could not be"));
}

TEST_CASE("a scope on the default stream makes no context") {
  if (ran_in_child(fake_gpu())) return;
  fake::set_has_context(false);
  { BUSYTIME_SCOPE("early", nullptr); }
  CHECK(fake::contexts_retained() == 0);
  CHECK(row(busytime::collect(), "early").elapsed_calls == 0);
}

TEST_CASE("an exception that is not about memory is reported as what it is") {
  if (ran_in_child(fake_gpu())) return;
  busytime::start();
  allocations::throw_once([] { throw std::length_error{"too long"}; });
  { BUSYTIME_SCOPE("a name that has to be copied to the heap"); }
  const busytime::report report = busytime::collect();
  CHECK_FALSE(report.complete);
  CHECK_THAT(report.reason,
             ContainsSubstring("internal error: too long") && !ContainsSubstring("memory"));
}

}  // namespace rig
