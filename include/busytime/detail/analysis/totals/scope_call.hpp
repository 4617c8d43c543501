// One call of a scope, from its opening to the end of its work.
#pragma once

#include <algorithm>
#include <memory>

#include "../history/graphs.hpp"
#include "call_totals.hpp"
#include "turn_clock.hpp"

BUSYTIME_BEGIN_DETAIL

/// What a scope call has launched from `since` on. A reset drops the earlier work of an open call,
/// but intervals need all of it. So while one is alive, such a call gets a second part, which goes
/// on unbroken.
struct call_part {
  nanoseconds since = -never;        ///< the last reset that it has followed
  nanoseconds first_launch = never;  ///< these three: of the operations so far
  nanoseconds first_start = never, last_end = -never;
  std::uint32_t last_order = none;  ///< where the operation that ended last was launched
  std::uint32_t totals = 0;         ///< for `scope_call_pool`
  bool partial = false;             ///< it lay partly in a pause
  bool lost_records = false;        ///< records of it were lost
  bool is_second = false;
};

/// What is known of a scope call apart from its totals. Its own part is that since the last reset.
struct scope_call_state : call_part {
  std::uint32_t parent = none, row = 0, depth = 0;
  std::uint32_t serial = 0;  ///< tells it from the calls that had its index before
  nanoseconds opened = 0, closed = never;
  turn_times spent;    ///< the part of its host time that the periods have been told of
  turn_times counted;  ///< the clock's reading at the end of that part

  declared_work declared;  ///< nested calls included, and whatever resets there were

  /// Counts what may still add operations: being open, adoptions, unsettled launches, and children
  /// that have producers.
  std::uint32_t producers = 0;
  /// It is added to its row when this reaches 0. Counts its operations, its children, and one for
  /// having producers.
  std::uint32_t refs = 0;

  std::uint32_t second_part = none;
  std::uint32_t pause_changes = 0;  ///< pauses and resumptions before it opened
  std::uint16_t thread = 0;
  bool before_reset = false;  ///< it closed before the last reset
  bool unobserved = false;    ///< it lay entirely in a pause
  bool untraced = false;      ///< it lay at least partly in an untraced turn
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

  /// `work` has its operations. The host's and the GPU's clocks differ, but it can't be less than
  /// their span.
  [[nodiscard]] nanoseconds latency(const coverage& work) const {
    return std::max(work.end - opened, work.span());
  }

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

/// Many scope calls wait for their records, but few are being accumulated at a time. So a call gets
/// its totals, which are large, only when it has something to put in them.
class scope_call_pool : public pool<scope_call> {
 public:
  scope_call_pool() { totals_.acquire(); }

  [[nodiscard]] const call_totals& totals(const call_part& part) const {
    return totals_[part.totals];
  }

  /// Invalidates references to other totals.
  call_totals& edit_totals(call_part& part) {
    if (part.totals == 0) part.totals = totals_.acquire();
    return totals_[part.totals];
  }

  void clear_totals(call_part& part) {
    if (part.totals == 0) return;
    totals_[part.totals].clear();
    totals_.release(std::exchange(part.totals, 0));
  }

  /// Visits the parts of the call that cover `time`, its own last.
  template <class Visit>
  void for_each_part(std::uint32_t index, nanoseconds time, Visit visit) {
    scope_call& call = (*this)[index];
    if (call.second_part != none && time >= second_parts_[call.second_part].since)
      visit(second_parts_[call.second_part]);
    if (time >= call.since) visit(call);
  }

  /// Moves the call's work so far into a second part, unless it has one. Must precede its reset.
  call_part& keep_unbroken(scope_call_state& call) {
    if (call.second_part == none) {
      call.second_part = second_parts_.acquire();
      second_parts_[call.second_part] = static_cast<const call_part&>(call);
      second_parts_[call.second_part].is_second = true;
      call.totals = 0;
    }
    return second_parts_[call.second_part];
  }

  void drop_second_part(scope_call_state& call) {
    if (call.second_part == none) return;
    clear_totals(second_parts_[call.second_part]);
    second_parts_.release(std::exchange(call.second_part, none));
  }

  /// The part that intervals count.
  [[nodiscard]] const call_part& unbroken_part(const scope_call_state& call) const {
    if (call.second_part != none) return second_parts_[call.second_part];
    return call;
  }

  /// The call as intervals see it.
  [[nodiscard]] scope_call_state unbroken(const scope_call_state& call) const {
    scope_call_state seen = call;
    static_cast<call_part&>(seen) = unbroken_part(call);
    seen.unobserved = call.unobserved && !seen.partial;
    seen.partial |= call.partial;
    seen.lost_records |= call.lost_records;
    seen.before_reset = false;
    // A reading of the events is counted in the interval in which it comes.
    seen.has_events = call.has_events && !call.events_recorded;
    return seen;
  }

  void merge_streams(const stream_merges& merges) {
    for (std::uint32_t i = 0; i < totals_.extent(); ++i) totals_[i].merge_streams(merges);
  }

 private:
  pool<call_totals> totals_;  ///< the first stays empty
  pool<call_part> second_parts_;
};

BUSYTIME_END_DETAIL
