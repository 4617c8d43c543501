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
    if (!me.has_used_cuda) {
      me.has_used_cuda = true;
      ++callers_;
    }
    me.inside = call;
    if (!held_) return;
    me.inside = inside_call::no;
    for (const nanoseconds limit = now() + 100 * millisecond;; me.inside = inside_call::no) {
      while (held_ && now() < limit) yield();
      me.inside = call;
      if (!held_) return;
      if (now() >= limit) return breached_.store(true);
    }
  }

  static void leave(thread_state& me) {
    me.inside.store(inside_call::no, std::memory_order_release);
  }

  /// Whether no second thread has ever been seen in a call.
  [[nodiscard]] bool has_one_caller() const { return callers_ <= 1; }

  /// Under a `hold`, none can begin to.
  [[nodiscard]] bool can_another_launch(const thread_state& me) const {
    for (std::uint32_t i = 0; i < threads_.count(); ++i) {
      if (i != me.number && threads_.by_number(i)->inside == inside_call::other) return true;
    }
    return false;
  }

  /// One at a time.
  class hold {
   public:
    explicit hold(call_barrier& barrier) : barrier_{barrier} {
      barrier_.breached_ = false;
      barrier_.held_ = true;
    }
    hold(const hold&) = delete;
    hold& operator=(const hold&) = delete;
    ~hold() { barrier_.held_ = false; }

    /// A thread has given up waiting.
    [[nodiscard]] bool was_breached() const { return barrier_.breached_; }

   private:
    call_barrier& barrier_;
  };

 private:
  const thread_registry& threads_;
  std::atomic<bool> held_{false}, breached_{false};
  std::atomic<std::uint64_t> callers_{0};
};

BUSYTIME_END_DETAIL
