// The analysis of counters, energy, memory, the host's time and unified memory. It exists only if
// one of them is on.
#pragma once

#include <algorithm>
#include <string>

#include "../../../report/sources.hpp"
#include "../attribute/look_ahead.hpp"
#include "memory_tracker.hpp"
#include "sample_sharer.hpp"
#include "usage_figures.hpp"

BUSYTIME_BEGIN_DETAIL

class usage_tracker {
 public:
  static bool is_wanted(const run_record& run) {
    return run.counters || run.energy || run.memory || run.host || run.paging;
  }

  usage_tracker(const run_record& run, const catalog& names, scope_call_tree& tree,
                pipeline& operations)
      : in_{run, names, tree.calls}, tree_{tree}, pipeline_{operations} {
    operations.set_sink(sharer_);
    if (run.paging) tree.sinks.push_back(&sharer_.paging);
  }
  usage_tracker(const usage_tracker&) = delete;
  usage_tracker& operator=(const usage_tracker&) = delete;

  void on_memory_note(const note& event, std::uint32_t owner) {
    if (event.kind == note_kind::freed) return memory_.free(event, tree_.periods.all());
    memory_.allocate(event, owner, tree_.paused(), tree_.periods.all());
  }

  void follow_reset() {
    sharer_.links.follow_reset(tree_.calls);
    memory_.follow_reset();
  }

  /// After the batch's operations. Every operation launched before `known` has come.
  void ingest(const batch& input, nanoseconds known, nanoseconds now) {
    period_totals& current = tree_.periods.current();
    for (const sample_record& record : input.samples) {
      if (sampler_of(record.what) == sampler::host) {
        in_.threads.add(record);
        continue;
      }
      if (sampler_of(record.what) == sampler::unified_memory) {
        if (in_.run.paging) add_event(record);
        continue;
      }
      sharer_.on_sample(record);
      if (!in_.run.timeline || record.end <= std::max(record.start, current.began)) continue;
      current.usage.points.push_within(limit::timeline, {record.start, record.end, record.value,
                                                         record.subject, record.what, false});
    }
    for (const sampler_record& record : input.samplers) {
      in_.progress[static_cast<std::size_t>(record.kind)].on_record(record);
    }
    sharer_.advance(pipeline_.accumulated_before(known), now, tree_.periods.all());
  }

  /// Adds to a period, or a copy of one, all that it would get if every scope call ended `now`.
  void finish_period(period_totals& period, const launch_table& launches, bool unfinished,
                     nanoseconds now) const {
    sample_sharer ahead = sharer_;
    look_ahead{pipeline_, &ahead}.finish_period(period, launches, now);
    ahead.finish(unfinished, {&period, &period + 1});
  }

  void finish_memory(usage_totals& into) const { memory_.finish(into); }

  [[nodiscard]] usage_sources sources() const {
    const run_record& run = in_.run;
    const auto state = [&](bool asked, std::string reason) {
      if (reason.empty() && (!run.traced || tree_.tracing_lost))
        reason = "it needs CUPTI's records";
      return source_state{asked, asked ? reason : ""};
    };
    return {state(run.counters, in_.of(sampler::counters).troubles()),
            state(run.energy, in_.of(sampler::energy).troubles()), state(run.memory, {}),
            state(run.host, in_.of(sampler::host).troubles())};
  }

  /// Whether samples that the ticket of a call with all its records needs may still come.
  [[nodiscard]] bool awaits(std::uint32_t index, nanoseconds now) const {
    const scope_call& call = tree_.calls[index];
    for (const sampler kind : {sampler::counters, sampler::energy}) {
      if (is_long_enough(call, kind) && sharer_.awaits(kind, call.last_end, now)) return true;
    }
    // No gap of its own ends after it has closed, and the thread's samples may end there.
    return is_long_enough(call, sampler::host) &&
           !in_.has_host_samples(call.thread, std::min(call.closed, call.last_end), now);
  }

  /// Adds to the measurement of a call that has all its records.
  void measure(measurement& result, std::uint32_t index, bool complete) const {
    const run_record& run = in_.run;
    const scope_call& call = tree_.calls[index];
    if (run.memory && !tree_.tracing_lost) result.memory = memory_.of_call(index);
    if (result.operations == 0 || !result.busy) return;
    const bool counted = is_long_enough(call, sampler::counters);
    const bool used = is_long_enough(call, sampler::energy);
    const bool waited = is_long_enough(call, sampler::host) && result.gap_causes &&
                        result.gap_causes->host >= to_duration(2 * host_samples::resolution);
    call_shares got;
    if (counted || used || waited) {
      sample_sharer ahead = sharer_;
      look_ahead{pipeline_, &ahead}.finish_call(index);
      ahead.finish(false, {});
      got = ahead.links.totals_of(index, tree_.calls);
    }
    if (counted) result.counters = counters_of(got.counters);
    if (used && got.energy.alone >= trust::least * got.energy.time) {
      result.energy = energy_of(got.energy, in_.names);
    }
    if (waited) result.host_gaps = host_of(got.host_gaps, in_.names);
    if (run.counters && !result.counters) explain(result, sampler::counters, counted, got.counters);
    if (run.energy && !result.energy) explain(result, sampler::energy, used, got.energy);
    if (run.host && !result.host_gaps && result.gap_causes) {
      if (!waited) got.host_gaps.time = std::min(result.gap_causes->host.count(), 1.0);
      const std::string trouble = waited ? in_.of(sampler::host).troubles() : "";
      add_reason(result.usage_reason, why_absent(got.host_gaps, !trouble.empty()));
      add_reason(result.usage_reason, trouble);
    }
    // Work whose records have not come may have run in its samples.
    if (complete && result.shared) return;
    if (result.counters) result.counters->estimate = true;
    if (result.energy) result.energy->estimate = true;
  }

 private:
  void add_event(const sample_record& event) {
    for (period_totals& each : tree_.periods.all()) {
      if (event.start >= each.since) each.usage.all_paging.add(event);
    }
    sharer_.paging.on_sample(event);
  }

  /// A ticket waits for samples only if its call is at least as long as one.
  [[nodiscard]] bool is_long_enough(const scope_call_state& call, sampler kind) const {
    const run_record& run = in_.run;
    const nanoseconds span =
        call.last_end > call.first_start ? call.last_end - call.first_start : 0;
    if (kind == sampler::host) return run.host && span >= 2 * host_samples::resolution;
    const nanoseconds usual = kind == sampler::energy ? 100 * millisecond : millisecond;
    const nanoseconds length = sharer_.sample_length(kind);
    return (kind == sampler::energy ? run.energy : run.counters) &&
           span >= (length > 0 ? length : usual);
  }

  void explain(measurement& result, sampler kind, bool long_enough, const share_totals& got) const {
    const char* what = sampler_words[static_cast<std::size_t>(kind)];
    const std::string trouble = in_.of(kind).troubles();
    std::string why = long_enough ? why_absent(what, got, !trouble.empty())
                                  : concat({"no ", what, ": the call is shorter than a sample"});
    if (!trouble.empty() && (why.empty() || sharer_.sample_length(kind) == 0)) {
      why = concat({"no ", what, ": ", trouble});
    }
    add_reason(result.usage_reason, why);
  }

  sharing_inputs in_;
  scope_call_tree& tree_;
  const pipeline& pipeline_;
  sample_sharer sharer_{in_};
  memory_tracker memory_{tree_.calls};
};

BUSYTIME_END_DETAIL
