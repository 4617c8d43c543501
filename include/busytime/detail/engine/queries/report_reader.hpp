// Gives the analysis's report, with what only the engine knows.
#pragma once

#include <string>
#include <vector>

#include "../output_paths.hpp"
#include "../window.hpp"
#include "waiter.hpp"

BUSYTIME_BEGIN_DETAIL

class report_reader {
 public:
  report_reader(capture& source, feed& feeder, const waiter& wait, const options& settings,
                const measuring_window& window)
      : source_{source}, feed_{feeder}, wait_{wait}, settings_{settings}, window_{window} {}

  report read(thread_state& me, double timeout_ms) const {
    wait_.for_all_work(me, timeout_ms);
    report result;
    result.complete = false;
    feed_.read([&](analyzer& analysis) { result = analysis.make_report(); });
    describe_source(result);
    for (std::string& warning : source_.log.warnings())
      result.warnings.push_back(std::move(warning));
    if (const std::string why = window_.why_never_opened(); !why.empty()) {
      result.complete = false;
      add_reason(result.reason, "the window never opened");
      result.warnings.push_back(concat(
          {"nothing was measured, as the window ", settings_.window, " never opened: ", why}));
    }
    result.sample = settings_.sample;
    result.host = host_name();
    result.process = process_id();
    result.rank = mpi_rank();
    result.started_unix_ms = started_ / millisecond;
    result.command_line = command_line_;
    if (const int version = source_.driver.version; version != 0) {
      result.driver_version =
          std::to_string(version / 1000) + '.' + std::to_string(version % 1000 / 10);
    }
    if (result.source == source::cupti) result.cupti_version = source_.api.version;
    return result;
  }

 private:
  void describe_source(report& result) const {
    const trace_stage stage = source_.cupti.stage();
    const bool has_gpu = source_.driver.version != 0 && source_.events.init_error == cu::success;
    const bool subscribed = stage != trace_stage::absent && stage != trace_stage::refused;
    const bool traced = has_gpu && (subscribed || source_.cupti.is_deferred());
    result.source = traced ? source::cupti : has_gpu ? source::events : source::none;
    if (!traced) forget_gpu_figures(result);
    std::string reason = source_.why_untraced();
    std::string losses = source_.log.losses();
    if (!traced && source_.events.skipped) {
      add_reason(losses, "some calls have no elapsed time, as the host was over " +
                             std::to_string(queued_pairs::most) + " calls ahead of their stream");
    }
    add_reason(reason, losses);
    add_reason(reason, result.reason);
    result.reason = reason;
    result.complete = result.complete && losses.empty();
    if (!settings_.unified_memory || source_.cupti.activity.counts_unified_memory) return;
    result.unified_memory_reason =
        traced ? source_.cupti.unified_memory_trouble.get() : "the counters need CUPTI";
    result.unified_memory.reset();
    for (scope_row& row : result.scopes) row.unified_memory.reset();
  }

  /// The analysis expected records, as CUPTI was subscribed to before CUDA turned out to have none.
  static void forget_gpu_figures(report& result) {
    result.complete = true;
    result.reason.clear();
    result.lost = {};
    for (scope_row& row : result.scopes) {
      figures known;
      known.host = row.host;
      known.elapsed = row.elapsed;
      if (!row.busy && row.elapsed_calls > 0) known.reason = row.reason;
      static_cast<figures&>(row) = known;
      row.busy_per_call.reset();
    }
  }

  capture& source_;
  feed& feed_;
  const waiter& wait_;
  const options& settings_;
  const measuring_window& window_;
  const nanoseconds started_ = unix_time();
  const std::vector<std::string> command_line_ = command_line();
};

BUSYTIME_END_DETAIL
