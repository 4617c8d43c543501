// When busytime is to measure: unless the program has paused it, inside the window, and in traced
// turns. For a budget, it also keeps count of what busytime costs.
#pragma once

#include <algorithm>
#include <atomic>

#include "../../options/parse.hpp"
#include "../../records/records.hpp"
#include "../threads/call_barrier.hpp"
#include "turns.hpp"
#include "window.hpp"

BUSYTIME_BEGIN_DETAIL

enum class pause_reason : std::uint8_t { no_pause, untraced_turn, other };

/// Safe on any thread. A function that returns a bool says whether `wanted` may have changed.
class schedule {
 public:
  explicit schedule(const options& settings)
      : budget{share_of(settings.budget)},
        detaches{settings.detach || budget > 0},
        window{settings.window},
        is_sampled_{settings.sample > 1},
        turns_{settings.sample, budget, settings.detach && !settings.detach_records,
               static_cast<std::uint64_t>(unix_time())} {}

  [[nodiscard]] pause_reason wanted() const {
    if (paused_by_program || has_stepped_aside || !window.is_open()) return pause_reason::other;
    return read().is_traced() ? pause_reason::no_pause : pause_reason::untraced_turn;
  }

  /// By the worker.
  bool advance() {
    nanoseconds in_launches = 0;
    for (const call_barrier::caller* each = barrier.first(); each != nullptr; each = each->next) {
      in_launches += each->time_in_launches.load(std::memory_order_relaxed);
    }
    const bool has_opened = window.on_time();
    const lock held{mutex_};
    const nanoseconds time = age(), passed = time - std::exchange(advanced_at_, time);
    // Threads are slowed side by side, so costs can't come faster than time passes.
    unpaid_ =
        std::min(unpaid_ + in_launches - std::exchange(in_launches_, in_launches), passed + second);
    const nanoseconds cost = std::min(unpaid_, passed);
    unpaid_ -= cost;
    spent_ += cost;
    return turns_.advance(time, cost) || has_opened;
  }

  bool at_scope(std::uint32_t depth) {
    const lock held{mutex_};
    return turns_.at_scope(age(), depth);
  }

  void on_resumed() {
    const lock held{mutex_};
    turns_.on_resumed(age());
  }

  void charge(nanoseconds cost) {
    const lock held{mutex_};
    unpaid_ += cost;
  }

  /// Tracing slows a kernel that fills the GPU with short blocks by up to 11%, which no clock can
  /// tell from the kernel's own time. So all that fill it are charged that.
  void charge(const batch& input) {
    constexpr nanoseconds per_scope = 300;
    if (budget == 0) return;
    nanoseconds of_scopes = 0, filling = 0;
    for (const note& each : input.notes) of_scopes += each.kind == note_kind::open ? per_scope : 0;
    for (const operation_record& each : input.operations) {
      if (each.size == full_device) filling += each.end - each.start;
    }
    const lock held{mutex_};
    unpaid_ += of_scopes + filling * 11 / 100;
    if (of_scopes > 0) turns_.see_scopes(age());
  }

  [[nodiscard]] nanoseconds time_to_change() const {
    const nanoseconds turn = std::max<nanoseconds>(read().next_change() - age(), 0);
    return std::min(turn, window.time_to_opening());
  }

  [[nodiscard]] turns read() const {
    const lock held{mutex_};
    return turns_;
  }

  [[nodiscard]] bool has_turns() const { return budget > 0 || is_sampled_; }
  [[nodiscard]] nanoseconds spent() const { return spent_; }
  [[nodiscard]] nanoseconds age() const { return now() - began_; }

  const double budget;  ///< a share of the time, or 0
  const bool detaches;  ///< pauses are to get rid of CUPTI
  std::atomic<bool> paused_by_program{false}, has_stepped_aside{false};
  measuring_window window;

 private:
  const nanoseconds began_ = now();
  const bool is_sampled_;
  mutable mutex mutex_{lock_rank::leaf};
  turns turns_;
  nanoseconds advanced_at_ = 0, in_launches_ = 0, unpaid_ = 0;
  std::atomic<nanoseconds> spent_{0};
};

BUSYTIME_END_DETAIL
