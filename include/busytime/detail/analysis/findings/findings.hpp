// Picks the few findings that a report shows.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "../../../report/report.hpp"
#include "device_rules.hpp"
#include "idle_rules.hpp"
#include "scope_rules.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// Applies a rule to every row, inner ones first. A row's figures include its children's, so it is
/// named only if they explain less than half, and then in their place. What is left out has its
/// kind cleared.
BUSYTIME_COLD void apply_rule(std::vector<finding>& all, const report& result, const run_facts& run,
                              void (*rule)(finding&, const scope_row&, const yardstick&)) {
  const std::size_t first = all.size();
  for (std::size_t i = result.scopes.size(); i-- > 0;) {
    const scope_row& row = result.scopes[i];
    if (!row.busy || row.path.empty()) continue;
    finding found;
    rule(found, row, yardstick_for(result, run, row));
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

/// Whether `other`, which another rule may have made, already tells of the problem in `found`.
BUSYTIME_COLD bool covers(const finding& other, const finding& found) {
  // Each of two scopes waits for the other, and one change frees both.
  if (found.kind == "default_stream" && other.kind == found.kind && &other != &found) {
    return other.at_stake > found.at_stake ||
           (other.at_stake >= found.at_stake && other.path < found.path);
  }
  if (!within(other.path, found.path) && !within(found.path, other.path)) return false;
  if (other.kind == found.kind) {
    return found.kind != "idle_multiprocessors" && other.at_stake > found.at_stake;
  }
  // That the copies block is why they empty the queue.
  if (found.kind == "synchronization") {
    return other.kind == "blocking_copy" && other.at_stake > found.at_stake;
  }
  // A faster kernel gains nothing while the GPU waits for launches.
  if (found.kind == "idle_multiprocessors") {
    return other.kind == "launch_bound" && other.at_stake > found.at_stake;
  }
  return found.kind == "host_stall" && other.kind == "slow_first_call" &&
         other.at_stake > found.at_stake / 1.5 && other.at_stake < found.at_stake * 1.5;
}

}  // namespace output

/// At most five findings, the most time at stake first; none for a healthy program. Reads all of
/// `result` but its findings.
BUSYTIME_COLD std::vector<finding> find_findings(const report& result, const run_facts& run = {}) {
  std::vector<finding> all;
  for (std::size_t device = 0; device < run.accounts.size(); ++device) {
    if (!result.devices[device].account) continue;
    output::idle_rules{all, result, run, device}.apply();
    output::other_process(all, result.devices[device]);
  }
  for (const auto rule : {output::blocked, output::serialised, output::blocking_copies,
                          output::slow_first_call, output::throttled}) {
    output::apply_rule(all, result, run, rule);
  }
  for (const kernel_row& kernel : result.kernels) {
    for (const launch_row& launch : kernel.launches) {
      for (const device_row& device : result.devices) {
        if (device.id != launch.device) continue;
        output::idle_multiprocessors(all, result, kernel, launch, device);
      }
    }
  }
  output::oversubscribed(all, result);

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
