// The thread of BUSYTIME_EVERY_MS. It is not the worker, so a slow disk can't hold up the reading
// of CUPTI's buffers.
#pragma once

#include <algorithm>
#include <atomic>

#include "life_cycle.hpp"
#include "worker.hpp"

BUSYTIME_BEGIN_DETAIL

class report_timer {
 public:
  report_timer(capture& watched, const worker& thread, life_cycle& process, std::uint32_t every_ms)
      : capture_{watched}, worker_{thread}, process_{process}, period_{every_ms * millisecond} {}

  /// After the worker's start. Does nothing if the thread is running, or is not wanted.
  void start() {
    if (period_ == 0 || started_.exchange(true) || start_thread(work, this, report_thread_name))
      return;
    capture_.log.warn("no thread could be started for periodic reports");
  }

  void after_fork() { started_ = false; }

 private:
  static void* work(void* self) {
    auto& owner = *static_cast<report_timer*>(self);
    thread_state* me = owner.capture_.threads.current();
    if (me == nullptr) return nullptr;
    me->is_background = true;
    for (nanoseconds& due = owner.due_;;) {
      const nanoseconds began = now();
      if ((began < due || owner.capture_.left_cuda) && owner.retire()) return nullptr;
      if (began < due) {
        sleep_for(std::min(due - began, 200 * millisecond));
        continue;
      }
      me->log.guarded([&] { owner.process_.write_reports_now(*me); });
      // Reports that take over half of the period are spread out, and none is made up for.
      const nanoseconds ended = now();
      due = std::max(due + owner.period_, ended + (ended - began));
      if (owner.retire()) return nullptr;
    }
  }

  /// It ends with the worker, so as not to keep a process alive.
  bool retire() {
    if (capture_.left_cuda) return true;
    if (worker_.is_running()) return false;
    started_ = false;
    return !worker_.is_running() || started_.exchange(true);
  }

  capture& capture_;
  const worker& worker_;
  life_cycle& process_;
  const nanoseconds period_;
  nanoseconds due_ = now() + period_;  ///< it outlasts a thread, of which there is one at a time
  std::atomic<bool> started_{false};
};

BUSYTIME_END_DETAIL
