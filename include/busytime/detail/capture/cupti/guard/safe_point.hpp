// Finds a moment at which cuptiFinalize harms no thread. One that launches a graph meanwhile faults
// on the GPU, and one that is held at the entry of a call crashes. One that is held at the exit of
// a call is safe, unless CUPTI is subscribed to again before it has left.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "../../../base/mutex.hpp"
#include "../idle_probe.hpp"

BUSYTIME_BEGIN_DETAIL

class safe_point {
 public:
  struct terms {
    bool holds_threads;    ///< the caller is at the exit of a call, and does not subscribe again
    nanoseconds patience;  ///< with other threads' calls, and with work in flight
  };

  safe_point(const driver_api& driver, idle_probe& probe) : driver_{driver}, probe_{probe} {}

  void enter(bool launches_graph, bool begins_capture) {
    if (mine.attempts) return;
    if (mine.slot == nullptr) mine.slot = &slots_.at(threads_++ % slots_.size());
    const std::uint64_t subscription = subscription_.load(std::memory_order_relaxed);
    mine.slot->calls +=
        entry + (std::exchange(mine.inside_since, subscription) != subscription ? 1 : 0);
    if (launches_graph) mine.slot->last_graph.store(now(), std::memory_order_relaxed);
    // The probe would invalidate the capture. This entry has cancelled the attempt already.
    while (begins_capture && probing_) sleep_for(50 * microsecond);
  }

  /// Holds the thread while another makes an attempt.
  void leave() {
    if (std::exchange(mine.inside_since, 0) == subscription_) --mine.slot->calls;
    if (!holding_.load(std::memory_order_relaxed) || mine.attempts || mine.slot == nullptr) return;
    ++mine.slot->held;
    for (const nanoseconds limit = now() + longest_hold; holding_ && now() < limit;)
      sleep_for(50 * microsecond);
    --mine.slot->held;
  }

  /// The exits of the calls that are under way may never be reported.
  void on_new_subscription() {
    ++subscription_;
    for (thread_slot& each : slots_) each.calls &= ~(entry - 1);
    costly_failures_ = 0;
    next_attempt_ = 0;
  }

  void begin_capture() { ++captures_; }
  void end_capture() { decrement_unless_zero(captures_); }

  [[nodiscard]] bool is_due() const {
    return captures_ == 0 && !mine.attempts && now() >= next_attempt_;
  }

  [[nodiscard]] bool has_had_other_threads() const {
    return threads_ > (mine.slot != nullptr ? 1U : 0U);
  }

  /// Calls `action` if that is safe, and then returns null. Otherwise it returns what was in the
  /// way, which is empty if another thread is making an attempt.
  template <class Action>
  const char* attempt(terms given, Action action) {
    if (claimed_.exchange(true)) return "";
    const claim mine_alone{*this, given.holds_threads};
    const nanoseconds began = now();
    const char* obstacle = find_obstacle(began + given.patience);
    if (obstacle == nullptr) action();
    // Attempts that hold the program up for long become ever rarer.
    const nanoseconds spent = now() - began;
    if (spent > 50 * millisecond && costly_failures_ < 16) ++costly_failures_;
    next_attempt_ = now() + 100 * millisecond + (4 * spent << costly_failures_);
    return obstacle;
  }

  /// For the action, as the last thing before it finalises.
  [[nodiscard]] bool is_undisturbed() const { return count_entries() == entries_at_probe_; }

  /// Calls `action` between attempts.
  template <class Action>
  void exclude(Action action) {
    while (claimed_.exchange(true)) sleep_for(100 * microsecond);
    const claim mine_alone{*this, false};
    action();
  }

 private:
  /// A thread that has launched no graph for this long is taken to launch none in the next 30 ms.
  static constexpr nanoseconds rest_from_graphs = 200 * millisecond;
  static constexpr nanoseconds longest_hold = 5 * second;
  static constexpr std::uint64_t entry = std::uint64_t{1} << 32U;

  /// A thread's own, until there have been more threads than slots.
  struct alignas(64) thread_slot {
    std::atomic<std::uint64_t> calls{0};  ///< an `entry` for each so far, and 1 if it is under way
    std::atomic<nanoseconds> last_graph{-never};
    std::atomic<int> held{0};
  };
  struct thread_facts {
    thread_slot* slot;
    std::uint64_t inside_since;  ///< the subscription that saw its current call begin, or 0
    bool attempts;
  };
  static inline thread_local thread_facts mine{};

  class claim {
   public:
    claim(safe_point& point, bool holds_threads) : point_{point} {
      mine.attempts = true;
      point_.holding_ = holds_threads;
    }
    claim(const claim&) = delete;
    claim& operator=(const claim&) = delete;
    ~claim() { point_.claimed_ = point_.holding_ = point_.probing_ = mine.attempts = false; }

   private:
    safe_point& point_;
  };

  [[nodiscard]] std::uint64_t count_entries() const {
    std::uint64_t entries = 0;
    for (const thread_slot& each : slots_) entries += each.calls / entry;
    return entries;
  }

  /// With no way to hold them, only threads that have never launched a graph are trusted.
  [[nodiscard]] bool are_others_quiet() const {
    const nanoseconds recent = holding_ ? now() - rest_from_graphs : -never;
    return std::all_of(slots_.begin(), slots_.end(), [&](const thread_slot& each) {
      return each.calls % entry == 0 &&
             (&each == mine.slot || each.held > 0 || each.last_graph <= recent);
    });
  }

  const char* find_obstacle(nanoseconds limit) {
    while (holding_ && !are_others_quiet() && now() < limit) sleep_for(50 * microsecond);
    probing_ = true;
    entries_at_probe_ = count_entries();
    if (!are_others_quiet()) return "other threads kept launching";
    if (captures_ > 0) return "a graph was being captured";
    const relaxed_capture_mode relaxed{driver_};
    // cuptiFinalize waits for all work. Only CUPTI 12 can meet a driver that lacks the probe.
    const bool is_idle = !probe_.exists() || probe_.is_idle(std::max(limit - now(), millisecond));
    probing_ = false;
    return is_idle ? nullptr : "the GPU was never idle";
  }

  std::array<thread_slot, 256> slots_;
  const driver_api& driver_;
  idle_probe& probe_;
  std::atomic<std::uint64_t> subscription_{1}, threads_{0};
  std::atomic<nanoseconds> next_attempt_{0};
  std::uint64_t entries_at_probe_ = 0;  ///< under the claim
  std::atomic<int> captures_{0}, costly_failures_{0};
  std::atomic<bool> holding_{false}, probing_{false}, claimed_{false};
};

BUSYTIME_END_DETAIL
