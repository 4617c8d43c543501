// Gives the analysis's report, with what only the engine knows.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "../../os/thread.hpp"
#include "../job_size.hpp"
#include "waiter.hpp"

BUSYTIME_BEGIN_DETAIL

class report_reader {
 public:
  report_reader(capture& watched, feed& feeder, const waiter& wait, const options& settings)
      : capture_{watched}, feed_{feeder}, wait_{wait}, settings_{settings} {
    read_rank();
  }

  report read(thread_state& me, double timeout_ms) const {
    read_rank();
    wait_.for_all_work(me, timeout_ms);
    std::optional<report_draft> totals;
    feed_.read([&](analyzer& analysis) { totals.emplace(analysis.totals()); });
    loss_set of_capture;
    capture_.log.add_losses(of_capture);
    add_lines(totals, timeout_ms);
    return make_report(totals, of_capture);
  }

  /// Returns 0 if it can't. It makes no call of CUDA, so what the analysis has not had yet goes
  /// into the first interval.
  [[nodiscard]] abi::id open_interval(bool only_metrics = false) const {
    std::uint32_t index = none;
    const bool working = feed_.read([&](analyzer& analysis) {
      index = analysis.open_interval(only_metrics);
      loss_set earlier;
      if (index != none) capture_.log.add_losses_after(losses_seen_[index], earlier);
    });
    if (index != none) return index + 1;
    if (working) {
      capture_.log.warn("more than " + std::to_string(limit::intervals) +
                        " intervals alive: further ones are empty");
    }
    return 0;
  }

  /// Leaves out what has finished so far.
  [[nodiscard]] abi::id open_interval(thread_state& me) const {
    wait_.for_all_work(me, 0);
    return open_interval();
  }

  /// The `last` reading includes open calls, as a snapshot does, and closes the interval. Rows that
  /// come from CUPTI go to the `sink`, if there is one.
  report read_interval(thread_state& me, abi::id id, double timeout_ms, bool last = false,
                       row_sink* sink = nullptr) const {
    wait_.for_all_work(me, timeout_ms);
    std::optional<report_draft> totals;
    loss_set of_capture;
    const bool working = feed_.read([&](analyzer& analysis) {
      std::optional<report_draft> taken = analysis.next_interval(index_of(id), last);
      if (!taken) return of_capture.add(loss::interval_closed);
      totals.emplace(std::move(*taken));
      capture_.log.add_losses_after(losses_seen_[index_of(id)], of_capture);
    });
    if (!working) capture_.log.add_losses(of_capture);
    add_lines(totals, timeout_ms);
    return make_report(totals, of_capture, sink);
  }

  /// For a draft that the analysis has made by itself.
  [[nodiscard]] report report_of(std::optional<report_draft> draft) const {
    return make_report(draft, {});
  }

  void close_interval(abi::id id) const {
    feed_.read([&](analyzer& analysis) { analysis.close_interval(index_of(id)); });
  }

  /// Why a report would be incomplete even if its analysis lacked nothing.
  [[nodiscard]] loss_set losses() const {
    loss_set lost;
    const std::string why = capture_.why_untraced();
    if (capture_.state.stage() == trace_stage::ended && !why.empty())
      lost.add(loss::tracing_lost, why);
    capture_.log.add_losses(lost);
    add_own_losses(lost, best_source());
    return lost;
  }

  /// The program may set its variable late.
  void read_rank() const {
    if (is_own_thread()) return;
    rank_.set(mpi_rank());
    ranks_.set(job_size(rank_.get()));
  }

 private:
  static std::uint32_t index_of(abi::id id) { return static_cast<std::uint32_t>(id - 1); }

  /// A query of the program's that must not wait leaves new source lines to a later one.
  void add_lines(std::optional<report_draft>& totals, double timeout_ms) const {
    if (!settings_.lines || !totals || totals->period.only_metrics) return;
    const nanoseconds patience =
        capture_.left_cuda || is_own_thread() ? never : wait_.patience(timeout_ms);
    if (!capture_.look_up_lines(patience, gives_up_waiting) && patience > 0) {
      totals->names.warnings.add("some source lines were not looked up in time");
    }
    feed_.pump_notes();
    feed_.read([&](analyzer& analysis) { analysis.renew_lines(*totals); });
  }

  /// This is the slow part of reading, so it holds no lock that a launch can need.
  report make_report(std::optional<report_draft>& totals, const loss_set& of_capture,
                     row_sink* sink = nullptr) const {
    loss_set lost;
    const source best = best_source();
    report result =
        totals ? totals->make_report(lost, best == source::cupti ? sink : nullptr) : report{};
    if (!totals) lost.add(loss::capture);
    result.source = best;
    if (result.source != source::cupti) {
      forget_gpu_figures(result);
      lost = {};
    }
    lost.add(loss::untraced, capture_.why_untraced());
    lost.add_all(of_capture);
    add_own_losses(lost, result.source);
    lost.conclude(result);
    if (settings_.unified_memory) describe_unified_memory(result);
    for (std::string& warning : capture_.log.warnings())
      result.warnings.push_back(std::move(warning));
    if (const std::string why = window_.why_never_opened(); !why.empty()) {
      result.warnings.push_back(concat(
          {"nothing was measured, as the window ", settings_.window, " never opened: ", why}));
    }
    describe_detaching(result);
    if (capture_.trace.plan.budget > 0) describe_cost(result.cost.emplace());
    result.sample = settings_.sample;
    result.host = host_name();
    result.process = process_id();
    result.rank = rank_.get();
    result.ranks = ranks_.get();
    result.started_unix_ms = started_ / millisecond;
    result.command_line = command_line_;
    if (const int version = capture_.driver.version; version != 0) {
      result.driver_version =
          std::to_string(version / 1000) + '.' + std::to_string(version % 1000 / 10);
    }
    if (result.source == source::cupti) result.cupti_version = capture_.api.version;
    return result;
  }

  void describe_detaching(report& result) const {
    if (capture_.trace.plan.detaches) result.detached = capture_.trace.detached();
    std::vector<std::string>& said = result.warnings;
    const std::string why = capture_.trace.why_stuck();
    if (!why.empty() && std::find(said.begin(), said.end(), why) == said.end()) said.push_back(why);
  }

  void describe_cost(cost_figures& cost) const {
    const schedule& plan = capture_.trace.plan;
    const turns so_far = plan.read();
    const nanoseconds age = plan.age(), spent = plan.spent();
    cost.budget = plan.budget;
    cost.time = to_duration(spent);
    cost.share = cost.time / to_duration(age);
    cost.turns = so_far.traced_so_far();
    if (to_duration(spent - so_far.most_credit(age)) <= cost.budget * to_duration(age)) return;
    cost.reason = capture_.trace.why_stuck();
    if (cost.reason.empty()) cost.reason = capture_.trace.why_costly();
    if (!cost.reason.empty()) return;
    cost.reason =
        "the scopes themselves, or the calls that turns had to hold, have cost more so far";
  }

  [[nodiscard]] source best_source() const {
    if (capture_.driver.version == 0 || capture_.events.init_error != cu::success)
      return source::none;
    return capture_.state.expects_records() ? source::cupti : source::events;
  }

  void add_own_losses(loss_set& lost, source best) const {
    if (!window_.why_never_opened().empty()) lost.add(loss::window_never_opened);
    if (best == source::cupti) return;
    if (capture_.events.skipped) lost.add(loss::events_skipped, std::to_string(queued_pairs::most));
    if (capture_.events.crowded) lost.add(loss::events_crowded);
  }

  void describe_unified_memory(report& result) const {
    if (capture_.cupti.activity.counts_unified_memory) return;
    result.unified_memory_reason = result.source == source::cupti
                                       ? capture_.cupti.unified_memory_trouble.get()
                                       : "the counters need CUPTI";
    result.unified_memory.reset();
    for (scope_row& row : result.scopes) row.unified_memory.reset();
  }

  /// The analysis expected records, as CUPTI was subscribed to before CUDA turned out to have none.
  static void forget_gpu_figures(report& result) {
    result.preempted_reason.clear();
    result.lost = {};
    for (scope_row& row : result.scopes) {
      figures known;
      known.host = row.host;
      known.elapsed = row.elapsed;
      if (!row.busy && row.elapsed_calls > 0) known.reason = row.reason;
      static_cast<figures&>(row) = std::move(known);
      row.busy_per_call.reset();
      row.busy_histogram.reset();
      row.latency_per_call.reset();
      row.latency_histogram.reset();
    }
  }

  capture& capture_;
  feed& feed_;
  const waiter& wait_;
  const options& settings_;
  const measuring_window& window_ = capture_.trace.plan.window;
  const nanoseconds started_ = unix_time();
  const std::vector<std::string> command_line_ =
      settings_.arguments ? command_line() : std::vector{program_name()};
  mutable locked<std::optional<int>> rank_, ranks_;
  /// For each interval, the number of the last loss that it has told of.
  mutable std::array<std::uint64_t, limit::intervals> losses_seen_{};
};

BUSYTIME_END_DETAIL
