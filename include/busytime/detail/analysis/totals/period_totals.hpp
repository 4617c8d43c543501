// What starts anew at a reset, apart from the totals of scope calls.
#pragma once

#include <string>

#include "../../../report/report.hpp"
#include "summary_totals.hpp"
#include "unrecorded.hpp"

BUSYTIME_BEGIN_DETAIL

struct period_totals {
  nanoseconds reset_at = -never;
  nanoseconds began = 0;                      ///< the last reset, or else the start of the run
  nanoseconds paused_at = 0, paused_for = 0;  ///< `paused_for` sums the pauses that have ended
  summary_totals summaries;
  losses lost;
  unrecorded_list unrecorded;
  std::uint64_t without_records = 0;  ///< kernel launches that never got a record
  std::uint64_t orphans = 0;          ///< records that arrived after their launch was freed
  bool warned_of_old_graph = false, warned_of_tickets = false;

  [[nodiscard]] nanoseconds observed(nanoseconds now, bool paused) const {
    return now - began - paused_for - (paused ? now - paused_at : 0);
  }

  /// Sets the report's `lost`, and adds a reason for everything that is missing.
  void report_losses(report& result, std::uint64_t pending, const catalog& names) const {
    losses& all = result.lost = lost;
    const auto mention = [&](std::uint64_t count, const char* what) {
      if (count > 0) add_reason(result.reason, std::to_string(count) + ' ' + what);
    };
    mention(all.dropped, "records were dropped");
    if (without_records > all.dropped) {
      mention(without_records - all.dropped,
              "launches got no record: the device faulted, or another CUPTI client took them");
      all.dropped = without_records;
    }
    all.pending = pending;
    mention(all.untimed, "records had no usable times");
    mention(all.pending, "launches are pending");
    mention(all.late, "records came late, so shared and device times may be too low");
    mention(orphans, "records came late or twice, and are left out");
    all.late += orphans;
    unrecorded.explain(result.reason, names);
  }
};

BUSYTIME_END_DETAIL
