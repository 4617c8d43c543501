// Turns the totals into a public report.
#pragma once

#include <string>
#include <vector>

#include "../../../report/report.hpp"
#include "../../base/containers/vector.hpp"
#include "../../base/strings.hpp"
#include "../names/catalog.hpp"
#include "../totals/doubts.hpp"
#include "../totals/period_totals.hpp"
#include "account_builder.hpp"
#include "communication_builder.hpp"
#include "estimator.hpp"
#include "figures_builder.hpp"
#include "table_builder.hpp"
#include "usage_builder.hpp"

BUSYTIME_BEGIN_DETAIL

/// Takes a report's rows in its place. One at a time, they stay in the cache and need no new pages.
class row_sink {
 public:
  virtual void on_row(const scope_row& row) = 0;

 protected:
  ~row_sink() = default;
};

class report_builder {
 public:
  report_builder(const catalog& names, const period_totals& period, const run_record& run,
                 const estimator& untraced, const doubts& of_period)
      : names_{names}, period_{period}, run_{run}, untraced_{untraced}, of_period_{of_period} {}

  /// The period must have every row and device.
  /// Fills in a report's rows, devices, tables and timeline, and the details of each account.
  void fill(report& into, vector<account_detail>& accounts, row_sink* sink) {
    vector<vector<std::uint32_t>> entries(names_.rows.size());
    vector<std::uint32_t> every_entry;
    for (std::uint32_t i = 0; i < period_.summaries.entries().size(); ++i) {
      every_entry.push_back(i);
      std::uint32_t row = high_half(period_.summaries.entries()[i].key);
      do {
        entries[row].push_back(i);
        row = names_.rows[row].parent;
      } while (row != none && row != catalog::root);
    }
    const vector<std::uint32_t> order = depth_first(entries, into.interval.has_value());
    positions_.assign(names_.rows.size(), 0);
    for (std::uint32_t i = 0; i < order.size(); ++i) positions_[order[i]] = i;
    for (std::uint32_t i = 0; i < positions_.size(); ++i)
      positions_[i] = positions_[names_.current_row(i)];
    stream_positions_.assign(names_.streams.extent(), 0);
    for (const std::uint32_t index : names_.streams.listed(into.interval.has_value())) {
      stream_positions_[index] = size32(into.streams);
      into.streams.push_back(names_.streams.id_of(index));
    }
    tables_.fill(into, every_entry);
    if (run_.paging) into.unified_memory = period_.usage.all_paging.figures();

    usage_builder usage{period_.usage, names_, labels_};
    into.scopes = std::vector<scope_row>(sink != nullptr ? 0 : order.size());
    for (const std::uint32_t index : order) {
      std::optional<scope_row> passing;
      scope_row& row = sink != nullptr ? passing.emplace() : into.scopes[positions_[index]];
      fill_row(row, index, period_.rows[index], into);
      untraced_.fill(row, index);
      if (!entries[index].empty()) tables_.fill(row, entries[index]);
      usage.fill_row(row, index, period_.rows[index].lacks_records(), into);
      if (run_.paging && index != catalog::root) row.unified_memory = usage.paging_of(index);
      row.whole_replays = whole_replays(row);
      of_period_.withhold_unknown(row);
      if (sink != nullptr) sink->on_row(row);
    }
    fill_devices(into, accounts);
    if (run_.timeline) fill_timeline(into);
    usage.fill_report(into, run_.start);
  }

 private:
  friend class step_builder;

  /// The rows that have something to show, with their ancestors; overflow and unscoped last. In
  /// an interval, a row's tables and readings can come without a finished call.
  [[nodiscard]] vector<std::uint32_t> depth_first(const vector<vector<std::uint32_t>>& entries,
                                                  bool interval) const {
    const bool overflowed = !entries[catalog::overflow].empty();
    vector<vector<std::uint32_t>> children(names_.rows.size());
    const auto shown = [&](std::uint32_t row) {
      const row_totals& totals = period_.rows[row];
      if (interval && (totals.with_events > 0 || !entries[row].empty())) return true;
      if (period_.usage.has_row(row) || totals.untraced_calls > 0 || untraced_.adds_to(row))
        return true;
      return totals.calls > 0 || totals.totals.all.operations > 0 || totals.has_lost_work();
    };
    for (std::uint32_t row = size32(names_.rows); --row > catalog::overflow;) {
      if (shown(row) || !children[row].empty()) children[names_.rows[row].parent].push_back(row);
    }
    vector<std::uint32_t> stack, order;
    // By site, as the rows of replayed scopes are made in whatever order their records come.
    const auto push_children = [&](std::uint32_t parent) {
      sort_by_key(children[parent], [this](std::uint32_t row) { return ~names_.rows[row].site; });
      stack.append(children[parent]);
    };
    if (overflowed || shown(catalog::overflow) || !children[catalog::overflow].empty()) {
      stack.push_back(catalog::overflow);
    }
    for (push_children(catalog::root); !stack.empty(); push_children(order.back())) {
      order.push_back(stack.back());
      stack.pop_back();
    }
    if (shown(catalog::root)) order.push_back(catalog::root);
    return order;
  }

  void fill_row(scope_row& row, std::uint32_t index, const row_totals& from, report& result) {
    row.path = names_.path_of(index);
    row.file = names_.sites[names_.rows[index].site].file;
    row.line = names_.sites[names_.rows[index].site].line;
    row.domain = names_.sites[names_.rows[index].site].domain;
    row.calls = from.calls;
    row.open_calls = from.open;
    row.partial_calls = from.partial;
    row.replayed_calls = from.replayed;
    row.elapsed_calls = from.elapsed_calls;
    row.host = to_duration(from.host);
    row.untraced_calls = from.untraced_calls;
    row.untraced_host = to_duration(from.untraced_host);
    row.first_call_host = to_duration(from.first_host);
    if (from.elapsed_calls > 0) row.elapsed = to_duration(from.elapsed);
    explain(row, from);
    loss_set lost;
    from.totals.unrecorded.add_to(lost, names_);
    doubts doubted;
    doubted.add(from.totals, run_);
    doubted.add_to_call(lost);
    add_reason(row.reason, lost.words());

    const bool nothing_known = from.totals.all.operations == 0 && from.lacks_records();
    if (!run_.traced || nothing_known) return;
    const bool is_empty = from.calls == 0 && from.totals.all.operations == 0;
    const bool awaits_calls = result.interval && index != catalog::root;
    if (is_empty && (from.untraced_calls > 0 || (untraced_.adds_to(index) && !awaits_calls)))
      return add_reason(row.reason, "none of it lay in a traced turn");
    if (result.interval && is_empty) {
      return add_reason(row.reason, index == catalog::root
                                        ? "its work is left to a later interval"
                                        : "none of its calls finished in this interval");
    }
    if (index == catalog::overflow && is_empty) {
      return add_reason(row.reason, "it holds only what other rows had no room for");
    }
    figures_builder{names_, labels_, run_}.fill(row, from.totals);
    if (index == catalog::root) return keep_what_needs_no_calls(row);
    describe(from.busy_per_call, row.busy_per_call, row.busy_histogram);
    describe(from.latency_per_call, row.latency_per_call, row.latency_histogram);
    if (index < period_.histograms.size()) {
      period_.histograms[index].busy.fill(row.busy_histogram);
      period_.histograms[index].latency.fill(row.latency_histogram);
    }
    if (from.slowest_span < 0) return;
    row.slowest = {to_duration(from.slowest_busy),
                   to_duration(from.slowest_span),
                   {},
                   from.totals.slices_truncated};
    for (const raw_slice& each : from.totals.slices)
      row.slowest->slices.push_back(public_slice(each, result));
  }

  static void describe(const quantile_sketch& times, std::optional<distribution>& percentiles,
                       std::optional<histogram>& buckets) {
    if (times.count() == 0) return;
    buckets = times.in_fixed_buckets();
    percentiles = {to_duration(times.percentile(0)), to_duration(times.percentile(50)),
                   to_duration(times.percentile(95)), to_duration(times.percentile(99)),
                   to_duration(times.percentile(100))};
  }

  static void explain(scope_row& row, const row_totals& from) {
    const auto mention = [&](std::uint64_t calls, const char* what) {
      if (calls == 0) return;
      add_reason(row.reason, std::to_string(calls) + (calls == 1 ? " call " : " calls ") + what);
    };
    mention(from.pending, "with work still pending");
    mention(from.calls > 0 ? from.lost_records : 0, "with lost records");
    if (from.calls == 0 && from.lost_records > 0) add_reason(row.reason, "records were lost");
    mention(from.partial, "only partly observed");
    mention(from.early, "beside unfinished work, which shared and the causes leave out");
    if (from.with_events > from.elapsed_calls) {
      mention(from.with_events - from.elapsed_calls, "without a reading of the events");
    }
  }

  static void keep_what_needs_no_calls(scope_row& row) {
    row.span = row.gaps = row.delay = std::nullopt;
    for (const summed_time& each : summed_times) {
      if (each.needs_calls) row.*each.figure = std::nullopt;
    }
    row.gap_causes = row.delay_causes = std::nullopt;
    for (stream_figures& stream : row.streams) stream.span = stream.gaps = std::nullopt;
    for (device_figures& device : row.devices) device.span = device.gaps = std::nullopt;
    add_reason(row.reason, "work outside every scope has no calls, so no span or waits");
  }

  void fill_devices(report& into, vector<account_detail>& accounts) const {
    for (const device_record& device : names_.devices) {
      if (device.name.empty()) continue;
      device_row& row = into.devices.emplace_back();
      row.id = static_cast<int>(device.id);
      row.name = device.name;
      row.multiprocessors = device.multiprocessors;
      row.uuid = device.uuid;
      const device_totals& totals = period_.devices[device.id];
      row.operations = totals.all.operations;
      account_detail& detail = accounts.emplace_back();
      const bool unsettled = into.interval && into.interval->unsettled_operations > 0;
      if (!run_.traced || (row.operations == 0 && unsettled)) continue;
      row.busy = to_duration(totals.all.busy);
      fill_communication(row, period_, names_);
      if (row.operations > 0) row.account = account_of(totals, names_, detail);
    }
  }

  void fill_timeline(report& into) {
    timeline_window& timeline = into.timeline.emplace();
    timeline.truncated =
        period_.slices.first() > 1 || period_.ranges.first() > 1 || period_.waits.first() > 1;
    for (sequence i = period_.slices.first(); i < period_.slices.end(); ++i) {
      timeline.slices.push_back(public_slice(period_.slices[i], into));
    }
    for (sequence i = period_.ranges.first(); i < period_.ranges.end(); ++i) {
      const host_stretch& range = period_.ranges[i];
      timeline.ranges.push_back(
          {since_start(range.start), since_start(range.end), range.thread, positions_[range.name]});
    }
    index_map call_names;
    for (sequence i = period_.waits.first(); i < period_.waits.end(); ++i) {
      const host_stretch& wait = period_.waits[i];
      if (call_names.get(wait.name) == none) {
        call_names.set(wait.name, size32(into.names));
        into.names.push_back(names_.texts[wait.name]);
      }
      timeline.waits.push_back(
          {since_start(wait.start), since_start(wait.end), wait.thread, call_names.get(wait.name)});
    }
  }

  [[nodiscard]] duration since_start(nanoseconds time) const {
    return to_duration(time - run_.start);
  }

  slice public_slice(const raw_slice& from, report& result) {
    slice made{slice::type::wait,
               from.cause,
               since_start(from.start),
               since_start(from.end),
               since_start(from.launched),
               from.thread,
               0,
               stream_positions_[from.stream],
               positions_[from.row]};
    if (from.work == none) return made;
    const work_record& work = names_.works[from.work];
    made.kind = static_cast<slice::type>(work.kind);
    if (work.kind == work_kind::kernel) {
      made.grid = work.grid;
      made.block = work.block;
    } else {
      made.bytes = from.size;
    }
    const std::uint32_t label = names_.labels[from.work];
    if (slice_names_.get(label) == none) {
      slice_names_.set(label, size32(result.names));
      result.names.push_back(labels_.of(label));
    }
    made.name = slice_names_.get(label);
    return made;
  }

  const catalog& names_;
  const period_totals& period_;
  const run_record& run_;
  const estimator& untraced_;
  const doubts& of_period_;  ///< work may have been added up before a neighbour was seen
  label_cache labels_{names_};
  table_builder tables_{period_.summaries, names_, labels_};
  vector<std::uint32_t> positions_, stream_positions_;  ///< of rows and streams in the report
  index_map slice_names_;
};

BUSYTIME_END_DETAIL
