// What each row did in the traced turns, and how much of it lay in the untraced ones. Estimates are
// made from this. What was traced outlives a period, so that the next has something to go by.
#pragma once

#include <algorithm>
#include <utility>

#include "../names/catalog.hpp"
#include "scope_call.hpp"

BUSYTIME_BEGIN_DETAIL

/// A call that a turn's edge cuts counts as the traced share of its host time. Leaving it out
/// would favour short calls, which are the likelier to fit in a turn.
struct work_sums {
  double calls = 0, operations = 0, busy = 0;

  void add(const work_sums& more, double times = 1) {
    calls += more.calls * times;
    operations += more.operations * times;
    busy += more.busy * times;
  }

  static work_sums of(const coverage& work, double calls) {
    return {calls, static_cast<double>(work.operations), static_cast<double>(work.busy)};
  }
};

/// One row in one group of turns.
struct turn_cell {
  work_sums of_calls, of_replays;
  work_sums own;  ///< launched in the row itself, whether or not the call has finished
  double traced_time = 0, unbroken_time = 0;     ///< on the host
  double untraced_calls = 0, untraced_time = 0;  ///< in this period alone

  /// `weight` applies to what was traced.
  void add(const turn_cell& more, double weight) {
    of_calls.add(more.of_calls, weight);
    of_replays.add(more.of_replays, weight);
    own.add(more.own, weight);
    traced_time += more.traced_time * weight;
    unbroken_time += more.unbroken_time * weight;
    untraced_calls += more.untraced_calls;
    untraced_time += more.untraced_time;
  }
};

/// A traced turn and the untraced one after it, or several such pairs in succession.
struct turn_group {
  std::uint32_t pause_changes = 0;  ///< at its beginning
  double turns = 1;
  nanoseconds ended = never;  ///< its last traced turn
  double longest_calls = 0;   ///< the host time of each turn's longest unbroken call
  vector<turn_cell> rows;

  turn_cell& row(std::uint32_t index) {
    if (index >= rows.size()) rows.resize(index + 1);
    return rows[index];
  }

  /// A turn stands for the time around it, so a long one must not outweigh the others. One that
  /// is long only because it waited for a call to end keeps its weight, or long calls would lose.
  [[nodiscard]] double weight() const {
    const double usual = turns * static_cast<double>(250 * millisecond);
    const double length = rows.empty() ? 0 : rows[catalog::root].traced_time;
    return usual / std::max(usual, length - longest_calls);
  }

  void add(const turn_group& later) {
    turn_group sum{pause_changes, turns + later.turns, later.ended, 0, {}};
    for (const turn_group* each : {&std::as_const(*this), &later}) {
      sum.longest_calls += each->longest_calls * each->weight();
      for (std::uint32_t i = 0; i < each->rows.size(); ++i)
        sum.row(i).add(each->rows[i], each->weight());
    }
    *this = std::move(sum);
  }
};

/// One row in all turns.
struct row_history {
  work_sums usual;  ///< the mean of the latest unbroken calls
  double usual_host = 0, unbroken_calls = 0;
  double busy = 0, own_busy = 0;
  nanoseconds own_end = -never;
  /// The work so far of calls that go on through an interval, at its end and at its beginning.
  work_sums going_on, went_on;
  work_sums correction;  ///< what this period's cut calls lack of their share of a usual call
};

class turn_totals {
 public:
  static constexpr std::size_t most_groups = 16;

  void add_time(std::uint32_t index, const turn_times& time) {
    if (is_unused) return;
    turn_cell& cell = groups.back().row(index);
    cell.traced_time += static_cast<double>(time.traced);
    cell.untraced_time += static_cast<double>(time.untraced);
  }

  /// In order of their start.
  void add_operation(const operation& op) {
    if (is_unused) return;
    row_history& history = row(op.row);
    const auto busy = static_cast<double>(op.ran_after(history.own_end));
    history.own_end = std::max(history.own_end, op.end);
    history.own_busy += busy;
    work_sums& own = group_at(op.pause_changes).row(op.row).own;
    own.operations += 1;
    own.busy += busy;
  }

  void add_untraced_call(const scope_call_state& call, double share = 1) {
    group_at(call.pause_changes).row(call.row).untraced_calls += share;
  }

  /// A call that was at least partly traced. `is_known`: it has ended, and has all its records.
  void add_call(const scope_call_state& call, const coverage& work, bool is_known) {
    if (is_unused) return;
    const auto traced = static_cast<double>(call.spent.traced);
    const auto untraced = static_cast<double>(call.spent.untraced);
    const double share = untraced > 0 ? traced / (traced + untraced) : 1;
    if (share < 1) add_untraced_call(call, 1 - share);
    row_history& history = row(call.row);
    history.busy += static_cast<double>(work.busy);
    if (!is_known) return;

    turn_group& group = group_at(work.operations > 0 ? work.pause_changes : call.pause_changes + 1);
    turn_cell& cell = group.row(call.row);
    work_sums seen = work_sums::of(work, call.continuation ? 0 : share);
    if (call.replayed) return cell.of_replays.add(seen);
    if (share < 1 && is_alike(traced + untraced, history.usual_host)) {
      // Where in the call the edge fell is chance, and tells less than the unbroken calls do.
      history.correction.add(seen, -1);
      seen = {};
      seen.add(history.usual, share);
      history.correction.add(seen);
    }
    cell.of_calls.add(seen);
    if (share < 1 || call.continuation) return;
    cell.unbroken_time += traced;
    group.longest_calls = std::max(group.longest_calls, traced);
    const bool is_first_turn = &group == groups.begin();
    learn(history, seen, traced, is_first_turn);
    if (!is_first_turn) return;
    cell.of_calls.operations = history.usual.operations * cell.of_calls.calls;
    cell.of_calls.busy = history.usual.busy * cell.of_calls.calls;
  }

  void begin_turn(std::uint32_t pause_changes) {
    groups.emplace_back().pause_changes = pause_changes;
    if (groups.size() <= most_groups) return;
    // The first holds start-up, and the latest tell of the present, so those stay apart.
    const auto turns_from = [this](std::size_t i) { return groups[i].turns + groups[i + 1].turns; };
    std::size_t fewest = 1;
    for (std::size_t i = 2; i + 4 < most_groups; ++i) {
      if (turns_from(i) < turns_from(fewest)) fewest = i;
    }
    merge_with_next(fewest);
  }

  void end_turn(nanoseconds time) { groups.back().ended = std::min(groups.back().ended, time); }

  [[nodiscard]] bool has_turn_ended() const { return groups.back().ended != never; }
  [[nodiscard]] bool has_untraced_turns() const { return groups.front().ended != never; }

  /// Leaves only what was traced.
  void begin_period() {
    for (turn_group& group : groups) {
      for (turn_cell& cell : group.rows) cell.untraced_calls = cell.untraced_time = 0;
    }
    for (row_history& history : rows) {
      history.went_on = std::exchange(history.going_on, {});
      history.correction = {};
    }
  }

  /// What came before a reset serves, like start-up, only until there is something later.
  void reset() {
    if (!has_untraced_turns()) {
      *this = {};
      return;
    }
    begin_period();
    const std::uint32_t pause_changes = groups.back().pause_changes;
    const bool is_traced = !has_turn_ended();
    while (groups.size() > 1) merge_with_next(0);
    groups.front().ended = -never;
    if (is_traced) begin_turn(pause_changes);
  }

  [[gnu::cold]] void merge_rows(const catalog& names) {
    for (std::uint32_t i = 0; i < names.rows.size(); ++i) {
      if (!names.rows[i].merged) continue;
      const std::uint32_t target = names.current_row(i);
      for (turn_group& group : groups) {
        const turn_cell old = std::exchange(group.row(i), {});
        group.row(target).add(old, 1);
      }
      const row_history old = std::exchange(row(i), {});
      row_history& into = row(target);
      into.busy += old.busy;
      into.own_busy += old.own_busy;
      into.went_on.add(old.went_on);
      into.correction.add(old.correction);
    }
  }

  row_history& row(std::uint32_t index) {
    if (index >= rows.size()) rows.resize(index + 1);
    return rows[index];
  }

  vector<turn_group> groups = vector<turn_group>(1);
  vector<row_history> rows;
  bool is_unused = false;  ///< no turn will be untraced

 private:
  static bool is_alike(double time, double usual) {
    return time > 0.8 * usual && time < 1.25 * usual;
  }

  /// In the first turn the nth call has the weight n squared, which leaves little of a warm-up.
  static void learn(row_history& history, const work_sums& call, double host, bool is_first_turn) {
    const double weight = std::max(3 / (++history.unbroken_calls + 2), is_first_turn ? 0 : 1. / 64);
    history.usual.add(history.usual, -weight);
    history.usual.add(call, weight);
    history.usual_host += (host - history.usual_host) * weight;
  }

  turn_group& group_at(std::uint32_t pause_changes) {
    turn_group* found = &groups.back();
    while (found != groups.begin() && found->pause_changes > pause_changes) --found;
    return *found;
  }

  void merge_with_next(std::size_t index) {
    groups[index].add(groups[index + 1]);
    groups.erase(groups.begin() + index + 1);
  }
};

BUSYTIME_END_DETAIL
