// Adds operations, in order of their start, to the totals of the scope calls that own them.
#pragma once

#include <algorithm>
#include <vector>

#include "../correlate/scope_call.hpp"
#include "../totals/report_totals.hpp"
#include "../usage/sample_sharer.hpp"
#include "history.hpp"
#include "idle.hpp"
#include "overlaps.hpp"
#include "waits.hpp"

BUSYTIME_BEGIN_DETAIL

/// An accumulator changes only the totals that it is handed. So a ticket or a snapshot can fork it
/// and run ahead on a copy, over operations whose neighbours may not all have arrived.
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

  /// Adds the operation `at` to its device and to every scope call around it.
  void accumulate(sequence at, scope_call_pool& calls, report_totals& overall,
                  nanoseconds reset_at) {
    const operation& op = history_[at];
    const bool current = op.launched >= reset_at;
    bool wait_in_timeline = !overall.keeps_timeline || !current;
    prepare(at);
    if (sharer != nullptr) sharer->on_operation(op);
    for (std::uint32_t index = op.scope_call; index != none; index = calls[index].parent) {
      const scope_call& owner = calls[index];
      if (whole_call* whole = calls.whole(index, op.launched)) {
        add(at, index, {whole->since, whole->first_launch}, calls, whole->totals);
      }
      if (op.launched < owner.since) continue;
      call_totals& totals = calls.edit_totals(index);
      const bool gap = totals.all.operations > 0;
      add(at, index, {owner.since, owner.first_launch}, calls, totals);
      if (gap && sharer != nullptr) share_host_gap(op, index);
      if (!wait_in_timeline && (gap || owner.parent == none)) {
        wait_in_timeline = true;
        add_wait_slices(op, owner.row, [&](const raw_slice& s) {
          overall.slices.push_within(limit::timeline, s);
        });
      }
    }
    if (!current) return;
    add_to_device(op, overall, sharer);
    if (overall.keeps_timeline) overall.slices.push_within(limit::timeline, slice_of(op));
  }

  /// And to the unscoped row, which has no calls.
  void add_to_device(const operation& op, report_totals& overall,
                     sample_sharer* told_of_gaps = nullptr) const {
    if (op.scope_call == none) add_operation(op, true, overall.row(catalog::root).totals);
    if (op.device >= overall.devices.size()) overall.devices.resize(op.device + 1U);
    idle_explainer{history_, op, overall.devices[op.device], told_of_gaps}.explain();
    overall.devices[op.device].add(op);
  }

  /// Adds the operation `at` to `into`, a copy of the totals of the scope call `index`, if that
  /// call owns it.
  void accumulate_if_within(sequence at, std::uint32_t index, const scope_call_pool& calls,
                            call_totals& into) {
    if (history_[at].launched < calls[index].since || !is_within(history_[at], index, calls))
      return;
    prepare(at);
    const bool gap = into.all.operations > 0;
    add(at, index, {calls[index].since, calls[index].first_launch}, calls, into);
    if (gap && sharer != nullptr) share_host_gap(history_[at], index);
  }

  /// Adds the operation `at` to `into`, a copy of the whole totals of a call that owns it.
  void accumulate_whole(sequence at, std::uint32_t index, const scope_call_pool& calls,
                        call_totals& into) {
    if (at != prepared_) prepare(at);
    add(at, index, {calls.whole_since(index), calls.whole_first_launch(index)}, calls, into);
  }

  sample_sharer* sharer = nullptr;  ///< is told of operations and gaps; a fork has none

 private:
  /// The part of a call that a set of totals covers.
  struct extent {
    nanoseconds since, first_launch;
  };

  static raw_slice slice_of(const operation& op) {
    return {op.start,  op.end,  op.launched, op.size,     op.row,
            op.stream, op.work, op.thread,   cause::other};
  }

  void prepare(sequence at) {
    prepared_ = at;
    waits_.move_to(at);
    overlaps_.move_to(at);
  }

  void add(sequence at, std::uint32_t index, extent covered, const scope_call_pool& calls,
           call_totals& into) {
    const operation& op = history_[at];
    const bool gap = into.all.has_gap_before(op);
    split_ = {};
    if (gap || into.all.operations == 0) {
      const nanoseconds from = gap ? into.all.end : std::min(covered.first_launch, op.start);
      split_ = waits_.explain(from, gap, into);
      if (!into.slices_truncated) {
        add_wait_slices(op, calls[index].row, [&](const raw_slice& s) { into.add_slice(s); });
      }
    }
    if (!overlaps_.alone()) overlaps_.add_shared(index, covered.since, calls, into);
    add_operation(op, op.scope_call == index, into);
    if (!into.slices_truncated) into.add_slice(slice_of(op));
  }

  void add_operation(const operation& op, bool own, call_totals& into) const {
    into.add(op, own);
    into.beside_another_process |= history_.sharing.was_shared(op.device, op.start, op.end);
  }

  /// The host's part of the last gap comes first, but for the end of a call that had not returned.
  void share_host_gap(const operation& op, std::uint32_t index) const {
    nanoseconds from = op.start;
    for (const nanoseconds part : split_) from -= part;
    const nanoseconds host = split_[static_cast<std::size_t>(cause::host)];
    const nanoseconds first =
        op.returned <= op.start ? host : std::clamp<nanoseconds>(op.launched - from, 0, host);
    if (from + host == op.start) return sharer->on_host_gap(op, index, from, op.start);
    sharer->on_host_gap(op, index, from, from + first);
    sharer->on_host_gap(op, index, op.start - (host - first), op.start);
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
};

BUSYTIME_END_DETAIL
