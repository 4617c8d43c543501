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

  /// Adds all that is missing to `into`, and returns the counts of it.
  losses add_losses(loss_set& into, const catalog& names) const {
    losses all = lost;
    into.add_count(loss::dropped, all.dropped);
    if (without_records > all.dropped + dropped_before) {
      into.add_count(loss::without_records, without_records - all.dropped - dropped_before);
      all.dropped = without_records - dropped_before;
    }
    into.add_count(loss::untimed, all.untimed);
    into.add_count(loss::late, all.late);
    into.add_count(loss::orphans, orphans);
    all.late += orphans;
    unrecorded.add_to(into, names);
    return all;
  }
};

BUSYTIME_END_DETAIL
