// Lets one thread start the engine. Starting calls the loader, whose lock another thread may hold
// while it opens a scope in a static initialiser. So this is no mutex, and no wait for it is
// endless.
#pragma once

#include <atomic>

#include "../../os/clock.hpp"
#include "../../os/process.hpp"

BUSYTIME_BEGIN_DETAIL

enum class phase : std::uint8_t { unstarted, claimed, running, off };

class start_state {
 public:
  [[nodiscard]] phase get() const { return phase_.load(std::memory_order_acquire); }

  /// Returns the phase that it found; the caller has the claim if that is `unstarted`. It is
  /// `claimed` if another thread's start has not ended after `patience`.
  phase claim(nanoseconds patience) {
    for (const nanoseconds limit = now() + patience;; sleep_for(100 * microsecond)) {
      phase found = get();
      if (found == phase::unstarted) {
        claimant_ = process_id();
        if (phase_.compare_exchange_strong(found, phase::claimed)) return phase::unstarted;
      }
      // A child that was forked in the middle of another thread's start inherits half an engine.
      if (found == phase::claimed && claimant_ != process_id()) found = phase_ = phase::off;
      if (found != phase::claimed || now() >= limit) return found;
    }
  }

  /// The phase after any start that is under way, or after `patience`.
  phase await(nanoseconds patience) {
    const phase found = claim(patience);
    if (found == phase::unstarted) release(found);
    return found;
  }

  void release(phase next) { phase_ = next; }

 private:
  std::atomic<phase> phase_{phase::unstarted};
  std::atomic<std::int64_t> claimant_{0};
};

BUSYTIME_END_DETAIL
