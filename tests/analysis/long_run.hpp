// A fixture for programs of many steps, whose records are delivered as they go.
#pragma once

#include <malloc.h>

#include "test_analyzer.hpp"

namespace sim {

/// Sanitizers have a heap of their own, which this does not see.
inline std::size_t heap_in_use() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

struct long_run : record_writer {
  work job = kernel("job");
  test_analyzer analysis;
  vector<delayed_thread> holds;

  void deliver() {
    out.holds = holds;
    analysis.ingest(next_batch());
  }

  /// A kernel of 2 us, in a scope of its own.
  std::uint64_t step(const std::string& name, stream into = {}, std::uint8_t flags = 0) {
    open(name);
    launch(into, job, now + 4 * us, now + 6 * us);
    const std::uint64_t id = close(flags);
    now += 4 * us;
    if (out.operations.size() >= 1000) deliver();
    return id;
  }

  busytime::report finish() {
    holds.clear();
    now += 100 * ms;
    deliver();
    return analysis.report();
  }

  /// By how much the heap grows in a second run of `action`, once a first has warmed it up.
  template <class Action>
  std::int64_t growth(int times, Action action) {
    std::size_t before = 0;
    for (int i = 0; i < 2 * times; ++i) {
      if (i == times) before = heap_in_use();
      action();
    }
    return static_cast<std::int64_t>(heap_in_use() - before);
  }
};

constexpr std::int64_t flat = 256 * 1024;

}  // namespace sim
