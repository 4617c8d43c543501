// Splits the wait before an operation by cause, and names what was in the way.
#pragma once

#include <algorithm>
#include <vector>

#include "../totals/tally.hpp"
#include "history.hpp"

BUSYTIME_BEGIN_DETAIL

class wait_explainer {
 public:
  /// A wait this short is a hand-over, whatever else was running.
  static constexpr nanoseconds hand_over = 10000;
  /// A hand-over to an idle device can take this long; what it leaves unexplained is `other`.
  static constexpr nanoseconds longest_hand_over = 20000;

  explicit wait_explainer(const history& past) : past_{past} {}

  /// Turns to the operation `at`. Walking a deep queue for every call would take quadratic time, so
  /// each operation pays for a few steps, and steps that were not needed are saved up.
  void move_to(place at) {
    at_ = at;
    explained_from_ = never;
    steps_ = std::min(steps_ + steps_an_operation, most_steps);
  }

  /// Splits the time from `from` to the start of the operation, and adds it to `into`.
  const cause_times& explain(nanoseconds from, bool gap, tally& into) {
    // Nested calls mostly have the same wait.
    if (std::exchange(explained_from_, from) != from) split(from);
    cause_times& totals = gap ? into.gap_causes : into.delay_causes;
    for (std::size_t i = 0; i < totals.size(); ++i) totals[i] += split_[i];
    for (culprit each : blamed_) {
      each.in_gaps = gap ? each.time : 0;
      add_culprit(into.culprits, each);
    }
    return split_;
  }

 private:
  static constexpr std::int64_t steps_an_operation = 4, most_steps = 16384, free_steps = 4;

  void split(nanoseconds from) {
    const operation& op = past_[at_];
    split_ = {};
    blamed_.clear();
    now_ = from;

    // A call that returns only after the start, such as a blocking copy, may have spent its time
    // behind other work, so that comes first.
    const bool returned = op.returned <= op.start;
    wait_for_host(op, returned ? op.returned : std::min(op.launched, op.start));
    wait_for(follow(at_, op.after_in_stream), op, ordering::stream);
    if (op.after != op.after_in_stream) wait_for(follow(at_, op.after), op, op.via);
    if (!returned) wait_for_host(op, op.start);

    nanoseconds rest = op.start - now_;
    if (rest > hand_over) rest -= spend(cause::contention, find_contention());
    spend(cause::other, rest - spend(cause::launch, std::min(rest, longest_hand_over)));
  }

  nanoseconds spend(cause why, nanoseconds time) {
    split_[static_cast<std::size_t>(why)] += time;
    return time;
  }

  void blame(culprit::role kind, ordering via, std::uint32_t row, std::uint32_t label,
             std::uint32_t stream, nanoseconds time) {
    if (time > 0) blamed_.push_back({kind, via, row, label, stream, time, 0});
  }

  void wait_for_host(const operation& op, nanoseconds until) {
    if (until <= now_) return;
    if (const ring<stall_log::stall>* log = past_.stalls.of(op.thread)) {
      for (place i = log->lower_bound(&stall_log::stall::to, now_); i < log->end(); ++i) {
        const stall_log::stall& call = (*log)[i];
        if (call.from >= until) break;
        blame(culprit::role::stall, ordering::none, 0, call.text, none,
              std::min(call.to, until) - std::max(call.from, now_));
      }
    }
    now_ += spend(cause::host, until - now_);
  }

  /// Blames `last` and, backwards, the chain of operations that it waited for in its turn.
  void wait_for(place last, const operation& op, ordering via) {
    if (last < past_.first()) return;
    const nanoseconds ready = std::min(past_[last].end, op.start);
    if (ready <= now_) return;
    const std::uint32_t stream = past_[last].stream;
    nanoseconds until = ready;
    for (std::int64_t step = 0; until > now_ && last >= past_.first(); ++step) {
      if (step >= free_steps && steps_ <= 0) break;
      if (step >= free_steps) --steps_;
      const operation& run = past_[last];
      last = follow(last, run.after_run);
      nanoseconds since = now_;
      if (last >= past_.first()) {
        since = std::clamp(past_[last].end, now_, until);
      } else if (run.after_run != 0) {
        since = std::clamp(past_.forgotten_until(), now_, until);
      }
      blame(culprit::role::dependency, via, run.row, run.label, run.stream, until - since);
      until = since;
    }
    blame(culprit::role::dependency, via, culprit::earlier_work, none, stream, until - now_);
    now_ += spend(cause::dependency, ready - now_);
  }

  /// How much of what `op` needs `other` takes: a kernel its share of the SMs, and a copy the
  /// engine of its direction.
  static std::uint64_t pressure(const operation& other, const operation& op) {
    if (other.device != op.device || other.stream == op.stream) return 0;
    if (other.kind == work_kind::kernel) return op.needs_multiprocessors ? other.size : 0;
    return op.kind != work_kind::kernel && other.label == op.label ? whole_device : 0;
  }

  /// The time from now on in which other streams took at least half of what the operation needs.
  /// Each stretch is blamed on the one that took most.
  nanoseconds find_contention() {
    const operation& op = past_[at_];
    rivals_.clear();
    past_.find_running(at_, now_, rivals_);
    nanoseconds held = 0;
    std::size_t running = 0;  // the rivals that run are moved to the front
    std::size_t next = 0;
    for (nanoseconds time = now_; time < op.start;) {
      for (; next < rivals_.size() && past_[rivals_[next]].start <= time; ++next) {
        if (pressure(past_[rivals_[next]], op) > 0) rivals_[running++] = rivals_[next];
      }
      nanoseconds until = next < rivals_.size() ? past_[rivals_[next]].start : op.start;
      std::uint64_t total = 0;
      const operation* heaviest = nullptr;
      std::size_t kept = 0;
      for (std::size_t i = 0; i < running; ++i) {
        const operation& rival = past_[rivals_[i]];
        if (rival.end <= time) continue;
        rivals_[kept++] = rivals_[i];
        until = std::min(until, rival.end);
        total += pressure(rival, op);
        if (heaviest == nullptr || pressure(rival, op) > pressure(*heaviest, op)) heaviest = &rival;
      }
      running = kept;
      if (heaviest != nullptr && 2 * total >= whole_device) {
        blame(culprit::role::contention, ordering::none, heaviest->row, heaviest->label,
              heaviest->stream, until - time);
        held += until - time;
      }
      time = until;
    }
    return held;
  }

  const history& past_;
  std::int64_t steps_ = most_steps;
  std::vector<place> rivals_;

  place at_ = 0;
  nanoseconds explained_from_ = never;
  std::vector<culprit> blamed_;
  cause_times split_{};
  nanoseconds now_ = 0;
};

BUSYTIME_END_DETAIL
