// Splits a time in which a device ran nothing by cause, scope and CUDA call.
#pragma once

#include <algorithm>

#include "../history/history.hpp"
#include "../totals/device_totals.hpp"
#include "../totals/run_stretch.hpp"
#include "../totals/sinks.hpp"
#include "stack_votes.hpp"
#include "waits.hpp"

BUSYTIME_BEGIN_DETAIL

/// Explains the gap before one operation, by what the thread that launched it did meanwhile.
class idle_explainer {
 public:
  /// What tracing adds to a launch and to a graph node; see docs/performance.md.
  static constexpr nanoseconds launch_cost = 2000, launch_cost_with_api = 2500, node_cost = 800;
  /// A gap up to this long is the pace of launching.
  static constexpr nanoseconds brief_gap = 50 * microsecond;
  static constexpr nanoseconds brief_gap_for(bool python) {
    return python ? 4 * brief_gap : brief_gap;
  }
  /// How far the end of a wait can be from the end of the work that it waited for.
  static constexpr nanoseconds wake_up = 30 * microsecond;
  /// The operations after a drain whose gaps can still be due to it.
  static constexpr std::uint64_t refill_operations = 64;

  idle_explainer(const operation_history& history, const operation& op, device_totals& device,
                 operation_sink* sink)
      : history_{history},
        op_{op},
        device_{device},
        sink_{sink},
        from_{device.all.end},
        now_{from_} {}

  /// Must be called for each operation, before it is added to the device. `stretch` is null unless
  /// it has kept the operation. `same` is null, or the device in another period.
  void explain(run_stretch* stretch, const device_totals* same) {
    stretch_ = stretch;
    const bool is_known = device_.only_causes && same != nullptr && same->last_gap.from == from_ &&
                          same->last_gap.to == op_.start && device_.all.has_gap_before(op_);
    is_known ? take_gap_of(*same) : explain_gap();
    if (op_.kind == work_kind::copy && history_.host.copies_pageable_memory(op_.work)) {
      device_.last_pageable_copy = op_.launched;
    }
  }

 private:
  using stall = stall_log::stall;

  /// `same` has added the operation already.
  void take_gap_of(const device_totals& same) {
    for (std::size_t i = 0; i < output::idle_cause_count; ++i) {
      if (const nanoseconds time = same.last_gap.by_cause[i]; time > 0)
        device_.idle_for(static_cast<idle_cause>(i), catalog::root, none).time += time;
    }
    drain& last = device_.last_drain = same.last_drain;
    last.expires -= std::min(last.expires, same.all.operations - 1);
    last.expires += device_.all.operations;
  }

  void explain_gap() {
    drain& last = device_.last_drain;
    if (!device_.all.has_gap_before(op_)) {
      const bool refilled = op_.start - op_.returned > brief_gap;
      if (refilled || op_.pause_changes > device_.all.pause_changes) last.lead = 0;
      return;
    }
    if (device_.all.operations > last.expires) last.lead = 0;
    device_.last_gap = {from_, op_.start};
    host_late_ = op_.returned > from_;
    brief_ = host_late_ && op_.start - from_ <= brief_gap_for(history_.host.runs_python);
    own_from_ = op_.start - own_cost();

    if (host_late_) {
      if (!find_drain(op_.thread) && device_.last_thread != op_.thread) {
        find_drain(device_.last_thread);
      }
      follow_thread(std::min(op_.returned, op_.start));
    } else if (from_ - op_.returned > brief_gap) {
      last.lead = 0;
    }
    spend(idle_cause::other_process, op_.row, none, now_ + op_.away(now_, op_.start));
    const nanoseconds latest = std::min(now_ + wait_explainer::longest_launch_latency, op_.start);
    spend_or_blame_drain(idle_cause::launch, op_.row, latest);
    spend(idle_cause::other, op_.row, none, op_.start);
  }

  [[nodiscard]] nanoseconds own_cost() const {
    const nanoseconds launch = history_.host.times_api_calls ? launch_cost_with_api : launch_cost;
    if (op_.replayed == nullptr || !host_late_) return launch;
    return launch + node_cost * static_cast<nanoseconds>(op_.replayed->nodes.size());
  }

  [[nodiscard]] bool is_wait(const stall& call) const {
    const host_log::call_kind kind = history_.host.kind_of(call.text);
    if (kind == host_log::call_kind::async_copy) return call.from == device_.last_pageable_copy;
    return kind != host_log::call_kind::other;
  }

  /// Looks for a wait that began before the gap, and ended with the work before it.
  bool find_drain(std::uint16_t thread) {
    const ring<stall>* log = history_.stalls.of(thread);
    if (log == nullptr) return false;
    drain& last = device_.last_drain;
    const stall* found = nullptr;
    for (sequence i = log->lower_bound(&stall::to, from_ - wake_up); i < log->end(); ++i) {
      const stall& call = (*log)[i];
      if (call.from >= from_ || call.to > op_.launched) break;
      if (call.to <= last.ended || !is_wait(call)) continue;
      found = &call;
      last.lead += std::min(call.to, from_ + wake_up) - call.from;
    }
    if (found == nullptr) return false;
    last.ended = found->to;
    last.expires = device_.all.operations + refill_operations;
    last.row = scope_at(thread, found->from).row;
    last.text = found->text;
    last.stack = history_.stacks.of_call(thread, found->from, found->to);
    uncounted_drain_ = true;
    return true;
  }

  struct scope_stay {
    std::uint32_t row;
    nanoseconds until;
  };

  [[nodiscard]] scope_stay scope_at(std::uint16_t thread, nanoseconds time) const {
    if (device_.only_causes) return {catalog::root, never};
    const ring<host_log::scope_change>& log = history_.host.of(thread);
    const sequence next = log.lower_bound(&host_log::scope_change::time, time + 1);
    const std::uint32_t unknown = log.first() > 1 ? catalog::overflow : catalog::root;
    return {next > log.first() ? log[next - 1].row : unknown,
            next < log.end() ? log[next].time : never};
  }

  void follow_thread(nanoseconds until) {
    if (const ring<stall>* log = history_.stalls.of(op_.thread)) {
      for (sequence i = log->lower_bound(&stall::to, now_ + 1); i < log->end(); ++i) {
        const stall& call = (*log)[i];
        if (call.from >= until) break;
        compute_until(call.from);
        const std::uint32_t row = scope_at(op_.thread, call.from).row;
        own_until_ = call.own_until;
        if (call.to == device_.last_drain.ended) {
          spend_or_blame_drain(idle_cause::api_call, row, std::min(call.to, from_ + wake_up),
                               call.text);
        }
        spend(idle_cause::api_call, row, call.text, std::min(call.to, until));
      }
    }
    compute_until(std::min(op_.launched, until));
    spend_or_blame_drain(idle_cause::launch, op_.row, until);
  }

  void compute_until(nanoseconds until) {
    while (now_ < until) {
      scope_stay stay = scope_at(op_.thread, now_);
      // A thread that has no scopes of its own can work for another thread's.
      if (stay.row == catalog::root && op_.row != catalog::root && op_.node == none &&
          scope_at(op_.thread, op_.launched).row == catalog::root) {
        stay.row = op_.row;
      }
      const collection_log::stretch collection = history_.collections.next_after(now_);
      if (collection.from <= now_) {
        spend(idle_cause::collection, stay.row, none, std::min(collection.to, until));
        continue;
      }
      stay.until = std::min(stay.until, collection.from);
      spend_or_blame_drain(idle_cause::host, stay.row, std::min(stay.until, until));
    }
  }

  /// Without the wait, the queue would have hidden as much of the host's time as the wait took.
  void spend_or_blame_drain(idle_cause cause, std::uint32_t row, nanoseconds until,
                            std::uint32_t text = none) {
    drain& last = device_.last_drain;
    if (host_late_ && last.lead > 0 && until > now_) {
      const nanoseconds hidden = std::min(last.lead, until - now_);
      last.lead -= hidden;
      spend(idle_cause::synchronization, last.row, last.text, now_ + hidden);
    }
    spend(cause, row, text, until);
  }

  void spend(idle_cause cause, std::uint32_t row, std::uint32_t text, nanoseconds until) {
    if (until <= now_) return;
    const nanoseconds from = std::exchange(now_, until);
    if (sink_ != nullptr && row == catalog::root && until <= op_.returned) {
      sink_->on_host_gap(op_, none, from, until);
    }
    idle_entry& entry = device_.idle_for(cause, row, text);
    entry.time += until - from;
    device_.last_gap.by_cause[static_cast<std::size_t>(cause)] += until - from;
    if (device_.only_causes) return;
    if (history_.stacks.any()) {
      vote_for_gap(entry, history_.stacks, op_, device_.last_drain, brief_, from, until);
    }
    if (std::exchange(entry.last_gap, device_.all.operations) != device_.all.operations) {
      ++entry.gaps;
    }
    if (cause == idle_cause::synchronization && std::exchange(uncounted_drain_, false)) {
      ++entry.drains;
    }
    if (brief_ && until == op_.start) ++entry.brief_gaps;

    const nanoseconds untraced = std::min(until, own_from_) - std::max(from, own_until_);
    if (untraced <= 0) return;
    if (op_.after_sleep && !brief_ &&
        (cause == idle_cause::synchronization ||
         (cause == idle_cause::host && row == catalog::root))) {
      entry.input += untraced;
      return;
    }
    if (stretch_ != nullptr) stretch_->add_idle(brief_, cause, text, untraced);
    if (brief_) entry.brief += untraced;
    if (brief_ && (op_.node != none || op_.whole_graph)) entry.brief_before_graphs += untraced;
    if (!brief_ || cause != idle_cause::host) entry.lost.add(device_.all.busy, untraced);
  }

  const operation_history& history_;
  const operation& op_;
  device_totals& device_;
  operation_sink* sink_;  ///< is told of the host's gaps outside every scope; may be null
  run_stretch* stretch_ = nullptr;
  nanoseconds from_, now_;
  nanoseconds own_from_ = 0;        ///< the rest of the gap is taken to be busytime's own cost
  nanoseconds own_until_ = -never;  ///< and so is the beginning of the call that the thread is in
  bool host_late_ = false, brief_ = false, uncounted_drain_ = false;
};

BUSYTIME_END_DETAIL
