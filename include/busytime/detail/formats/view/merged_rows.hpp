// Adds up the rows of scopes whose names differ only by numbers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "../../../report/report.hpp"
#include "../../base/containers/vector.hpp"
#include "../values/names.hpp"
#include "merged_usage.hpp"
#include "numbered_names.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

using row_group = vector<const scope_row*>;

/// The indices of `weights`, heaviest first; equal ones keep their order.
BUSYTIME_COLD vector<std::size_t> heaviest_first(const vector<double>& weights) {
  std::multimap<double, std::size_t> sorted;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    sorted.emplace(weights[i] > 0 ? -weights[i] : 0, i);
  }
  vector<std::size_t> order;
  order.reserve(sorted.size());
  for (const auto& each : sorted) order.push_back(each.second);
  return order;
}

namespace merge {

/// A total with an unknown part is unknown.
inline void add(std::optional<duration>& to, const std::optional<duration>& more) {
  to&& more ? void(*to += *more) : to.reset();
}

BUSYTIME_COLD void add(std::optional<causes>& to, const std::optional<causes>& more) {
  if (!to || !more) return to.reset();
  *to = {to->host + more->host,
         to->dependency + more->dependency,
         to->contention + more->contention,
         to->launch + more->launch,
         to->other + more->other,
         to->other_process + more->other_process};
}

BUSYTIME_COLD void add(std::optional<estimated_totals>& to,
                       const std::optional<estimated_totals>& more) {
  if (!to || !more) return to.reset();
  to->calls && more->calls ? void(*to->calls += *more->calls) : to->calls.reset();
  to->operations += more->operations;
  to->busy += more->busy;
}

// Each kind of entry in a row's lists has a key, a way to add another, and a time to sort by.

BUSYTIME_COLD std::string key(const stream_id& of) {
  return concat({decimal(of.device), " ", count(of.id), " "});
}
inline duration time(const stream_figures& of) { return of.busy.value_or(duration{}); }
BUSYTIME_COLD void add(stream_figures& to, const stream_figures& more) {
  to.operations += more.operations;
  add(to.busy, more.busy);
  add(to.sum, more.sum);
  add(to.span, more.span);
  add(to.gaps, more.gaps);
}

BUSYTIME_COLD std::string key(const blocker& of) {
  return concat({key(of.stream), name_of(of.via), path_pattern(of.path), of.kernel});
}
inline duration time(const blocker& of) { return of.time; }
BUSYTIME_COLD void add(blocker& to, const blocker& more) {
  generalize(to.path, more.path);
  to.time += more.time;
  to.in_gaps += more.in_gaps;
}

BUSYTIME_COLD std::string key(const neighbour& of) { return path_pattern(of.path) + of.kernel; }
inline duration time(const neighbour& of) { return of.time; }
BUSYTIME_COLD void add(neighbour& to, const neighbour& more) {
  generalize(to.path, more.path);
  to.time += more.time;
}

inline std::string key(const host_stall& of) { return of.call; }
inline duration time(const host_stall& of) { return of.time; }
inline void add(host_stall& to, const host_stall& more) { to.time += more.time; }

BUSYTIME_COLD std::string key(const idle_time& of) {
  return concat({name_of(of.cause), " ", of.call, " ", path_pattern(of.path)});
}
inline duration time(const idle_time& of) { return of.time; }
BUSYTIME_COLD void add(idle_time& to, const idle_time& more) {
  generalize(to.path, more.path);
  to.time += more.time;
  to.gaps += more.gaps;
}

inline std::string key(const kernel_row& of) { return of.name; }
inline std::string key(const api_row& of) { return of.name; }
BUSYTIME_COLD std::string key(const copy_row& of) { return concat({of.kind, " ", of.memory}); }
inline duration time(const statistics& of) { return of.sum; }
inline void add(statistics& to, const statistics& more) {
  to.calls += more.calls;
  to.sum += more.sum;
}
inline void add(copy_row& to, const copy_row& more) {
  add(static_cast<statistics&>(to), more);
  to.bytes += more.bytes;
  to.host += more.host;
}

/// Adds up the entries that have the same key.
template <class Entry>
class totals {
 public:
  BUSYTIME_COLD void include(const std::vector<Entry>& entries) {
    for (const Entry& entry : entries) {
      const auto [at, is_new] = index_.emplace(key(entry), entries_.size());
      is_new ? entries_.push_back(entry) : add(entries_[at->second], entry);
    }
  }

  BUSYTIME_COLD std::vector<Entry> take_longest_first() {
    vector<double> times;
    times.reserve(entries_.size());
    for (const Entry& entry : entries_) times.push_back(time(entry).count());
    std::vector<Entry> sorted;
    for (const std::size_t i : heaviest_first(times)) sorted.push_back(std::move(entries_[i]));
    return sorted;
  }

 private:
  std::map<std::string, std::size_t> index_;
  std::vector<Entry> entries_;
};

template <class Entry, class Holder>
std::vector<Entry> list(const row_group& rows, std::vector<Entry> Holder::*member) {
  totals<Entry> sum;
  for (const scope_row* row : rows) sum.include(row->*member);
  return sum.take_longest_first();
}

BUSYTIME_COLD void add(scope_row& to, const scope_row& more) {
  generalize(to.path, more.path);
  add_usage(to, more);
  to.calls += more.calls;
  to.open_calls += more.open_calls;
  to.partial_calls += more.partial_calls;
  to.replayed_calls += more.replayed_calls;
  to.elapsed_calls += more.elapsed_calls;
  to.operations += more.operations;
  to.whole_replays += more.whole_replays;
  add(to.estimated, more.estimated);
  to.host += more.host;
  add(to.busy, more.busy);
  add(to.self_busy, more.self_busy);
  add(to.sum, more.sum);
  add(to.span, more.span);
  add(to.gaps, more.gaps);
  add(to.delay, more.delay);
  add(to.shared, more.shared);
  add(to.loading, more.loading);
  add(to.preempted, more.preempted);
  add(to.gap_causes, more.gap_causes);
  add(to.delay_causes, more.delay_causes);
  // `elapsed_calls` says how many calls it covers.
  if (more.elapsed) to.elapsed = to.elapsed.value_or(duration{}) + *more.elapsed;
  if (to.reason.empty()) to.reason = more.reason;
  if (to.file != more.file || to.line != more.line) to.file.clear();
}

}  // namespace merge

/// One row for `rows`, which is not empty. Of several, it has no percentiles and no unified memory,
/// and only the calls, sums, bytes and host times of its summaries are meaningful.
BUSYTIME_COLD scope_row merged_row(const row_group& rows) {
  scope_row sum = *rows[0];
  if (rows.size() == 1) return sum;
  const std::optional<slowest_call>* slowest = &rows[0]->slowest;
  for (std::size_t i = 1; i < rows.size(); ++i) {
    merge::add(sum, *rows[i]);
    const std::optional<slowest_call>& other = rows[i]->slowest;
    if (other && (!*slowest || other->span > (*slowest)->span)) slowest = &other;
  }
  sum.slowest = *slowest;
  sum.busy_per_call.reset();
  sum.unified_memory.reset();
  sum.devices.clear();
  sum.streams = merge::list(rows, &figures::streams);
  sum.blockers = merge::list(rows, &figures::blockers);
  sum.shared_with = merge::list(rows, &figures::shared_with);
  sum.host_stalls = merge::list(rows, &figures::host_stalls);
  sum.kernels = merge::list(rows, &summaries::kernels);
  sum.copies = merge::list(rows, &summaries::copies);
  sum.api = merge::list(rows, &summaries::api);
  for (kernel_row& kernel : sum.kernels) {
    kernel.launches.clear();
    kernel.counters.reset();
  }
  return sum;
}

/// The account's idle times, with those of numbered scopes added up.
BUSYTIME_COLD std::vector<idle_time> merged_idle_times(const device_account& account) {
  merge::totals<idle_time> sum;
  sum.include(account.idle_by);
  return sum.take_longest_first();
}

}  // namespace output
BUSYTIME_END_DETAIL
