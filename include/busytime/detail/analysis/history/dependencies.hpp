// Links each operation to the one that it was ordered behind, by its stream, an event wait, the
// legacy default stream or a graph edge. Operations are linked in order of their start, so
// everything that one waited for has been linked before it.
#pragma once

#include <algorithm>

#include "stream_orders.hpp"

BUSYTIME_BEGIN_DETAIL

class dependency_linker {
 public:
  dependency_linker(operation_ring& operations, stream_orders& orders)
      : operations_{operations}, orders_{orders} {}

  /// Links the newest operation.
  void link(sequence at) {
    operation& op = operations_[at];
    stream_order& own = orders_[op.order];
    const bool same_launch = !own.entries.empty() && own.entries.back().launched == op.launched;
    const entry last = own.entries.empty() ? entry{-never, 0, 0, 0, 0} : own.entries.back();
    const sequence before = same_launch ? last.latest_before : last.latest;

    op.after = op.also_after = 0;
    op.via = ordering::none;
    consider(at, before, ordering::stream);
    op.after_in_stream = op.after;
    if (same_launch) {
      consider(at, last.after_event, ordering::event);
    } else {
      if (!own.waits.empty()) follow_waits(at, own, last.launched, op.launched, 0);
      if (orders_.has_context_waits()) follow_context_waits(at, own, last.launched);
    }
    const sequence after_event = op.via == ordering::event ? at - op.after : 0;
    if (own.default_stream_peer != none)
      consider(at, across_default_stream(own), ordering::default_stream);
    if (op.node != none && same_launch) follow_edges(at, own);

    own.entries.push({op.launched, at, later(last.latest, at), before, after_event});
    if (op.blocking) {
      ring<entry>& all = orders_[own.default_stream_peer].entries;
      all.push({op.launched, at, later(all.empty() ? 0 : all.back().latest, at), 0, 0});
    }
  }

 private:
  using entry = stream_order::entry;
  using wait = stream_order::wait;

  static constexpr int most_hops = 4;
  static constexpr sequence most_siblings = 512;
  /// Timestamps from different engines of a GPU disagree by about this much.
  static constexpr nanoseconds tolerance = 2000;
  /// A node's record can begin some 100 ns before that of its parent ends.
  static constexpr nanoseconds node_overlap = 500;

  [[nodiscard]] sequence later(sequence a, sequence b) const {
    return a >= operations_.first() && operations_[a].end > operations_[b].end ? a : b;
  }

  void consider(sequence at, sequence earlier, ordering via) {
    if (earlier < operations_.first()) return;
    operation& op = operations_[at];
    const nanoseconds end = operations_[earlier].end;
    // Only programmatic launch lets an operation start before one that it is ordered behind ends.
    const bool may_overlap = via == ordering::stream || via == ordering::graph;
    if (end > op.start + tolerance && !may_overlap) return;
    auto link = static_cast<std::uint32_t>(at - earlier);
    if (op.after == 0 || end > operations_[at - op.after].end) {
      std::swap(op.after, link);
      std::swap(op.via, via);
    }
    if (link == 0 || link == op.after || via == ordering::stream) return;
    if (op.also_after != 0 && operations_[at - link].end <= operations_[at - op.also_after].end)
      return;
    op.also_after = link;
    op.also_via = via;
  }

  [[nodiscard]] sequence across_default_stream(const stream_order& own) const {
    const std::uint32_t other = own.flags == leave_note::legacy
                                    ? own.default_stream_peer
                                    : orders_[own.default_stream_peer].default_stream_peer;
    return other == none || orders_[other].entries.empty() ? 0
                                                           : orders_[other].entries.back().latest;
  }

  /// Follows the event waits that were queued in `waiting` from `since` up to `until`.
  // NOLINTNEXTLINE(misc-no-recursion): bounded by most_hops
  void follow_waits(sequence at, const stream_order& waiting, nanoseconds since, nanoseconds until,
                    int hops) {
    const ring<wait>& waits = waiting.waits;
    for (sequence i = waits.lower_bound(&wait::time, since); i < waits.end(); ++i) {
      if (waits[i].time > until) break;
      const event_position& target = waits[i].target;
      if (low_half(target.stream) != all_streams) {
        follow_event(at, orders_.find(target.stream), target.time, waiting, hops);
        continue;
      }
      for (std::uint32_t index = 0; index < orders_.extent(); ++index) {
        if (high_half(orders_[index].stream) != high_half(target.stream)) continue;
        follow_event(at, index, target.time, waiting, most_hops);
      }
    }
  }

  /// Follows an event that was recorded at `time` in the stream `index`, which may be `none`.
  // NOLINTNEXTLINE(misc-no-recursion): bounded by most_hops
  void follow_event(sequence at, std::uint32_t index, nanoseconds time, const stream_order& waiting,
                    int hops) {
    if (index == none) return;
    const stream_order& recording = orders_[index];
    const sequence next = recording.entries.lower_bound(&entry::launched, time);
    const bool found = next > recording.entries.first();
    if (found) consider(at, recording.entries[next - 1].latest, ordering::event);
    // An event that is recorded right after a wait also depends on what that wait was for.
    if (hops < most_hops && &recording != &waiting) {
      const nanoseconds last_launch = found ? recording.entries[next - 1].launched : -never;
      follow_waits(at, recording, std::max(last_launch, recent_waits(recording, time)), time,
                   hops + 1);
    }
  }

  /// cuCtxWaitEvent makes every stream of a context wait.
  void follow_context_waits(sequence at, const stream_order& own, nanoseconds since) {
    const std::uint32_t index = orders_.find(stream_key(high_half(own.stream), all_streams));
    if (index == none) return;
    const nanoseconds until = operations_[at].launched;
    follow_waits(at, orders_[index], std::max(since, recent_waits(orders_[index], until)), until,
                 0);
  }

  /// Bounds the search in a stream that only ever waits and records.
  static nanoseconds recent_waits(const stream_order& recording, nanoseconds until) {
    constexpr sequence most = 8;
    const sequence end = recording.waits.lower_bound(&wait::time, until);
    return end > recording.waits.first() + most ? recording.waits[end - most].time : -never;
  }

  /// Where edges are missing, a node is also taken to depend on the node of its replay that ended
  /// last before it started.
  void follow_edges(sequence at, const stream_order& own) {
    const operation& op = operations_[at];
    wanted_.clear();
    const bool known =
        op.replayed != nullptr && op.replayed->find_parents(op.node, most_siblings, wanted_);
    std::sort(wanted_.begin(), wanted_.end());
    std::size_t missing = known ? wanted_.size() : 1;
    for (sequence i = own.entries.end(); missing > 0 && i-- > own.entries.first();) {
      const entry& sibling = own.entries[i];
      if (sibling.launched != op.launched || own.entries.end() - i > most_siblings) break;
      const operation& other = operations_[sibling.at];
      // CUDA reports some edges twice.
      const auto [first, last] = std::equal_range(wanted_.begin(), wanted_.end(), other.node);
      const auto edges = static_cast<std::size_t>(last - first);
      if (edges == 0 && (known || other.end > op.start + node_overlap)) continue;
      consider(at, sibling.at, ordering::graph);
      if (known) missing -= std::min(edges, missing);
      if (!known && sibling.latest == sibling.at) break;
    }
  }

  operation_ring& operations_;
  stream_orders& orders_;
  vector<std::uint32_t> wanted_;
};

BUSYTIME_END_DETAIL
