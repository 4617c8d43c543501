// Says which figures of a report the CUPTI release may have made too long.
#pragma once

#include <algorithm>
#include <chrono>
#include <string>

#include "../../../report/report.hpp"
#include "../../capture/cupti/library/releases.hpp"

BUSYTIME_BEGIN_DETAIL

/// Whether over 1% of its time overlaps other work, and 5 us per operation would be over 1% too.
inline bool has_short_overlapping_work(const scope_row& row) {
  if (!row.busy || !row.sum || row.kernels.empty()) return false;
  const duration overlap = *row.sum - *row.busy + row.shared.value_or(duration{});
  const duration excess = std::chrono::microseconds{5} * static_cast<double>(row.operations);
  return std::min(overlap, excess) > *row.busy / 100;
}

/// With timestamps in pinned memory, kernels beside those of other streams get longer records.
inline void warn_of_long_records(report& result) {
  const cupti::release* release = cupti::release_of(result.cupti_version);
  if (release == nullptr || !release->has(cupti::needs_pinned_memory)) return;
  const auto& rows = result.scopes;
  const auto first = std::find_if(rows.begin(), rows.end(), has_short_overlapping_work);
  if (first == rows.end()) return;
  const auto more = std::count_if(first + 1, rows.end(), has_short_overlapping_work);
  const std::string others = more > 0 ? " and " + std::to_string(more) + " more" : "";
  result.warnings.push_back(
      "busy time may be too long in \"" + first->path.back() + '"' + others +
      ": with CUPTI 12.9 and 13.0.48, kernels that overlap other streams' work can read several"
      " us long each. BUSYTIME_CUPTI can name another release");
}

BUSYTIME_END_DETAIL
