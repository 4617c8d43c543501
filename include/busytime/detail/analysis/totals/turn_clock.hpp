// Tells how much of a stretch of time was traced, and how much lay in untraced turns.
#pragma once

#include <algorithm>

#include "../../base/time.hpp"

BUSYTIME_BEGIN_DETAIL

/// The program's own pauses, and the time outside the window, are in neither.
struct turn_times {
  nanoseconds traced = 0, untraced = 0;
};

class turn_clock {
 public:
  explicit turn_clock(nanoseconds start) : since_{start} {}

  /// The times from the start until `time`.
  [[nodiscard]] turn_times at(nanoseconds time) const {
    const nanoseconds more = std::max<nanoseconds>(time - since_, 0);
    return {before_.traced + (is_traced_ ? more : 0), before_.untraced + (is_untraced_ ? more : 0)};
  }

  void change(nanoseconds time, bool is_traced, bool is_untraced) {
    before_ = at(time);
    since_ = std::max(since_, time);
    is_traced_ = is_traced;
    is_untraced_ = is_untraced;
  }

  [[nodiscard]] bool is_in_untraced_turn() const { return is_untraced_; }

 private:
  turn_times before_;
  nanoseconds since_;
  bool is_traced_ = true, is_untraced_ = false;
};

BUSYTIME_END_DETAIL
