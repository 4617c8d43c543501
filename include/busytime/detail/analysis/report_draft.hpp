// All that a report is made from. It refers to nothing in the analyzer, so the slow part of
// reading can run while the analysis goes on.
#pragma once

#include <algorithm>
#include <optional>

#include "finding_lines.hpp"
#include "findings/findings.hpp"
#include "findings/what_if.hpp"
#include "report/report_builder.hpp"
#include "report/step_builder.hpp"

BUSYTIME_BEGIN_DETAIL

struct report_draft {
  run_record run;
  catalog names;

  period_totals period;  ///< its pauses are counted up to `now`
  nanoseconds now = 0;
  std::uint64_t pending = 0;
  bool tracing_lost = false;
  std::optional<interval_facts> interval;
  usage_sources sources;
  nanoseconds settled = 0;  ///< the operations that started before it are all in `period`
  bool beside_another_process = false;  ///< as was found out only after the work had been added up
  bool estimates = false;

  [[nodiscard]] report make_report() {
    loss_set lost;
    report result = make_report(lost);
    lost.conclude(result);
    return result;
  }

  /// Adds to `lost`, which must be empty, and leaves it to the caller to conclude. Only a period
  /// of metrics may have a `sink`.
  [[nodiscard]] report make_report(loss_set& lost, row_sink* sink = nullptr) {
    report result;
    result.interval = interval;
    result.sources = sources;
    result.source = run.traced ? source::cupti : source::none;
    period.rename_merged_rows(names);
    period.usage.merge_rows(names);
    period.devices.resize(std::max(period.devices.size(), names.devices.size()));
    run_facts facts{run.injected, run.python, {}};
    const estimator untraced =
        estimates && run.traced ? estimator{names, std::move(period.turns), settled} : estimator{};
    bool has_lost_work = false;
    doubts doubted{beside_another_process, false};
    for (const row_totals& row : period.rows) {
      has_lost_work |= row.has_lost_work();
      doubted.add(row.totals, run);
    }
    report_builder{names, period, run, untraced, doubted}.fill(result, facts.accounts, sink);

    result.api_traced = run.api;
    result.warnings = names.warnings.texts();
    const nanoseconds observed = now - period.began - period.paused_for;
    result.wall = to_duration(now - period.began);
    result.observed = to_duration(observed);
    if (period.untraced_turns > 0 && observed > 0) {
      result.scale =
          static_cast<double>(observed + period.untraced_turns) / static_cast<double>(observed);
    }
    result.lost = period.add_losses(lost, names);
    result.lost.pending = pending;
    // Pending launches are not missing from an interval: they belong to a later one.
    if (!interval || interval->last) lost.add_count(loss::pending, pending);
    // A call can finish in a later interval than the one in which its loss was counted.
    if (interval && has_lost_work && lost.is_lossless()) lost.add(loss::calls_lack_records);

    doubted.add_to_report(lost, run);
    if (tracing_lost) lost.add(loss::tracing_lost);
    if (run.traced && !run.switches) {
      result.preempted_reason =
          "context switches are recorded only with CUPTI 13.4 or later, and not on MIG or vGPU";
    } else if (doubted.another_process) {
      result.preempted_reason = "CUPTI's records of context switches were missing or late";
    }
    if (!period.only_metrics) add_steps_and_findings(result, std::move(facts), doubted);
    return result;
  }

 private:
  void add_steps_and_findings(report& result, run_facts facts, const doubts& doubted) {
    step_builder steps{names, period, run, result, facts.accounts};
    const run_model model{period.stretch, names, run, period.steps.warm_up_end};
    facts.model = &model;
    result.untraced = untraced_run(result, model);
    result.findings = find_findings(result, facts);
    what_if_builder{result, model}.fill();
    steps.finish(doubted);
    locate_findings(result);
  }
};

BUSYTIME_END_DETAIL
