// What the rules of the findings share. docs/findings.md lists their thresholds.
#pragma once

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

#include "../../../report/report.hpp"
#include "../../base/containers/vector.hpp"
#include "../../formats/values/scope_paths.hpp"
#include "../../formats/values/units.hpp"
#include "../report/account_builder.hpp"

BUSYTIME_BEGIN_DETAIL

/// What the findings know beyond the report.
struct run_facts {
  bool injected = false, python = false;
  vector<account_detail> accounts;  ///< in the order of the report's devices
};

namespace output {

/// What a stake is measured against, in milliseconds, like all times in the rules.
struct yardstick {
  const report& result;
  const run_facts& run;
  double busy;  ///< of the busiest device concerned
  double idle;  ///< the observed time in which the idlest of them did nothing

  /// Whether `stake` is worth a reader's time, at this `share` of the device's work.
  [[nodiscard]] bool matters(double stake, double share = 0.05) const {
    return stake >= 0.5 && stake >= busy * share;
  }

  /// The host cannot have cost the GPU more time than the GPU stood idle.
  [[nodiscard]] double at_most_idle(double stake) const { return std::min(idle, stake); }
  [[nodiscard]] double at_most_busy(double stake) const { return std::min(busy, stake); }
};

inline double ms(const std::optional<duration>& time) { return time ? time->count() : 0; }
inline double ms(nanoseconds time) { return to_duration(time).count(); }
inline std::string ms_text(double time) { return time_text(duration{time}); }

BUSYTIME_COLD yardstick yardstick_for(const report& result, const run_facts& run,
                                      const scope_row& row) {
  double most = 0;
  double least = -1;
  for (const device_row& device : result.devices) {
    bool used = row.devices.empty();
    for (const device_figures& own : row.devices) used |= own.id == device.id;
    if (!used) continue;
    most = std::max(most, ms(device.busy));
    if (least < 0 || ms(device.busy) < least) least = ms(device.busy);
  }
  const double observed = result.observed.count();
  return {result, run, std::max(ms(row.busy), most),
          observed > 0 && least >= 0 ? observed - least : std::numeric_limits<double>::infinity()};
}

/// Rules fill in a finding, or leave its kind empty.
BUSYTIME_COLD void state(finding& found, const char* kind, double stake, pieces evidence,
                         pieces remedy) {
  found.kind.append(kind);
  found.at_stake = duration{stake};
  put(found.evidence, evidence);
  put(found.remedy, remedy);
}

/// A null `row` stands for the program.
BUSYTIME_COLD void keep(std::vector<finding>& all, finding& found, const scope_row* row) {
  if (row != nullptr) {
    found.path = row->path;
    found.file = row->file;
    found.line = row->line;
  }
  all.push_back(std::move(found));
}

BUSYTIME_COLD const scope_row* row_at(const report& result, const scope_path& path) {
  for (const scope_row& row : result.scopes) {
    if (row.path == path) return &row;
  }
  return nullptr;
}

}  // namespace output
BUSYTIME_END_DETAIL
