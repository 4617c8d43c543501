// The times in which Python collected garbage. That stops all its threads, whichever one collects.
#pragma once

#include <algorithm>

#include "stalls.hpp"

BUSYTIME_BEGIN_DETAIL

class collection_log {
 public:
  struct stretch {
    nanoseconds from, to;
  };

  /// Those from before `settled` matter only to a long gap, so fewer of them are kept.
  void add(nanoseconds length, nanoseconds ended, nanoseconds settled) {
    const nanoseconds from = std::max(ended - length, log_.empty() ? -never : log_.back().to);
    if (from >= ended) return;
    const bool old = !log_.empty() && log_.front().to < settled;
    log_.push_within(old ? limit::settled_notes : limit::waiting_notes, {from, ended});
  }

  /// The first that ends after `time`; one that begins `never` if there is none.
  [[nodiscard]] stretch next_after(nanoseconds time) const {
    const sequence found = log_.lower_bound(&stretch::to, time + 1);
    return found < log_.end() ? log_[found] : stretch{never, never};
  }

  /// How much of the time from `from` to `to` went to collections, while the thread that has
  /// `stalls` was in no CUDA call. They may be null.
  [[nodiscard]] nanoseconds within(nanoseconds from, nanoseconds to,
                                   const ring<stall_log::stall>* stalls) const {
    nanoseconds total = 0;
    for (stretch next = next_after(from); next.from < to; next = next_after(next.to)) {
      const nanoseconds began = std::max(next.from, from), ended = std::min(next.to, to);
      total += ended - began;
      if (stalls == nullptr) continue;
      for (sequence i = stalls->lower_bound(&stall_log::stall::to, began);
           i < stalls->end() && (*stalls)[i].from < ended; ++i) {
        total -= std::min((*stalls)[i].to, ended) - std::max((*stalls)[i].from, began);
      }
    }
    return total;
  }

 private:
  ring<stretch> log_;
};

BUSYTIME_END_DETAIL
