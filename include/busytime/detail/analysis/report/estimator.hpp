// Chooses for each row what its work in the untraced turns is inferred from: its own calls if they
// fit in a turn, and else its nested scopes and the time.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "../../../report/report.hpp"
#include "../../base/strings.hpp"
#include "../totals/period_totals.hpp"
#include "extrapolation.hpp"

BUSYTIME_BEGIN_DETAIL

class estimator {
 public:
  /// Estimates nothing.
  estimator() = default;

  /// The turns that ended before `settled` have all their work.
  estimator(const catalog& names, turn_totals turns, nanoseconds settled)
      : turns_{std::move(turns)}, rows_(names.rows.size()) {
    turns_.merge_rows(names);
    turns_.rows.resize(rows_.size());
    for (turn_group& group : turns_.groups) {
      group.rows.resize(rows_.size());
      if (group.ended < settled) ++settled_;
    }
    survey(names);
    // Children come after their parents.
    for (std::uint32_t i = size32(rows_); i-- > 0;) {
      if (names.rows[i].merged) continue;
      infer(i);
      if (i == catalog::root || names.rows[i].parent == catalog::root) continue;
      row_estimate& parent = rows_[names.rows[i].parent];
      parent.nested.add_part(rows_[i].extra);
      parent.nested.is_known &= rows_[i].extra.is_known && !rows_[i].lacks_nested;
      parent.nested_busy += traced_busy(i);
    }
  }

  /// Whether it has work beyond that of the calls that the period counts.
  [[nodiscard]] bool adds_to(std::uint32_t index) const {
    return index < rows_.size() && rows_[index].extra.is_known && beyond(index).busy >= 1;
  }

  /// `row` has its traced figures.
  void fill(scope_row& row, std::uint32_t index) const {
    if (index >= rows_.size() || !rows_[index].extra.is_known) return;
    if (!row.busy && row.untraced_calls == 0 && !adds_to(index)) return;
    const row_estimate& from = rows_[index];
    const work_sums more = beyond(index);
    const auto counted = [](double number) {
      return static_cast<std::uint64_t>(std::clamp(number + 0.5, 0.0, 1e19));
    };
    const auto as_time = [](double time) { return duration{std::max(time, 0.0) / 1e6}; };
    estimated_totals& made = row.estimated.emplace();
    if (index != catalog::root) made.calls = row.calls + row.untraced_calls + counted(from.replays);
    made.operations = counted(static_cast<double>(row.operations) + more.operations);
    made.busy = as_time(row.busy.value_or(duration{}).count() * 1e6 + more.busy);
    if (from.extra.has_margin) made.margin = as_time(from.extra.margin);
    if (from.lacks_nested)
      add_reason(row.reason, "its estimate lacks scopes that were never traced");
  }

 private:
  struct row_estimate {
    inferred_work extra, nested;
    double replays = 0;      ///< in untraced turns
    double nested_busy = 0;  ///< that was traced
    /// The row whose calls or time its replays follow.
    std::uint32_t launcher = catalog::root;
    std::uint32_t family = 0;
    bool is_on_host = false, has_short_calls = false, has_replays = false, lacks_nested = false;
  };

  /// The calls of the scopes inside a row, in one group.
  struct inner_calls {
    double traced = 0, untraced = 0;
  };

  using cell_work = work_sums turn_cell::*;

  void survey(const catalog& names) {
    text_index families;
    for (std::uint32_t i = 0; i < rows_.size(); ++i) {
      if (names.rows[i].merged) continue;
      turn_cell all;
      for (const turn_group& group : turns_.groups) all.add(group.rows[i], group.weight());
      row_estimate& row = rows_[i];
      row.is_on_host = all.traced_time + all.untraced_time + all.untraced_calls > 0;
      // A call that the first turn's edge cuts may be long only because it warms up.
      const turn_group& first = turns_.groups.front();
      const double cut_first = first.rows[i].traced_time - first.rows[i].unbroken_time;
      row.has_short_calls = all.unbroken_time > 0 &&
                            all.unbroken_time >= (all.traced_time - cut_first * first.weight()) / 4;
      row.has_replays = all.of_replays.calls > 0;
      const std::uint32_t parent = i != catalog::root ? names.rows[i].parent : i;
      row.launcher = rows_[parent].is_on_host ? parent : rows_[parent].launcher;
      row.family =
          families.add(std::to_string(rows_[parent].family) + '/' + name_pattern(names.name_of(i)));
      of_families_.resize(families.size());
      of_families_[row.family].add(all.of_calls);
    }
    const std::size_t groups = turns_.groups.size();
    inner_.resize(rows_.size() * groups);
    for (std::size_t i = rows_.size(); --i > catalog::root;) {
      for (std::size_t group = 0; group < groups; ++group) {
        const turn_cell& cell = turns_.groups[group].rows[i];
        inner_calls& above = inner_[names.rows[i].parent * groups + group];
        above.traced += inner_[i * groups + group].traced + cell.of_calls.calls;
        above.untraced += inner_[i * groups + group].untraced + cell.untraced_calls;
      }
    }
  }

  void infer(std::uint32_t index) {
    row_estimate& row = rows_[index];
    if (row.has_short_calls) {
      row.extra = by_calls(index, index, &turn_cell::of_calls);
      row.extra.add(turns_.rows[index].correction);
    } else if (row.is_on_host) {
      infer_from_parts(index);
    }
    if (!row.extra.is_known) infer_from_family(index);
    if (!row.has_replays) return;
    // In an untraced turn nothing tells of a replay, so the scope that launches it must.
    const inferred_work replays = rows_[row.launcher].has_short_calls
                                      ? by_calls(index, row.launcher, &turn_cell::of_replays)
                                      : by_time(index, row.launcher, &turn_cell::of_replays);
    row.replays = replays.calls;
    row.extra.add_part(replays);
  }

  void infer_from_parts(std::uint32_t index) {
    row_estimate& row = rows_[index];
    const inferred_work own = by_time(index, index, &turn_cell::own);
    row.extra.is_known = own.is_known;
    // The parts may overlap, and so can the row's own calls.
    const double parts = turns_.rows[index].own_busy + row.nested_busy;
    const double busy = traced_busy(index);
    const double overlap = index != catalog::root && parts > 0 && busy > 0 ? busy / parts : 1;
    row.extra.add_part(own, overlap);
    row.extra.add_part(row.nested, overlap);
    row.extra.operations = own.operations + row.nested.operations;
    row.lacks_nested = !row.nested.is_known;
  }

  /// A name such as "request 17" may come only once, but the calls of its family stand for it.
  void infer_from_family(std::uint32_t index) {
    const work_sums& family = of_families_[rows_[index].family];
    if (family.calls <= 0) return;
    inferred_work& extra = rows_[index].extra = {};
    extra.has_margin = rows_[index].lacks_nested = false;
    for (const turn_group& group : turns_.groups)
      extra.add(family, group.rows[index].untraced_calls / family.calls);
  }

  [[nodiscard]] inferred_work by_calls(std::uint32_t index, std::uint32_t caller,
                                       cell_work work) const {
    extrapolation from_calls{settled_, 1};
    for (const turn_group& group : turns_.groups) {
      const turn_cell& calls = group.rows[caller];
      from_calls.add_group(group, group.rows[index].*work, calls.of_calls.calls,
                           calls.untraced_calls);
    }
    return from_calls.infer();
  }

  /// Turns that begin when a scope opens fall in the busy stretches, and tracing slows a program.
  /// So work that goes with the scopes inside `outer` is better inferred from their calls.
  [[nodiscard]] inferred_work by_time(std::uint32_t index, std::uint32_t outer,
                                      cell_work work) const {
    extrapolation from_time{settled_, 1}, from_calls{settled_, 1};
    const inner_calls* inner = &inner_[outer * turns_.groups.size()];
    for (const turn_group& group : turns_.groups) {
      const turn_cell& time = group.rows[outer];
      from_time.add_group(group, group.rows[index].*work, time.traced_time, time.untraced_time);
      from_calls.add_group(group, group.rows[index].*work, inner->traced, inner->untraced);
      ++inner;
    }
    const inferred_work timed = from_time.infer(), called = from_calls.infer();
    if (!timed.has_margin || !called.has_margin || !from_calls.has_traced()) return timed;
    const double timed_error = from_time.misfit(), called_error = from_calls.misfit();
    inferred_work best = called_error < timed_error ? called : timed;
    // Where both fit the traced turns, there is no telling which of them holds in the others.
    if (std::max(timed_error, called_error) < 2 * std::min(timed_error, called_error) + 0.01)
      best.margin += std::abs(timed.busy - called.busy);
    return best;
  }

  [[nodiscard]] double traced_busy(std::uint32_t index) const {
    return turns_.rows[index].busy + turns_.rows[index].going_on.busy;
  }

  /// A long call's work goes into the estimates of the intervals in which it runs, though the
  /// traced figures have it only in the one in which the call ends.
  [[nodiscard]] work_sums beyond(std::uint32_t index) const {
    work_sums sum = rows_[index].extra;
    sum.add(turns_.rows[index].going_on);
    sum.add(turns_.rows[index].went_on, -1);
    return sum;
  }

  turn_totals turns_;
  std::size_t settled_ = 0;  ///< groups
  vector<row_estimate> rows_;
  vector<inner_calls> inner_;  ///< by row, and within that by group
  vector<work_sums> of_families_;
};

BUSYTIME_END_DETAIL
