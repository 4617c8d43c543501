// Unified memory's samples, while they wait for the operations that ran in them. They are events,
// which overlap and come late and in any order. So they are not split, but looked up by their
// start.
#pragma once

#include <algorithm>

#include "../../base/containers/vector.hpp"
#include "../correlate/operation.hpp"
#include "../correlate/scope_call.hpp"
#include "../names/catalog.hpp"
#include "usage_totals.hpp"

BUSYTIME_BEGIN_DETAIL

class paging_channel {
 public:
  void on_sample(const sample_record& event) { waiting_.push_back(event); }

  void on_operation(const operation& op) {
    if (op.needs_multiprocessors) ran_.push_within(kept, {op.start, op.end, op.launched, op.row});
  }

  void on_finished_call(const scope_call_state& call) {
    for_each_window(call, [this](const window& each) { finished_.push_within(kept, each); });
  }

  /// Shares out the events that began before `known`. What a kernel can cause goes to the scopes of
  /// those that ran. The rest goes to the calls that were open on the host or spanned the device.
  void share(nanoseconds known, const catalog& names, const scope_call_pool& calls,
             const vector<usage_target>& targets) {
    vector<sample_record> due = take_due(waiting_.size() > 2 * kept ? never : known);
    if (due.empty()) return;
    vector<sample_record> by_kernels, others;
    for (const sample_record& event : due) {
      (may_be_by_kernel(event) ? by_kernels : others).push_back(event);
    }
    const vector<window> ran = with_ancestors(since(ran_, due.front().start), names);
    for (const usage_target& each : targets) add_to_rows(by_kernels, ran, names, each);

    append_uncovered(by_kernels, ran, others);
    sort_by_start(others);
    vector<window> open = since(finished_, due.front().start);
    for (std::uint32_t i = 0; i < calls.extent(); ++i) {
      if (calls[i].refs == 0) continue;
      for_each_window(calls[i], [&](const window& each) { open.push_back(each); });
    }
    sort_by_start(open);
    for (const usage_target& each : targets) add_to_rows(others, open, names, each);
  }

 private:
  struct window {
    nanoseconds start, end;
    nanoseconds launched;  ///< of an operation; for a call, when it closed
    std::uint32_t row;
  };

  static constexpr std::size_t kept = 32768;

  static bool may_be_by_kernel(const sample_record& event) {
    if (!is_migration(event.what)) return event.what == counter::gpu_fault;
    const auto cause = static_cast<paging_cause>(event.text);
    return event.what == counter::to_host ? cause == paging_cause::eviction
                                          : cause != paging_cause::user;
  }

  template <class Action>
  static void for_each_window(const scope_call_state& call, Action action) {
    if (call.unobserved) return;
    action({call.opened, call.closed, call.closed, call.row});
    action({call.first_start, call.last_end, call.closed, call.row});
  }

  template <class Item>
  static void sort_by_start(vector<Item>& items) {
    std::stable_sort(items.begin(), items.end(),
                     [](const Item& a, const Item& b) { return b.start > a.start; });
  }

  vector<sample_record> take_due(nanoseconds known) {
    const auto first =
        std::stable_partition(waiting_.begin(), waiting_.end(),
                              [known](const sample_record& each) { return each.start >= known; });
    vector<sample_record> due{first, waiting_.end()};
    waiting_.erase(first, waiting_.end());
    sort_by_start(due);
    return due;
  }

  static vector<window> since(const ring<window>& windows, nanoseconds time) {
    vector<window> found;
    for (sequence i = windows.first(); i < windows.end(); ++i) {
      if (windows[i].end >= time) found.push_back(windows[i]);
    }
    return found;
  }

  static vector<window> with_ancestors(const vector<window>& own, const catalog& names) {
    vector<window> all;
    for (window each : own) {
      each.row = names.current_row(each.row);
      do {
        all.push_back(each);
        each.row = names.rows[each.row].parent;
      } while (each.row != none && each.row != catalog::root);
    }
    sort_by_start(all);
    return all;
  }

  /// Here and below, events and windows are in order of their start.
  static void append_uncovered(const vector<sample_record>& events, const vector<window>& windows,
                               vector<sample_record>& into) {
    nanoseconds covered_to = -never;
    auto next = windows.begin();
    for (const sample_record& event : events) {
      for (; next != windows.end() && event.start >= next->start; ++next) {
        covered_to = std::max(covered_to, next->end);
      }
      if (event.start > covered_to) into.push_back(event);
    }
  }

  /// An event counts once for a row, however many of the row's windows hold it.
  static void add_to_rows(const vector<sample_record>& events, const vector<window>& windows,
                          const catalog& names, const usage_target& target) {
    vector<std::size_t> next(names.rows.size());  // per row, the first event not yet counted
    for (const window& each : windows) {
      const std::uint32_t row = names.current_row(each.row);
      if (row == catalog::root || target.since > each.launched) continue;
      const nanoseconds from = std::max(each.start, target.since);
      const auto first = std::partition_point(
          events.begin(), events.end(), [from](const sample_record& e) { return from > e.start; });
      std::size_t& at = next[row];
      at = std::max(at, static_cast<std::size_t>(first - events.begin()));
      for (; at < events.size() && each.end >= events[at].start; ++at) {
        target.totals->paging[row].add(events[at]);
      }
    }
  }

  vector<sample_record> waiting_;
  ring<window> ran_, finished_;
};

BUSYTIME_END_DETAIL
