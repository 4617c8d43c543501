// Links each operation to the one that it was ordered behind, by its stream, an event wait, the
// legacy default stream or a graph edge. Operations are linked in order of their start, so
// everything that one waited for has been linked before it.
#pragma once

#include <algorithm>

#include "../../base/containers.hpp"
#include "../correlate/operation.hpp"

BUSYTIME_BEGIN_DETAIL

class dependency_linker {
 public:
  explicit dependency_linker(operation_ring& operations) : operations_{operations} {}

  std::uint32_t index_of(std::uint64_t stream) {
    std::uint32_t index = by_stream_.get(stream);
    if (index == none) {
      index = orders_.acquire();
      orders_[index] = {stream, {}, {}, none, 0, true};
      by_stream_.set(stream, index);
    }
    return index;
  }

  /// `flags` are those of a `leave` note.
  void describe(std::uint32_t index, std::uint8_t flags) {
    flags &= leave_note::legacy | leave_note::blocking;
    if (flags == 0 || orders_[index].flags == flags) return;
    const std::uint32_t group = index_of(stream_key(high_half(orders_[index].stream), none));
    orders_[index].flags = flags;
    orders_[index].default_stream_peer = group;
    orders_[group].flags = whole_context;
    if ((flags & leave_note::legacy) != 0) orders_[group].default_stream_peer = index;
  }

  [[nodiscard]] bool is_blocking(std::uint32_t index) const {
    return orders_[index].flags == leave_note::blocking;
  }
  [[nodiscard]] std::uint64_t stream_of(std::uint32_t index) const { return orders_[index].stream; }

  void record_event(const event_record_note& recorded, nanoseconds time) {
    std::uint32_t slot = by_event_.get(recorded.event);
    if (slot == none) by_event_.set(recorded.event, slot = events_.acquire());
    events_[slot] = {recorded.event, {recorded.stream, time}};
  }

  /// Fewer waits from before `settled` are kept, as their operations have been linked already.
  void wait_for_event(const event_wait_note& waiting, nanoseconds time, nanoseconds settled) {
    const std::uint32_t slot = by_event_.get(waiting.event);
    if (slot == none) return;
    has_context_waits_ |= low_half(waiting.stream) == all_streams;
    ring<wait>& waits = orders_[index_of(waiting.stream)].waits;
    const bool old = !waits.empty() && waits.front().time < settled;
    waits.push_within(old ? limit::settled_notes : limit::waiting_notes,
                      {time, events_[slot].recorded});
  }

  void destroy_event(std::uint64_t event) {
    if (const std::uint32_t slot = by_event_.erase(event); slot != none) events_.release(slot);
  }

  /// Destroying a context destroys its events, without an API call for each.
  void destroy_events_of(std::uint32_t context) {
    for (std::uint32_t slot = 0; slot < events_.extent(); ++slot) {
      const event_state& each = events_[slot];
      if (high_half(each.recorded.stream) == context && by_event_.get(each.handle) == slot) {
        destroy_event(each.handle);
      }
    }
  }

  /// Links the newest operation.
  void link(sequence at) {
    operation& op = operations_[at];
    stream_order& own = orders_[op.order];
    const bool same_launch = !own.entries.empty() && own.entries.back().launched == op.launched;
    const entry last = own.entries.empty() ? entry{-never, 0, 0, 0, 0} : own.entries.back();
    const sequence before = same_launch ? last.latest_before : last.latest;

    op.after = 0;
    op.via = ordering::none;
    consider(at, before, ordering::stream);
    op.after_in_stream = op.after;
    if (same_launch) {
      consider(at, last.after_event, ordering::event);
    } else {
      if (!own.waits.empty()) follow_waits(at, own, last.launched, op.launched, 0);
      if (has_context_waits_) follow_context_waits(at, own, last.launched);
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

  /// Undoes `link` for the newest operation.
  void unlink(const operation& op) {
    orders_[op.order].entries.pop_back();
    if (op.blocking) orders_[orders_[op.order].default_stream_peer].entries.pop_back();
  }

  /// Forgets the oldest operation.
  void forget(const operation& op) {
    stream_order& own = orders_[op.order];
    own.entries.pop_front();
    while (!own.waits.empty() && own.waits.front().time < op.launched - 1) own.waits.pop_front();
    if (op.blocking) orders_[own.default_stream_peer].entries.pop_front();
  }

  /// Without this, memory would grow in programs that keep creating streams or contexts.
  void drop_idle_streams(nanoseconds horizon) {
    if (orders_.size() < sweep_at_) return;
    vector<bool> needed(orders_.extent());
    for (std::uint32_t index = 0; index < orders_.extent(); ++index) {
      const stream_order& each = orders_[index];
      if (each.entries.empty() && (each.waits.empty() || each.waits.back().time < horizon))
        continue;
      needed[index] = true;
      // A stream needs the order of its context, and that one needs the legacy stream's.
      if (each.default_stream_peer == none) continue;
      needed[each.default_stream_peer] = true;
      if (orders_[each.default_stream_peer].default_stream_peer != none)
        needed[orders_[each.default_stream_peer].default_stream_peer] = true;
    }
    for (std::uint32_t index = 0; index < orders_.extent(); ++index) {
      stream_order& each = orders_[index];
      if (each.default_stream_peer != none && !needed[each.default_stream_peer])
        each.default_stream_peer = none;
      if (!each.in_use || needed[index]) continue;
      by_stream_.erase(each.stream);
      each = {};
      orders_.release(index);
    }
    sweep_at_ = 2 * orders_.size() + first_sweep;
  }

 private:
  struct entry {
    nanoseconds launched;
    sequence at;
    sequence latest;         ///< of the operations up to this one, the last to end
    sequence latest_before;  ///< the same, among earlier launches
    sequence after_event;    ///< what an event made its launch wait for, or 0
  };
  struct event_position {
    std::uint64_t stream;
    nanoseconds time;
  };
  struct event_state {
    std::uint64_t handle;
    event_position recorded;
  };
  struct wait {
    nanoseconds time;
    event_position target;
  };
  /// The recent operations and event waits of one stream, or of all the blocking streams of a
  /// context taken together.
  struct stream_order {
    std::uint64_t stream = 0;
    ring<entry> entries;
    ring<wait> waits;
    /// For a stream, the order of its context; for that, the order of the legacy stream.
    std::uint32_t default_stream_peer = none;
    std::uint8_t flags = 0;
    bool in_use = false;
  };

  static constexpr std::uint8_t whole_context = 128;
  static constexpr std::size_t first_sweep = 4096;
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
    if (op.after != 0 && end <= operations_[at - op.after].end) return;
    op.after = static_cast<std::uint32_t>(at - earlier);
    op.via = via;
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
        follow_event(at, by_stream_.get(target.stream), target.time, waiting, hops);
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
    const stream_order& source = orders_[index];
    const sequence next = source.entries.lower_bound(&entry::launched, time);
    const bool found = next > source.entries.first();
    if (found) consider(at, source.entries[next - 1].latest, ordering::event);
    // An event that is recorded right after a wait also depends on what that wait was for.
    if (hops < most_hops && &source != &waiting) {
      const nanoseconds last_launch = found ? source.entries[next - 1].launched : -never;
      follow_waits(at, source, std::max(last_launch, recent_waits(source, time)), time, hops + 1);
    }
  }

  /// cuCtxWaitEvent makes every stream of a context wait.
  void follow_context_waits(sequence at, const stream_order& own, nanoseconds since) {
    const std::uint32_t index = by_stream_.get(stream_key(high_half(own.stream), all_streams));
    if (index == none) return;
    const nanoseconds until = operations_[at].launched;
    follow_waits(at, orders_[index], std::max(since, recent_waits(orders_[index], until)), until,
                 0);
  }

  /// Bounds the search in a stream that only ever waits and records.
  static nanoseconds recent_waits(const stream_order& source, nanoseconds until) {
    constexpr sequence most = 8;
    const sequence end = source.waits.lower_bound(&wait::time, until);
    return end > source.waits.first() + most ? source.waits[end - most].time : -never;
  }

  /// Gathers in `wanted_` the nodes that `node` depends on, looking through nodes that have no
  /// records. Returns false if the known edges are not enough to tell.
  bool find_parents(const graph& replayed, std::uint32_t node) {
    const graph_node* own = replayed.find(node);
    if (own == nullptr) return false;
    wanted_ = own->after;
    if (own->inlined) return false;
    for (std::size_t i = 0, steps = 0; i < wanted_.size(); ++steps) {
      const graph_node* parent = replayed.find(wanted_[i]);
      if (parent == nullptr || steps > most_siblings) return false;
      if (parent->ran) {
        ++i;
        continue;
      }
      if (replayed.has_inlined) return false;
      wanted_[i] = wanted_.back();
      wanted_.pop_back();
      for (const std::uint32_t further : parent->after) wanted_.push_back(further);
    }
    return true;
  }

  /// Where edges are missing, a node is also taken to depend on the node of its replay that ended
  /// last before it started.
  void follow_edges(sequence at, const stream_order& own) {
    const operation& op = operations_[at];
    wanted_.clear();
    const bool known = op.replayed != nullptr && find_parents(*op.replayed, op.node);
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
  pool<stream_order> orders_;
  pool<event_state> events_;
  index_map by_stream_, by_event_;
  vector<std::uint32_t> wanted_;
  bool has_context_waits_ = false;
  std::size_t sweep_at_ = first_sweep;
};

BUSYTIME_END_DETAIL
