// The section "why scopes waited" of the text report.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "../../base/containers/vector.hpp"
#include "../values/kernel_name.hpp"
#include "../values/names.hpp"
#include "../values/rounding.hpp"
#include "../values/units.hpp"
#include "scope_blocks.hpp"
#include "verdict.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// "host 900 us, launch 2.00 us": the causes, largest first, each divided by `calls`.
BUSYTIME_COLD void put_causes(std::string& out, std::string_view lead, const causes& split,
                              std::uint64_t calls, double least_share) {
  vector<double> parts;
  for (const duration part : parts_of(split)) parts.push_back(part.count());
  std::string list;
  for (const std::size_t i : largest_first(parts)) {
    if (!(parts[i] > split.total().count() * least_share)) break;
    const duration time{parts[i] / static_cast<double>(calls)};
    put_item(list, ", ", {name_of(static_cast<cause>(i)), " ", time_text(time)});
  }
  if (!list.empty()) put_paragraph(out, lead, {calls > 1 ? "per call: " : "", list});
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

/// Whether every GPU in use ran nearly all the time, so that its work had to queue.
BUSYTIME_COLD bool is_saturated(const report& result) {
  for (const device_row& device : result.devices) {
    if (device.operations == 0) continue;
    const bool busy = device.account ? is_kept_busy(*device.account)
                                     : device.busy.value_or(duration{}) >= result.observed * 0.95;
    if (!busy) return false;
  }
  return !result.devices.empty();
}

/// Whether `other` belongs to another outermost scope than `row`.
inline bool is_foreign(const scope_path& other, const scope_row& row) {
  return other.empty() || row.path.empty() ||
         fields::family_of(other[0]) != fields::family_of(row.path[0]);
}

/// Which of a scope's waits are news. Queueing behind the program's own earlier work is not.
struct wait_filter {
  const scope_row& row;
  bool everything;
  bool only_foreign;  ///< the GPUs were saturated, and no finding names the scope

  /// The part of the wait for `other` that is news.
  [[nodiscard]] BUSYTIME_COLD duration behind(const blocker& other) const {
    if (everything) return other.time;
    const bool unasked = other.via == ordering::none || other.via == ordering::default_stream;
    if (only_foreign) return unasked && is_foreign(other.path, row) ? other.time : duration{};
    return unasked ? other.time : other.in_gaps;
  }

  [[nodiscard]] BUSYTIME_COLD causes in_delay() const {
    const causes delay = row.delay_causes.value_or(causes{});
    if (everything) return delay;
    causes news = only_foreign ? causes{} : causes{delay.host, {},          delay.contention,
                                                   {},         delay.other, delay.other_process};
    for (const blocker& other : row.blockers) {
      const duration time = std::max(behind(other) - other.in_gaps, duration{});
      if (other.via != ordering::none) {
        news.dependency += time;
      } else if (only_foreign) {
        news.contention += time;
      }
    }
    return news;
  }

  [[nodiscard]] BUSYTIME_COLD duration in_gaps() const {
    const causes gaps = row.gap_causes.value_or(causes{});
    if (everything) return gaps.total();
    // Some latency between operations is usual.
    if (!only_foreign) return gaps.total() - gaps.launch * 0.75;
    duration news{};
    for (const blocker& other : row.blockers) news += std::min(behind(other), other.in_gaps);
    return news;
  }
};

BUSYTIME_COLD void put_blockers(std::string& out, const text_page& page, const wait_filter& news,
                                duration least) {
  const auto calls = static_cast<double>(std::max<std::uint64_t>(news.row.calls, 1));
  std::size_t listed = 0;
  for (const blocker& other : news.row.blockers) {
    if (news.behind(other) <= least || listed == page.limits.per_entry) continue;
    std::string where;
    if (other.via != ordering::stream)
      put(where, {" on ", page.cut(stream_label(other.stream), 60)});
    put_paragraph(
        out, listed++ == 0 ? "    behind   " : "             ",
        {page.cut(work_label(other.path, other.kernel), 100), where, ": ",
         time_text(other.time / calls), calls > 1 ? " per call, " : ", ", how_it_blocked(other)});
  }
}

/// Shorter waits are too small, for the scope or for the program, to be worth listing.
BUSYTIME_COLD duration least_wait(const report& result, const scope_row& row, bool has_finding) {
  duration least = row.busy.value_or(duration{}) / 20 + duration{0.005};
  if (has_finding) return least;
  for (const device_row& device : result.devices) {
    least = std::max(least, device.busy.value_or(duration{}) / 100);
  }
  return least;
}

BUSYTIME_COLD duration put_waits_of(std::string& out, const text_page& page, const scope_row& row) {
  bool has_finding = false;
  for (const finding& found : page.result.findings) has_finding |= found.path == row.path;
  const wait_filter news{row, page.is_full(), !has_finding && is_saturated(page.result)};
  const duration threshold =
      news.everything ? duration{} : least_wait(page.result, row, has_finding);
  const double least_share = news.everything ? 0 : 0.01;
  const std::size_t most = page.limits.per_entry;
  const causes delay = news.in_delay();
  const duration waited = news.in_gaps() + delay.total();
  if (waited > threshold) {
    if (row.gap_causes) put_causes(out, "    gaps     ", *row.gap_causes, 1, least_share);
    if (row.calls > 0 && delay.total() > waited * least_share) {
      put_causes(out, "    delay    ", delay, row.calls, least_share);
    }
    put_blockers(out, page, news, waited * 2 * least_share);
    std::string stalls;
    for (std::size_t i = 0; i < row.host_stalls.size() && i < most; ++i) {
      const host_stall& stall = row.host_stalls[i];
      put_item(stalls, ", ", {page.cut(stall.call, 60), " ", time_text(stall.time)});
    }
    if (!stalls.empty()) put_paragraph(out, "    host in  ", {stalls});
  }
  if (row.loading && *row.loading > threshold &&
      (news.everything || (*row.loading > row.host / 20 && !news.only_foreign))) {
    put_paragraph(out, "    loading  ", {"modules took ", time_text(row.loading), " of host time"});
  }
  std::size_t listed = 0;
  for (const neighbour& other : row.shared_with) {
    if (other.time < row.busy.value_or(duration{}) * 5 * least_share || listed == most) break;
    // Kernels that run side by side are how a healthy program fills the GPU.
    const bool is_news =
        other.time > threshold && !news.only_foreign && is_foreign(other.path, row);
    if (!news.everything && !is_news && !(waited > threshold)) continue;
    put_paragraph(
        out, listed++ == 0 ? "    beside   " : "             ",
        {page.cut(work_label(other.path, other.kernel), 100), ": ", time_text(other.time)});
  }
  return waited;
}

BUSYTIME_COLD void put_waits(text_page& page) {
  page.leave_out(
      put_scope_blocks(page, "why scopes waited", page.limits.waiting_scopes, put_waits_of),
      "scope", "the waits of ");
}

}  // namespace output
BUSYTIME_END_DETAIL
