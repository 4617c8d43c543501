// Small stand-ins for scope calls. Samples come, and memory is freed, after a call has been added
// to its row and forgotten. Its stand-in still leads to its ancestors and its ticket's totals.
#pragma once

#include "../../base/containers/vector.hpp"
#include "../totals/scope_call.hpp"

BUSYTIME_BEGIN_DETAIL

template <class Totals>
class call_links {
 public:
  struct link {
    std::uint32_t parent, row, depth, refs;
    std::uint32_t call, serial;
    std::uint32_t totals;
    nanoseconds since;  ///< the last reset during the call
  };

  const link& operator[](std::uint32_t index) const { return links_[index]; }

  /// A reference to the stand-in of the scope call `call`, which may be `none`.
  // NOLINTNEXTLINE(misc-no-recursion): bounded by limit::depth
  std::uint32_t acquire(std::uint32_t call, const scope_call_pool& calls) {
    if (call == none) return none;
    if (find(call, calls) == none) {
      if (call >= by_call_.size()) by_call_.resize(calls.extent(), none);
      release(std::exchange(by_call_[call], none));
      const scope_call& real = calls[call];
      const std::uint32_t parent = acquire(real.parent, calls);
      by_call_[call] = links_.acquire();
      links_[by_call_[call]] = {parent, real.row,    real.depth, 1,
                                call,   real.serial, none,       real.since};
    }
    return share(by_call_[call]);
  }

  /// Another reference to a stand-in, or to `none`.
  std::uint32_t share(std::uint32_t index) {
    if (index != none) ++links_[index].refs;
    return index;
  }

  void release(std::uint32_t index) {
    for (; index != none && --links_[index].refs == 0; index = links_[index].parent) {
      clear_totals(links_[index]);
      links_.release(index);
    }
  }

  /// The innermost call around both, or `none`.
  [[nodiscard]] std::uint32_t common(std::uint32_t a, std::uint32_t b) const {
    while (a != b && a != none && b != none) {
      std::uint32_t& deeper = links_[a].depth >= links_[b].depth ? a : b;
      deeper = links_[deeper].parent;
    }
    return a == b ? a : none;
  }

  /// Whether the call has a ticket, or may yet get one.
  [[nodiscard]] bool may_be_read(std::uint32_t index, const scope_call_pool& calls) const {
    const scope_call& real = calls[links_[index].call];
    return real.serial == links_[index].serial && (real.ticketed || real.closed == never);
  }

  /// Whether the call, or one around it, may get more operations.
  [[nodiscard]] bool may_go_on(std::uint32_t index, const scope_call_pool& calls) const {
    while (links_[index].parent != none) index = links_[index].parent;
    const scope_call& real = calls[links_[index].call];
    return real.serial == links_[index].serial && real.refs > 0;
  }

  Totals& edit_totals(std::uint32_t index) {
    std::uint32_t& slot = links_[index].totals;
    if (slot == none) totals_[slot = totals_.acquire()] = {};
    return totals_[slot];
  }

  /// The totals of the scope call `call`; empty ones if it has none.
  [[nodiscard]] Totals totals_of(std::uint32_t call, const scope_call_pool& calls) const {
    const std::uint32_t index = find(call, calls);
    return index != none && links_[index].totals != none ? totals_[links_[index].totals] : Totals{};
  }

  /// Begins anew the calls that a reset has restarted.
  void follow_reset(const scope_call_pool& calls) {
    for (std::uint32_t call = 0; call < by_call_.size(); ++call) {
      const std::uint32_t index = find(call, calls);
      if (index == none || links_[index].since == calls[call].since) continue;
      links_[index].since = calls[call].since;
      clear_totals(links_[index]);
    }
  }

  [[nodiscard]] std::size_t size() const { return links_.size(); }

 private:
  [[nodiscard]] std::uint32_t find(std::uint32_t call, const scope_call_pool& calls) const {
    const std::uint32_t index = call < by_call_.size() ? by_call_[call] : none;
    return index != none && links_[index].serial == calls[call].serial ? index : none;
  }

  void clear_totals(link& of) {
    if (of.totals != none) totals_.release(std::exchange(of.totals, none));
  }

  pool<link> links_;
  pool<Totals> totals_;
  vector<std::uint32_t> by_call_;  ///< each holds a reference, until its slot is used again
};

BUSYTIME_END_DETAIL
