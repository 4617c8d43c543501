// Puts capture and analysis together, with a worker thread between them. There is one engine in a
// process, and it is never destroyed: scopes may run in any static destructor.
#pragma once

#include <algorithm>
#include <atomic>
#include <string>

#include "life_cycle.hpp"
#include "parts.hpp"
#include "reader.hpp"
#include "settings.hpp"
#include "worker.hpp"

BUSYTIME_BEGIN_DETAIL

class engine final : public capture_host, public engine_parts {
 public:
  /// Set before `start`, as CUPTI's callbacks and the exit handlers need it.
  static inline engine* instance = nullptr;

  engine() : engine_parts{static_cast<capture_host&>(*this)} {}

  void start(const options& chosen) {
    settings = chosen;
    timeout_ms = chosen.timeout.count();
    untraced = driver.load();
    events.usable = untraced.empty();
    const nanoseconds began = now();
    if (untraced.empty()) {
      untraced = chosen.mode == mode::events ? "CUPTI was not asked for (BUSYTIME=events)"
                                             : cupti.subscribe(chosen);
    }
    const bool traced = untraced.empty();
    feeder.open(
        {began, traced, traced && chosen.api, traced && chosen.unified_memory, chosen.timeline},
        chosen.record.empty() ? "" : expand_path(chosen.record, false));
    connect_nvtx();
    std::atexit([] { instance->process.leave_cuda(); });
    on_fork([] { instance->process.hold_for_fork(true); },
            [] { instance->process.hold_for_fork(false); },
            [] { instance->process.become_child(); });
    started_ = true;
    thread_state* me = threads.current();
    if (me == nullptr) return;
    if (traced && driver.is_initialized()) cupti.begin(*me);
    run_errand(*me);
  }

  void change(const options& chosen) {
    const lock held{out.mutex};
    if (!chosen.report.empty()) settings.report = chosen.report;
    timeout_ms = chosen.timeout.count();
  }

  /// Makes the thread's next launch start a new buffer, so that the ticket's records need not wait
  /// for later work.
  void ticket_made(thread_state& me, std::uint64_t ticket) const {
    me.unsealed_ticket = ticket;
    me.flushes_at_ticket = cupti.flushes;
    me.has_errand = true;
  }

  void take_notes(bool urgent) noexcept override {
    const errno_guard keep;
    thread.wake();
    if (urgent) guarded(*this, [this] { feeder.pump_notes(); });
  }

  void run_errand(thread_state& me) noexcept override {
    if (!started_) return;
    me.has_errand = false;
    const errno_guard keep;
    process.process_is_active();
    guarded(*this, [this] { thread.start(); });
    if (std::exchange(me.unsealed_ticket, 0) == 0 || me.flushes_at_ticket != cupti.flushes) return;
    flush_within(me, me.seal_allowance, millisecond, 64);
  }

  /// A kernel's fault takes the times of all work that CUPTI has not looked at yet with it, and a
  /// thread that is about to wait has the time to spare.
  void before_wait(thread_state& me) noexcept override {
    flush_within(me, me.wait_allowance, 20 * millisecond, 16);
  }

  /// Exit handlers run in reverse order, so these run before those of the parts of CUDA that are
  /// up.
  void cuda_came_up(bool first_work) noexcept override {
    if (first_work) {
      std::atexit([] { instance->process.before_exit(); });
    } else {
      std::atexit([] { instance->process.leave_cuda(); });
    }
  }

  void out_of_memory() noexcept override { short_of_memory = true; }

  reader results{*this};
  worker thread{*this};
  life_cycle process{*this, results, thread};

 private:
  /// A flush takes up to 50 us, so a thread may have a `burst` of them and then one a `period`.
  void flush_within(thread_state& me, nanoseconds& allowance, nanoseconds period, int burst) {
    if (me.loans.load(std::memory_order_relaxed) == 0) return;
    const nanoseconds time = now();
    if (allowance > time + burst * period) return;
    allowance = std::max(allowance, time) + period;
    guarded(*this, [&] { cupti.flush(me); });
  }

  /// Our ranges go out only when the listener is not ourselves.
  void connect_nvtx() {
    const std::string injection = environment("NVTX_INJECTION64_PATH");
    if (!injection.empty() && injection == environment("BUSYTIME_RUN_LIBRARY")) return;
    if (settings.import_nvtx) {
      if (!injection.empty() && injection != nvtx_importer::library_name) {
        out.warn("NVTX ranges are not imported: NVTX_INJECTION64_PATH names " + injection);
      } else if (nvtx_importer::advertise()) {
        return;
      } else {
        out.warn("NVTX ranges are not imported: no listener could be loaded from /proc/self/fd");
      }
    }
    scopes.nvtx.open();
  }

  std::atomic<bool> started_{false};
};

BUSYTIME_END_DETAIL
