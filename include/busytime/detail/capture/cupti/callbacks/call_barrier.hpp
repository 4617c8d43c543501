// Knows which threads are inside a CUDA call, and can keep the others from beginning one.
#pragma once

#include <atomic>

#include "../../threads/thread_registry.hpp"

BUSYTIME_BEGIN_DETAIL

class call_barrier {
 public:
  explicit call_barrier(const thread_registry& threads) : threads_{threads} {}

  /// The wait has a limit, in case CUPTI makes the holder wait for this callback.
  void enter(thread_state& me, inside_call call) {
    me.inside = call;
    if (!held_) return;
    me.inside = inside_call::no;
    was_tried_ = true;
    for (const nanoseconds limit = now() + 100 * millisecond;; me.inside = inside_call::no) {
      while (held_ && now() < limit) yield();
      me.inside = call;
      if (!held_ || now() >= limit) return;
    }
  }

  static void leave(thread_state& me) {
    me.inside.store(inside_call::no, std::memory_order_release);
  }

  /// After CUPTI's restart: the ends of calls may have gone unreported, and ids begin anew.
  void forget() const {
    for (std::uint32_t i = 0; i < threads_.count(); ++i) {
      leave(*threads_.by_number(i));
      threads_.by_number(i)->last_kernel = 0;
    }
  }

  /// One at a time.
  class hold {
   public:
    explicit hold(call_barrier& barrier) : barrier_{barrier} {
      barrier_.was_tried_ = false;
      barrier_.held_ = true;
    }
    hold(const hold&) = delete;
    hold& operator=(const hold&) = delete;
    ~hold() { barrier_.held_ = false; }

    /// Whether no other thread is in a call of a kind above `allowed`.
    [[nodiscard]] bool others_are_within(const thread_state& me, inside_call allowed) const {
      for (std::uint32_t i = 0; i < barrier_.threads_.count(); ++i) {
        if (i != me.number && barrier_.threads_.by_number(i)->inside > allowed) return false;
      }
      return true;
    }

    [[nodiscard]] bool has_kept_one_waiting() const { return barrier_.was_tried_; }

   private:
    call_barrier& barrier_;
  };

 private:
  const thread_registry& threads_;
  std::atomic<bool> held_{false}, was_tried_{false};
};

BUSYTIME_END_DETAIL
