// Adds operations, in order of their start, to the calls that they belong to.
#pragma once

#include <algorithm>
#include <vector>

#include "../totals/call.hpp"
#include "../totals/ledger.hpp"
#include "history.hpp"
#include "overlaps.hpp"
#include "waits.hpp"

BUSYTIME_BEGIN_DETAIL

/// A folder changes only what it is given to add to, so a fork of one can run ahead over operations
/// that may still get neighbours, for a ticket or a snapshot.
class folder {
 public:
  explicit folder(const history& past) : past_{past}, waits_{past}, overlaps_{past} {}

  /// A folder that goes on from here, and leaves this one as it is.
  [[nodiscard]] folder fork() const {
    folder ahead{past_};
    ahead.waits_.continue_from(waits_);
    return ahead;
  }

  /// Must be called when operations that it has added change in the history.
  void history_changed() { waits_.history_changed(); }

  /// Adds the operation `at` to its device and to every call around it.
  void fold(place at, call_pool& calls, ledger& book, nanoseconds reset_at) {
    const operation& op = past_[at];
    const bool current = op.launched >= reset_at;
    bool wait_drawn = !book.keeps_timeline || !current;
    prepare(at);
    for (std::uint32_t index = op.call; index != none; index = calls[index].parent) {
      const call& owner = calls[index];
      if (op.launched < owner.since) continue;
      tally& totals = calls.edit_totals(index);
      const bool gap = totals.all.operations > 0;
      add(at, index, calls, totals);
      if (!wait_drawn && (gap || owner.parent == none)) {
        wait_drawn = true;
        draw_wait(op, owner.row,
                  [&](const stroke& s) { book.strokes.push_within(limit::timeline, s); });
      }
    }
    if (!current) return;
    if (op.call == none) book.row(catalog::root).totals.add(op, true);
    if (op.device >= book.devices.size()) book.devices.resize(op.device + 1U);
    book.devices[op.device].add(op);
    if (book.keeps_timeline) book.strokes.push_within(limit::timeline, stroke_of(op));
  }

  /// Adds the operation `at` to `into`, which stands for the call `index`, if it belongs there.
  void fold_if_within(place at, std::uint32_t index, const call_pool& calls, tally& into) {
    if (past_[at].launched < calls[index].since || !is_within(past_[at], index, calls)) return;
    prepare(at);
    add(at, index, calls, into);
  }

 private:
  static stroke stroke_of(const operation& op) {
    return {op.start, op.end, op.launched, op.row, op.stream, op.label, op.thread, cause::other};
  }

  void prepare(place at) {
    waits_.move_to(at);
    overlaps_.move_to(at);
  }

  void add(place at, std::uint32_t index, const call_pool& calls, tally& into) {
    const operation& op = past_[at];
    const bool gap = into.all.has_gap_before(op);
    split_ = {};
    if (gap || into.all.operations == 0) {
      const nanoseconds from = gap ? into.all.end : std::min(calls[index].first_launch, op.start);
      split_ = waits_.explain(from, gap, into);
      if (!into.strokes_cut) {
        draw_wait(op, calls[index].row, [&](const stroke& s) { into.draw(s); });
      }
    }
    if (!overlaps_.alone()) overlaps_.add_shared(index, calls, into);
    into.add(op, op.call == index);
    if (!into.strokes_cut) into.draw(stroke_of(op));
  }

  /// Lays the causes of the last wait end to end, in the order in which they usually come.
  template <class Draw>
  void draw_wait(const operation& op, std::uint32_t row, Draw draw) const {
    nanoseconds time = op.start;
    for (const nanoseconds part : split_) time -= part;
    for (const cause why :
         {cause::host, cause::dependency, cause::contention, cause::other, cause::launch}) {
      const nanoseconds length = split_[static_cast<std::size_t>(why)];
      if (length > 0) draw(stroke{time, time + length, time, row, op.stream, none, op.thread, why});
      time += length;
    }
  }

  const history& past_;
  wait_explainer waits_;
  overlap_finder overlaps_;
  cause_times split_{};
};

BUSYTIME_END_DETAIL
