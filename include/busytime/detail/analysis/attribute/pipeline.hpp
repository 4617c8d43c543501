// Moves correlated operations into the history, accumulates them once no earlier one can arrive,
// and forgets them once no later one can have waited for them.
#pragma once

#include <algorithm>

#include "../../base/containers/vector.hpp"
#include "../correlate/launches.hpp"
#include "../correlate/scope_call_tree.hpp"
#include "../history/history.hpp"
#include "accumulator.hpp"

BUSYTIME_BEGIN_DETAIL

class pipeline {
 public:
  pipeline(catalog& names, scope_call_tree& tree, operation_history& history)
      : names_{names}, tree_{tree}, history_{history}, accumulator_{history} {}

  /// Every operation launched before `known` is in `arrived` or arrived earlier.
  void ingest(vector<operation>& arrived, nanoseconds known) {
    const auto in_order = [](const operation& a, const operation& b) {
      return operation_history::precedes(a, b);
    };
    if (!std::is_sorted(arrived.begin(), arrived.end(), in_order)) sort(arrived);
    known -= clock_slack;
    displaced_.clear();
    if (!arrived.empty()) make_room(arrived.front());

    std::size_t next = 0;
    for (const operation& op : arrived) {
      while (next < displaced_.size() && !operation_history::precedes(op, displaced_[next])) {
        append(displaced_[next++]);
      }
      admit(op);
    }
    while (next < displaced_.size()) append(displaced_[next++]);
    arrived.clear();
    advance(known);
    history_.unpin_forgotten();
    history_.orders.drop_idle_streams(known);
  }

  /// Frees the indices of retired streams that no kept operation or pending launch refers to.
  void make_room_for_streams(const launch_table& awaited, nanoseconds known, nanoseconds now) {
    stream_table& streams = names_.streams;
    if (!streams.needs_room(known)) return;
    vector<bool> in_use(streams.extent());
    for (sequence at = history_.first(); at < history_.end(); ++at)
      in_use[history_[at].stream] = true;
    awaited.for_each([&](const launch& each) {
      if (const std::uint32_t index = streams.find(each.stream); index != none)
        in_use[index] = true;
    });
    const stream_merges merges = streams.make_room(in_use, known, now);
    if (merges.empty()) return;
    tree_.calls.merge_streams(merges);
    for (period_totals& period : tree_.periods.all()) period.merge_streams(merges);
    accumulator_.history_changed();
  }

  /// Operations before this one have been accumulated.
  [[nodiscard]] sequence next() const { return next_; }

  void set_sink(operation_sink& sink) { accumulator_.sink = &sink; }

  /// Every operation that starts before the result has been accumulated, given that all that were
  /// launched before `known` have come.
  [[nodiscard]] nanoseconds accumulated_before(nanoseconds known) const {
    return std::min(known - clock_slack, next_ < history_.end() ? history_[next_].start : never);
  }

  void add_to_intervals(operation& op) {
    op.in_intervals = true;
    for (period_totals& each : tree_.periods.intervals())
      accumulator_.add_to_device(op, each, nullptr, &tree_.periods.current());
  }

 private:
  friend class look_ahead;

  static constexpr std::size_t step = 4096;

  /// Operations are large, and arrive in long ordered runs, one per thread or stream. So their
  /// indices are merge-sorted, and each operation is moved only once.
  void sort(vector<operation>& arrived) {
    order_.clear();
    for (std::uint32_t i = 0; i < arrived.size(); ++i) order_.push_back({arrived[i].start, i});
    std::stable_sort(order_.begin(), order_.end(), [&](const sort_key& a, const sort_key& b) {
      if (a.start != b.start) return a.start < b.start;
      return operation_history::precedes(arrived[a.index], arrived[b.index]);
    });
    displaced_.clear();
    for (const sort_key& key : order_) displaced_.push_back(arrived[key.index]);
    arrived.swap(displaced_);
  }

  void make_room(const operation& earliest) {
    if (next_ > history_.first() && operation_history::precedes(earliest, history_[next_ - 1])) {
      release_ended(never);
      accumulator_.history_changed();
    }
    history_.rewind(earliest, displaced_);
    next_ = std::min(next_, history_.end());
  }

  void admit(const operation& op) {
    if (history_.repeats(op)) {
      for (period_totals& period : tree_.periods.all()) ++period.lost.duplicated;
      tree_.drop_ref(op.scope_call);
      return;
    }
    if (op.start < accumulated_until_) admit_late(op);
    for (period_totals& period : tree_.periods.counting(op.launched)) {
      if (period.only_metrics && !op.whole_graph) continue;
      summary_totals::entry& totals = period.summaries.at(op.row, op.work, names_.warnings);
      totals.times.add(op.ran_after());
      totals.bytes += op.size;
      if (history_.stacks.any()) vote_for_launch(totals.lines, history_.stacks, op, op.ran_after());
    }
    append(op);
  }

  /// A union is right only if its intervals are added in order, so a late operation is reported.
  void admit_late(const operation& op) {
    for (std::uint32_t i = op.scope_call; i != none; i = tree_.calls[i].parent) {
      tree_.calls.for_each_part(i, op.launched, [&](call_part& part) {
        part.lost_records |= op.start < tree_.calls.totals(part).all.end;
      });
    }
    for (period_totals& period : tree_.periods.counting(op.launched)) {
      ++period.lost.late;
      row_totals& unscoped = period.row(catalog::root);
      if (op.scope_call == none && op.start < unscoped.totals.all.end) ++unscoped.lost_records;
    }
  }

  void append(const operation& op) {
    history_.append(op);
    // Keeps the history within its limit even during one large batch.
    if (history_.size() > limit::kept_operations + step) advance(-never);
  }

  void advance(nanoseconds known) {
    for (; next_ < history_.end(); ++next_) {
      operation& op = history_[next_];
      if (op.accumulated) continue;
      if (op.end >= known && history_.end() - next_ <= limit::waiting_operations) break;
      history_.sharing.look_for_slices(op);
      accumulator_.accumulate(
          next_, tree_.calls, &tree_.periods.current(),
          [this](std::uint32_t, call_part& part) { return &tree_.calls.edit_totals(part); });
      if (!op.in_intervals) add_to_intervals(op);
      op.accumulated = true;
      accumulated_until_ = std::max(accumulated_until_, op.end);
      running_.push({op.end, next_});
      release_ended(next_ + 1 < history_.end() ? history_[next_ + 1].start : never);
    }
    // `forget` scans every waiting operation, so it runs only after enough progress.
    if (4 * (next_ - std::min(next_, forgot_at_)) >= history_.end() - next_ ||
        history_.size() > limit::kept_operations) {
      forget(known);
    }
  }

  /// An operation keeps its scope call alive until no later operation can overlap it, because the
  /// later one must find out whether the two share a call.
  void release_ended(nanoseconds ended_by) {
    ended_.clear();
    while (!running_.empty() && running_.top().end <= ended_by) ended_.push_back(running_.pop().at);
    if (ended_.size() > 1) std::sort(ended_.begin(), ended_.end());
    for (const sequence at : ended_) {
      history_[at].released = true;
      tree_.drop_ref(history_[at].scope_call);
    }
  }

  void forget(nanoseconds horizon) {
    for (sequence at = next_; at < history_.end() && horizon > -never; ++at) {
      horizon = std::min(horizon, history_[at].launched);
    }
    forgot_at_ = next_;
    history_.settled = std::max(history_.settled, horizon);
    nanoseconds idle_from = history_.settled - clock_slack;
    for (const period_totals& period : tree_.periods.all()) {
      idle_from = std::min(idle_from, period.stretch.needs_scopes_from());
      for (const device_totals& device : period.devices) {
        if (device.all.operations > 0) idle_from = std::min(idle_from, device.all.end);
      }
    }
    history_.host.needed_from = idle_from - idle_explainer::wake_up;
    while (history_.first() < next_) {
      const operation& oldest = history_[history_.first()];
      const bool needed = oldest.end >= horizon || !oldest.released;
      if (needed && history_.size() <= limit::kept_operations) break;
      if (!oldest.released) release_ended(oldest.end);
      history_.forget_first();
    }
  }

  struct sort_key {
    nanoseconds start;
    std::uint32_t index;
  };

  catalog& names_;
  scope_call_tree& tree_;
  operation_history& history_;

  accumulator accumulator_;
  sequence next_ = 1;       ///< operations before this one have been accumulated
  sequence forgot_at_ = 1;  ///< what `next_` was at the last `forget`
  nanoseconds accumulated_until_ = -never;
  heap<ending, ends_sooner> running_;
  vector<sequence> ended_;
  vector<operation> displaced_;
  vector<sort_key> order_;
};

BUSYTIME_END_DETAIL
