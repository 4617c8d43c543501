// What starts anew at a reset or with an interval, apart from the totals of scope calls.
#pragma once

#include <algorithm>
#include <string>

#include "../../../report/report.hpp"
#include "summary_totals.hpp"
#include "unrecorded.hpp"

BUSYTIME_BEGIN_DETAIL

struct period_totals {
  nanoseconds reset_at = -never;
  nanoseconds began = 0;  ///< the last reset, or else the start of the run or of the interval
  nanoseconds paused_at = 0, paused_for = 0;  ///< `paused_for` sums the pauses that have ended
  nanoseconds between_samples = 0;            ///< the part of `paused_for` that is due to sampling
  summary_totals summaries;
  losses lost;
  unrecorded_list unrecorded;
  std::uint64_t without_records = 0;  ///< kernel launches that never got a record
  std::uint64_t dropped_before = 0;   ///< in earlier intervals, from launches not yet settled then
  std::uint64_t orphans = 0;          ///< records that arrived after their launch was freed
  bool beside_another_process = false;  ///< as was found out only after the work had been added up
  bool warned_of_old_graph = false, warned_of_tickets = false;

  void begin(nanoseconds time) { began = paused_at = time; }

  /// Counts the current pause up to `time`.
  void count_pause(nanoseconds time, bool due_to_sampling) {
    paused_for += time - paused_at;
    if (due_to_sampling) between_samples += time - paused_at;
    paused_at = time;
  }

  /// A dropped record is counted at once, and its launch is missed later. It is one loss.
  void continue_losses(const period_totals& before) {
    const std::uint64_t dropped = before.dropped_before + before.lost.dropped;
    dropped_before = dropped - std::min(dropped, before.without_records);
  }

  /// Sets the report's `lost`, and adds a reason for everything that is missing. Pending launches
  /// are not missing from an interval: they belong to a later one.
  void report_losses(report& result, std::uint64_t pending, const catalog& names) const {
    losses& all = result.lost = lost;
    const auto mention = [&](std::uint64_t count, const char* what) {
      if (count > 0) add_reason(result.reason, std::to_string(count) + ' ' + what);
    };
    mention(all.dropped, "records were dropped");
    if (without_records > all.dropped + dropped_before) {
      mention(without_records - all.dropped - dropped_before,
              "launches got no record: the device faulted, another CUPTI client took them, or they "
              "were peer copies under CUPTI 12.9 to 13.1");
      all.dropped = without_records - dropped_before;
    }
    all.pending = pending;
    mention(all.untimed, "records had no usable times");
    const bool has_next = result.interval && !result.interval->last;
    if (!has_next) mention(all.pending, "launches are pending");
    mention(all.late, "records came late, so shared and device times may be too low");
    mention(orphans, "records came late or twice, and are left out");
    all.late += orphans;
    unrecorded.explain(result.reason, names);
    result.only_pending =
        !has_next && pending > 0 && unrecorded.empty() && all.dropped + all.untimed + all.late == 0;
  }
};

BUSYTIME_END_DETAIL
