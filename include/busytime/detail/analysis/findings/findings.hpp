// Picks the few findings that a report shows.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "../../../report/report.hpp"
#include "finding_rules.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

BUSYTIME_COLD yardstick yardstick_for(const report& whole, const scope_row& row) {
  double most = 0;
  double least = -1;
  for (const device_row& device : whole.devices) {
    bool used = row.devices.empty();
    for (const device_figures& own : row.devices) used |= own.id == device.id;
    if (!used) continue;
    most = std::max(most, ms(device.busy));
    if (least < 0 || ms(device.busy) < least) least = ms(device.busy);
  }
  const double observed = whole.observed.count();
  return {whole, std::max(ms(row.busy), most),
          observed > 0 && least >= 0 ? observed - least : std::numeric_limits<double>::infinity()};
}

/// A null `row` stands for the whole program.
BUSYTIME_COLD void keep(std::vector<finding>& all, finding& found, const scope_row* row) {
  if (row != nullptr) {
    found.path = row->path;
    found.file = row->file;
    found.line = row->line;
  }
  all.push_back(std::move(found));
}

/// Applies a rule to every row, inner ones first. A row's figures include its children's, so it is
/// named only if they explain less than half, and then in their place. What is left out has its
/// kind cleared.
BUSYTIME_COLD void apply_rule(std::vector<finding>& all, const report& whole,
                              void (*rule)(finding&, const scope_row&, const yardstick&)) {
  const std::size_t first = all.size();
  for (std::size_t i = whole.scopes.size(); i-- > 0;) {
    const scope_row& row = whole.scopes[i];
    if (!row.busy || row.path.empty()) continue;
    finding found;
    rule(found, row, yardstick_for(whole, row));
    if (found.kind.empty()) continue;
    // Rows are in depth-first order, so the descendants' findings are the latest.
    std::size_t inner = all.size();
    duration explained{};
    for (; inner > first && within(all[inner - 1].path, row.path); --inner) {
      if (!all[inner - 1].kind.empty()) explained += all[inner - 1].at_stake;
    }
    if (explained >= found.at_stake / 2) continue;
    for (; inner < all.size(); ++inner) {
      if (all[inner].kind == found.kind) all[inner].kind.clear();
    }
    keep(all, found, &row);
  }
}

inline double blocks_of(const launch_row& launch) {
  return static_cast<double>(launch.grid[0]) * launch.grid[1] * launch.grid[2];
}

/// The innermost row that holds most of the time of `kernel` in this configuration, if any does.
BUSYTIME_COLD const scope_row* home_of(const report& whole, const kernel_row& kernel,
                                       const launch_row& launch) {
  const scope_row* home = nullptr;
  for (const scope_row& row : whole.scopes) {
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

BUSYTIME_COLD void idle_multiprocessors(std::vector<finding>& all, const report& whole,
                                        const kernel_row& kernel, const launch_row& launch,
                                        const device_row& device) {
  const double blocks = blocks_of(launch);
  const std::uint32_t available = launch.multiprocessors.value_or(device.multiprocessors);
  const double multiprocessors = available;
  const double time = launch.sum.count();
  const double each = time / static_cast<double>(launch.calls);
  // A collective leaves the SMs to others on purpose.
  if (blocks < 1 || blocks > multiprocessors / 4 || launch.calls == 0 || each < 1 ||
      time < ms(device.busy) / 10 || starts_with(kernel.name, "nccl")) {
    return;
  }
  // The SMs are not idle if other kernels, or more launches of this one, ran beside it.
  const scope_row* home = home_of(whole, kernel, launch);
  if (home != nullptr && ms(home->shared) > time / 2) return;
  double kernel_time = 0;
  for (const kernel_row& other : whole.kernels) kernel_time += other.sum.count();
  double busy = 0;
  for (const device_row& other : whole.devices) busy += ms(other.busy);
  if (kernel_time - busy > time / 2) return;

  finding found;
  const auto used = static_cast<std::uint64_t>(blocks);
  const std::uint64_t threads = std::uint64_t{launch.block[0]} * launch.block[1] * launch.block[2];
  state(found, "idle_multiprocessors", time * (1 - blocks / multiprocessors),
        {fitted(short_kernel_name(kernel.name), 160), " uses ", count(used, "SM"), " of ",
         count(available), ": it runs ", count(used, "block"), " of ", count(threads, "thread"),
         " for ", ms_text(each), " per launch."},
        "Spread the work over more blocks, or run other streams' work beside it.");
  keep(all, found, home);
}

BUSYTIME_COLD void oversubscribed(std::vector<finding>& all, const report& whole) {
  if (!whole.unified_memory || whole.unified_memory->evictions == 0) return;
  const unified_memory_figures& memory = *whole.unified_memory;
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
        "Work on the data in pieces that fit the GPU, and prefetch each with "
        "cudaMemPrefetchAsync.");
  keep(all, found, nullptr);
}

/// Whether `other`, which another rule may have made, already tells of the problem in `found`.
BUSYTIME_COLD bool covers(const finding& other, const finding& found) {
  if (!within(other.path, found.path) && !within(found.path, other.path)) return false;
  if (other.kind == found.kind) {
    return found.kind != "idle_multiprocessors" && other.at_stake > found.at_stake;
  }
  return found.kind == "host_stall" && other.kind == "slow_first_call" &&
         other.at_stake > found.at_stake / 1.5 && other.at_stake < found.at_stake * 1.5;
}

}  // namespace output

/// At most five findings, the most time at stake first; none for a healthy program. Reads all of
/// `whole` but its findings.
BUSYTIME_COLD std::vector<finding> find_findings(const report& whole) {
  std::vector<finding> all;
  for (const auto rule : {output::starved, output::blocked, output::serialised,
                          output::blocking_copies, output::slow_first_call}) {
    output::apply_rule(all, whole, rule);
  }
  for (const kernel_row& kernel : whole.kernels) {
    for (const launch_row& launch : kernel.launches) {
      for (const device_row& device : whole.devices) {
        if (device.id != launch.device) continue;
        output::idle_multiprocessors(all, whole, kernel, launch, device);
      }
    }
  }
  output::oversubscribed(all, whole);

  std::vector<finding> top;
  while (top.size() < 5) {
    finding* next = nullptr;
    for (finding& found : all) {
      if (found.kind.empty()) continue;
      if (next == nullptr || found.at_stake >= next->at_stake) next = &found;
    }
    if (next == nullptr) break;
    bool covered = false;
    for (const finding& other : all) covered |= output::covers(other, *next);
    for (const finding& other : top) covered |= output::covers(other, *next);
    if (!covered) top.push_back(std::move(*next));
    next->kind.clear();
  }
  return top;
}

BUSYTIME_END_DETAIL
