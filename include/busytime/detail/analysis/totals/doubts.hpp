// Says why a busy time that has all its records may still be too long.
#pragma once

#include <algorithm>
#include <string>

#include "../../base/strings.hpp"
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

  [[nodiscard]] bool any() const { return another_process || long_records; }

  void explain(std::string& reasons) const {
    if (another_process) add_reason(reasons, "busy may include another process's time slices");
    if (long_records) add_reason(reasons, "busy may be too long by several us per kernel");
  }

  /// For a report, which says it once.
  void explain_fully(std::string& reasons) const {
    if (another_process) {
      add_reason(reasons,
                 "another process used the GPU, and busy may include its time slices: CUPTI 13.4 "
                 "and later let busytime take them out");
    }
    if (long_records) {
      add_reason(reasons,
                 "with CUPTI 12.9 and 13.0.48, kernels that overlap other streams' work can read "
                 "several us too long: BUSYTIME_CUPTI can name another release");
    }
  }
};

BUSYTIME_END_DETAIL
