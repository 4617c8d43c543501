// Writes the reports of BUSYTIME_REPORT: periodically, when an injection library asks, and at exit.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <optional>
#include <string>
#include <vector>

#include "../base/containers.hpp"
#include "report_files.hpp"

BUSYTIME_BEGIN_DETAIL

/// A page among the reports is given a timeline, although it can do without one.
inline bool keeps_timeline(const options& chosen) {
  bool kept = chosen.timeline;
  for (const std::string& target : report_targets(chosen.report)) kept |= shows_timeline(target);
  return kept;
}

class reporter {
 public:
  reporter(const report_reader& reports, const live_settings& settings)
      : reports_{reports}, settings_{settings} {}

  /// On one of the program's threads, as it reads the environment: at the start, when the list of
  /// reports changes, and in a forked child. Does nothing where reports come only at exit.
  void choose_files(bool forked) {
    if (settings_.has_report && !forked) own_.find_job();
    if (settings_.fixed.every_ms == 0 && !settings_.injected.is_on()) return;
    reports_.read_rank();
    const right_to_write mine{writing_};
    if (!mine) return;
    const bool is_new_process = std::exchange(chosen_in_, process_id()) != process_id();
    vector<report_file> old = files_.get(), chosen;
    for (const std::string& target : report_targets(settings_.report.get())) {
      if (is_stream(target) || find(chosen, target) != nullptr) continue;
      report_file& file = chosen.emplace_back(report_file{target, expand_path(target, forked)});
      file.path = absolute_path(file.path);
      if (report_file* same = find(old, target)) {
        file.interval = std::exchange(same->interval, 0);
        if (is_live_ && !is_new_process) file.path = same->path;
      } else if (file.is_metrics() || file.is_log()) {
        file.interval = reports_.open_interval(file.is_metrics());
      }
    }
    files_.set(chosen);
    for (const report_file& dropped : old) {
      if (dropped.interval != 0) reports_.close_interval(dropped.interval);
    }
  }

  /// While the program runs. Returns whether every file was written.
  bool write_now(thread_state& me) {
    const right_to_write mine{writing_};
    if (!mine || finished_) return false;
    bool written = true;
    std::optional<report> totals;
    for (const report_file& file : files_.get()) {
      is_live_ = true;
      written &= state().write(me, file, totals, false);
    }
    return written;
  }

  /// Nothing is written after this.
  void write_last(thread_state& me, report result, bool forked) {
    finished_ = true;
    const right_to_write mine{writing_};
    std::optional<report> totals = std::move(result);
    vector<report_file> files = files_.get();
    if (!is_live_ && settings_.fixed.every_ms == 0 && !is_own_thread()) files.clear();
    if (settings_.fixed.every_ms != 0 && files.empty()) {
      complain("BUSYTIME_EVERY_MS has no effect, as BUSYTIME_REPORT names no file");
    }
    std::vector<std::string> done;
    for (const std::string& target : report_targets(settings_.report.get())) {
      if (is_stream(target)) {
        std::FILE* stream = target == "stderr" ? stderr : stdout;
        check(output::print_report(*totals, settings_.fixed.text, stream));
      } else if (!mine) {
        check(output::cannot_write(target, "an earlier report is still being written"));
      } else if (std::find(done.begin(), done.end(), target) == done.end()) {
        done.push_back(target);
        const report_file* live = find(files, target);
        const report_file file = live ? *live : report_file{target, expand_path(target, forked)};
        if (!state().write(me, file, totals, true)) mark_failure();
      }
    }
  }

  /// The parent's state may have been in the middle of a change, so it is not even destroyed.
  void after_fork() {
    static_cast<void>(state_.release());
    own_.after_fork();
    writing_ = is_live_ = false;
  }

 private:
  /// Not a mutex: a fork must not wait for a slow disk, nor an exit for ever.
  class right_to_write {
   public:
    explicit right_to_write(std::atomic<bool>& taken) : taken_{taken} {
      const nanoseconds deadline = now() + 12 * second;  // a write to a pipe gives up after 10
      while (!(mine_ = !taken_.exchange(true)) && now() < deadline) sleep_for(millisecond);
    }
    right_to_write(const right_to_write&) = delete;
    right_to_write& operator=(const right_to_write&) = delete;
    ~right_to_write() {
      if (mine_) taken_ = false;
    }

    explicit operator bool() const { return mine_; }

   private:
    std::atomic<bool>& taken_;
    bool mine_ = false;
  };

  static report_file* find(vector<report_file>& files, const std::string& pattern) {
    for (report_file& each : files) {
      if (each.pattern == pattern) return &each;
    }
    return nullptr;
  }

  void mark_failure() const {
    const std::string& path = settings_.injected.failure_file;
    if (std::FILE* file = path.empty() ? nullptr : std::fopen(path.c_str(), "we"))
      std::fclose(file);
  }

  void check(const status& outcome) const {
    if (outcome) return;
    complain(outcome.error);
    mark_failure();
  }

  report_files& state() {
    if (!state_) state_ = make_owned<report_files>(reports_, settings_.fixed.text, own_);
    return *state_;
  }

  const report_reader& reports_;
  const live_settings& settings_;
  std::int64_t chosen_in_ = 0;  ///< a process
  locked<vector<report_file>> files_;
  own_files own_;
  owned<report_files> state_;  ///< guarded by `writing_`
  std::atomic<bool> writing_{false}, finished_{false};
  std::atomic<bool> is_live_{false};  ///< files have been written while the program ran
};

BUSYTIME_END_DETAIL
