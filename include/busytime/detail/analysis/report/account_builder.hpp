// Turns a device's totals into its public account.
#pragma once

#include <algorithm>

#include "../../base/containers/vector.hpp"
#include "../history/stall_name.hpp"
#include "../names/catalog.hpp"
#include "../totals/device_totals.hpp"
#include "line_builder.hpp"

BUSYTIME_BEGIN_DETAIL

/// What the findings need to know of a `device_account`.
struct account_detail {
  nanoseconds busy = 0;
  bool is_warm = false;  ///< the warm-up has been left out
  spread copies_alone;
  vector<idle_detail> idle_by;  ///< in the account's order
};

inline device_account account_of(const device_totals& totals, const catalog& names,
                                 account_detail& detail) {
  // After a late record, the two unions are lower bounds that need not agree.
  const nanoseconds kernels = std::min(totals.kernels.busy, totals.all.busy);
  device_account account{to_duration(totals.all.span()),
                         to_duration(kernels),
                         to_duration(totals.all.busy - kernels),
                         to_duration(totals.all.gaps + totals.all.preempted),
                         {}};
  detail.busy = totals.all.busy;
  detail.copies_alone = totals.copies_alone;
  vector<idle_entry> idle = totals.idle;
  sort_by_key(idle, [](const idle_entry& each) { return -each.time; });
  for (const idle_entry& entry : idle) {
    idle_time& made = account.idle_by.emplace_back();
    made.cause = entry.cause;
    if (entry.row != catalog::root) made.path = names.path_of(entry.row);
    if (entry.text != none) made.call = stall_name(entry.text, names);
    made.time = to_duration(entry.time);
    made.gaps = entry.gaps;
    made.lines = lines_of(entry.lines, made.time, names);
    detail.idle_by.push_back(entry);
  }
  return account;
}

BUSYTIME_END_DETAIL
