// The recent operations of all devices, in order of their start.
#pragma once

#include <algorithm>
#include <memory>

#include "../../base/containers/vector.hpp"
#include "collections.hpp"
#include "collective_table.hpp"
#include "dependencies.hpp"
#include "host_log.hpp"
#include "operation.hpp"
#include "stack_log.hpp"
#include "stalls.hpp"
#include "time_sharing.hpp"

BUSYTIME_BEGIN_DETAIL

class operation_history {
 public:
  operation_history() = default;
  operation_history(const operation_history&) = delete;
  operation_history& operator=(const operation_history&) = delete;

  /// A total order, so that the result does not depend on the order of arrival.
  static bool precedes(const operation& a, const operation& b) {
    if (a.start != b.start) return a.start < b.start;
    if (a.launched != b.launched) return a.launched < b.launched;
    if (a.end != b.end) return a.end < b.end;
    if (a.node != b.node) return a.node < b.node;
    if (a.work != b.work) return a.work < b.work;
    return a.size != b.size ? a.size < b.size : a.stream < b.stream;
  }

  operation& operator[](sequence at) { return operations_[at]; }
  const operation& operator[](sequence at) const { return operations_[at]; }
  [[nodiscard]] sequence first() const { return operations_.first(); }
  [[nodiscard]] sequence end() const { return operations_.end(); }
  [[nodiscard]] std::size_t size() const { return operations_.size(); }
  [[nodiscard]] sequence first_from(nanoseconds start) const {
    return operations_.lower_bound(&operation::start, start);
  }
  /// The latest end among the operations that have been forgotten.
  [[nodiscard]] nanoseconds forgotten_until() const { return forgotten_until_; }

  /// Whether `op` duplicates the newest operation.
  [[nodiscard]] bool repeats(const operation& op) const {
    return !operations_.empty() && !precedes(operations_.back(), op);
  }

  /// `op` must not precede the newest operation.
  void append(const operation& op) {
    const sequence at = end();
    operation& added = operations_.push(op);
    const sequence longer = last_ending_after(at, op.end);
    added.longer = longer >= first() ? static_cast<std::uint32_t>(at - longer) : 0;

    linker_.link(at);
    added.after_run = added.after;
    if (added.after == 0) return;
    const operation& before = operations_[at - added.after];
    if (before.row == op.row && before.label == op.label && before.stream == op.stream) {
      constexpr std::uint32_t farthest = 1U << 30U;  // long forgotten, and no overflow
      added.after_run =
          before.after_run != 0 ? std::min(added.after + before.after_run, farthest) : 0;
    }
  }

  /// Moves the operations that `op` precedes out of the history and into `taken`, in order.
  void rewind(const operation& op, vector<operation>& taken) {
    taken.clear();
    while (!operations_.empty() && precedes(op, operations_.back())) {
      taken.push_back(operations_.back());
      orders.unlink(taken.back());
      operations_.pop_back();
    }
    std::reverse(taken.begin(), taken.end());
  }

  void forget_first() {
    forgotten_until_ = std::max(forgotten_until_, operations_.front().end);
    orders.forget(operations_.front());
    operations_.pop_front();
  }

  /// The last operation before `at` that ends after `time`; below `first()` if there is none.
  [[nodiscard]] sequence last_ending_after(sequence at, nanoseconds time) const {
    sequence found = at - 1;
    while (found >= first() && operations_[found].end <= time) {
      found = follow(found, operations_[found].longer);
    }
    return found;
  }

  /// Appends to `found`, in order, the operations before `at` that were still running at `time`
  /// or began later.
  void find_running(sequence at, nanoseconds time, vector<sequence>& found) const {
    const auto known = static_cast<std::ptrdiff_t>(found.size());
    while ((at = last_ending_after(at, time)) >= first()) found.push_back(at);
    std::reverse(found.begin() + known, found.end());
  }

  /// Keeps a graph alive for as long as its operations are here.
  void pin(const std::shared_ptr<graph>& replayed, nanoseconds operation_end) {
    replayed->last_end = std::max(replayed->last_end, operation_end);
    if (!std::exchange(replayed->pinned, true)) pinned_.push_back(replayed);
  }

  void unpin_forgotten() {
    for (std::size_t i = pinned_.size(); i-- > 0;) {
      if (!operations_.empty() && operations_.front().start <= pinned_[i]->last_end) continue;
      pinned_[i]->pinned = false;
      pinned_[i].swap(pinned_.back());
      pinned_.pop_back();
    }
  }

  stream_orders orders;
  stall_log stalls;
  stack_log stacks;
  collection_log collections;
  host_log host;
  time_sharing sharing;
  collective_table collectives;
  nanoseconds settled = -never;  ///< operations launched before this have been accumulated

 private:
  operation_ring operations_;
  dependency_linker linker_{operations_, orders};
  vector<std::shared_ptr<graph>> pinned_;
  nanoseconds forgotten_until_ = -never;
};

BUSYTIME_END_DETAIL
