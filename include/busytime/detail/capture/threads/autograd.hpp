// PyTorch runs a backward pass on threads of its own, while the caller of backward() sleeps. Under
// busytime-run or Python, their work belongs to the scopes that the caller has open.
#pragma once

#include <atomic>

#include "context_hook.hpp"
#include "thread_registry.hpp"

BUSYTIME_BEGIN_DETAIL

/// A thread that may be the caller of backward().
struct autograd_caller {
  std::uint16_t thread = any_thread;
  std::uint32_t last_kernel = 0;
  std::uint64_t call = 0;    ///< its innermost open scope
  const site* at = nullptr;  ///< null if it has none

  /// Safe on any thread.
  static autograd_caller of(const thread_state& other) {
    autograd_caller found{other.number, other.last_kernel.load(std::memory_order_relaxed)};
    for (const scope_stack::frame& each : other.stack.frames) {
      const bool open = each.id.load(std::memory_order_acquire) != 0;
      const site* const place = each.at.load(std::memory_order_acquire);
      if (place == nullptr) break;  // the stack was never this deep
      if (!open) continue;
      found.call = each.call.load(std::memory_order_relaxed);
      found.at = place;
    }
    return found;
  }

  /// Nothing names the caller. But it has launched the forward pass, which a data loader has not.
  [[nodiscard]] std::uint64_t likelihood() const {
    return pair_key((last_kernel != 0 ? 2U : 0U) + (at != nullptr ? 1U : 0U), last_kernel);
  }
};

/// Finds the likeliest caller of the autograd thread `me`, and tells the analysis of a change.
/// `work_counts` is false if no report can hold the thread's work.
[[gnu::noinline]] inline autograd_caller follow_caller(const thread_registry& threads,
                                                       thread_state& me, bool work_counts) {
  autograd_caller best;
  std::uint32_t scoped_launchers = 0, scoped = 0, latest_kernel = 0;
  for (std::uint32_t i = 0; i < threads.count(); ++i) {
    const thread_state& other = *threads.by_number(i);
    if (other.is_autograd.load(std::memory_order_relaxed)) continue;
    const autograd_caller each = autograd_caller::of(other);
    scoped += each.at != nullptr ? 1 : 0;
    scoped_launchers += each.at != nullptr && each.last_kernel != 0 ? 1 : 0;
    latest_kernel = std::max(latest_kernel, each.last_kernel);
    if (each.likelihood() > best.likelihood()) best = each;
  }
  const std::uint32_t candidates = latest_kernel != 0 ? scoped_launchers : scoped;
  if (work_counts && (candidates > 1 || latest_kernel != best.last_kernel)) {
    me.log.warn(
        "the owner of some backward passes is unclear: several threads may have called backward(),"
        " and the work is charged to the range of the one that last launched a kernel in a range");
  }
  const thread_state* const caller = threads.by_number(best.thread);
  if (!follow_context(caller != nullptr ? caller->linux_id.load() : 0)) best = {};
  if (std::exchange(me.stack.follows, best.thread) != best.thread) {
    me.write(stamp(), follow_note{best.thread});
  }
  return best;
}

BUSYTIME_END_DETAIL
