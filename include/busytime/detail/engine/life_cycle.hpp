// What the engine does when its process forks or exits.
#pragma once

#include <algorithm>
#include <atomic>

#include "exit_report.hpp"
#include "parts.hpp"
#include "reader.hpp"
#include "worker.hpp"

BUSYTIME_BEGIN_DETAIL

class life_cycle {
 public:
  life_cycle(engine_parts& parts, reader& results, worker& thread)
      : parts_{parts}, reader_{results}, worker_{thread} {}

  /// A forked child reports only if it opens a scope or launches something itself.
  void process_is_active() { reports_ = true; }

  /// Takes what is finished while all of CUDA is still there. Only a report is worth waiting for.
  void before_exit() {
    constexpr double longest_ms = 2000;
    worker_.stop();
    thread_state* me = parts_.threads.current();
    if (me == nullptr || parts_.left_cuda || is_interrupted(*me)) return;
    const bool waits = wants_exit_report() || !parts_.settings.record.empty();
    guarded(parts_.host, [&] {
      reader_.settle(*me, waits ? std::min(parts_.timeout_ms.load(), longest_ms) : 0);
    });
    if (waits) parts_.timeout_ms = std::min(parts_.timeout_ms.load(), longest_ms / 10);
  }

  void leave_cuda() {
    before_exit();
    thread_state* me = parts_.threads.current();
    if (me == nullptr || parts_.left_cuda.exchange(true)) return;
    guarded(parts_.host, [&] {
      if (!is_interrupted(*me) && wants_exit_report()) {
        parts_.cupti.flush(*me, true);
        parts_.feeder.pump(*me);
      }
    });
    parts_.events.usable = false;
    parts_.events.readers.shut();
    parts_.cupti.abandon();
  }

  /// At the very end of the process, after the program's static destructors.
  void write_final_reports() {
    thread_state* me = parts_.threads.current();
    if (me == nullptr || reported_.exchange(true)) return;
    if (is_interrupted(*me)) {
      if (!parts_.settings.report.empty())
        complain("no report: a signal handler's exit interrupted it");
      return;
    }
    if (!wants_exit_report()) return;
    leave_cuda();
    write_exit_reports(reader_.read_report(*me, 0), parts_.settings.report, forked_);
  }

  void hold_for_fork(bool hold) {
    if (hold)
      had_cuda_ = parts_.cupti.current_stage() > tracer::stage::subscribed ||
                  (!parts_.left_cuda && parts_.driver.is_initialized());
    for (std::mutex* mutex :
         {&parts_.feeder.delivery, &parts_.feeder.analysis, &parts_.threads.mutex,
          &parts_.scopes.sites.mutex, &parts_.importer.mutex, &parts_.cupti.buffers.mutex,
          &parts_.out.mutex}) {
      hold ? mutex->lock() : mutex->unlock();
    }
  }

  /// A child starts with empty totals, and with a worker only once it opens a scope or launches.
  void become_child() {
    hold_for_fork(false);
    forked_ = true;
    reports_ = false;
    worker_.after_fork();
    parts_.events.readers.after_fork();
    parts_.cupti.after_fork();
    parts_.feeder.after_fork();
    thread_state* me = parts_.threads.current();
    if (me == nullptr) return;
    me->has_errand = true;
    parts_.threads.end_others(*me);
    parts_.reset(*me);
    // CUPTI's own thread is gone, and a flush would wait for it for ever.
    guarded(parts_.host, [&] { parts_.cupti.end(*me, "CUPTI does not survive a fork"); });
    if (!had_cuda_) return;
    parts_.events.usable = false;
    parts_.events.readers.shut();
  }

 private:
  /// Many programs call `exit` on Ctrl-C. A thread that is inside busytime then would wait for
  /// itself.
  static bool is_interrupted(const thread_state& me) {
    return lock::held_by_thread > 0 || me.in_own_call;
  }

  bool wants_exit_report() {
    const lock held{parts_.out.mutex};
    return !parts_.settings.report.empty() && reports_;
  }

  engine_parts& parts_;
  reader& reader_;
  worker& worker_;
  std::atomic<bool> reports_{false}, reported_{false}, had_cuda_{false};
  bool forked_ = false;
};

BUSYTIME_END_DETAIL
