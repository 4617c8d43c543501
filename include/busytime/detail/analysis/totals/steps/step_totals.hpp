// The steps of a program without scopes of its own. Operations wait in a log until the unit that
// repeats is known, and are then added up in pieces. A report does the same on a copy, so the
// result depends neither on the batches nor on when reports are read.
#pragma once

#include <algorithm>

#include "../summary_totals.hpp"
#include "step_finder.hpp"
#include "warm_up.hpp"

BUSYTIME_BEGIN_DETAIL

/// Some steps, or work outside them.
struct step_part {
  coverage work{};
  vector<summary_totals::entry> by_work{};
  std::uint64_t calls = 0;
  nanoseconds host = 0, first_host = 0;
  quantile_sketch busy_per_call{}, latency_per_call{};

  [[gnu::cold]] void add_work(const step_part& other) {
    work.add_call(other.work);
    by_work.resize(std::max(by_work.size(), other.by_work.size()));
    for (std::size_t i = 0; i < other.by_work.size(); ++i) by_work[i].add(other.by_work[i]);
  }
};

class step_totals {
 public:
  struct stretch {
    nanoseconds start, end;
    bool is_warm_up;
  };

  void add(const operation& op, bool reads_back, const vector<device_totals>& devices) {
    const bool goes_on = op.node != none && op.launched <= last_replay_;
    if (log_.size() >= (goes_on ? limit::step_operations : fold_at_)) {
      fold(goes_on);
      if (!is_wanted) return;
    }
    if (!goes_on || launches_.empty()) log_launch(op, reads_back, goes_on);
    // Member by member, as copying a struct that has just been built stalls the processor.
    logged_operation& added = log_.emplace_back();
    added.launched = op.launched;
    added.returned = op.returned;
    added.size = op.size;
    added.work = op.work;
    added.holds_host = op.kind != work_kind::kernel && op.node == none;
    added.ran = op.ran_after();
    added.busy = op.ran_after(all.end);
    added.gap = all.has_gap_before(op) ? op.start - all.end : 0;
    added.preempted = op.away(std::max(op.start, all.end), op.end);
    added.end = all.end = std::max(all.end, op.end);
    all.busy += added.busy;
    all.pause_changes = std::max(all.pause_changes, op.pause_changes);
    ++all.operations;
    logged_launch& launch = launches_.back();
    ++launch.operations;
    launch.weight += (launch.flags & logged_launch::transfer) != 0 ? added.ran / 16 : added.ran;
    if (!is_steady_) checkpoints_.offer(all, devices);
  }

  /// Adds up what is still in the log. Returns whether the program has steps.
  bool finish() {
    if (!log_.empty()) fold(true);
    const coverage &early = slow_steps.work, &late = steps.work;
    return steps.calls > 0 && (5 * (early.busy + late.busy) >= all.busy ||
                               3 * (early.operations + late.operations) >= all.operations);
  }

  bool is_wanted = false, keeps_timeline = false;

  coverage all;                               ///< its operations and its busy time
  step_part set_up, slow_steps, steps, rest;  ///< the first two are the warm-up
  ring<stretch> timeline;
  nanoseconds first_launch = never, warm_up_end = -never;
  nanoseconds slow_time = 0;  ///< of the slow steps, to the end of their work
  vector<device_totals> devices_after_warm_up;

 private:
  struct logged_operation {
    nanoseconds launched, returned, end, ran;
    nanoseconds busy, gap, preempted;  ///< what it added to those of all operations
    std::uint64_t size;
    std::uint32_t work;
    bool holds_host;
  };

  /// Places in the log of operations.
  struct span {
    std::uint32_t begin, end;
    bool is_followed;  ///< by another step, with nothing in between
  };

  /// How many launches and operations of the log are done with.
  struct progress {
    std::uint32_t launches, operations;
  };

  static constexpr std::size_t piece = 256;

  void log_launch(const operation& op, bool reads_back, bool goes_on) {
    const bool is_graph = op.node != none || op.whole_graph;
    std::uint8_t flags = is_graph ? logged_launch::graph : 0;
    std::uint32_t symbol = op.label;
    if (op.node != none) {
      // A graph may be instantiated anew, and any of its roots may start first.
      symbol = goes_on ? none - 1 : 1U << 31U | (op.replayed ? size32(op.replayed->nodes) : 0);
      last_replay_ = std::max(last_replay_, op.launched);
    } else if (!op.needs_multiprocessors) {
      flags |= logged_launch::transfer | (reads_back ? logged_launch::reads_back : 0);
    }
    if (op.pause_changes > all.pause_changes) flags |= logged_launch::after_pause;
    logged_launch& added = launches_.emplace_back();
    added.symbol = symbol;
    added.previous_symbol = std::exchange(last_symbol_, symbol);
    added.thread = op.thread;
    added.flags = flags;
    first_launch = std::min(first_launch, op.launched);
  }

  /// The program has done more outside its steps than in them, so it may have moved on.
  [[nodiscard]] bool should_search() const {
    return unit_.length == 0 || rest_since_search_ > steps.work.operations + patience_;
  }

  /// With `all_of_it`, nothing stays in the log. It gives up on a program that goes on not
  /// repeating.
  [[gnu::noinline]] void fold(bool all_of_it) {
    const bool was_steady = is_steady_;
    const std::uint32_t earlier_loop = should_search() ? search() : none;
    if (unit_.length == 0 && all.operations >= 8 * limit::step_operations) {
      *this = {};
      return;
    }
    progress done = cut(all_of_it);
    if (log_.size() - done.operations >= limit::step_operations * 3 / 4) done = cut(true);
    std::uint32_t at = 0;
    if (!was_steady && !spans_.empty()) at = end_warm_up(earlier_loop);
    for (const span& step : spans_) {
      if (step.begin < at) continue;
      add_outside(at, step.begin);
      add_step(steps, step);
      at = step.end;
    }
    add_outside(at, done.operations);
    launches_.erase(launches_.begin(), launches_.begin() + done.launches);
    log_.erase(log_.begin(), log_.begin() + done.operations);
    fold_at_ = should_search() ? limit::step_operations
                               : std::min(2 * log_.size() + piece, limit::step_operations);
  }

  /// Returns the operation at which an earlier loop begins, or `none`.
  [[gnu::cold]] std::uint32_t search() {
    const step_finder found{launches_};
    rest_since_search_ = 0;
    patience_ = found.unit.length == 0 ? all.operations : 0;
    if (found.unit.length == 0) return none;
    const bool is_same = found.unit.symbol == unit_.symbol && found.unit.length == unit_.length;
    if (!is_same && steps.calls > 0) {
      // At the end of a run the log may hold only a small loop, which must not replace a large one.
      if (2 * log_.size() < std::min<std::uint64_t>(steps.work.operations, limit::step_operations))
        return none;
      rest.add_work(steps);
      steps = {};
      timeline.clear();
    }
    unit_ = found.unit;
    if (found.earlier_loop == none) return none;
    std::uint32_t operations = 0;
    for (std::uint32_t i = 0; i < found.earlier_loop; ++i) operations += launches_[i].operations;
    return operations;
  }

  /// Puts the log's steps into `spans_`.
  progress cut(bool all_of_it) {
    const std::uint32_t count = size32(launches_);
    starts_.resize(count + 1);
    for (std::uint32_t i = 0; i < count; ++i) starts_[i + 1] = starts_[i] + launches_[i].operations;
    spans_.clear();
    std::uint32_t begin = none, floor = 0;
    // One that the end of the log or a pause cuts short must be all but whole.
    const auto close = [&](std::uint32_t end, bool at_marker) {
      if (begin == none) return;
      std::uint32_t length = unit_.part_of(end - begin);
      if (!at_marker && length > unit_.length + unit_.length / 8) length = unit_.length;
      if (length == 0 || (!at_marker && length + unit_.length / 8 < unit_.length)) return;
      spans_.push_back(
          {starts_[begin], starts_[begin + length], at_marker && begin + length == end});
    };
    for (std::uint32_t i = 0; i < count && unit_.length > 0; ++i) {
      if ((launches_[i].flags & logged_launch::after_pause) != 0) {
        close(i, false);
        begin = none;
        floor = i;
      }
      if (!unit_.is_marker(launches_[i])) continue;
      const std::uint32_t next = std::max(floor, i - std::min(i, unit_.lead));
      close(next, true);
      begin = next;
      floor = i + 1;
    }
    std::uint32_t done = count;
    if (all_of_it) {
      close(count, false);
    } else if (unit_.length == 0) {
      done = count - count / 4;
    } else if (begin != none && count - begin <= unit_.longest() + unit_.lead) {
      done = begin;
    } else {
      close(count, false);
      done = std::max(floor, count - std::min(count, unit_.lead));
    }
    return {done, starts_[done]};
  }

  /// Adds up the warm-up, and returns the operation after it.
  [[gnu::cold]] std::uint32_t end_warm_up(std::uint32_t earlier_loop) {
    vector<nanoseconds> times;
    nanoseconds from = log_[spans_[0].begin].launched;
    if (spans_[0].begin > 0) from = std::max(from, log_[spans_[0].begin - 1].end);
    for (const span& step : spans_) {
      const nanoseconds end = log_[step.end - 1].end;
      times.push_back(end - std::exchange(from, end));
    }
    const bool follows_loop = earlier_loop < spans_[0].begin;
    const std::size_t slow = follows_loop ? 0 : count_slow_steps(times);
    const std::uint32_t end = follows_loop ? earlier_loop : spans_[slow].begin;
    std::uint32_t at = 0;
    for (std::size_t i = 0; i < slow; at = spans_[i++].end) {
      add_outside(at, spans_[i].begin);
      add_step(slow_steps, spans_[i]);
      slow_time += times[i];
    }
    add_outside(at, end);
    is_steady_ = true;
    if (const std::uint64_t operations = set_up.work.operations + slow_steps.work.operations) {
      warm_up_end = log_[end].launched;
      // With the gap that ends it.
      devices_after_warm_up = checkpoints_.after(operations + 1);
    }
    checkpoints_ = {};
    return end;
  }

  void add_outside(std::uint32_t begin, std::uint32_t end) {
    if (begin >= end) return;
    if (is_steady_) rest_since_search_ += end - begin;
    add_work(is_steady_ ? rest : set_up, begin, end);
  }

  void add_step(step_part& into, const span& step) {
    const nanoseconds busy_before = into.work.busy, opened = log_[step.begin].launched;
    add_work(into, step.begin, step.end);
    if (!is_steady_) set_up.work.gaps += log_[step.begin].gap;
    into.work.gaps -= log_[step.begin].gap;
    const logged_operation& last = log_[step.end - 1];
    const nanoseconds closed = step.is_followed ? log_[step.end].launched : last.returned;
    const nanoseconds host = std::max<nanoseconds>(closed - opened, 0);
    if (++into.calls == 1) into.first_host = host;
    into.host += host;
    into.busy_per_call.add(into.work.busy - busy_before);
    into.latency_per_call.add(std::max<nanoseconds>(last.end - opened, 0));
    if (keeps_timeline) timeline.push_within(limit::timeline, {opened, opened + host, !is_steady_});
  }

  void add_work(step_part& into, std::uint32_t begin, std::uint32_t end) {
    coverage work;
    work.operations = end - begin;
    for (std::uint32_t i = begin; i < end; ++i) {
      const logged_operation& op = log_[i];
      work.busy += op.busy;
      work.sum += op.ran;
      work.gaps += op.gap;
      work.preempted += op.preempted;
      if (op.work >= into.by_work.size()) into.by_work.resize(op.work + 1);
      summary_totals::entry& entry = into.by_work[op.work];
      entry.times.add(op.ran);
      entry.bytes += op.size;
      if (op.holds_host) entry.host += std::max<nanoseconds>(op.returned - op.launched, 0);
    }
    into.work.add_call(work);
  }

  vector<logged_operation> log_;
  vector<logged_launch> launches_;
  vector<std::uint32_t> starts_;  ///< of each launch's operations
  vector<span> spans_;
  std::size_t fold_at_ = limit::step_operations;
  repeating_unit unit_;
  device_checkpoints checkpoints_;
  std::uint64_t rest_since_search_ = 0, patience_ = 0;  ///< in operations
  nanoseconds last_replay_ = -never;
  std::uint32_t last_symbol_ = none - 1;
  bool is_steady_ = false;
};

BUSYTIME_END_DETAIL
