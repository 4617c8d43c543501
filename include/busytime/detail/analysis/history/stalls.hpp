// The CUDA API calls in which threads stalled.
#pragma once

#include <algorithm>

#include "../../base/containers.hpp"
#include "../../base/limits.hpp"
#include "../../base/time.hpp"

BUSYTIME_BEGIN_DETAIL

/// Each thread's recent slow CUDA calls.
class stall_log {
 public:
  /// A value of `stall::text`, and one that only blame has.
  static constexpr std::uint32_t module_loading = none - 1, collection = none - 2;

  struct stall {
    nanoseconds from, to;
    std::uint32_t text;
    nanoseconds own_until = -never;  ///< its time before this was busytime's own
  };

  /// Stalls from before `settled` matter only to a long gap, so fewer of them are kept.
  void add(std::uint16_t thread, const stall& next, nanoseconds settled) {
    if (thread >= threads_.size()) threads_.resize(thread + 1U);
    ring<stall>& log = threads_[thread];
    const bool old = !log.empty() && log.front().to < settled;
    log.push_within(old ? limit::settled_notes : limit::waiting_notes, next);
  }

  /// A synchronise in full, as API timing saw it. busytime may flush CUPTI's buffers before it
  /// lets the driver's call begin, and only the latter is in the log, if it was slow.
  void add_timed_call(std::uint16_t thread, const stall& timed, nanoseconds settled) {
    if (of(thread) != nullptr && threads_[thread].back().to > timed.from) {
      ring<stall>& log = threads_[thread];
      if (log.size() > 1 && log[log.end() - 2].to > timed.from) return;
      log.back().own_until = log.back().from;
      log.back().from = std::min(log.back().from, timed.from);
    } else if (timed.to - timed.from > 10 * microsecond) {
      add(thread, {timed.from, timed.to, timed.text, timed.to}, settled);
    }
  }

  /// Null if the thread has had none.
  [[nodiscard]] const ring<stall>* of(std::uint16_t thread) const {
    return thread < threads_.size() && !threads_[thread].empty() ? &threads_[thread] : nullptr;
  }

 private:
  vector<ring<stall>> threads_;
};

BUSYTIME_END_DETAIL
