// The speed of the analysis on one core. It needs no GPU.
//
//   busytime_bench_analysis [--operations N] [--only TEXT] [FILE.recording ...]
#include <algorithm>
#include <busytime/detail/analysis/analyzer.hpp>
#include <cstdio>
#include <ctime>
#include <stdexcept>

#include "analysis_loads.hpp"

namespace sim {
namespace {

/// Time that other processes take from this core is left out.
nanoseconds thread_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1000 * ms + time.tv_nsec;
}

[[gnu::noinline]] nanoseconds timed(analyzer& analysis, const std::vector<batch>& batches) {
  const nanoseconds began = thread_time();
  for (const batch& next : batches) analysis.ingest(next);
  return thread_time() - began;
}

struct cost {
  double each;  ///< nanoseconds per operation; or per scope, for a load without operations
  nanoseconds report;
};

cost measure(const source& next, std::uint64_t wanted) {
  analyzer analysis{{origin}};
  std::uint64_t operations = 0, items = 0;
  nanoseconds total = 0;
  while (items < wanted) {
    // A recording's batches are small, and reading the clock for each would show.
    std::vector<batch> batches;
    for (const std::uint64_t goal = items + batch_size; items < goal;) {
      const batch& added = batches.emplace_back(next());
      operations += added.operations.size();
      items = operations > 0 ? operations : items + added.notes.size() / 2;
    }
    total += timed(analysis, batches);
  }
  const nanoseconds began = thread_time();
  const busytime::report result = analysis.make_report();
  const nanoseconds reporting = thread_time() - began;
  std::uint64_t counted = 0;
  for (const busytime::device_row& device : result.devices) counted += device.operations;
  if (counted + result.lost.pending < operations) {
    throw std::runtime_error{"operations were lost: " + result.reason};
  }
  return {static_cast<double>(total) / static_cast<double>(items), reporting};
}

void run(const std::vector<std::string>& arguments) {
  std::vector<load> loads = synthetic_loads();
  std::uint64_t operations = 1000000;
  std::string only;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (const std::string& word = arguments[i]; word == "--operations") {
      operations = std::stoull(arguments.at(++i));
    } else if (word == "--only") {
      only = arguments.at(++i);
    } else {
      loads.push_back({word.substr(word.rfind('/') + 1), [word] { return recording(word); }});
    }
  }
  std::printf("%-36s %9s %9s %9s %12s %10s\n", "load", "median ns", "least", "most", "million/s",
              "report ms");
  for (const load& each : loads) {
    if (each.name.find(only) == std::string::npos) continue;
    std::array<double, 5> times{};
    nanoseconds reporting = never;
    for (double& time : times) {
      const cost run = measure(each.begin(), operations * each.scale);
      time = run.each;
      reporting = std::min(reporting, run.report);
    }
    std::sort(times.begin(), times.end());
    std::printf("%-36s %9.1f %9.1f %9.1f %12.2f %10.2f\n", each.name.c_str(), times[2], times[0],
                times[4], 1e3 / times[2], static_cast<double>(reporting) / 1e6);
  }
}

}  // namespace
}  // namespace sim

int main(int count, char** arguments) try {
  sim::run({arguments + 1, arguments + count});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
