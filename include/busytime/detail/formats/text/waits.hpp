// The section "why scopes waited" of the text report.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "../values/kernel_name.hpp"
#include "../values/names.hpp"
#include "../values/units.hpp"
#include "scope_blocks.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// "host 900 us, launch 2.00 us": the causes that make up more than 1%, largest first.
BUSYTIME_COLD void put_causes(std::string& out, std::string_view lead,
                              const std::optional<causes>& split) {
  if (!split) return;
  causes_ns parts = split_ns(*split, {});
  const std::int64_t threshold = whole_ns(split->total()) / 100;
  std::string list;
  for (;;) {
    std::int64_t& largest = *std::max_element(parts.begin(), parts.end());
    if (largest <= threshold || largest <= 0) break;
    const duration time{static_cast<double>(largest) / 1e6};
    put_item(list, ", ",
             {name_of(static_cast<cause>(&largest - parts.data())), " ", time_text(time)});
    largest = 0;
  }
  if (!list.empty()) put_paragraph(out, lead, {list});
}

BUSYTIME_COLD const char* how_it_blocked(const blocker& other) {
  switch (other.via) {
    case ordering::stream: return "earlier in the stream";
    case ordering::event: return "an event wait";
    case ordering::default_stream: return "default-stream ordering";
    case ordering::graph: return "a graph edge";
    default: return name_of(other.cause);
  }
}

/// The part of a wait that the usual latency between operations does not explain.
inline duration beyond_launch_latency(const std::optional<causes>& split) {
  return split ? split->total() - split->launch : duration{};
}

BUSYTIME_COLD void put_waits_of(std::string& out, const scope_row& row) {
  // Shorter waits are too small, relative to the row's busy time, to be worth listing.
  const duration threshold = row.busy.value_or(duration{}) / 20 + duration{0.005};
  const duration waited =
      beyond_launch_latency(row.gap_causes) + beyond_launch_latency(row.delay_causes);
  const bool launches = row.gap_causes && row.gap_causes->launch > 4 * threshold;
  if (waited > threshold || launches) {
    put_causes(out, "    gaps     ", row.gap_causes);
    put_causes(out, "    delay    ", row.delay_causes);
    for (std::size_t i = 0; i < row.blockers.size() && i < listed_per_scope; ++i) {
      const blocker& other = row.blockers[i];
      if (other.time < waited / 50) break;
      std::string where;
      if (other.via != ordering::stream) put(where, {" on ", stream_label(other.stream)});
      put_paragraph(out, i == 0 ? "    behind   " : "             ",
                    {fitted(work_label(other.path, other.kernel), 160), where, ": ",
                     time_text(other.time), ", ", how_it_blocked(other)});
    }
    std::string stalls;
    for (std::size_t i = 0; i < row.host_stalls.size() && i < listed_per_scope; ++i) {
      put_item(stalls, ", ", {row.host_stalls[i].call, " ", time_text(row.host_stalls[i].time)});
    }
    if (!stalls.empty()) put_paragraph(out, "    host in  ", {stalls});
  }
  if (row.loading && *row.loading > threshold && *row.loading > row.host / 20) {
    put_paragraph(out, "    loading  ", {"modules took ", time_text(row.loading), " of host time"});
  }
  for (std::size_t i = 0; i < row.shared_with.size() && i < listed_per_scope; ++i) {
    const neighbour& other = row.shared_with[i];
    if (other.time < threshold) break;
    put_paragraph(out, i == 0 ? "    beside   " : "             ",
                  {fitted(work_label(other.path, other.kernel), 160), ": ", time_text(other.time)});
  }
}

}  // namespace output
BUSYTIME_END_DETAIL
