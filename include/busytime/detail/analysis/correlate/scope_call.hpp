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
  nanoseconds opened = 0, closed = never;
  nanoseconds since = -never;        ///< the last reset during the call; earlier work is left out
  nanoseconds first_launch = never;  ///< these three: of the operations so far
  nanoseconds first_start = never, last_end = -never;
  std::uint32_t last_order = none;  ///< where the operation that ended last was launched

  /// Counts what may still add operations: being open, adoptions, unsettled launches, and children
  /// that have sources.
  std::uint32_t sources = 0;
  /// It is added to its row when this reaches 0. Counts its operations, its children, and one for
  /// having sources.
  std::uint32_t refs = 0;

  std::uint32_t totals = 0;         ///< for `scope_call_pool`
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
  bool has_events = false, ticketed = false;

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

  void merge_streams(const stream_merges& merges) {
    for (std::uint32_t i = 0; i < totals_.extent(); ++i) totals_[i].merge_streams(merges);
  }

 private:
  pool<call_totals> totals_;  ///< the first stays empty
};

BUSYTIME_END_DETAIL
