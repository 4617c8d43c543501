// Puts capture and analysis together, with a worker thread between them. There is one engine per
// process, and it is never destroyed: scopes may run in any static destructor.
#pragma once

#include <algorithm>
#include <atomic>
#include <string>

#include "life_cycle.hpp"
#include "queries/ticket_reader.hpp"
#include "report_timer.hpp"
#include "settings.hpp"
#include "worker.hpp"

BUSYTIME_BEGIN_DETAIL

class engine final : capture_listener {
 public:
  /// Set before `start`, as the exit handlers need it.
  static inline engine* instance = nullptr;

  engine(const options& chosen, const cuda_libraries& loaded)
      : settings{chosen}, watched{*this, loaded, settings.fixed} {}

  /// `untraced` is why CUPTI is not to be used, or empty. With `may_defer`, CUPTI is left alone
  /// until `on_cuda_init`.
  void start(const std::string& untraced, bool inside_cuinit, bool may_defer) {
    const options& chosen = settings.fixed;
    const nanoseconds began = now();
    watched.start(untraced, inside_cuinit, may_defer);
    const bool traced = watched.state.expects_records();
    feed_.open({began, traced, traced && chosen.api, traced && chosen.unified_memory,
                keeps_timeline(chosen), settings.injected.is_on(), is_python(), chosen.counters,
                chosen.energy, chosen.host, chosen.memory},
               chosen.record);
    slow_calls.start();
    connect_nvtx();
    process.choose_report_files();
    std::atexit([] { instance->process.leave_cuda(); });
    on_fork([] { instance->process.before_fork(); }, [] { mutex::after_fork(false); },
            [] {
              instance->timer_.after_fork();
              instance->process.become_child();
            });
    started_ = true;
    thread_state* me = watched.threads.current();
    if (me == nullptr) return;
    watched.trace.follow_plan(*me, session::long_wait);
    if (traced && watched.driver.is_initialized()) watched.trace.begin(*me);
    run_deferred_work(*me);
  }

  /// Inside cuInit, where there is no context yet.
  void on_cuda_init() {
    thread_state* me = watched.threads.current();
    if (me != nullptr && watched.events.init_error == cu::success) watched.trace.on_cuda_init(*me);
  }

  void set_paused(thread_state& me, bool paused) {
    watched.trace.plan.paused_by_program = paused;
    watched.trace.follow_plan(me);
    thread.wake();
  }

  live_settings settings;
  capture watched;

 private:
  feed feed_{watched};
  waiter wait_{watched, feed_, settings};

 public:
  ticket_reader tickets{watched, feed_, wait_};
  report_reader reports{watched, feed_, wait_, settings.fixed};
  slow_call_writer slow_calls{watched, feed_, reports, settings.fixed.slow_calls};
  worker thread{watched, feed_, slow_calls};
  life_cycle process{watched, feed_, settings, wait_, reports, thread, slow_calls};

 private:
  void on_backlog(bool urgent) noexcept override {
    const errno_guard keep;
    thread.wake();
    if (urgent) watched.log.guarded([this] { feed_.pump_notes(); });
  }

  void run_deferred_work(thread_state& me) noexcept override {
    if (!started_) return;
    me.has_deferred_work = false;
    const errno_guard keep;
    watched.log.guarded([&] {
      process.on_activity();
      thread.start();
      timer_.start();
    });
    watched.cupti.flushes.after_ticket(me);
  }

  void before_scope(thread_state& me) noexcept override {
    me.has_work_before_scope = false;
    const errno_guard keep;
    watched.log.guarded([&] { watched.trace.before_scope(me); });
  }

  void read_all_records(thread_state& me) override {
    watched.cupti.activity.flush(me, flush_need::needed);
    feed_.pump(me);
  }

  bool on_launch_context(thread_state& me) noexcept override {
    const errno_guard keep;
    bool waited = false;
    watched.log.guarded([&] { waited = watched.samplers.before_launch(me); });
    return waited;
  }

  /// Exit handlers run in reverse order, so these run before those of the parts of CUDA that have
  /// been initialised.
  void on_cuda_initialized(bool first_work) noexcept override {
    if (first_work) {
      std::atexit([] { instance->process.before_exit(); });
    } else {
      std::atexit([] { instance->process.leave_cuda(); });
    }
  }

  void on_window_event(thread_state& me, window_event event) noexcept override {
    const errno_guard keep;
    if (!watched.trace.plan.window.on_event(event)) return;
    watched.log.guarded([&] { watched.trace.follow_plan(me); });
  }

  void on_plan_followed(thread_state& me, bool is_first_opening) override {
    if (!watched.state.is_paused()) watched.samplers.wake_from_rest();
    if (is_first_opening) watched.reset(me);
  }

  /// Our ranges go out only when the listener is not ourselves.
  void connect_nvtx() {
    const std::string injection = injected_library("NVTX_INJECTION64_PATH");
    if (!injection.empty() && injection == settings.injected.library) return;
    if (settings.fixed.import_nvtx) {
      if (!injection.empty() && injection != nvtx_importer::library_name) {
        watched.log.warn("NVTX ranges are not imported: NVTX_INJECTION64_PATH names " + injection);
      } else if (nvtx_importer::advertise()) {
        return;
      } else {
        watched.log.warn("NVTX ranges are not imported: no listener could be loaded from /proc");
      }
    }
    watched.scopes.nvtx.open();
  }

  report_timer timer_{watched, thread, process, settings.fixed.every_ms};
  std::atomic<bool> started_{false};
};

BUSYTIME_END_DETAIL
