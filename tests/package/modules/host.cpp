// Usage: host <folder> [--global] <plugin>...
//
// Nests one scope from each module, linked or loaded, and has each that can read write the report
// to <folder>/<its number>.json. Then unloads the plugins, and leaves <folder>/exit.json at exit.
// A module whose ticket is empty is named on stdout, and writes nothing. The host includes no
// busytime header itself.
#include <dlfcn.h>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

#include "registry.hpp"

// From tests/c/fake_gpu.h, in the hosts that link it.
extern "C" [[gnu::weak]] void fake_kernel(int microseconds);

namespace {

void require(bool held, const char* what) {
  if (held) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::exit(1);
}

void nap() {
  if (fake_kernel != nullptr) fake_kernel(7);
  std::this_thread::sleep_for(std::chrono::milliseconds{2});
}

void nest(unsigned depth) {
  if (depth == enrolled_modules().size()) return nap();
  enrolled_modules()[depth].within_scope(std::to_string(depth).c_str(), nest, depth + 1);
}

void read_through_each_module(const std::string& folder) {
  const module_calls* last_reader = nullptr;
  int number = 0;
  for (const module_calls& calls : enrolled_modules()) {
    const std::string path = folder + "/" + std::to_string(number++) + ".json";
    if (calls.write_report == nullptr) continue;
    const call_times times = calls.time_call(nap);
    if (times.host_ms == 0) {
      std::printf("untimed %d\n", number - 1);
      continue;
    }
    require(times.host_ms >= 2, "a ticket gives the host time");
    if (fake_kernel != nullptr) require(std::abs(times.busy_ms - 0.007) < 1e-9, "and busy time");
    require(calls.write_report(path.c_str()), "the report is written");
    last_reader = &calls;
  }
  if (last_reader == nullptr) return;
  require(last_reader->report_at_exit((folder + "/exit.json").c_str()), "options are accepted");
}

}  // namespace

int main(int argc, char** argv) {
  const std::size_t linked = enrolled_modules().size();
  std::vector<std::string> paths{argv + 2, argv + argc};
  const bool global = !paths.empty() && paths.front() == "--global";
  if (global) paths.erase(paths.begin());

  std::vector<void*> plugins;
  for (const std::string& path : paths) {
    plugins.push_back(dlopen(path.c_str(), RTLD_NOW | (global ? RTLD_GLOBAL : RTLD_LOCAL)));
    if (plugins.back() == nullptr) require(false, dlerror());
  }

  nest(0);
  read_through_each_module(argv[1]);

  enrolled_modules().resize(linked);
  for (void* plugin : plugins) dlclose(plugin);
  for (const std::string& path : paths) {
    if (dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD) == nullptr) {
      std::printf("unloaded %s\n", path.c_str());
    }
  }
  if (linked > 0)
    enrolled_modules()[0].within_scope(
        "after", [](unsigned) { nap(); }, 0);
}
