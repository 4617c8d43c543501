// The findings about a device that others share, or whose memory is too small. Their stakes
// are the times that the device was measured to lose.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "yardstick.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

BUSYTIME_COLD void other_process(std::vector<finding>& all, const device_row& device) {
  double away = 0;
  for (const idle_time& idle : device.account->idle_by) {
    if (idle.cause == idle_cause::other_process) away += idle.time.count();
  }
  // A process that merely starts or ends takes a slice or two.
  if (away < 5 || away < ms(device.busy) / 20) return;
  finding found;
  state(found, "other_process", away,
        {"Another process had GPU ", decimal(device.id), " for ", ms_text(away),
         " while this one's work was ready or under way. The work itself took ",
         ms_text(ms(device.busy)), "."},
        {"Give each process a GPU of its own, or let them run side by side with MPS or MIG. "
         "nvidia-smi lists the processes."});
  keep(all, found, nullptr);
}

BUSYTIME_COLD void oversubscribed(std::vector<finding>& all, const report& result) {
  if (!result.unified_memory || result.unified_memory->evictions == 0) return;
  const unified_memory_figures& memory = *result.unified_memory;
  duration evicting{};
  std::uint64_t bytes = 0;
  for (const migration_row& row : memory.migrations) {
    if (row.cause != "eviction") continue;
    evicting += row.time;
    bytes += row.bytes;
  }
  finding found;
  // Evictions happen while faults are served, so the two times overlap.
  const duration stake = std::max(memory.gpu_fault_time, evicting);
  state(found, "oversubscribed", stake.count(),
        {"The GPU's memory is oversubscribed: ", count(memory.evictions, "eviction"), " moved ",
         bytes_text(bytes), " out in ", time_text(evicting), ", and page faults took ",
         time_text(memory.gpu_fault_time), "."},
        {"Work on the data in pieces that fit the GPU, and prefetch each with "
         "cudaMemPrefetchAsync."});
  keep(all, found, nullptr);
}

}  // namespace output
BUSYTIME_END_DETAIL
