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
#include "model/run_model.hpp"

BUSYTIME_BEGIN_DETAIL

/// What the findings know beyond the report.
struct run_facts {
  bool injected = false, python = false;
  vector<account_detail> accounts;  ///< in the order of the report's devices
  const run_model* model = nullptr;
};

namespace output {

/// What a stake is measured against, in milliseconds, like all times in the rules.
struct yardstick {
  const report& result;
  const run_facts& run;
  double busy;  ///< of the busiest device concerned, or the length of the run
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

BUSYTIME_COLD double sum_of_kernels(const report& result) {
  double sum = 0;
  for (const kernel_row& kernel : result.kernels) sum += kernel.sum.count();
  return sum;
}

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

BUSYTIME_COLD nanoseconds recurring_idle(const account_detail& account) {
  spread lost;
  nanoseconds brief = 0;
  for (const idle_detail& idle : account.idle_by) {
    lost.merge(idle.lost);
    brief += idle.brief;
  }
  return brief + lost.recurring(account.busy);
}

/// What a stake in the run's time is measured against: the run without what happened only once.
BUSYTIME_COLD yardstick yardstick_for(const report& result, const run_facts& run) {
  double longest = 0;
  double input = 0;
  for (const device_row& device : result.devices) longest = std::max(longest, ms(device.busy));
  for (const account_detail& account : run.accounts) {
    for (const idle_detail& idle : account.idle_by) input += ms(idle.input);
    longest = std::max(longest, ms(account.busy + recurring_idle(account)));
  }
  if (result.untraced) longest = std::min(longest, std::max(ms(result.untraced) - input, 0.0));
  return {result, run, longest + input, std::numeric_limits<double>::infinity()};
}

/// What a change gains in the whole run. It acts on the time `in_run`, of which the stretch holds
/// `in_stretch`. Where the stretch has missed it, nothing is known to hide `unreplayed`.
BUSYTIME_COLD double gain_in_run(const run_facts& run, const model_change& wanted, double in_run,
                                 double in_stretch, double unreplayed) {
  if (run.model == nullptr || !(in_stretch > in_run / 1e6)) return unreplayed;
  return ms(run.model->gain(wanted)) * in_run / in_stretch;
}

/// For a change that makes operations faster, which ran for `time` in `calls` launches.
BUSYTIME_COLD double gain_of_faster(const run_facts& run, const model_change& wanted, double time,
                                    std::uint64_t calls) {
  const double saved = (time - ms(wanted.floor) * static_cast<double>(calls)) * (1 - wanted.factor);
  return gain_in_run(run, wanted, time, run.model != nullptr ? ms(run.model->time_of(wanted)) : 0,
                     saved);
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

/// A change that makes a row's operations take `factor` times as long.
BUSYTIME_COLD model_change faster(const run_facts& run, const scope_row& row, double factor) {
  model_change made{0, factor};
  if (run.model != nullptr) made.rows = run.model->names.rows_within(row.path);
  return made;
}

BUSYTIME_COLD const scope_row* row_at(const report& result, const scope_path& path) {
  for (const scope_row& row : result.scopes) {
    if (row.path == path) return &row;
  }
  return nullptr;
}

}  // namespace output
BUSYTIME_END_DETAIL
