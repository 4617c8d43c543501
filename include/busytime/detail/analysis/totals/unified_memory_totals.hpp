// Unified-memory events. They name no launch and no stream, so a scope gets those that happened
// while one of its calls was open on the host or spanned the device.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "../../../report/summaries.hpp"
#include "../correlate/scope_call.hpp"
#include "../names/catalog.hpp"
#include "quantile_sketch.hpp"

BUSYTIME_BEGIN_DETAIL

class unified_memory_totals {
 public:
  void on_record(const paging_record& event) {
    add(catalog::root, event);
    unassigned_.push_back(event);
  }

  /// Events arrive late, so the times of finished scope calls are kept for a while.
  void remember(const scope_call_state& done) {
    constexpr std::size_t kept = 32768;
    if (done.before_reset || done.unobserved) return;
    for (const window& each : windows_of(done)) finished_.push_within(kept, each);
  }

  /// Assigns to scopes the events that began before `known`, up to which all operations are known.
  void assign(nanoseconds known, const scope_call_pool& calls) {
    constexpr std::size_t most_waiting = 65536;
    if (unassigned_.size() > most_waiting) known = never;
    std::vector<paging_record> due;
    std::size_t kept = 0;
    for (const paging_record& event : unassigned_) {
      (event.start < known ? due.emplace_back() : unassigned_[kept++]) = event;
    }
    unassigned_.resize(kept);
    if (due.empty()) return;
    std::sort(due.begin(), due.end(),
              [](const auto& a, const auto& b) { return a.start < b.start; });

    std::vector<std::size_t> next(rows_.size());  // for each row, the first event not yet counted
    for (const window& each : windows_from(due.front().start, calls)) {
      if (each.row >= next.size()) next.resize(each.row + 1);
      const auto first = std::partition_point(
          due.begin(), due.end(), [&](const paging_record& e) { return e.start < each.from; });
      std::size_t& at = next[each.row];
      at = std::max(at, static_cast<std::size_t>(first - due.begin()));
      for (; at < due.size() && due[at].start <= each.to; ++at) add(each.row, due[at]);
    }
  }

  /// Hands over the figures so far, and keeps what later events need.
  unified_memory_totals take_figures() {
    unified_memory_totals taken;
    taken.rows_.swap(rows_);
    return taken;
  }

  /// Moves the figures of each row to `current_row` of it.
  template <class CurrentRow>
  void merge_rows(CurrentRow current_row) {
    for (sequence i = finished_.first(); i < finished_.end(); ++i) {
      finished_[i].row = current_row(finished_[i].row);
    }
    const std::vector<std::vector<event_total>> old = std::move(rows_);
    rows_.clear();
    for (std::uint32_t row = 0; row < old.size(); ++row) {
      for (const event_total& each : old[row]) add_total(current_row(row), each);
    }
  }

  /// The root's figures are those of the whole program.
  [[nodiscard]] unified_memory_figures figures_of(std::uint32_t row) const {
    static constexpr std::array directions{"HtoD", "DtoH", "DtoD"};
    static constexpr std::array causes{"unknown",     "user prefetch", "coherence",
                                       "speculation", "eviction",      "access counters"};
    unified_memory_figures result;
    if (row >= rows_.size()) return result;
    for (const event_total& each : rows_[row]) {
      if (each.kind == paging_kind::gpu_fault) {
        result.gpu_fault_groups = each.amount;
        result.gpu_fault_time = to_duration(each.time);
      } else if (each.kind == paging_kind::cpu_fault) {
        result.cpu_faults = each.count;
      } else if (each.kind == paging_kind::thrash) {
        result.thrashing = each.count;
      } else {
        result.migrations.push_back({directions[static_cast<std::size_t>(each.kind)],
                                     causes[static_cast<std::size_t>(each.cause)], each.count,
                                     each.amount, to_duration(each.time)});
        if (each.cause == paging_cause::eviction) result.evictions += each.count;
      }
    }
    return result;
  }

 private:
  struct window {
    nanoseconds from, to;
    std::uint32_t row;
  };
  struct event_total {
    paging_kind kind;
    paging_cause cause;
    std::uint64_t count, amount;
    nanoseconds time;
  };

  static std::array<window, 2> windows_of(const scope_call_state& of) {
    return {{{of.opened, of.closed, of.row}, {of.first_start, of.last_end, of.row}}};
  }

  /// The windows that reach `time` or beyond, in order of their start.
  [[nodiscard]] std::vector<window> windows_from(nanoseconds time,
                                                 const scope_call_pool& calls) const {
    std::vector<window> found;
    for (sequence i = finished_.first(); i < finished_.end(); ++i) {
      if (finished_[i].to >= time) found.push_back(finished_[i]);
    }
    for (std::uint32_t i = 0; i < calls.extent(); ++i) {
      if (calls[i].refs == 0 || calls[i].before_reset || calls[i].unobserved) continue;
      for (const window& each : windows_of(calls[i])) found.push_back(each);
    }
    std::sort(found.begin(), found.end(),
              [](const auto& a, const auto& b) { return a.from < b.from; });
    return found;
  }

  void add(std::uint32_t row, const paging_record& event) {
    const paging_cause why =
        event.kind < paging_kind::gpu_fault ? event.cause : paging_cause::unknown;
    const nanoseconds time = event.end > event.start ? event.end - event.start : 0;
    add_total(row, {event.kind, why, 1, event.amount, time});
  }

  void add_total(std::uint32_t row, const event_total& added) {
    if (row >= rows_.size()) rows_.resize(row + 1);
    for (event_total& each : rows_[row]) {
      if (each.kind != added.kind || each.cause != added.cause) continue;
      each.count += added.count;
      each.amount += added.amount;
      each.time += added.time;
      return;
    }
    rows_[row].push_back(added);
  }

  std::vector<std::vector<event_total>> rows_;
  std::vector<paging_record> unassigned_;
  ring<window> finished_;
};

BUSYTIME_END_DETAIL
