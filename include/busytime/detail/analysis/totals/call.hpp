#pragma once

#include <algorithm>
#include <memory>

#include "../correlate/graphs.hpp"
#include "tally.hpp"

BUSYTIME_BEGIN_DETAIL

/// What is known of a call before any of its operations is added up.
struct call_state {
  std::uint32_t parent = none, row = 0, depth = 0;
  nanoseconds opened = 0, closed = never;
  nanoseconds since = -never;  ///< the last reset that it outlived; earlier work is not its own
  nanoseconds first_launch = never;  ///< these three: of the operations so far
  nanoseconds first_start = never, last_end = -never;
  std::uint32_t last_lane = none;  ///< where the operation that ended last was launched

  /// What may still bring operations: being open, adoptions, launches and such children.
  std::uint32_t sources = 0;
  /// What keeps it from being added to its row: having sources, operations and children.
  std::uint32_t holds = 0;

  std::uint32_t totals = 0;  ///< for `call_pool`
  std::uint32_t window = 0;  ///< pauses and resumptions before it opened
  std::uint16_t thread = 0;
  bool stale = false;         ///< it closed before the last reset
  bool unobserved = false;    ///< it lay wholly in a pause
  bool partial = false;       ///< it lay partly in one
  bool damaged = false;       ///< records of it were lost
  bool in_capture = false;    ///< it was opened while a graph was being captured
  bool replayed = false;      ///< it stands for a captured scope in one replay
  bool continuation = false;  ///< it carries the work of an adoption that came after the call
  bool pending = false;       ///< in a snapshot: records of its launches have not come
  bool has_events = false, ticketed = false;

  [[nodiscard]] bool spans_reset() const { return since != -never; }
  /// Whether its figures may leave out work that was launched in it.
  [[nodiscard]] bool lacks_work() const { return partial || damaged || spans_reset(); }

  /// Its time on the host; up to `now` if it is open.
  [[nodiscard]] nanoseconds host(nanoseconds now) const {
    const nanoseconds from = closed < since ? opened : std::max(opened, since);
    return std::max<nanoseconds>((closed == never ? now : closed) - from, 0);
  }
};

/// One call of a scope, from its opening until its last operation has been added up.
struct call : call_state {
  std::shared_ptr<const captured_scope> captured;
};

/// Many calls wait for their records, but few are being added up at a time: so a call gets its
/// tally, which is large, only when it has something to put there.
class call_pool : public pool<call> {
 public:
  call_pool() { tallies_.acquire(); }

  [[nodiscard]] const tally& totals(std::uint32_t index) const {
    return tallies_[(*this)[index].totals];
  }

  /// Invalidates references to other tallies.
  tally& edit_totals(std::uint32_t index) {
    std::uint32_t& slot = (*this)[index].totals;
    if (slot == 0) slot = tallies_.acquire();
    return tallies_[slot];
  }

  void clear_totals(std::uint32_t index) {
    const std::uint32_t slot = std::exchange((*this)[index].totals, 0);
    if (slot == 0) return;
    tallies_[slot].clear();
    tallies_.release(slot);
  }

  void merge_streams(const stream_merges& merges) {
    for (std::uint32_t i = 0; i < tallies_.extent(); ++i) tallies_[i].merge_streams(merges);
  }

 private:
  pool<tally> tallies_;  ///< the first stays empty
};

BUSYTIME_END_DETAIL
