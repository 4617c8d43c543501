// Busy time as the manual time of a Google Benchmark.
#pragma once

#include <benchmark/benchmark.h>
#include <chrono>

#include "../results.hpp"

BUSYTIME_BEGIN_API

/// Calls `work` in a scope, waits for what it launched, and gives its busy time to a benchmark that
/// has UseManualTime(). The counters are per iteration, and the times among them in seconds.
/// Without a busy time, the benchmark is skipped with the reason.
template <class Work>
void time_iteration(benchmark::State& state, Work&& work, name_view name = "iteration",
                    location at = location::here()) {
  scope timed{name, at};
  work();
  const measurement call = timed.stop().get();
  if (!call.complete || !call.busy) return state.SkipWithError(call.reason.c_str());
  // The benchmark would never reach its minimum time.
  if (call.operations == 0) return state.SkipWithError("the iteration launched no GPU work");

  const auto seconds = [](duration time) { return std::chrono::duration<double>{time}.count(); };
  const auto count = [&state](const char* counter, double value) {
    benchmark::Counter& sum = state.counters[counter];
    sum = {sum.value + value, benchmark::Counter::kAvgIterations};
  };
  state.SetIterationTime(seconds(*call.busy));
  count("operations", static_cast<double>(call.operations));
  if (call.gaps) count("gaps", seconds(*call.gaps));
  if (call.delay) count("delay", seconds(*call.delay));
}

BUSYTIME_END_API
