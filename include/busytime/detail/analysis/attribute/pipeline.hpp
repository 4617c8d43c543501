// Moves joined operations into the history, adds them up once nothing earlier can arrive, and
// forgets them once nothing can have waited for them.
#pragma once

#include <algorithm>
#include <vector>

#include "../correlate/call_tree.hpp"
#include "../correlate/joiner.hpp"
#include "../totals/period.hpp"
#include "folder.hpp"
#include "history.hpp"

BUSYTIME_BEGIN_DETAIL

class pipeline {
 public:
  pipeline(catalog& names, call_tree& tree, history& past, period& current)
      : names_{names}, tree_{tree}, past_{past}, period_{current}, folder_{past} {}

  /// Every operation launched before `known` is in `arrived` or came earlier.
  void take(std::vector<operation>& arrived, nanoseconds known) {
    const auto in_order = [](const operation& a, const operation& b) {
      return history::precedes(a, b);
    };
    if (!std::is_sorted(arrived.begin(), arrived.end(), in_order)) sort(arrived);
    known -= clock_slack;
    displaced_.clear();
    if (!arrived.empty()) make_room(arrived.front());

    std::size_t next = 0;
    for (const operation& op : arrived) {
      while (next < displaced_.size() && !history::precedes(op, displaced_[next])) {
        append(displaced_[next++]);
      }
      admit(op);
    }
    while (next < displaced_.size()) append(displaced_[next++]);
    arrived.clear();
    advance(known);
    past_.unpin_forgotten();
    past_.lanes.drop_idle_lanes(known);
  }

  /// Frees the indices of retired streams that no operation refers to, now or when it comes.
  void make_room_for_streams(const launch_table& awaited, nanoseconds known, nanoseconds now) {
    stream_table& streams = names_.streams;
    if (!streams.needs_room(known)) return;
    std::vector<bool> in_use(streams.extent());
    for (place at = past_.first(); at < past_.end(); ++at) in_use[past_[at].stream] = true;
    awaited.for_each([&](const launch& each) {
      if (const std::uint32_t index = streams.find(each.stream); index != none)
        in_use[index] = true;
    });
    const stream_merges merges = streams.make_room(in_use, known, now);
    if (merges.empty()) return;
    tree_.calls.merge_streams(merges);
    tree_.book.merge_streams(merges);
    folder_.history_changed();
  }

  /// The call's totals with the operations that have come but are not added up yet.
  [[nodiscard]] tally look_ahead(std::uint32_t index) const {
    const call& wanted = tree_.calls[index];
    tally totals = tree_.calls.totals(index);
    if (wanted.holds == 0) return totals;
    folder ahead = folder_.fork();
    for (place at = std::max(next_, past_.first_from(wanted.first_start));
         at < past_.end() && past_[at].start <= wanted.last_end; ++at) {
      if (!past_[at].folded) ahead.fold_if_within(at, index, tree_.calls, totals);
    }
    return totals;
  }

  /// The ledger as it would be if every call ended now.
  [[nodiscard]] ledger look_ahead_all(nanoseconds now, const joiner& awaited) const {
    ledger book = tree_.book;
    call_pool calls = tree_.calls;
    folder ahead = folder_.fork();
    for (place at = next_; at < past_.end(); ++at) {
      if (!past_[at].folded) ahead.fold(at, calls, book, period_.reset_at);
    }
    for (std::uint32_t i = 0; i < calls.extent(); ++i) {
      if (calls[i].holds > 0 && calls[i].closed == never) tree_.judge_pauses(calls[i]);
    }
    awaited.mark_pending(calls);
    for (std::uint32_t i = 0; i < calls.extent(); ++i) {
      if (calls[i].holds > 0) book.add(calls[i], calls.totals(i), now);
    }
    return book;
  }

 private:
  static constexpr std::size_t step = 4096;

  /// Records come in long ordered runs, one a thread or stream, and are large: so their indices are
  /// merged, and each is moved once.
  void sort(std::vector<operation>& arrived) {
    order_.clear();
    for (std::uint32_t i = 0; i < arrived.size(); ++i) order_.push_back({arrived[i].start, i});
    std::stable_sort(order_.begin(), order_.end(), [&](const sort_key& a, const sort_key& b) {
      if (a.start != b.start) return a.start < b.start;
      return history::precedes(arrived[a.index], arrived[b.index]);
    });
    displaced_.clear();
    for (const sort_key& key : order_) displaced_.push_back(arrived[key.index]);
    arrived.swap(displaced_);
  }

  void make_room(const operation& earliest) {
    if (next_ > past_.first() && history::precedes(earliest, past_[next_ - 1])) {
      let_go(never);
      folder_.history_changed();
    }
    past_.rewind(earliest, displaced_);
    next_ = std::min(next_, past_.end());
  }

  void admit(const operation& op) {
    if (past_.repeats(op)) {
      ++period_.lost.duplicated;
      tree_.drop_hold(op.call);
      return;
    }
    if (op.start < folded_until_) admit_late(op);
    if (op.launched >= period_.reset_at) {
      summary_book::entry& totals = period_.summaries.at(op.row, op.work, names_.warnings);
      totals.times.add(op.end - op.start);
      totals.bytes += op.size;
    }
    append(op);
  }

  /// A union is right only if its intervals are added in order.
  void admit_late(const operation& op) {
    for (std::uint32_t i = op.call; i != none; i = tree_.calls[i].parent) {
      if (op.launched < tree_.calls[i].since) continue;
      tree_.calls[i].damaged |= op.start < tree_.calls.totals(i).all.end;
    }
    if (op.launched < period_.reset_at) return;
    ++period_.lost.late;
    row_totals& unscoped = tree_.book.row(catalog::root);
    if (op.call == none && op.start < unscoped.totals.all.end) ++unscoped.damaged;
  }

  void append(const operation& op) {
    past_.append(op);
    // A large delivery must not be held whole.
    if (past_.size() > limit::kept_operations + step) advance(-never);
  }

  void advance(nanoseconds known) {
    for (; next_ < past_.end(); ++next_) {
      operation& op = past_[next_];
      if (op.folded) continue;
      if (op.end >= known && past_.end() - next_ <= limit::waiting_operations) break;
      folder_.fold(next_, tree_.calls, tree_.book, period_.reset_at);
      op.folded = true;
      folded_until_ = std::max(folded_until_, op.end);
      running_.push({op.end, next_});
      let_go(next_ + 1 < past_.end() ? past_[next_ + 1].start : never);
    }
    // Forgetting takes a look at every waiting operation, so it is done in bulk.
    if (4 * (next_ - std::min(next_, forgot_at_)) >= past_.end() - next_ ||
        past_.size() > limit::kept_operations) {
      forget(known);
    }
  }

  /// An operation keeps its call until no later one can overlap it, as that one must be able to
  /// tell whose it is.
  void let_go(nanoseconds ended_by) {
    ended_.clear();
    while (!running_.empty() && running_.top().end <= ended_by) ended_.push_back(running_.pop().at);
    if (ended_.size() > 1) std::sort(ended_.begin(), ended_.end());
    for (const place at : ended_) {
      past_[at].let_go = true;
      tree_.drop_hold(past_[at].call);
    }
  }

  void forget(nanoseconds horizon) {
    for (place at = next_; at < past_.end() && horizon > -never; ++at) {
      horizon = std::min(horizon, past_[at].launched);
    }
    forgot_at_ = next_;
    past_.settled = std::max(past_.settled, horizon);
    while (past_.first() < next_) {
      const operation& oldest = past_[past_.first()];
      const bool needed = oldest.end >= horizon || !oldest.let_go;
      if (needed && past_.size() <= limit::kept_operations) break;
      if (!oldest.let_go) let_go(oldest.end);
      past_.forget_first();
    }
  }

  struct running_operation {
    nanoseconds end;
    place at;
  };
  struct ends_sooner {
    bool operator()(const running_operation& a, const running_operation& b) const {
      return a.end < b.end;
    }
  };
  struct sort_key {
    nanoseconds start;
    std::uint32_t index;
  };

  catalog& names_;
  call_tree& tree_;
  history& past_;
  period& period_;
  folder folder_;
  place next_ = 1;       ///< operations before this one have been added up
  place forgot_at_ = 1;  ///< what `next_` was when the history was last thinned
  nanoseconds folded_until_ = -never;
  heap<running_operation, ends_sooner> running_;
  std::vector<place> ended_;
  std::vector<operation> displaced_;
  std::vector<sort_key> order_;
};

BUSYTIME_END_DETAIL
