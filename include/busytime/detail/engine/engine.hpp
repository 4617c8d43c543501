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

class engine final : capture_host {
 public:
  /// Set before `start`, as the exit handlers need it.
  static inline engine* instance = nullptr;

  engine(const options& chosen, const cuda_libraries& loaded)
      : settings{chosen}, source{*this, loaded} {}

  /// `untraced` is why CUPTI is not to be used, or empty. With `may_defer`, CUPTI is left alone
  /// until `on_cuda_init`.
  void start(std::string untraced, bool inside_cuinit, bool may_defer) {
    const options& chosen = settings.fixed;
    source.events.usable = source.driver.version != 0;
    const nanoseconds began = now();
    source.samplers.choose(chosen);
    if (chosen.memory && untraced.empty()) {
      source.cupti.calls.memory.switch_on(source.defined, source.log, is_late(inside_cuinit));
    }
    source.scopes.window_range = window_.setting.range;
    if (untraced.empty() && may_defer && !source.driver.is_initialized()) {
      source.cupti.defer();
      awaits_cuda_ = true;
    } else if (untraced.empty()) {
      untraced = source.cupti.subscribe(chosen, is_late(inside_cuinit));
    }
    const bool traced = untraced.empty();
    if (!traced) source.cupti.trouble.set(untraced);
    feed_.open({began, traced, traced && chosen.api, traced && chosen.unified_memory,
                keeps_timeline(chosen), settings.injected.is_on(), is_python(), chosen.counters,
                chosen.energy, chosen.host, chosen.memory},
               chosen.record);
    connect_nvtx();
    process.choose_report_files();
    std::atexit([] { instance->process.leave_cuda(); });
    on_fork([] { instance->process.before_fork(); }, [] { mutex::after_fork(false); },
            [] {
              instance->timer_.after_fork();
              instance->process.become_child();
            });
    started_ = true;
    thread_state* me = source.threads.current();
    if (me == nullptr) return;
    thread.follow_window(*me);
    if (traced && source.driver.is_initialized()) source.cupti.begin(*me);
    run_deferred_work(*me);
  }

  /// Inside cuInit, where there is no context yet.
  void on_cuda_init() {
    thread_state* me = source.threads.current();
    if (me == nullptr || source.events.init_error != cu::success) return;
    // Meanwhile, other threads must not take CUPTI for absent.
    if (!awaits_cuda_.exchange(false)) return;
    source.log.guarded([&] { source.cupti.subscribe_if_deferred(*me, settings.fixed, false); });
    awaits_cuda_ = true;
  }

  /// `on_cuda_init` may have failed, or never have been called.
  void check_deferred_start(thread_state& me) {
    if (!awaits_cuda_.load(std::memory_order_relaxed) || source.left_cuda) return;
    const errno_guard keep;
    if (source.events.init_error == cu::success && !source.driver.is_initialized()) return;
    if (!awaits_cuda_) return;
    source.cupti.refuse_if_absent(
        me, "CUPTI did not start with CUDA: CUDA_INJECTION64_PATH was changed, or memory ran out");
    awaits_cuda_ = false;
  }

  /// Makes the thread's next launch start a new buffer, so that the ticket's records need not wait
  /// for later work.
  void on_ticket(thread_state& me, std::uint64_t ticket) const {
    if (me.polls_until != 0 && now() < me.polls_until) return;
    me.polls_until = 0;
    me.ticket_to_flush = ticket;
    me.flushes_at_ticket = source.cupti.activity.flushes;
    me.has_deferred_work = true;
  }

  live_settings settings;
  capture source;

 private:
  feed feed_{source};
  measuring_window window_{settings.fixed.window};
  waiter wait_{source, feed_, settings};

 public:
  ticket_reader tickets{source, feed_, wait_};
  report_reader reports{source, feed_, wait_, settings.fixed, window_};
  worker thread{source, feed_, window_, settings.fixed.sample};
  life_cycle process{source, feed_, settings, wait_, reports, thread};

 private:
  /// Inside cuInit, the driver can't be asked about contexts, and has none.
  [[nodiscard]] bool is_late(bool inside_cuinit) const {
    return !inside_cuinit && source.driver.has_context();
  }

  void on_backlog(bool urgent) noexcept override {
    const errno_guard keep;
    thread.wake();
    if (urgent) source.log.guarded([this] { feed_.pump_notes(); });
  }

  void run_deferred_work(thread_state& me) noexcept override {
    if (!started_) return;
    me.has_deferred_work = false;
    const errno_guard keep;
    source.log.guarded([&] {
      process.on_activity();
      thread.start();
      timer_.start();
      if (std::exchange(me.may_finalize, false) && me.inside == inside_call::no) finalize(me);
    });
    if (std::exchange(me.ticket_to_flush, 0) == 0 ||
        me.flushes_at_ticket != source.cupti.activity.flushes)
      return;
    flush_within(me, flush_need::needed, me.ticket_flush_budget, millisecond, 64);
  }

  void finalize(thread_state& me) {
    if (!source.cupti.activity.buffers.are_all_back()) return;
    feed_.pump(me);
    source.cupti.finalize(me);
  }

  void restart_cupti(thread_state& me) noexcept override {
    me.restarts_at_scope = false;
    const errno_guard keep;
    source.log.guarded([&] { source.cupti.restart_for_guard(me); });
  }

  void read_all_records(thread_state& me) override {
    source.cupti.activity.flush(me, flush_need::needed);
    feed_.pump(me);
  }

  bool on_launch_context(thread_state& me) noexcept override {
    const errno_guard keep;
    bool waited = false;
    source.log.guarded([&] { waited = source.samplers.before_launch(me); });
    return waited;
  }

  /// A kernel's fault takes the times of all work that CUPTI has not looked at yet with it, and a
  /// thread that is about to wait has the time to spare.
  void before_wait(thread_state& me) noexcept override {
    flush_within(me, flush_need::spare, me.wait_flush_budget, 20 * millisecond, 16);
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
    if (window_.on_event(event)) source.log.guarded([&] { thread.follow_window(me); });
  }

  /// A flush can take 0.4 ms, so a thread may have a `burst` of them and then one per `period`.
  void flush_within(thread_state& me, flush_need need, nanoseconds& budget, nanoseconds period,
                    int burst) {
    if (me.buffers_in_use.load(std::memory_order_relaxed) == 0) return;
    const nanoseconds time = now();
    if (budget > time + burst * period) return;
    budget = std::max(budget, time) + period;
    source.log.guarded([&] { source.cupti.activity.flush(me, need); });
  }

  /// Our ranges go out only when the listener is not ourselves.
  void connect_nvtx() {
    const std::string injection = injected_library("NVTX_INJECTION64_PATH");
    if (!injection.empty() && injection == settings.injected.library) return;
    if (settings.fixed.import_nvtx) {
      if (!injection.empty() && injection != nvtx_importer::library_name) {
        source.log.warn("NVTX ranges are not imported: NVTX_INJECTION64_PATH names " + injection);
      } else if (nvtx_importer::advertise()) {
        return;
      } else {
        source.log.warn("NVTX ranges are not imported: no listener could be loaded from /proc");
      }
    }
    source.scopes.nvtx.open();
  }

  report_timer timer_{source, thread, process, settings.fixed.every_ms};
  std::atomic<bool> started_{false}, awaits_cuda_{false};
};

BUSYTIME_END_DETAIL
