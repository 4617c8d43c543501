// Gives each finding its source lines, and the remedy that only these can tell.
#pragma once

#include <utility>

#include "../formats/values/scope_paths.hpp"
#include "report/line_builder.hpp"

BUSYTIME_BEGIN_DETAIL

/// For a rule that has not said what it `rests_on`.
BUSYTIME_COLD void rest_on_scope(finding& found, const report& result) {
  const bool is_anywhere = found.path == scope_path{"(unscoped)"};
  if (found.kind == "slow_first_call") {
    for (const device_row& device : result.devices) {
      if (!device.account) continue;
      for (const idle_time& idle : device.account->idle_by) {
        if (!is_anywhere && !output::within(idle.path, found.path)) continue;
        rests_on(found, idle.lines, idle.time, idle.time.count());
      }
    }
    if (!found.lines.empty()) return;
  }
  const summaries* work = &result;
  for (const scope_row& row : result.scopes) {
    if (row.path == found.path) work = &row;
  }
  for (const kernel_row& row : work->kernels) rests_on(found, row.lines, row.sum, row.sum.count());
  for (const copy_row& row : work->copies) rests_on(found, row.lines, row.sum, row.sum.count());
}

BUSYTIME_COLD void locate_findings(report& result) {
  for (finding& found : result.findings) {
    if (found.lines.empty()) rest_on_scope(found, result);
    duration all{};
    for (const source_line& each : found.lines) all += each.time;
    std::vector<source_line> located;
    double in_loader = 0;
    for (source_line& each : found.lines) {
      if (each.file.empty()) continue;
      if (each.callee == data_loader_name) in_loader += each.time / all;
      each.time = found.at_stake * (each.time / all);
      located.push_back(std::move(each));
    }
    found.lines = largest_lines(located);
    if (found.kind != "host_stall" || in_loader < 0.5) continue;
    found.evidence += " Most of that went into fetching batches from a DataLoader.";
    found.remedy =
        "Give the DataLoader worker processes, or more of them, with num_workers; add "
        "persistent_workers=True if epochs are short. Otherwise make each sample cheaper to load.";
  }
}

BUSYTIME_END_DETAIL
