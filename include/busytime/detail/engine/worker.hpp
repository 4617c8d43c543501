// The engine's thread: it feeds the analysis, and gives the session the time.
#pragma once

#include <algorithm>
#include <atomic>

#include "../os/thread.hpp"
#include "feed.hpp"
#include "slow_call_writer.hpp"

BUSYTIME_BEGIN_DETAIL

class worker {
 public:
  worker(capture& watched, feed& feeder, slow_call_writer& slow_calls)
      : capture_{watched}, feed_{feeder}, slow_calls_{slow_calls} {}

  /// Does nothing if the thread is running.
  void start() {
    if (started_.exchange(true) || start_thread(work, this)) return;
    capture_.log.warn("no worker thread could be started: records pile up until a result is read");
  }

  [[nodiscard]] bool is_running() const { return started_; }

  void wake() { wakeup_.notify(); }

  /// For good. Every caller returns once the thread has finished its round.
  void stop() {
    if (!gate_.shut())
      capture_.log.warn("the worker thread was still busy when the process exited");
  }

  void after_fork() {
    started_ = false;
    gate_.after_fork();
  }

 private:
  static void* work(void* self) {
    auto& owner = *static_cast<worker*>(self);
    thread_state* me = owner.capture_.threads.current();
    for (bool busy = true; me != nullptr;) {
      const nanoseconds rest = (busy ? 10 : 100) * millisecond;
      owner.wakeup_.wait(std::min(rest, owner.capture_.trace.plan.time_to_change()));
      const gate::pass allowed{owner.gate_};
      if (!allowed) break;
      me->log.guarded([&] { busy = owner.do_round(*me); });
      if (owner.retire(*me)) break;
    }
    return nullptr;
  }

  /// A process whose main thread has ended lives until its last thread does, so the worker must not
  /// be the last. The next thread to come starts another.
  bool retire(const thread_state& me) {
    if (capture_.state.is_tracing() || !capture_.trace.plan.read().is_traced()) return false;
    return capture_.threads.if_alone(me, [this] { started_ = false; });
  }

  bool do_round(thread_state& me) {
    session& trace = capture_.trace;
    trace.follow_clock(me);
    // Under steady traffic, buffers fill and come back by themselves.
    constexpr nanoseconds stale = 20 * millisecond;
    tracer& cupti = capture_.cupti;
    const buffer_pool::usage used = cupti.activity.buffers.in_use();
    if (used.since < now() - stale || cupti.activity.counts_unified_memory || trace.is_settling()) {
      cupti.activity.flush(me, holds_too_much(used) ? flush_need::forced : flush_need::routine);
    }
    const bool busy = feed_.pump(me);
    slow_calls_.write_soon();
    feed_.look_for_neighbours(me, 200 * millisecond);
    capture_.events.active.age(now());
    if (trace.is_settling()) {
      trace.come_to_rest(me, [this] {
        feed_.pump_notes();
        return feed_.pending() == 0;
      });
    }
    return busy;
  }

  /// CUPTI keeps every buffer of a thread whose persistent kernel is running. Giving up that
  /// kernel's record is the only way to bound the memory. Behind a queue that is merely deep, the
  /// oldest buffer keeps changing.
  bool holds_too_much(const buffer_pool::usage& used) {
    constexpr std::size_t most_bytes = std::size_t{192} << 20U;
    constexpr std::uint64_t most_launches = 100000;
    if (std::exchange(oldest_buffer_, used.since) != used.since) stuck_since_ = now();
    const bool too_many_bytes = used.bytes >= most_bytes && now() - stuck_since_ > second / 2;
    const bool too_many_launches =
        now() - used.since > 5 * second && feed_.pending() >= most_launches;
    if (!too_many_bytes && !too_many_launches) return false;
    capture_.log.warn(
        "CUPTI held back too many records behind unfinished work, and was made to hand them over");
    return true;
  }

  capture& capture_;
  feed& feed_;
  slow_call_writer& slow_calls_;
  wakeup wakeup_;
  gate gate_;
  std::atomic<bool> started_{false};
  nanoseconds oldest_buffer_ = never, stuck_since_ = 0;
};

BUSYTIME_END_DETAIL
