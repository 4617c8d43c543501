// Finds a moment at which cuptiFinalize harms no thread. One that launches a graph meanwhile faults
// on the GPU, and one that is held at the entry of a call crashes. One that is held at the exit of
// a call is safe, unless CUPTI is subscribed to again before it has left.
#pragma once

#include <atomic>
#include <utility>

#include "../idle_probe.hpp"

BUSYTIME_BEGIN_DETAIL

class safe_point {
 public:
  struct terms {
    bool holds_threads;    ///< the caller is at the exit of a call, and does not subscribe again
    nanoseconds patience;  ///< with other threads' calls, and with work in flight
  };

  safe_point(const driver_api& driver, idle_probe& probe) : driver_{driver}, probe_{probe} {}

  /// Threads are followed only from now on, so an attempt first has to wait for `delay`.
  void watch(nanoseconds delay = observation) {
    if (watching_) return;
    begin_window(delay);
    watching_ = true;
  }
  void stop_watching() { watching_ = false; }

  void enter(bool launches_graph) {
    if (!watching_.load(std::memory_order_relaxed) || mine.attempts) return;
    if (!std::exchange(mine.is_inside, true)) ++inside_;
    ++entries_;
    const std::uint64_t window = window_;
    if (std::exchange(mine.seen_in, window) != window) ++threads_;
    if (launches_graph && std::exchange(mine.graphs_in, window) != window) ++graph_threads_;
  }

  /// Holds the thread while another makes an attempt.
  void leave() {
    if (std::exchange(mine.is_inside, false)) --inside_;
    if (!holding_.load(std::memory_order_relaxed) || mine.attempts) return;
    const int counts = mine.graphs_in == window_ ? 1 : 0;
    held_graph_threads_ += counts;
    for (const nanoseconds limit = now() + longest_hold; holding_ && now() < limit;)
      sleep_for(50 * microsecond);
    held_graph_threads_ -= counts;
  }

  void begin_capture() { ++captures_; }
  void end_capture() {
    for (int seen = captures_; seen > 0 && !captures_.compare_exchange_weak(seen, seen - 1);) {
    }
  }

  [[nodiscard]] bool is_due() const {
    return watching_ && now() >= next_attempt_ && !mine.attempts;
  }

  /// Whether another thread has made a call lately.
  [[nodiscard]] bool has_other_threads() const {
    return threads_ > (mine.seen_in == window_ ? 1 : 0);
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
    begin_window(observation + 10 * (now() - began));
    return obstacle;
  }

  /// Calls `action` between attempts.
  template <class Action>
  void exclude(Action action) {
    while (claimed_.exchange(true)) sleep_for(100 * microsecond);
    const claim mine_alone{*this, false};
    action();
  }

 private:
  /// A thread that has launched no graph for this long is taken to launch none in the next 30 ms.
  static constexpr nanoseconds observation = 200 * millisecond;
  static constexpr nanoseconds longest_hold = 5 * second;

  struct thread_facts {
    bool is_inside, attempts;
    std::uint64_t seen_in, graphs_in;  ///< windows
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
    ~claim() { point_.claimed_ = point_.holding_ = mine.attempts = false; }

   private:
    safe_point& point_;
  };

  void begin_window(nanoseconds length) {
    threads_ = graph_threads_ = 0;
    ++window_;
    next_attempt_ = now() + length;
  }

  [[nodiscard]] bool are_others_quiet() const {
    const int own = mine.graphs_in == window_ ? 1 : 0;
    return inside_ <= (mine.is_inside ? 1 : 0) && held_graph_threads_ + own >= graph_threads_;
  }

  const char* find_obstacle(nanoseconds limit) {
    constexpr const char* busy = "other threads kept launching";
    constexpr const char* capturing = "a graph was being captured";
    if (captures_ > 0) return capturing;
    while (holding_ && !are_others_quiet() && now() < limit) sleep_for(50 * microsecond);
    const std::uint64_t entries = entries_;
    if (!are_others_quiet()) return busy;
    if (captures_ > 0) return capturing;
    const relaxed_capture_mode relaxed{driver_};
    // cuptiFinalize waits for all work. Only CUPTI 12 can meet a driver that lacks the probe.
    if (probe_.exists() && !probe_.is_idle(std::max(limit - now(), millisecond)))
      return "the GPU was never idle";
    return entries_ == entries ? nullptr : busy;
  }

  const driver_api& driver_;
  idle_probe& probe_;
  std::atomic<bool> watching_{false}, holding_{false}, claimed_{false};
  std::atomic<int> captures_{0};
  alignas(64) std::atomic<int> inside_{0};
  std::atomic<int> threads_{0}, graph_threads_{0}, held_graph_threads_{0};  ///< of this window
  std::atomic<std::uint64_t> window_{0}, entries_{0};
  std::atomic<nanoseconds> next_attempt_{0};
};

BUSYTIME_END_DETAIL
