// The order of the recent operations and event waits in each stream, and where events were
// recorded.
#pragma once

#include "../../base/limits.hpp"
#include "operation.hpp"

BUSYTIME_BEGIN_DETAIL

struct event_position {
  std::uint64_t stream;
  nanoseconds time;
};

/// The recent operations and event waits of one stream, or of all the blocking streams of a
/// context taken together.
struct stream_order {
  struct entry {
    nanoseconds launched;
    sequence at;
    sequence latest;         ///< of the operations up to this one, the last to end
    sequence latest_before;  ///< the same, among earlier launches
    sequence after_event;    ///< what an event made its launch wait for, or 0
  };
  struct wait {
    nanoseconds time;
    event_position target;
  };

  std::uint64_t stream = 0;
  ring<entry> entries;
  ring<wait> waits;
  /// For a stream, the order of its context; for that, the order of the legacy stream.
  std::uint32_t default_stream_peer = none;
  std::uint8_t flags = 0;
  bool in_use = false;
};

class stream_orders {
 public:
  stream_order& operator[](std::uint32_t index) { return orders_[index]; }
  const stream_order& operator[](std::uint32_t index) const { return orders_[index]; }
  [[nodiscard]] std::uint32_t extent() const { return orders_.extent(); }
  /// `none` if the stream has no order.
  [[nodiscard]] std::uint32_t find(std::uint64_t stream) const { return by_stream_.get(stream); }
  [[nodiscard]] bool has_context_waits() const { return has_context_waits_; }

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
    orders_[group].flags = of_context;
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
    ring<stream_order::wait>& waits = orders_[index_of(waiting.stream)].waits;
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

  /// Takes out the newest operation.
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
  struct event_state {
    std::uint64_t handle;
    event_position recorded;
  };

  static constexpr std::uint8_t of_context = 128;  ///< a value of `stream_order::flags`
  static constexpr std::size_t first_sweep = 4096;

  pool<stream_order> orders_;
  pool<event_state> events_;
  index_map by_stream_, by_event_;
  bool has_context_waits_ = false;
  std::size_t sweep_at_ = first_sweep;
};

BUSYTIME_END_DETAIL
