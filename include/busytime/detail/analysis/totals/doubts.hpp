// Says why a busy time that has all its records may still be too long.
#pragma once

#include <algorithm>

#include "../../../measurement.hpp"
#include "../../records/losses.hpp"
#include "call_totals.hpp"

BUSYTIME_BEGIN_DETAIL

struct doubts {
  bool another_process = false, long_records = false;

  void add(const call_totals& totals, const run_record& run) {
    another_process |= totals.beside_another_process;
    // Over 1% of its time overlaps other work, and 5 us per operation would be over 1% too.
    const coverage& all = totals.all;
    const nanoseconds overlap = all.sum - all.busy + totals.shared;
    const nanoseconds excess = 5 * microsecond * static_cast<nanoseconds>(all.operations);
    long_records |= run.long_records && std::min(overlap, excess) > all.busy / 100;
  }

  void add_to_call(loss_set& lost) const {
    if (another_process) lost.add(loss::call_beside_process);
    if (long_records) lost.add(loss::call_long_records);
  }

  /// Beside a process whose slices are missing, to have seen none is not to know that there were
  /// none.
  void withhold_unknown(figures& of) const {
    if (another_process && of.preempted == duration{}) of.preempted.reset();
  }

  /// A report says it once, and at length.
  void add_to_report(loss_set& lost, const run_record& run) const {
    if (another_process) lost.add(run.switches ? loss::missing_switches : loss::beside_process);
    if (long_records) lost.add(loss::long_records);
  }
};

BUSYTIME_END_DETAIL
