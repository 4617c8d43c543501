// Unified memory's samples, while they wait for the operations that ran in them. They are events,
// which overlap and come late and in any order. So they are not split, but looked up by their
// start.
#pragma once

#include <algorithm>

#include "../../base/containers/vector.hpp"
#include "../names/catalog.hpp"
#include "../totals/period_set.hpp"

BUSYTIME_BEGIN_DETAIL

class paging_channel final : public call_sink {
 public:
  void on_sample(const sample_record& event) { waiting_.push_back(event); }

  void on_operation(const operation& op) {
    if (op.needs_multiprocessors) ran_.push_within(kept, {op.start, op.end, op.launched, op.row});
  }

  void on_call(const scope_call_state& call, const scope_call_pool& /*calls*/) override {
    for_each_stretch(call, [this](const stretch& each) { finished_.push_within(kept, each); });
  }

  /// Shares out the events that began before `known`. What a kernel can cause goes to the scopes of
  /// those that ran. The rest goes to the calls that were open on the host or spanned the device.
  void share(nanoseconds known, const catalog& names, const scope_call_pool& calls,
             period_span periods) {
    if (waiting_.size() > 2 * kept) known = never;
    nanoseconds first = never;
    vector<sample_record> by_kernels, others;
    waiting_.erase_if([&](const sample_record& event) {
      if (event.start >= known) return false;
      first = std::min(first, event.start);
      (may_be_by_kernel(event) ? by_kernels : others).push_back(event);
      return true;
    });
    if (first == never) return;
    sort_by_start(by_kernels);
    const vector<stretch> ran = with_ancestors(since(ran_, first), names);
    for (period_totals& each : periods) add_to_rows(by_kernels, ran, names, each);

    append_uncovered(by_kernels, ran, others);
    sort_by_start(others);
    vector<stretch> open = since(finished_, first);
    for (std::uint32_t i = 0; i < calls.extent(); ++i) {
      if (calls[i].refs == 0) continue;
      for_each_stretch(calls[i], [&](const stretch& each) { open.push_back(each); });
    }
    sort_by_start(open);
    for (period_totals& each : periods) add_to_rows(others, open, names, each);
  }

 private:
  struct stretch {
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
  static void for_each_stretch(const scope_call_state& call, Action action) {
    if (call.unobserved) return;
    action({call.opened, call.closed, call.closed, call.row});
    action({call.first_start, call.last_end, call.closed, call.row});
  }

  template <class Item>
  static void sort_by_start(vector<Item>& items) {
    sort_by_key(items, [](const Item& each) { return each.start; });
  }

  static vector<stretch> since(const ring<stretch>& stretches, nanoseconds time) {
    vector<stretch> found;
    for (sequence i = stretches.first(); i < stretches.end(); ++i) {
      if (stretches[i].end >= time) found.push_back(stretches[i]);
    }
    return found;
  }

  static vector<stretch> with_ancestors(const vector<stretch>& own, const catalog& names) {
    vector<stretch> all;
    for (stretch each : own) {
      each.row = names.current_row(each.row);
      do {
        all.push_back(each);
        each.row = names.rows[each.row].parent;
      } while (each.row != none && each.row != catalog::root);
    }
    sort_by_start(all);
    return all;
  }

  /// Here and below, events and stretches are in order of their start.
  static void append_uncovered(const vector<sample_record>& events,
                               const vector<stretch>& stretches, vector<sample_record>& into) {
    nanoseconds covered_to = -never;
    auto next = stretches.begin();
    for (const sample_record& event : events) {
      for (; next != stretches.end() && event.start >= next->start; ++next) {
        covered_to = std::max(covered_to, next->end);
      }
      if (event.start > covered_to) into.push_back(event);
    }
  }

  /// An event counts once for a row, however many of the row's stretches hold it.
  static void add_to_rows(const vector<sample_record>& events, const vector<stretch>& stretches,
                          const catalog& names, period_totals& period) {
    vector<std::size_t> next(names.rows.size());  // per row, the first event not yet counted
    for (const stretch& each : stretches) {
      const std::uint32_t row = names.current_row(each.row);
      if (row == catalog::root || period.since > each.launched) continue;
      const nanoseconds from = std::max(each.start, period.since);
      const auto first = std::partition_point(
          events.begin(), events.end(), [from](const sample_record& e) { return from > e.start; });
      std::size_t& at = next[row];
      at = std::max(at, static_cast<std::size_t>(first - events.begin()));
      for (; at < events.size() && each.end >= events[at].start; ++at) {
        period.usage.paging[row].add(events[at]);
      }
    }
  }

  vector<sample_record> waiting_;
  ring<stretch> ran_, finished_;
};

BUSYTIME_END_DETAIL
