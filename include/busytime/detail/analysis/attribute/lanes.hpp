// What each operation was ordered behind: its stream, event waits, the legacy default stream and
// graph edges. Operations are linked in order of their start, so all that one waited for is known.
#pragma once

#include <algorithm>
#include <vector>

#include "../../base/containers.hpp"
#include "operation.hpp"

BUSYTIME_BEGIN_DETAIL

class lane_set {
 public:
  explicit lane_set(operation_ring& operations) : operations_{operations} {}

  std::uint32_t index_of(std::uint64_t stream) {
    std::uint32_t index = by_stream_.get(stream);
    if (index == none) {
      index = lanes_.acquire();
      lanes_[index] = {stream, {}, {}, none, 0, true};
      by_stream_.set(stream, index);
    }
    return index;
  }

  /// `flags` are those of a `leave` note.
  void describe(std::uint32_t index, std::uint8_t flags) {
    flags &= flag::legacy | flag::blocking;
    if (flags == 0 || lanes_[index].flags == flags) return;
    const std::uint32_t group = index_of(stream_key(high_half(lanes_[index].stream), none));
    lanes_[index].flags = flags;
    lanes_[index].partner = group;
    lanes_[group].flags = whole_context;
    if ((flags & flag::legacy) != 0) lanes_[group].partner = index;
  }

  [[nodiscard]] bool is_blocking(std::uint32_t index) const {
    return lanes_[index].flags == flag::blocking;
  }
  [[nodiscard]] std::uint64_t stream_of(std::uint32_t index) const { return lanes_[index].stream; }

  /// Waits from before `settled` have met their operations, so fewer of them are kept.
  void take(const note& event, nanoseconds settled) {
    std::uint32_t slot = by_event_.get(event.a);
    if (event.kind == note_kind::event_record) {
      if (slot == none) by_event_.set(event.a, slot = events_.acquire());
      events_[slot] = {event.a, {event.b, event.time}};
    } else if (slot != none && event.kind == note_kind::event_wait) {
      ring<wait>& waits = lanes_[index_of(event.b)].waits;
      const bool old = !waits.empty() && waits.front().time < settled;
      waits.push_within(old ? limit::settled_notes : limit::waiting_notes,
                        {event.time, events_[slot].recorded});
    } else if (slot != none) {
      events_.release(by_event_.erase(event.a));
    }
  }

  /// A context's events end with it, without a call for each.
  void destroy_events_of(std::uint32_t context) {
    for (std::uint32_t slot = 0; slot < events_.extent(); ++slot) {
      const event_state& each = events_[slot];
      if (high_half(each.recorded.stream) == context && by_event_.get(each.handle) == slot) {
        events_.release(by_event_.erase(each.handle));
      }
    }
  }

  /// Links the newest operation.
  void link(place at) {
    operation& op = operations_[at];
    lane& own = lanes_[op.lane];
    const bool same_launch = !own.entries.empty() && own.entries.back().launched == op.launched;
    const entry last = own.entries.empty() ? entry{-never, -never, 0, 0, 0} : own.entries.back();
    const nanoseconds previous_launch = same_launch ? last.previous_launch : last.launched;
    const place before = same_launch ? last.latest_before : last.latest;

    op.after = 0;
    op.via = ordering::none;
    consider(at, before, ordering::stream);
    op.after_in_stream = op.after;
    if (!own.waits.empty()) follow_waits(at, own, previous_launch, op.launched, 0);
    if (own.partner != none) consider(at, across_default_stream(own), ordering::default_stream);
    if (op.node != none && same_launch) follow_edges(at, own);

    own.entries.push({op.launched, previous_launch, at, later(last.latest, at), before});
    if (op.blocking) {
      ring<entry>& all = lanes_[own.partner].entries;
      all.push({op.launched, 0, at, later(all.empty() ? 0 : all.back().latest, at), 0});
    }
  }

  /// Undoes `link` for the newest operation.
  void unlink(const operation& op) {
    lanes_[op.lane].entries.pop_back();
    if (op.blocking) lanes_[lanes_[op.lane].partner].entries.pop_back();
  }

  /// Forgets the oldest operation.
  void forget(const operation& op) {
    lane& own = lanes_[op.lane];
    own.entries.pop_front();
    while (!own.waits.empty() && own.waits.front().time < op.launched - 1) own.waits.pop_front();
    if (op.blocking) lanes_[own.partner].entries.pop_front();
  }

  /// Programs that keep creating streams or contexts would otherwise keep a lane for each.
  void drop_idle_lanes(nanoseconds horizon) {
    if (lanes_.size() < sweep_at_) return;
    std::vector<bool> needed(lanes_.extent());
    for (std::uint32_t index = 0; index < lanes_.extent(); ++index) {
      const lane& each = lanes_[index];
      if (each.entries.empty() && (each.waits.empty() || each.waits.back().time < horizon))
        continue;
      needed[index] = true;
      // A stream needs its context's lane, and that one its legacy stream.
      if (each.partner == none) continue;
      needed[each.partner] = true;
      if (lanes_[each.partner].partner != none) needed[lanes_[each.partner].partner] = true;
    }
    for (std::uint32_t index = 0; index < lanes_.extent(); ++index) {
      lane& each = lanes_[index];
      if (each.partner != none && !needed[each.partner]) each.partner = none;
      if (!each.in_use || needed[index]) continue;
      by_stream_.erase(each.stream);
      each = {};
      lanes_.release(index);
    }
    sweep_at_ = 2 * lanes_.size() + first_sweep;
  }

 private:
  struct entry {
    nanoseconds launched, previous_launch;
    place at;
    place latest;         ///< the last to end of the lane's operations up to this one
    place latest_before;  ///< the same, of earlier launches
  };
  struct mark {
    std::uint64_t stream;
    nanoseconds time;
  };
  struct event_state {
    std::uint64_t handle;
    mark recorded;
  };
  struct wait {
    nanoseconds time;
    mark target;
  };
  /// A stream, or all the blocking streams of a context taken together.
  struct lane {
    std::uint64_t stream = 0;
    ring<entry> entries;
    ring<wait> waits;
    std::uint32_t partner = none;  ///< a stream's context lane; a context lane's legacy stream
    std::uint8_t flags = 0;
    bool in_use = false;
  };

  static constexpr std::uint8_t whole_context = 128;
  static constexpr std::size_t first_sweep = 4096;
  static constexpr int most_hops = 4;
  static constexpr place most_siblings = 512;
  /// Timestamps from different engines of a GPU disagree by about this much.
  static constexpr nanoseconds tolerance = 2000;

  [[nodiscard]] place later(place a, place b) const {
    return a >= operations_.first() && operations_[a].end > operations_[b].end ? a : b;
  }

  void consider(place at, place earlier, ordering via) {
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

  [[nodiscard]] place across_default_stream(const lane& own) const {
    const std::uint32_t other =
        own.flags == flag::legacy ? own.partner : lanes_[own.partner].partner;
    return other == none || lanes_[other].entries.empty() ? 0 : lanes_[other].entries.back().latest;
  }

  /// Follows the event waits that were put into `waiting` from `since` up to `until`.
  // NOLINTNEXTLINE(misc-no-recursion): bounded by most_hops
  void follow_waits(place at, const lane& waiting, nanoseconds since, nanoseconds until, int hops) {
    const ring<wait>& waits = waiting.waits;
    for (place i = waits.lower_bound(&wait::time, since); i < waits.end(); ++i) {
      if (waits[i].time > until) break;
      const mark& target = waits[i].target;
      const std::uint32_t index = by_stream_.get(target.stream);
      if (index == none) continue;
      const lane& source = lanes_[index];
      const place next = source.entries.lower_bound(&entry::launched, target.time);
      const bool found = next > source.entries.first();
      if (found) consider(at, source.entries[next - 1].latest, ordering::event);
      // An event recorded straight after a wait passes that wait on.
      if (hops < most_hops && &source != &waiting) {
        const nanoseconds last_launch = found ? source.entries[next - 1].launched : -never;
        follow_waits(at, source, std::max(last_launch, recent_waits(source, target.time)),
                     target.time, hops + 1);
      }
    }
  }

  /// Bounds the search in a stream that only ever waits and records.
  static nanoseconds recent_waits(const lane& source, nanoseconds until) {
    constexpr place most = 8;
    const place end = source.waits.lower_bound(&wait::time, until);
    return end > source.waits.first() + most ? source.waits[end - most].time : -never;
  }

  /// Gathers in `wanted_` the operations that a node follows, looking through nodes that leave no
  /// record. False where the edges don't tell.
  bool find_parents(const graph& replayed, std::uint32_t node) {
    const graph_node* own = replayed.find(node);
    if (own == nullptr || own->inlined) return false;
    wanted_.clear();
    for (const std::uint32_t parent : own->after) wanted_.push_back(parent);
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

  /// Without edges, a node follows whichever node of its replay ended last before it.
  void follow_edges(place at, const lane& own) {
    const operation& op = operations_[at];
    const bool known = op.replayed != nullptr && find_parents(*op.replayed, op.node);
    if (known) std::sort(wanted_.begin(), wanted_.end());
    std::size_t missing = known ? wanted_.size() : 1;
    for (place i = own.entries.end(); missing > 0 && i-- > own.entries.first();) {
      const entry& sibling = own.entries[i];
      if (sibling.launched != op.launched || own.entries.end() - i > most_siblings) break;
      if (known) {
        const std::uint32_t node = operations_[sibling.at].node;
        // CUDA reports some edges twice.
        const auto [first, last] = std::equal_range(wanted_.begin(), wanted_.end(), node);
        const auto edges = static_cast<std::size_t>(last - first);
        if (edges == 0) continue;
        missing -= std::min(edges, missing);
        consider(at, sibling.at, ordering::graph);
      } else if (operations_[sibling.at].end <= op.start) {
        consider(at, sibling.at, ordering::graph);
        if (sibling.latest == sibling.at) break;
      }
    }
  }

  operation_ring& operations_;
  pool<lane> lanes_;
  pool<event_state> events_;
  index_map by_stream_, by_event_;
  std::vector<std::uint32_t> wanted_;
  std::size_t sweep_at_ = first_sweep;
};

BUSYTIME_END_DETAIL
