// The findings about a device that is busy, but badly used.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "../../base/unicode.hpp"
#include "../../formats/values/kernel_name.hpp"
#include "yardstick.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

inline double blocks_of(const launch_row& launch) {
  return static_cast<double>(launch.grid[0]) * launch.grid[1] * launch.grid[2];
}

/// The innermost row that holds most of the time of `kernel` in this configuration, if any does.
BUSYTIME_COLD const scope_row* home_of(const report& result, const kernel_row& kernel,
                                       const launch_row& launch) {
  const scope_row* home = nullptr;
  for (const scope_row& row : result.scopes) {
    for (const kernel_row& own : row.kernels) {
      if (own.name != kernel.name) continue;
      duration time = own.launches.empty() ? own.sum : duration{};
      for (const launch_row& each : own.launches) {
        if (blocks_of(each) <= blocks_of(launch)) time += each.sum;
      }
      if (time > launch.sum / 2) home = &row;
    }
  }
  return home;
}

BUSYTIME_COLD void idle_multiprocessors(std::vector<finding>& all, const report& result,
                                        const kernel_row& kernel, const launch_row& launch,
                                        const device_row& device) {
  const double blocks = blocks_of(launch);
  const std::uint32_t available = launch.multiprocessors.value_or(device.multiprocessors);
  const double multiprocessors = available;
  const double time = launch.sum.count();
  const double each = time / static_cast<double>(launch.calls);
  // No kernel takes less than this, however many blocks it has.
  constexpr double shortest_kernel = 0.003;
  const double stake = time * (1 - shortest_kernel / each) * (1 - blocks / multiprocessors);
  // A collective leaves the SMs to others on purpose.
  if (blocks < 1 || blocks > multiprocessors / 4 || launch.calls == 0 || time <= 0 || stake < 0.5 ||
      stake < ms(device.busy) / 10 || starts_with(kernel.name, "nccl")) {
    return;
  }
  // The SMs are not idle if other kernels, or more launches of this one, ran beside it.
  const scope_row* home = home_of(result, kernel, launch);
  if (home != nullptr && ms(home->shared) > time / 2) return;
  double kernel_time = 0;
  for (const kernel_row& other : result.kernels) kernel_time += other.sum.count();
  double busy = 0;
  for (const device_row& other : result.devices) busy += ms(other.busy);
  if (kernel_time - busy > time / 2) return;

  finding found;
  const auto used = static_cast<std::uint64_t>(blocks);
  const std::uint64_t threads = std::uint64_t{launch.block[0]} * launch.block[1] * launch.block[2];
  state(found, "idle_multiprocessors", stake,
        {fitted(short_kernel_name(kernel.name), 160), " uses ", count(used, "SM"), " of ",
         count(available), ": it runs ", count(used, "block"), " of ", count(threads, "thread"),
         " for ", ms_text(each), " per launch."},
        {"Spread the work over more blocks or a larger batch, or run other streams' work beside "
         "it."});
  keep(all, found, home);
}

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
