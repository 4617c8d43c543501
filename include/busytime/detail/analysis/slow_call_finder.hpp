// Finds the calls whose latency is far over their row's usual one, and keeps their evidence.
// docs/service.md states the rule and the limits.
#pragma once

#include <algorithm>
#include <string>
#include <utility>

#include "correlate/scope_call_tree.hpp"
#include "history/history.hpp"
#include "history/stall_name.hpp"
#include "slow_call.hpp"

BUSYTIME_BEGIN_DETAIL

/// A row's latency in its latest calls, so that a lasting change soon becomes the usual.
struct usual_latency {
  nanoseconds median = 0, p99 = never, last = 0;
  std::uint32_t pause_changes = 0;  ///< before the last call
  quantile_sketch latest;

  void add(nanoseconds latency) {
    constexpr std::uint64_t fewest = 32, most = 1024;
    latest.add(last = latency);
    const std::uint64_t count = latest.count();
    const bool is_due = count == most || (!has_been_full_ && count % fewest == 0);
    if (!is_due) return;
    median = latest.percentile(50);
    p99 = latest.percentile(99);
    if (count < most) return;
    latest = {};
    has_been_full_ = true;
  }

 private:
  bool has_been_full_ = false;
};

class slow_call_finder final : public call_sink {
 public:
  slow_call_finder(const run_record& run, const catalog& names, scope_call_tree& tree,
                   const operation_history& history)
      : run_{run}, names_{names}, periods_{tree.periods}, history_{history} {
    tree.sinks.push_back(this);
    periods_.current().keeps_timeline = true;
  }

  void on_call(const scope_call_state& call, const scope_call_pool& calls) override {
    const call_totals& work = calls.totals(call);
    if (work.all.operations > 0 && work.unrecorded.empty() && !call.lacks_work() &&
        !call.continuation && !call.before_reset && !call.unobserved) {
      if (call.row >= rows_.size()) rows_.resize(call.row + 1);
      usual_latency& usual = rows_[call.row];
      // The first call after a pause pays for CUPTI's return.
      const bool is_first =
          std::exchange(usual.pause_changes, call.pause_changes) != call.pause_changes;
      if (!is_first && is_slow(call, work, usual) && is_allowed(call, work))
        keep(call, work, usual);
      usual.add(call.latency(work.all));
    }
    if (run_.timeline) return;
    period_totals& period = periods_.current();
    while (period.slices.size() > recent_slices) period.slices.pop_front();
    while (period.ranges.size() > recent_slices) period.ranges.pop_front();
  }

  vector<slow_call> found;  ///< for the engine to take

 private:
  static constexpr std::size_t recent_slices = 32768, slices_per_file = 1000;
  static constexpr nanoseconds between_files = 15 * second, burst = 4;

  [[nodiscard]] bool is_slow(const scope_call_state& call, const call_totals& work,
                             const usual_latency& usual) const {
    const nanoseconds latency = call.latency(work.all);
    // Latency that builds up, as while the host runs ahead, is no single call's fault.
    if (latency / 3 <= usual.p99 || latency / 2 <= usual.last) return false;
    // Any thread can lose its CPU for some milliseconds, so the host's part needs to be longer.
    constexpr auto host = static_cast<std::size_t>(cause::host);
    const nanoseconds on_host = call.first_launch - call.opened + work.gap_causes[host] +
                                work.delay_causes[host] -
                                history_.collections.within(call.opened, work.all.end, nullptr);
    const nanoseconds excess = latency - usual.p99;
    return excess >= 15 * millisecond ||
           excess - std::max<nanoseconds>(on_host, 0) >= 4 * millisecond;
  }

  /// The scopes around a slow call, and the calls beside it, are slow for the same reason. One that
  /// is much worse than the last is news all the same, and has a reserve of files.
  bool is_allowed(const scope_call_state& call, const call_totals& work) {
    const nanoseconds latency = call.latency(work.all);
    const bool is_worse = latency / 2 > last_latency_;
    if (!is_worse && call.opened < last_end_) return false;
    const nanoseconds earliest = next_file_ - (is_worse ? 2 * burst : burst) * between_files;
    if (work.all.end < earliest + between_files || size32(found) >= 2 * burst) {
      ++left_out_;
      return false;
    }
    next_file_ = std::max(next_file_, work.all.end) + between_files;
    last_latency_ = latency;
    last_end_ = work.all.end;
    return true;
  }

  [[gnu::cold]] void keep(const scope_call_state& call, const call_totals& work,
                          const usual_latency& usual) {
    const nanoseconds latency = call.latency(work.all), end = call.opened + latency;
    interval_facts facts;
    facts.number = ++kept_;
    facts.start = to_duration(call.opened - run_.start);
    found.push_back({{run_, names_, {}, end, 0, false, facts, {}, end, false},
                     run_.start,
                     call.opened,
                     call.first_launch,
                     latency,
                     usual.median,
                     call.thread,
                     {}});
    report_draft& draft = found.back().draft;
    draft.run.timeline = true;
    draft.run.api = draft.run.paging = false;
    draft.period.began = call.opened;
    draft.period.keeps_timeline = true;
    draft.period.add(call, work, end);
    if (left_out_ > 0) {
      draft.names.warnings.add(concat({output::count(std::exchange(left_out_, 0), "slow call"),
                                       " since the last file left none, as they came too often"}));
    }
    copy_timeline(call, draft);
    copy_stalls(found.back());
  }

  /// All that the GPUs and the call's thread did meanwhile; of too much, the longest parts.
  [[gnu::cold]] void copy_timeline(const scope_call_state& call, report_draft& draft) const {
    const period_totals& recent = periods_.current();
    period_totals& into = draft.period;
    vector<raw_slice> slices;
    vector<bool> has_work(names_.rows.size());
    for (sequence i = recent.slices.first(); i < recent.slices.end(); ++i) {
      const raw_slice& each = recent.slices[i];
      if (each.end <= call.opened || each.start >= draft.now) continue;
      slices.push_back(each);
      if (each.work == none) continue;
      // An empty entry gives the scope a row, which its slices refer to.
      into.summaries.at(names_.current_row(each.row), each.work, draft.names.warnings);
      for (std::uint32_t row = each.row; row != none; row = names_.rows[row].parent)
        has_work[row] = true;
    }
    const bool lacks_start = recent.slices.first() > 1 && !recent.slices.empty() &&
                             recent.slices.front().start > call.opened;
    if (lacks_start || slices.size() > slices_per_file) {
      into.slices.push({});  // a ring that has dropped an item reads as truncated
      into.slices.pop_front();
    }
    sort_by_key(slices, [](const raw_slice& each) { return each.start - each.end; });
    slices.resize(std::min(slices.size(), slices_per_file));
    sort_by_key(slices, [](const raw_slice& each) { return each.start; });
    for (const raw_slice& each : slices) {
      if (has_work[each.row]) into.slices.push(each);
    }
    for (sequence i = recent.ranges.first(); i < recent.ranges.end(); ++i) {
      const host_stretch& each = recent.ranges[i];
      const bool is_inside =
          each.start > call.opened && each.start < std::min(call.closed, draft.now);
      if (is_inside && each.thread == call.thread && has_work[each.name] &&
          into.ranges.size() < slices_per_file) {
        into.ranges.push(each);
      }
    }
  }

  /// Those that are long enough to be seen, which bounds their number.
  [[gnu::cold]] void copy_stalls(slow_call& into) const {
    const nanoseconds end = into.opened + into.latency;
    const auto add = [&](nanoseconds from, nanoseconds to, const std::string& name) {
      from = std::max(from, into.opened);
      if (std::min(to, end) - from > into.latency / 200) into.stalls.push_back({from, to, name});
    };
    const collection_log& collections = history_.collections;
    for (auto each = collections.next_after(into.opened); each.from < end;
         each = collections.next_after(each.to)) {
      add(each.from, each.to, collection_name);
    }
    const ring<stall_log::stall>* log = history_.stalls.of(into.thread);
    if (log == nullptr) return;
    for (sequence i = log->lower_bound(&stall_log::stall::to, into.opened);
         i < log->end() && (*log)[i].from < end; ++i) {
      add((*log)[i].from, (*log)[i].to, stall_name((*log)[i].text, names_));
    }
  }

  const run_record& run_;
  const catalog& names_;
  period_set& periods_;
  const operation_history& history_;
  vector<usual_latency> rows_;
  nanoseconds next_file_ = 0;  ///< when the files so far have been earned
  nanoseconds last_latency_ = 0, last_end_ = -never;
  std::uint64_t kept_ = 0, left_out_ = 0;
};

BUSYTIME_END_DETAIL
