// gpu_usage_cost [SECONDS [LOAD]]: runs each load, or one, for that long. Run it with and without
// BUSYTIME_COUNTERS, BUSYTIME_ENERGY, BUSYTIME_MEMORY and BUSYTIME_HOST, and compare.
#include <unistd.h>
#include <busytime/busytime.hpp>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <string>

#include "kernels.hpp"

namespace {

using namespace std::chrono_literals;

struct load {
  const char* name;
  int launches_per_wait;
  void (*launch)();
};

double seconds_of(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

double cpu_of_other_threads() {
  return seconds_of(CLOCK_PROCESS_CPUTIME_ID) - seconds_of(CLOCK_THREAD_CPUTIME_ID);
}

double resident_megabytes() {
  double size = 0, resident = 0;
  std::ifstream{"/proc/self/statm"} >> size >> resident;
  return resident * static_cast<double>(sysconf(_SC_PAGESIZE)) / 1e6;
}

/// Returns the number of launches.
double run_for(const load& chosen, gpu::micros length) {
  double launches = 0;
  for (const gpu::stopwatch watch; watch.read() < length; launches += chosen.launches_per_wait) {
    for (int i = 0; i < chosen.launches_per_wait; ++i) {
      BUSYTIME_SCOPE(chosen.name);
      chosen.launch();
    }
    gpu::synchronize();
  }
  return launches;
}

void measure(const load& chosen, gpu::micros length) {
  run_for(chosen, 100ms);
  busytime::reset();
  std::string resident;
  double launches = 0;
  const double cpu_before = cpu_of_other_threads();
  const gpu::stopwatch watch;
  for (int fifth = 0; fifth < 5; ++fifth) {
    launches += run_for(chosen, length / 5);
    resident += ' ' + std::to_string(static_cast<int>(resident_megabytes()));
  }
  const double wall_us = watch.read().count();
  const double cores = (cpu_of_other_threads() - cpu_before) * 1e6 / wall_us;
  const busytime::report report = busytime::collect();
  const busytime::scope_row* row = report.find(chosen.name);
  const double busy_us = row != nullptr && row->busy ? 1e3 * row->busy->count() : 0;
  std::printf("%-6s %9.3f us per launch, busy %9.3f us, other threads %4.1f%% of a core, MB%s\n",
              chosen.name, wall_us / launches, busy_us / launches, 100 * cores, resident.c_str());
  for (const busytime::source_state& source :
       {report.sources.counters, report.sources.energy, report.sources.host}) {
    if (!source.reason.empty()) std::printf("  %s\n", source.reason.c_str());
  }
}

}  // namespace

int main(int argc, char** argv) {
  busytime::start();
  const std::chrono::duration<double> length{argc > 1 ? std::stod(argv[1]) : 2};
  const gpu::stopwatch watch;
  gpu::launch_empty();
  std::printf("the first launch returned after %.0f ms\n", watch.read().count() / 1e3);
  for (const load& each :
       {load{"empty", 1000, gpu::launch_empty}, load{"10us", 1000, [] { gpu::occupy(1, 10us); }},
        load{"copy", 2, gpu::planted[0].launch}}) {
    if (argc <= 2 || std::string{argv[2]} == each.name) measure(each, length);
  }
}
