// What the engine does when its process forks or exits.
#pragma once

#include <algorithm>
#include <atomic>

#include "../os/immediate_exit.hpp"
#include "queries/report_reader.hpp"
#include "reporter.hpp"
#include "worker.hpp"

BUSYTIME_BEGIN_DETAIL

class life_cycle {
 public:
  life_cycle(capture& watched, feed& feeder, live_settings& settings, const waiter& wait,
             const report_reader& reports, worker& thread, slow_call_writer& slow_calls)
      : capture_{watched},
        feed_{feeder},
        settings_{settings},
        wait_{wait},
        reports_{reports},
        worker_{thread},
        slow_calls_{slow_calls},
        reporter_{reports, settings} {}

  /// At the start, and when the list of reports has changed.
  void choose_report_files() {
    reporter_.choose_files(forked_);
    // An injection library sees to `_exit` itself.
    if (!settings_.has_report || settings_.injected.is_on() ||
        watcher_of_exit.exchange(this) != nullptr)
      return;
    detail::before_immediate_exit([] { watcher_of_exit.load()->on_immediate_exit(); });
  }

  /// A forked child reports only if it opens a scope or launches something itself.
  void on_activity() {
    if (!active_.exchange(true) && forked_) choose_report_files();
  }

  void on_asked_to_start() { asked_to_start_ = true; }

  /// Takes what is finished while all of CUDA is still there. Only a report is worth waiting for.
  void before_exit() {
    constexpr double longest_ms = 2000;
    thread_state* me = capture_.threads.current();
    if (me == nullptr || capture_.left_cuda || is_interrupted(*me)) return;
    capture_.log.guarded([&] {
      worker_.stop();
      const bool waits =
          wants_exit_report() || slow_calls_.is_on() || !settings_.fixed.record.empty();
      wait_.for_all_work(*me, waits ? std::min(settings_.timeout_ms.load(), longest_ms) : 0);
      if (waits) settings_.timeout_ms = std::min(settings_.timeout_ms.load(), longest_ms / 10);
      slow_calls_.write_last(*me);
      if (!capture_.samplers.stop()) {
        capture_.log.warn("a sampler's thread was still busy when the process exited");
      }
    });
  }

  void leave_cuda() {
    before_exit();
    thread_state* me = capture_.threads.current();
    if (capture_.left_cuda.exchange(true)) return;
    capture_.log.guarded([&] {
      if (me == nullptr || is_interrupted(*me)) return;
      if (!wants_exit_report() && settings_.fixed.record.empty()) return;
      if (!settings_.fixed.record.empty()) capture_.look_up_lines(never);
      capture_.cupti.activity.flush(*me, flush_need::forced);
      feed_.pump(*me);
      feed_.end_recording(reports_.losses());
    });
    capture_.events.usable = false;
    capture_.log.guarded([this] {
      static_cast<void>(capture_.neighbours.lookers.shut());
      capture_.events.stop_reading();
      capture_.trace.end_for_exit();
    });
  }

  /// At the very end of the process, after the program's static destructors.
  void write_final_reports(thread_state& me) {
    const thread_state* first = nullptr;
    if (final_writer_.compare_exchange_strong(first, &me)) {
      capture_.log.guarded([&] { write_as_first(me); });
      final_written_ = true;
    } else if (first != &me && !is_interrupted(me)) {
      // This thread is about to end the process.
      const nanoseconds limit = now() + 10 * second;
      while (!final_written_ && now() < limit) sleep_for(millisecond);
    }
  }

  /// While the program runs. Returns whether every file that is owed was written.
  bool write_reports_now(thread_state& me) {
    if (!wants_exit_report() || (is_bystander() && !has_own_scopes(reports_.read(me, 0)))) {
      return true;
    }
    return reporter_.write_now(me);
  }

  /// Before `_exit`, which skips the exit handlers. Returns whether the process owes no report now.
  bool before_immediate_exit(thread_state& me) {
    if (is_interrupted(me) || !(capture_.callbacks.saw_work || is_child(settings_.injected)))
      return false;
    write_final_reports(me);
    return true;
  }

  void before_fork() {
    had_cuda_ = capture_.state.stage() > trace_stage::subscribed ||
                (!capture_.left_cuda && capture_.driver.is_initialized());
    mutex::before_fork();
  }

  /// A child starts with empty totals, and with a worker only once it opens a scope or launches.
  void become_child() {
    mutex::after_fork(true);
    forked_ = true;
    process_ = process_id();
    final_written_ = final_writer_ != nullptr;
    active_ = asked_to_start_ = false;
    capture_.callbacks.saw_work = false;
    worker_.after_fork();
    capture_.samplers.after_fork();
    if (capture_.callbacks.lines) capture_.callbacks.lines->after_fork();
    capture_.neighbours.lookers.after_fork();
    capture_.events.after_fork();
    capture_.cupti.activity.after_fork();
    feed_.after_fork();
    reporter_.after_fork();
    slow_calls_.after_fork();
    thread_state* me = capture_.threads.current();
    if (me == nullptr) return;
    me->has_deferred_work = true;
    capture_.threads.end_others(*me);
    capture_.reset(*me, reset_note::forked);
    capture_.log.guarded([&] { capture_.trace.end_after_fork(*me); });
    if (!had_cuda_) return;
    capture_.events.usable = false;
    capture_.events.stop_reading();
  }

 private:
  static inline std::atomic<life_cycle*> watcher_of_exit{nullptr};

  /// The child of a vfork comes here with its parent's memory, and must change nothing.
  void on_immediate_exit() {
    if (process_id() != process_ || !wants_exit_report()) return;
    if (thread_state* me = capture_.threads.current()) write_final_reports(*me);
  }

  void write_as_first(thread_state& me) {
    if (is_interrupted(me)) {
      if (settings_.has_report) complain("no report: a signal handler's exit interrupted it");
      return;
    }
    if (!wants_exit_report()) return;
    const bool bystander = is_bystander();
    leave_cuda();
    report result = reports_.read(me, 0);
    if (bystander && !has_own_scopes(result)) return;
    reporter_.write_last(me, std::move(result), forked_);
  }

  /// Many programs call `exit` on Ctrl-C. A thread that is inside busytime then would wait for
  /// itself.
  static bool is_interrupted(const thread_state& me) {
    return lock::held_by_thread > 0 || me.in_own_call;
  }

  /// One of several processes, and without GPU work. Without CUPTI, all that is known is whether
  /// the process has initialised CUDA.
  [[nodiscard]] bool is_bystander() const {
    const bool has_company =
        is_child(settings_.injected) || ::access(settings_.injected.child_file.c_str(), F_OK) == 0;
    return has_company && !capture_.callbacks.saw_work &&
           !(asked_to_start_ && !capture_.why_untraced().empty());
  }

  /// Imported ranges have no place in the source.
  static bool has_own_scopes(const report& result) {
    return std::any_of(result.scopes.begin(), result.scopes.end(),
                       [](const scope_row& row) { return !row.file.empty(); });
  }

  [[nodiscard]] bool wants_exit_report() const {
    return settings_.has_report && (active_ || (asked_to_start_ && settings_.injected.is_on()));
  }

  capture& capture_;
  feed& feed_;
  live_settings& settings_;
  const waiter& wait_;
  const report_reader& reports_;
  worker& worker_;
  slow_call_writer& slow_calls_;
  reporter reporter_;
  std::atomic<bool> active_{false}, final_written_{false}, had_cuda_{false}, asked_to_start_{false};
  std::atomic<const thread_state*> final_writer_{nullptr};
  std::int64_t process_ = process_id();
  bool forked_ = false;
};

BUSYTIME_END_DETAIL
