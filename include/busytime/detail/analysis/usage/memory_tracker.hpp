// Follows allocations of device memory, for the scope calls that made them and for each device.
#pragma once

#include <algorithm>

#include "../totals/period_set.hpp"
#include "call_links.hpp"

BUSYTIME_BEGIN_DETAIL

class memory_tracker {
 public:
  explicit memory_tracker(const scope_call_pool& calls) : calls_{calls} {}

  /// `call` is the innermost open one, or `none`. In a pause, only the device's figures follow it.
  void allocate(const note& event, std::uint32_t call, bool paused, period_span periods) {
    const allocated_note noted = event.allocated();
    if (slots_.get(noted.allocation) != none) return;
    const std::uint32_t row = call != none ? calls_[call].row : catalog::root;
    const allocation made{noted.bytes, event.time, noted.device, holder_of(noted.device, row),
                          paused ? none : links_.acquire(call, calls_)};
    const std::uint32_t slot = allocations_.acquire();
    allocations_[slot] = made;
    slots_.set(noted.allocation, slot);
    memory_level& held = held_[made.device];
    held.bytes += made.bytes;
    held.holders[made.holder].bytes += made.bytes;
    add_point(event, made.device, periods);
    if (paused) return;

    const auto count = [&](std::uint32_t in_row, std::uint64_t holds) {
      for (period_totals& each : periods) each.usage.memory[in_row].add({{1, made.bytes, holds}});
    };
    if (call == none) count(catalog::root, unscoped_bytes());
    for (std::uint32_t i = made.call; i != none; i = links_[i].parent) {
      call_memory& own = links_.edit_totals(i);
      own.held += made.bytes;
      own.totals.add({{1, made.bytes, own.held}});
      count(links_[i].row, own.held);
    }
  }

  void free(const note& event, period_span periods) {
    const std::uint32_t slot = slots_.erase(event.freed().allocation);
    if (slot == none) return;
    const allocation gone = allocations_[slot];
    allocations_.release(slot);
    memory_level& held = held_[gone.device];
    // A peak is what is held just before a free, or now.
    for (period_totals& each : periods) raise(each.usage.memory_peaks[gone.device], held);
    held.bytes -= gone.bytes;
    held.holders[gone.holder].bytes -= gone.bytes;
    add_point(event, gone.device, periods);
    for (std::uint32_t i = gone.call; i != none; i = links_[i].parent) {
      if (gone.time < links_[i].since) continue;
      std::uint64_t& own = links_.edit_totals(i).held;
      own -= std::min(own, gone.bytes);
    }
    links_.release(gone.call);
  }

  /// Brings the devices' figures up to now.
  void finish(usage_totals& into) const {
    into.memory_held = held_;
    for (const auto& [device, held] : held_.entries()) raise(into.memory_peaks[device], held);
  }

  void follow_reset() { links_.follow_reset(calls_); }

  [[nodiscard]] memory_figures of_call(std::uint32_t call) const {
    return links_.totals_of(call, calls_).totals;
  }

 private:
  struct allocation {
    std::uint64_t bytes;
    nanoseconds time;
    std::uint32_t device, holder, call;
  };
  struct call_memory {
    memory_totals totals;
    std::uint64_t held = 0;
  };

  static void raise(memory_level& peak, const memory_level& held) {
    if (held.bytes > peak.bytes) peak = held;
  }

  void add_point(const note& event, std::uint32_t device, period_span periods) {
    for (period_totals& each : periods) {
      if (!each.keeps_timeline) continue;
      each.usage.points.push_within(
          limit::timeline, {event.time, event.time, held_[device].bytes, device, {}, true});
    }
  }

  std::uint32_t holder_of(std::uint32_t device, std::uint32_t row) {
    const std::uint64_t key = pair_key(device, row);
    if (holders_.get(key) == none) {
      holders_.set(key, size32(held_[device].holders));
      held_[device].holders.push_back({row, 0});
    }
    return holders_.get(key);
  }

  [[nodiscard]] std::uint64_t unscoped_bytes() const {
    std::uint64_t bytes = 0;
    for (const auto& [device, held] : held_.entries()) {
      const std::uint32_t holder = holders_.get(pair_key(low_half(device), catalog::root));
      if (holder != none) bytes += held.holders[holder].bytes;
    }
    return bytes;
  }

  const scope_call_pool& calls_;
  call_links<call_memory> links_;
  pool<allocation> allocations_;
  index_map slots_, holders_;
  sparse_totals<memory_level> held_;  ///< by device
};

BUSYTIME_END_DETAIL
