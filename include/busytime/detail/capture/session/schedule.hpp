// When busytime is to measure: unless the program has paused it, inside the window, and in one turn
// of every `options::sample`.
#pragma once

#include <algorithm>
#include <atomic>

#include "../../../options.hpp"
#include "window.hpp"

BUSYTIME_BEGIN_DETAIL

enum class pause_reason : std::uint8_t { no_pause, untraced_turn, other };

/// Safe on any thread. `age` is the time since the worker thread began.
class schedule {
 public:
  explicit schedule(const options& settings) : window{settings.window}, sample_{settings.sample} {}

  [[nodiscard]] pause_reason wanted() const {
    if (paused_by_program || !window.is_open()) return pause_reason::other;
    return in_untraced_turn_ ? pause_reason::untraced_turn : pause_reason::no_pause;
  }

  /// Returns whether `wanted` may have changed.
  bool advance(nanoseconds age) {
    const bool untraced = age / turn % sample_ != 0;
    const bool has_turned = in_untraced_turn_.exchange(untraced) != untraced;
    return window.on_time() || has_turned;
  }

  [[nodiscard]] nanoseconds time_to_change(nanoseconds age) const {
    return std::min(sample_ > 1 ? turn - age % turn : never, window.time_to_opening());
  }

  [[nodiscard]] bool is_in_untraced_turn() const { return in_untraced_turn_; }

  std::atomic<bool> paused_by_program{false};
  measuring_window window;

 private:
  static constexpr nanoseconds turn = 100 * millisecond;

  const std::uint32_t sample_;
  std::atomic<bool> in_untraced_turn_{false};
};

BUSYTIME_END_DETAIL
