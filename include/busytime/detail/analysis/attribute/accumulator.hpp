// Adds operations, in order of their start, to the totals of the scope calls that own them.
#pragma once

#include <algorithm>

#include "../history/history.hpp"
#include "../totals/period_totals.hpp"
#include "collectives.hpp"
#include "idle.hpp"
#include "overlaps.hpp"
#include "waits.hpp"

BUSYTIME_BEGIN_DETAIL

/// An accumulator changes only the totals that it is handed, so a fork can run ahead on copies.
class accumulator {
 public:
  explicit accumulator(const operation_history& history)
      : history_{history}, waits_{history}, overlaps_{history} {}

  /// An accumulator that continues from here, and leaves this one unchanged.
  [[nodiscard]] accumulator fork() const {
    accumulator ahead{history_};
    ahead.waits_.continue_from(waits_);
    return ahead;
  }

  /// Must be called when operations that were already accumulated change in the history.
  void history_changed() { waits_.history_changed(); }

  /// Adds the operation `at` to each part of a call around it for which `totals_of` gives totals,
  /// and to the device and the timeline of `period` unless that is null.
  template <class TotalsOf>
  void accumulate(sequence at, scope_call_pool& calls, period_totals* period, TotalsOf totals_of) {
    const operation& op = history_[at];
    if (period != nullptr) prepare(at);
    const bool counts = period != nullptr && op.launched >= period->since;
    timeline_ = counts && period->keeps_timeline ? &period->slices : nullptr;
    if (sink != nullptr) sink->on_operation(op);
    for (std::uint32_t index = op.scope_call; index != none; index = calls[index].parent) {
      calls.for_each_part(index, op.launched, [&](call_part& part) {
        if (call_totals* totals = totals_of(index, part)) add(at, index, part, calls, *totals);
      });
    }
    if (!counts) return;
    add_to_device(op, *period, sink);
    if (period->steps.is_wanted)
      period->steps.add(op, history_.host.reads_back(op.work), period->devices);
    if (period->keeps_timeline) period->slices.push_within(limit::timeline, slice_of(op));
  }

  /// And to what else needs no calls: the unscoped row and the turns. An `earlier` period may have
  /// explained the gap before it.
  void add_to_device(const operation& op, period_totals& period,
                     operation_sink* told_of_gaps = nullptr,
                     const period_totals* earlier = nullptr) const {
    if (op.scope_call == none) add_operation(op, true, period.row(catalog::root).totals);
    period.turns.add_operation(op);
    if (op.device >= period.devices.size()) period.devices.resize(op.device + 1U);
    period.devices[op.device].only_causes = period.only_metrics;
    const bool kept = !period.only_metrics &&
                      period.stretch.add(op, history_,
                                         period.interval == none ? run_stretch::long_piece
                                                                 : run_stretch::short_piece);
    const bool has_device = earlier != nullptr && op.device < earlier->devices.size();
    idle_explainer{history_, op, period.devices[op.device], told_of_gaps}.explain(
        kept ? &period.stretch : nullptr, has_device ? &earlier->devices[op.device] : nullptr);
    if (op.collective != 0) {
      add_collective(op, history_.collectives[op.collective], period.devices[op.device]);
    }
    period.devices[op.device].add(op);
  }

  operation_sink* sink = nullptr;  ///< a fork has none

 private:
  static raw_slice slice_of(const operation& op) {
    return {op.start,  op.end,  op.launched, op.size,     op.row,
            op.stream, op.work, op.thread,   cause::other};
  }

  void prepare(sequence at) {
    prepared_ = at;
    waits_.move_to(at);
    overlaps_.move_to(at);
  }

  void add(sequence at, std::uint32_t index, const call_part& part, const scope_call_pool& calls,
           call_totals& into) {
    const operation& op = history_[at];
    if (prepared_ != at) prepare(at);
    const bool first = into.all.operations == 0, gap = into.all.has_gap_before(op);
    split_ = {};
    if (gap || first) {
      const nanoseconds from = gap ? into.all.end : std::min(part.first_launch, op.start);
      split_ = waits_.explain(from, gap, into);
      if (!into.slices_truncated) {
        add_wait_slices(op, calls[index].row, [&](const raw_slice& s) { into.add_slice(s); });
      }
    }
    if (!overlaps_.alone()) overlaps_.add_shared(index, part.since, calls, into);
    add_operation(op, op.scope_call == index, into);
    if (!into.slices_truncated) into.add_slice(slice_of(op));
    if (part.is_second) return;
    if (!first && sink != nullptr) tell_of_host_gap(op, index);
    if (timeline_ == nullptr || (first && calls[index].parent != none)) return;
    add_wait_slices(op, calls[index].row,
                    [&](const raw_slice& s) { timeline_->push_within(limit::timeline, s); });
    timeline_ = nullptr;
  }

  void add_operation(const operation& op, bool own, call_totals& into) const {
    into.add(op, own);
    into.beside_another_process |= history_.sharing.was_shared(op.device, op.start, op.end);
  }

  /// The host's part of the last gap comes first, but for the end of a call that had not returned.
  void tell_of_host_gap(const operation& op, std::uint32_t index) const {
    nanoseconds from = op.start;
    for (const nanoseconds part : split_) from -= part;
    const nanoseconds host = split_[static_cast<std::size_t>(cause::host)];
    const nanoseconds first =
        op.returned <= op.start ? host : std::clamp<nanoseconds>(op.launched - from, 0, host);
    if (from + host == op.start) return sink->on_host_gap(op, index, from, op.start);
    sink->on_host_gap(op, index, from, from + first);
    sink->on_host_gap(op, index, op.start - (host - first), op.start);
  }

  /// Makes one slice per cause of the last wait, in the order in which the causes usually occur.
  template <class AddSlice>
  void add_wait_slices(const operation& op, std::uint32_t row, AddSlice add_slice) const {
    nanoseconds time = op.start;
    for (const nanoseconds part : split_) time -= part;
    for (const cause why : {cause::host, cause::dependency, cause::contention, cause::other_process,
                            cause::other, cause::launch}) {
      const nanoseconds length = split_[static_cast<std::size_t>(why)];
      if (length > 0)
        add_slice(raw_slice{time, time + length, time, 0, row, op.stream, none, op.thread, why});
      time += length;
    }
  }

  const operation_history& history_;
  wait_explainer waits_;
  overlap_finder overlaps_;
  sequence prepared_ = 0;
  cause_times split_{};
  ring<raw_slice>* timeline_ = nullptr;  ///< while it has yet to get the operation's wait
};

BUSYTIME_END_DETAIL
