// One call of a scope, from its opening to the end of its work.
#pragma once

#include <algorithm>
#include <memory>

#include "../totals/call_totals.hpp"
#include "graphs.hpp"

BUSYTIME_BEGIN_DETAIL

/// What is known of a scope call before any of its operations is accumulated.
struct scope_call_state {
  std::uint32_t parent = none, row = 0, depth = 0;
  std::uint32_t serial = 0;  ///< tells it from the calls that had its index before
  nanoseconds opened = 0, closed = never;
  nanoseconds since = -never;        ///< the last reset during the call; earlier work is left out
  nanoseconds first_launch = never;  ///< these three: of the operations so far
  nanoseconds first_start = never, last_end = -never;
  std::uint32_t last_order = none;  ///< where the operation that ended last was launched
  declared_work declared;           ///< nested calls included, and whatever resets there were

  /// Counts what may still add operations: being open, adoptions, unsettled launches, and children
  /// that have sources.
  std::uint32_t sources = 0;
  /// It is added to its row when this reaches 0. Counts its operations, its children, and one for
  /// having sources.
  std::uint32_t refs = 0;

  std::uint32_t totals = 0;         ///< for `scope_call_pool`
  std::uint32_t whole = none;       ///< likewise; see `whole_call`
  std::uint32_t pause_changes = 0;  ///< pauses and resumptions before it opened
  std::uint16_t thread = 0;
  bool before_reset = false;  ///< it closed before the last reset
  bool unobserved = false;    ///< it lay wholly in a pause
  bool partial = false;       ///< it lay partly in one
  bool lost_records = false;  ///< records of it were lost
  bool in_capture = false;    ///< it was opened while a graph was being captured
  bool replayed = false;      ///< it stands for a captured scope in one replay
  bool continuation = false;  ///< it carries the work of an adoption that came after the call
  bool pending = false;       ///< in a snapshot: records of its launches have not come
  bool all_threads = false;
  bool has_events = false, events_recorded = false, ticketed = false;
  bool in_intervals = false;  ///< it has been added to them, ahead of the totals

  [[nodiscard]] bool spans_reset() const { return since != -never; }
  /// Whether its figures may leave out work that was launched in it.
  [[nodiscard]] bool lacks_work() const { return partial || lost_records || spans_reset(); }

  /// Its time on the host; up to `now` if it is open.
  [[nodiscard]] nanoseconds host(nanoseconds now) const {
    const nanoseconds from = closed < since ? opened : std::max(opened, since);
    return std::max<nanoseconds>((closed == never ? now : closed) - from, 0);
  }
};

/// One call of a scope, from its opening until its last operation has been accumulated.
struct scope_call : scope_call_state {
  std::shared_ptr<const captured_scope> captured;
};

/// A reset drops the earlier work of an open call, but intervals need all of it. So while one is
/// alive, such a call gets a second set of totals, which goes on as if there had been no reset.
struct whole_call {
  call_totals totals;
  nanoseconds since, first_launch, last_end;
  bool partial, lost_records;
};

/// Many scope calls wait for their records, but few are being accumulated at a time. So a call gets
/// its totals, which are large, only when it has something to put in them.
class scope_call_pool : public pool<scope_call> {
 public:
  scope_call_pool() { totals_.acquire(); }

  [[nodiscard]] const call_totals& totals(std::uint32_t index) const {
    return totals_[(*this)[index].totals];
  }

  /// Invalidates references to the totals of other calls.
  call_totals& edit_totals(std::uint32_t index) {
    std::uint32_t& slot = (*this)[index].totals;
    if (slot == 0) slot = totals_.acquire();
    return totals_[slot];
  }

  void clear_totals(std::uint32_t index) {
    const std::uint32_t slot = std::exchange((*this)[index].totals, 0);
    if (slot == 0) return;
    totals_[slot].clear();
    totals_.release(slot);
  }

  /// Applies `change` to the totals that cover what happened in the call at `time`.
  template <class Change>
  void change_totals(std::uint32_t index, nanoseconds time, Change change) {
    if (time >= (*this)[index].since) change(edit_totals(index));
    if (whole_call* kept = whole(index, time)) change(kept->totals);
  }

  /// Null unless the call has a `whole_call` that covers `time`.
  whole_call* whole(std::uint32_t index, nanoseconds time = never) {
    const std::uint32_t slot = (*this)[index].whole;
    return slot != none && time >= wholes_[slot].since ? &wholes_[slot] : nullptr;
  }

  /// Must precede a reset of the call.
  whole_call& keep_whole(std::uint32_t index) {
    scope_call& call = (*this)[index];
    if (call.whole == none) {
      call.whole = wholes_.acquire();
      wholes_[call.whole] = {totals(index), call.since, call.first_launch,
                             call.last_end, false,      false};
    }
    return wholes_[call.whole];
  }

  void drop_whole(std::uint32_t index) {
    const std::uint32_t slot = std::exchange((*this)[index].whole, none);
    if (slot == none) return;
    wholes_[slot].totals.clear();
    wholes_.release(slot);
  }

  // These four give the call as intervals see it.
  [[nodiscard]] const call_totals& whole_totals(std::uint32_t index) const {
    return (*this)[index].whole != none ? wholes_[(*this)[index].whole].totals : totals(index);
  }
  [[nodiscard]] nanoseconds whole_since(std::uint32_t index) const {
    const scope_call& call = (*this)[index];
    return call.whole != none ? wholes_[call.whole].since : call.since;
  }
  [[nodiscard]] nanoseconds whole_first_launch(std::uint32_t index) const {
    const scope_call& call = (*this)[index];
    return call.whole != none ? wholes_[call.whole].first_launch : call.first_launch;
  }
  [[nodiscard]] scope_call_state whole_state(std::uint32_t index) const {
    scope_call_state state = (*this)[index];  // NOLINT(cppcoreguidelines-slicing)
    state.before_reset = false;
    // A reading of the events is counted in the interval in which it comes.
    state.has_events = state.has_events && !state.events_recorded;
    if (state.whole == none) return state;
    const whole_call& kept = wholes_[state.whole];
    state.since = kept.since;
    state.partial = state.partial || kept.partial;
    state.unobserved = state.unobserved && !kept.partial;
    state.lost_records = state.lost_records || kept.lost_records;
    return state;
  }

  void merge_streams(const stream_merges& merges) {
    for (std::uint32_t i = 0; i < totals_.extent(); ++i) totals_[i].merge_streams(merges);
    for (std::uint32_t i = 0; i < wholes_.extent(); ++i) wholes_[i].totals.merge_streams(merges);
  }

 private:
  pool<call_totals> totals_;  ///< the first stays empty
  pool<whole_call> wholes_;
};

BUSYTIME_END_DETAIL
