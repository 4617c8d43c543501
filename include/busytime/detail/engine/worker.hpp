// The engine's thread: it feeds the analysis, and begins and ends pauses and sampling windows.
#pragma once

#include <algorithm>
#include <atomic>

#include "../os/clock.hpp"
#include "../os/thread.hpp"
#include "parts.hpp"

BUSYTIME_BEGIN_DETAIL

class worker {
 public:
  explicit worker(engine_parts& parts) : parts_{parts} {}

  /// Does nothing if the thread is running.
  void start() {
    if (started_.exchange(true) || start_thread(work, this)) return;
    parts_.out.warn("no worker thread could be started: records pile up until a result is read");
  }

  void wake() { bell_.ring(); }

  /// For good. Returns once the thread has finished its round.
  void stop() {
    if (!stopped_.exchange(true)) gate_.shut();
  }

  void after_fork() {
    started_ = false;
    gate_.after_fork();
  }

  void set_paused(thread_state& me, bool paused) {
    paused_ = paused;
    follow_switches(me);
    bell_.ring();
  }

 private:
  static constexpr nanoseconds sample_window = 100 * millisecond;

  static void* work(void* self) {
    auto& owner = *static_cast<worker*>(self);
    thread_state* me = owner.parts_.threads.current();
    const nanoseconds began = now();
    for (bool busy = true; me != nullptr;) {
      nanoseconds rest = (busy ? 10 : 100) * millisecond;
      if (owner.parts_.settings.sample > 1)
        rest = std::min(rest, sample_window - (now() - began) % sample_window);
      owner.bell_.wait(rest);
      const gate::pass allowed{owner.gate_};
      if (!allowed) break;
      guarded(owner.parts_.host, [&] { busy = owner.do_round(*me, now() - began); });
      if (owner.retire(*me)) break;
    }
    return nullptr;
  }

  /// A process whose main thread has ended lives until its last thread does, so the worker must not
  /// be the last. The next thread to come starts another.
  bool retire(const thread_state& me) {
    if (parts_.cupti.current_stage() == tracer::stage::tracing || between_samples_) return false;
    const lock held{parts_.threads.mutex};
    if (!parts_.threads.is_alone(me)) return false;
    started_ = false;
    return true;
  }

  bool do_round(thread_state& me, nanoseconds age) {
    if (parts_.settings.sample > 1) {
      between_samples_ = age / sample_window % parts_.settings.sample != 0;
      follow_switches(me);
    }
    // Under steady traffic, buffers fill and come back by themselves.
    constexpr nanoseconds stale = 20 * millisecond;
    const buffer_pool::debt debt = parts_.cupti.buffers.outstanding();
    if (debt.since < now() - stale || parts_.cupti.counts_paging ||
        parts_.cupti.is_winding_down()) {
      parts_.cupti.flush(me, is_overdrawn(debt));
    }
    const bool busy = parts_.feeder.pump(me);
    if (parts_.cupti.is_winding_down()) finish_pausing(me);
    return busy;
  }

  void finish_pausing(thread_state& me) {
    const lock held{parts_.cupti.control};
    parts_.feeder.pump_notes();
    bool settled = true;
    parts_.feeder.read([&](analyzer& analysis) { settled = analysis.pending() == 0; });
    if (settled) parts_.cupti.stop_listening(me);
  }

  /// CUPTI keeps every buffer of a thread whose persistent kernel is running. Giving up that
  /// kernel's record is the only way to bound the memory.
  bool is_overdrawn(const buffer_pool::debt& debt) {
    constexpr std::size_t most_bytes = std::size_t{256} << 20U;
    constexpr std::uint64_t most_launches = 100000;
    if (debt.since > now() - 5 * second) return false;
    std::uint64_t launches = 0;
    parts_.feeder.read([&](analyzer& analysis) { launches = analysis.pending(); });
    if (debt.bytes < most_bytes && launches < most_launches) return false;
    parts_.out.warn(
        "CUPTI held back too many records behind unfinished work, and was made to hand them over");
    return true;
  }

  void follow_switches(thread_state& me) {
    const lock held{parts_.cupti.control};
    parts_.scopes.paused = paused_ || between_samples_;
    parts_.cupti.observe(me, !parts_.scopes.paused);
  }

  engine_parts& parts_;
  bell bell_;
  gate gate_;
  std::atomic<bool> started_{false}, stopped_{false};
  std::atomic<bool> paused_{false}, between_samples_{false};
};

BUSYTIME_END_DETAIL
