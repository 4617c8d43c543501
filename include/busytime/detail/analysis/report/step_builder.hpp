// Adds a program's steps to its report, and keeps the warm-up from the findings.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "../../formats/values/step_rows.hpp"
#include "../../formats/values/units.hpp"
#include "../totals/period_totals.hpp"
#include "report_builder.hpp"

BUSYTIME_BEGIN_DETAIL

/// From its construction until `finish`, the report is that of the time after the warm-up. The
/// devices' accounts stay so.
class step_builder {
 public:
  BUSYTIME_COLD step_builder(const catalog& names, period_totals& period, const run_record& run,
                             report& result, vector<account_detail>& accounts)
      : names_{names}, run_{run}, totals_{period.steps}, whole_{period.summaries}, result_{result} {
    has_steps_ = totals_.finish();
    if (!has_steps_) {
      totals_.warm_up_end = -never;
      return;
    }
    if (totals_.warm_up_end == -never) return;
    devices_.resize(result.devices.size());
    for (std::size_t i = 0; i < result.devices.size(); ++i) {
      device_row& row = result.devices[i];
      devices_[i] = {row.busy, row.operations};
      const auto id = static_cast<std::size_t>(row.id);
      if (!row.account || id >= totals_.devices_after_warm_up.size()) continue;
      device_totals steady = period.devices[id];
      device_totals& earlier = totals_.devices_after_warm_up[id];
      earlier.merge_rows(names);
      leave_out_earlier(steady, earlier);
      row.account = account_of(steady, names, accounts[i] = {});
      accounts[i].is_warm = true;
      devices_[i] = {to_duration(steady.all.busy), steady.all.operations};
    }
    totals_.rest.add_work(totals_.steps);
    fill_tables(tables_, totals_.rest);
    observed_ = std::min(result.observed, result.wall - since(period.began, totals_.warm_up_end));
    if (!result.scopes.empty() && result.scopes.back().path == names.path_of(catalog::root)) {
      unscoped_ = &result.scopes.back();
      // Beside libraries' ranges, it is not known which of the later work was outside them.
      if (result.scopes.size() == 1) fill_tables(unscoped_tables_, totals_.rest);
    }
    swap_views();
  }

  /// Follows the findings and the what-if figures.
  BUSYTIME_COLD void finish(const doubts& doubted) {
    if (!has_steps_) return;
    const bool has_warm_up = totals_.warm_up_end != -never;
    if (has_warm_up) {
      swap_views();
      keep_what_if();
    }
    const std::uint32_t added = !has_warm_up ? 1 : totals_.slow_steps.calls == 0 ? 2 : 3;
    std::vector<scope_row> rows(added + result_.scopes.size());
    for (std::size_t i = 0; i < result_.scopes.size(); ++i)
      rows[added + i] = std::move(result_.scopes[i]);
    if (has_warm_up) fill_warm_up(rows[0]);
    if (added == 3)
      fill_row(rows[1], {output::warm_up_name, output::step_name}, totals_.slow_steps);
    fill_row(rows[added - 1], {output::step_name}, totals_.steps);
    rows[added - 1].reason =
        "found from the launches; other rows hold its work too, and the GPU's account its waits";
    for (std::uint32_t i = 0; i < added; ++i) doubted.withhold_unknown(rows[i]);
    result_.scopes = std::move(rows);
    renumber_scopes(added);
    if (added == 3) add_slow_first_call(result_.scopes[added - 1]);
  }

 private:
  struct device_view {
    std::optional<duration> busy;
    std::uint64_t operations = 0;
  };

  static duration since(nanoseconds from, nanoseconds to) { return to_duration(to - from); }

  /// Stacks are sampled too sparsely to split them by step, so the lines are the whole run's.
  BUSYTIME_COLD void fill_tables(summaries& into, const step_part& part) {
    summary_totals sums;
    warning_list unread;
    for (std::uint32_t work = 0; work < part.by_work.size(); ++work)
      sums.at(catalog::root, work, unread).add(part.by_work[work]);
    for (const auto& [key, each] : whole_.entries()) {
      if (!each.lines.votes.empty())
        sums.at(catalog::root, low_half(key), unread).lines.merge(each.lines);
    }
    vector<std::uint32_t> entries;
    while (entries.size() < sums.entries().size()) entries.push_back(size32(entries));
    table_builder{sums, names_, labels_}.fill(into, entries);
  }

  BUSYTIME_COLD void swap_views() {
    result_.kernels.swap(tables_.kernels);
    result_.copies.swap(tables_.copies);
    std::swap(result_.observed, observed_);
    for (std::size_t i = 0; i < devices_.size(); ++i) {
      result_.devices[i].busy.swap(devices_[i].busy);
      std::swap(result_.devices[i].operations, devices_[i].operations);
    }
    if (unscoped_ == nullptr) return;
    unscoped_->kernels.swap(unscoped_tables_.kernels);
    unscoped_->copies.swap(unscoped_tables_.copies);
  }

  BUSYTIME_COLD void keep_what_if() {
    text_index steady;
    for (const kernel_row& each : tables_.kernels) steady.add(concat({each.name, each.variant}));
    for (kernel_row& each : result_.kernels) {
      const std::uint32_t index = steady.find(concat({each.name, each.variant}));
      if (index != none) each.what_if = tables_.kernels[index].what_if;
    }
  }

  BUSYTIME_COLD void fill_row(scope_row& row, scope_path path, const step_part& from) {
    row.path = std::move(path);
    row.calls = from.calls;
    row.host = to_duration(from.host);
    row.first_call_host = to_duration(from.first_host);
    figures_builder::fill_coverage(row, from.work);
    if (run_.switches) row.preempted = to_duration(from.work.preempted);
    fill_tables(row, from);
    report_builder::describe(from.busy_per_call, row.busy_per_call, row.busy_histogram);
    report_builder::describe(from.latency_per_call, row.latency_per_call, row.latency_histogram);
  }

  BUSYTIME_COLD void fill_warm_up(scope_row& row) {
    step_part& whole = totals_.set_up;
    whole.add_work(totals_.slow_steps);
    whole.calls = 1;
    whole.busy_per_call.add(whole.work.busy);
    whole.host = whole.first_host =
        std::max<nanoseconds>(totals_.warm_up_end - totals_.first_launch, 0);
    fill_row(row, {output::warm_up_name}, whole);
    row.reason = "set apart from the steps, the GPU's account and the findings";
  }

  BUSYTIME_COLD void renumber_scopes(std::uint32_t added) {
    for (scope_row& row : result_.scopes) {
      if (!row.slowest) continue;
      for (slice& each : row.slowest->slices) each.scope += added;
    }
    if (!result_.timeline) return;
    for (slice& each : result_.timeline->slices) each.scope += added;
    for (host_range& each : result_.timeline->ranges) each.scope += added;
    for (sequence i = totals_.timeline.first(); i < totals_.timeline.end(); ++i) {
      const step_totals::stretch& step = totals_.timeline[i];
      result_.timeline->ranges.push_back({since(run_.start, step.start),
                                          since(run_.start, step.end), output::step_thread,
                                          step.is_warm_up ? 1 : added - 1});
    }
  }

  /// It is paid once, so it comes after the findings that recur.
  BUSYTIME_COLD void add_slow_first_call(const scope_row& steps) {
    const duration all = std::max(steps.host, *steps.span), slow = to_duration(totals_.slow_time);
    const duration usual = all / static_cast<double>(steps.calls);
    const std::uint64_t count = totals_.slow_steps.calls;
    finding found;
    found.at_stake = slow - usual * static_cast<double>(count);
    if (found.at_stake < std::max({duration{50}, 9 * usual, all / 20})) return;
    found.kind = "slow_first_call";
    found.path = {output::warm_up_name};
    put(found.evidence, {"The first ", count == 1 ? "step" : output::count(count, "step"),
                         " ended after ", output::time_text(slow), ", and the others took ",
                         output::time_text(usual), " on average."});
    found.remedy =
        "This is paid once, and the other findings leave it out. If start-up matters, do one-time "
        "set-up beforehand, and build or cache the kernels for this GPU.";
    for (const device_totals& device : totals_.devices_after_warm_up) {
      for (const idle_entry& idle : device.idle) {
        const duration time = to_duration(idle.time);
        rests_on(found, lines_of(idle.lines, time, names_), time, time.count());
      }
    }
    std::vector<finding> kept;
    for (finding& other : result_.findings) {
      if (other.kind != found.kind) kept.push_back(std::move(other));
    }
    if (kept.size() < 5) kept.push_back(std::move(found));
    result_.findings = std::move(kept);
  }

  const catalog& names_;
  const run_record& run_;
  step_totals& totals_;
  const summary_totals& whole_;
  report& result_;
  label_cache labels_{names_};
  bool has_steps_ = false;

  // What the report does not hold at the moment: its own, or the stand-ins for the findings.
  summaries tables_, unscoped_tables_;
  scope_row* unscoped_ = nullptr;
  vector<device_view> devices_;
  duration observed_{};
};

BUSYTIME_END_DETAIL
