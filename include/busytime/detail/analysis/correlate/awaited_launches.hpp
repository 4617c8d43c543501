// What the launches whose records may still arrive mean for a reading that does not wait for them.
#pragma once

#include <algorithm>

#include "../history/history.hpp"
#include "../totals/scope_call.hpp"
#include "launches.hpp"

BUSYTIME_BEGIN_DETAIL

/// Of those made from `since` on and before `until`.
inline std::uint64_t count_awaited(const launch_table& launches, nanoseconds since,
                                   nanoseconds until = never) {
  std::uint64_t count = 0;
  launches.for_each([&](const launch& each) {
    count += each.is_awaited() && each.entered >= since && each.entered < until ? 1U : 0U;
  });
  return count;
}

/// For each scope call, whether it has such a launch from `since` on.
inline vector<bool> find_pending_calls(const launch_table& launches, const scope_call_pool& calls,
                                       nanoseconds since) {
  vector<bool> pending(calls.extent());
  launches.for_each([&](const launch& each) {
    if (!each.is_awaited() || each.entered < since) return;
    for (std::uint32_t i = each.scope_call; i != none && !pending[i]; i = calls[i].parent)
      pending[i] = true;
  });
  return pending;
}

/// Whether a kernel whose record has not arrived could have run beside the scope call's
/// operations. A kernel in the stream of the call's last operation could not.
inline bool may_have_neighbours(const launch_table& launches, const stream_orders& orders,
                                const call_part& call) {
  return call.last_order != none &&
         launches.awaits_kernel_outside(orders[call.last_order].stream, call.last_end);
}

/// The earliest launches whose records have not come.
struct awaited_work {
  explicit awaited_work(const launch_table& launches) {
    launches.for_each([this](const launch& each) {
      if (!each.is_awaited() || each.has_arrived()) return;
      const nanoseconds later = std::max(first, each.entered);
      if (each.stream != stream) first_elsewhere = std::min(first_elsewhere, later);
      if (each.entered < first) stream = each.stream;
      first = std::min(first, each.entered);
    });
  }

  nanoseconds first = never;
  std::uint64_t stream = 0;             ///< of the first
  nanoseconds first_elsewhere = never;  ///< in any other stream
  nanoseconds follows = -never;  ///< the start of the operation before the first, in its stream
};

BUSYTIME_END_DETAIL
