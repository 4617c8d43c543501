// Knows which threads are inside a CUDA call, and can hold the others up at points of their calls.
// It is the process's, as CUPTI's callbacks begin before there is an engine.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "../../os/thread.hpp"
#include "../../os/thread_probe.hpp"

BUSYTIME_BEGIN_DETAIL

/// The points of a call at which a thread can be held, in the order in which it comes to them.
enum class checkpoint : std::uint8_t {
  call,     ///< the entry of any call. No thread is held here: that crashes cuptiFinalize
  capture,  ///< the entry of a call that begins a capture
  work,     ///< the entry of a call that does more than wait
  launch,   ///< the last moment before a call makes records
  exit,
};

class call_barrier {
  static constexpr std::size_t checkpoints = 5;

  /// The holder may be waiting for the thread that it holds, as CUPTI waits for its callbacks and
  /// the driver for work that needs a launch. So each hold ends by itself after this time.
  static constexpr std::array<nanoseconds, checkpoints> longest_hold{
      0, 5 * second, 100 * millisecond, 20 * millisecond, 5 * second};

 public:
  /// A thread that has made CUDA calls. It serves another once that has ended.
  class alignas(64) caller {
   public:
    [[nodiscard]] bool has_passed(checkpoint point) const { return passed_[index(point)] != 0; }
    void leave(checkpoint point) { passed_[index(point)].store(0, std::memory_order_release); }

    [[nodiscard]] bool is_waiting() const { return waits_for_ != 0; }

    /// For a holder that will not wait for this call again.
    void give_up_on(checkpoint point) {
      std::uint8_t state = awaited;
      passed_[index(point)].compare_exchange_strong(state, given_up_on);
    }
    [[nodiscard]] bool is_given_up_on(checkpoint point) const {
      return passed_[index(point)] == given_up_on;
    }

    std::atomic<int> linux_id{0};  ///< 0 once the thread has ended
    std::atomic<std::uint64_t> calls{0};
    std::atomic<nanoseconds> last_graph_launch{-never};
    std::atomic<nanoseconds> time_in_launches{0};  ///< only where that is wanted
    nanoseconds launch_began = 0;
    nanoseconds cpu_time_at_hold = never;  ///< for the holder of `checkpoint::launch`
    caller* next = nullptr;

   private:
    friend class call_barrier;
    static constexpr std::uint8_t awaited = 1, given_up_on = 2;
    std::array<std::atomic<std::uint8_t>, checkpoints> passed_{};
    std::atomic<nanoseconds> waits_for_{0};  ///< the end of the hold that it is in
  };

  /// Keeps other threads from passing a checkpoint. False if another thread is holding that.
  class hold {
   public:
    hold(call_barrier& barrier, checkpoint point)
        : held_until_{barrier.held_until_[index(point)]},
          // The end also names the hold, so no two checkpoints may have the same.
          until_{((began + longest_hold[index(point)]) & ~7) + static_cast<nanoseconds>(point)} {
      nanoseconds free = 0;
      is_ours_ = held_until_.compare_exchange_strong(free, until_);
    }
    hold(const hold&) = delete;
    hold& operator=(const hold&) = delete;
    ~hold() {
      if (is_ours_) held_until_ = 0;
    }

    explicit operator bool() const { return is_ours_; }
    [[nodiscard]] bool has_expired() const { return now() >= until_; }

    const nanoseconds began = now();

   private:
    std::atomic<nanoseconds>& held_until_;
    const nanoseconds until_;
    bool is_ours_;
  };

  caller& this_caller() { return own_caller != nullptr ? *own_caller : add_caller(); }

  /// Null until this thread has called `this_caller`.
  static caller* known_caller() { return own_caller; }

  /// The thread is inside until it calls `caller::leave`. It waits for at most one hold.
  void pass(caller& me, checkpoint point) const {
    me.passed_[index(point)] = caller::awaited;
    wait_at(me, point);
  }

  void wait_at(caller& me, checkpoint point) const {
    if (const nanoseconds until = held_until_[index(point)]; until != 0) wait(me, point, until);
  }

  [[nodiscard]] bool is_held(checkpoint point) const { return held_until_[index(point)] != 0; }

  [[nodiscard]] bool holds(const caller& thread, checkpoint point) const {
    const nanoseconds until = thread.waits_for_;
    return until != 0 && until == held_until_[index(point)];
  }

  /// A thread that waited for an earlier hold is inside even before it has woken.
  [[nodiscard]] bool is_inside(const caller& thread, checkpoint point) const {
    return thread.has_passed(point) && !holds(thread, point);
  }

  [[nodiscard]] bool is_another_inside(checkpoint point) const {
    for (const caller* each = first(); each != nullptr; each = each->next) {
      if (each != own_caller && is_inside(*each, point)) return true;
    }
    return false;
  }

  [[nodiscard]] caller* first() const { return first_; }

  /// Those that have ended count too.
  [[nodiscard]] bool has_had_other_callers() const {
    return callers_ > (own_caller != nullptr ? 1U : 0U);
  }
  [[nodiscard]] nanoseconds last_graph_launch_of_ended() const { return last_graph_of_ended_; }

 private:
  static inline thread_local caller* own_caller = nullptr;

  static constexpr std::size_t index(checkpoint point) { return static_cast<std::size_t>(point); }

  [[gnu::noinline]] void wait(caller& me, checkpoint point, nanoseconds until) const {
    const errno_guard keep;
    const nanoseconds patient_from = now() + longest_hold[index(checkpoint::launch)];
    me.waits_for_ = until;
    for (nanoseconds time = now(); held_until_[index(point)] == until && time < until; time = now())
      time < patient_from ? yield() : sleep_for(50 * microsecond);
    me.waits_for_ = 0;
  }

  [[gnu::noinline]] caller& add_caller() {
    const errno_guard keep;
    static const thread_exit_hook at_thread_exit{remove_caller};
    const int id = thread_id();
    caller* found = first_;
    for (int free = 0; found != nullptr && !found->linux_id.compare_exchange_strong(free, id);
         free = 0) {
      found = found->next;
    }
    if (found == nullptr) {
      found = new caller;
      found->linux_id = id;
      found->next = first_;
      while (!first_.compare_exchange_weak(found->next, found)) continue;
    }
    ++callers_;
    at_thread_exit.arm(this);
    return *(own_caller = found);
  }

  static void remove_caller(void* barrier) {
    caller& ended = *std::exchange(own_caller, nullptr);
    if (ended.last_graph_launch.exchange(-never) != -never) {
      static_cast<call_barrier*>(barrier)->last_graph_of_ended_ = now();
    }
    for (std::atomic<std::uint8_t>& each : ended.passed_) each = 0;
    ended.linux_id = 0;
  }

  alignas(64) std::array<std::atomic<nanoseconds>, checkpoints> held_until_{};
  alignas(64) std::atomic<caller*> first_{nullptr};
  std::atomic<std::uint64_t> callers_{0};
  std::atomic<nanoseconds> last_graph_of_ended_{-never};
};

inline call_barrier barrier;

BUSYTIME_END_DETAIL
