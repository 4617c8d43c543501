// Splits the wait before an operation by cause, and names its blockers.
#pragma once

#include <algorithm>

#include "../../base/containers/vector.hpp"
#include "../history/history.hpp"
#include "../totals/call_totals.hpp"
#include "contention.hpp"

BUSYTIME_BEGIN_DETAIL

/// Naming every blocker of every wait would take quadratic time. So each operation pays for a few
/// steps from one blocker to the next, and steps that were not needed are saved up.
class step_budget {
 public:
  void earn() { saved_ = std::min(saved_ + steps_per_operation, most_saved); }

  /// Whether a walk that has made `steps` steps may make another.
  bool allows(std::int64_t steps) {
    if (steps < free_steps) return true;
    if (saved_ == 0) return false;
    --saved_;
    return true;
  }

 private:
  static constexpr std::int64_t steps_per_operation = 4, most_saved = 16384, free_steps = 4;

  std::int64_t saved_ = most_saved;
};

class wait_explainer {
 public:
  /// A wait this short is launch latency, whatever else was running.
  static constexpr nanoseconds usual_launch_latency = 10000;
  /// Launch latency on an idle device can be this long. Any rest of a wait is `other`.
  static constexpr nanoseconds longest_launch_latency = 20000;

  explicit wait_explainer(const operation_history& history) : history_{history} {}

  /// Copies the step budgets of `other`.
  void continue_from(const wait_explainer& other) {
    dependency_steps_ = other.dependency_steps_;
    contention_steps_ = other.contention_steps_;
  }

  /// Must be called when operations that were already explained change in the history.
  void history_changed() { contention_.clear(); }

  /// Selects the operation `at`.
  void move_to(sequence at) {
    at_ = at;
    explained_from_ = never;
    dependency_steps_.earn();
    contention_steps_.earn();
  }

  /// Splits the time from `from` to the start of the operation, and adds it to `into`.
  const cause_times& explain(nanoseconds from, bool gap, call_totals& into) {
    // Nested calls mostly have the same wait.
    if (std::exchange(explained_from_, from) != from) split(from);
    cause_times& totals = gap ? into.gap_causes : into.delay_causes;
    for (std::size_t i = 0; i < totals.size(); ++i) totals[i] += split_[i];
    for (blame_entry each : blamed_) {
      each.in_gaps = gap ? each.time : 0;
      into.blame.add(each);
    }
    return split_;
  }

 private:
  void split(nanoseconds from) {
    const operation& op = history_[at_];
    split_ = {};
    blamed_.clear();
    now_ = from;

    // An API call that returns only after the operation starts, such as a blocking copy, may have
    // spent its time behind other work. So dependencies are counted before the rest of that call.
    const bool returned = op.returned <= op.start;
    wait_for_host(op, returned ? op.returned : std::min(op.launched, op.start));
    wait_for(follow(at_, op.after_in_stream), op, ordering::stream);
    if (op.after != op.after_in_stream) wait_for(follow(at_, op.after), op, op.via);
    if (!returned) wait_for_host(op, op.start);

    nanoseconds rest = op.start - now_;
    if (rest > usual_launch_latency) rest -= spend(cause::contention, find_contention());
    rest -= spend(cause::other_process, std::min(rest, op.away(now_, op.start)));
    spend(cause::other, rest - spend(cause::launch, std::min(rest, longest_launch_latency)));
  }

  nanoseconds spend(cause why, nanoseconds time) {
    split_[static_cast<std::size_t>(why)] += time;
    return time;
  }

  void add_blame(blame_entry::role kind, ordering via, std::uint32_t row, std::uint32_t label,
                 std::uint32_t stream, nanoseconds time) {
    if (time > 0) blamed_.push_back({kind, via, row, label, stream, time, 0});
  }

  void wait_for_host(const operation& op, nanoseconds until) {
    if (until <= now_) return;
    if (const ring<stall_log::stall>* log = history_.stalls.of(op.thread)) {
      for (sequence i = log->lower_bound(&stall_log::stall::to, now_); i < log->end(); ++i) {
        const stall_log::stall& stall = (*log)[i];
        if (stall.from >= until) break;
        add_blame(blame_entry::role::stall, ordering::none, 0, stall.text, none,
                  std::min(stall.to, until) - std::max(stall.from, now_));
      }
    }
    add_blame(blame_entry::role::stall, ordering::none, 0, stall_log::collection, none,
              history_.collections.within(now_, until, history_.stalls.of(op.thread)));
    now_ += spend(cause::host, until - now_);
  }

  /// Blames `last`, then the operation that `last` waited for, and so on backwards.
  void wait_for(sequence last, const operation& op, ordering via) {
    if (last < history_.first()) return;
    const nanoseconds ready = std::min(history_[last].end, op.start);
    if (ready <= now_) return;
    const std::uint32_t stream = history_[last].stream;
    nanoseconds until = ready;
    for (std::int64_t step = 0; until > now_ && last >= history_.first(); ++step) {
      if (!dependency_steps_.allows(step)) break;
      const operation& run = history_[last];
      last = follow(last, run.after_run);
      nanoseconds since = now_;
      if (last >= history_.first()) {
        since = std::clamp(history_[last].end, now_, until);
      } else if (run.after_run != 0) {
        since = std::clamp(history_.forgotten_until(), now_, until);
      }
      add_blame(blame_entry::role::dependency, via, run.row, run.label, run.stream, until - since);
      until = since;
    }
    add_blame(blame_entry::role::dependency, via, blame_entry::earlier_work, none, stream,
              until - now_);
    now_ += spend(cause::dependency, ready - now_);
  }

  /// The time from `now_` on in which other work used at least half of what the operation needs.
  /// Each moment is blamed on the largest user, from the end of the wait backwards.
  nanoseconds find_contention() {
    const contention_timeline& timeline = contention_.find(history_, at_, now_);
    const ring<contention_timeline::blocker_run>& runs = timeline.blockers();
    const nanoseconds before = timeline.total_before(now_);
    const auto known = static_cast<std::ptrdiff_t>(blamed_.size());
    nanoseconds until = timeline.total();
    sequence next = runs.end();
    for (std::int64_t step = 0; until > before && contention_steps_.allows(step); ++step) {
      const contention_timeline::blocker_run& run = runs[--next];
      const nanoseconds since = std::max(run.total_before, before);
      add_blame(blame_entry::role::contention, ordering::none, run.row, run.label, run.stream,
                until - since);
      until = since;
    }
    add_blame(blame_entry::role::contention, ordering::none, blame_entry::earlier_work, none, none,
              until - before);
    std::reverse(blamed_.begin() + known, blamed_.end());
    return timeline.total() - before;
  }

  const operation_history& history_;
  step_budget dependency_steps_, contention_steps_;
  contention_finder contention_;

  sequence at_ = 0;
  nanoseconds explained_from_ = never;
  vector<blame_entry> blamed_;
  cause_times split_{};
  nanoseconds now_ = 0;
};

BUSYTIME_END_DETAIL
