// Writes the files of BUSYTIME_SLOW_CALLS. Each round of them gets a short-lived thread, so that a
// slow disk holds up neither the program nor the reading of CUPTI's buffers.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <string>

#include "../formats/write.hpp"
#include "queries/report_reader.hpp"

BUSYTIME_BEGIN_DETAIL

class slow_call_writer {
 public:
  /// `folder` is empty if no files are wanted.
  slow_call_writer(capture& watched, feed& feeder, const report_reader& reports,
                   const std::string& folder)
      : capture_{watched}, feed_{feeder}, reports_{reports}, folder_{absolute_path(folder)} {}

  [[nodiscard]] bool is_on() const { return !folder_.empty(); }

  /// Once the analysis exists.
  void start() const {
    if (is_on()) feed_.read([](analyzer& analysis) { analysis.find_slow_calls(); });
  }

  /// On the worker thread.
  void write_soon() {
    if (!is_on()) return;
    bool is_due = false;
    feed_.read([&](analyzer& analysis) { is_due = !analysis.slow_calls().empty(); });
    if (!is_due || is_writing_.exchange(true)) return;
    if (!start_thread(work, this, report_thread_name)) is_writing_ = false;
  }

  /// At exit, after the wait for the last work. Nothing is written after this.
  void write_last(thread_state& me) {
    if (!is_on() || is_finished_.exchange(true)) return;
    sleep_for(clock_slack + millisecond);  // the analysis stays that far behind
    feed_.pump(me);
    for (const nanoseconds deadline = now() + 2 * second; is_writing_.exchange(true);) {
      if (now() > deadline) return;
      sleep_for(millisecond);
    }
    write_all();
  }

  /// The calls that were found so far, and their files, are the parent's.
  void after_fork() {
    if (!is_on()) return;
    feed_.read([](analyzer& analysis) { analysis.slow_calls().clear(); });
    is_writing_ = false;
    written_ = 0;
    started_ = unix_time() / second;
  }

 private:
  static constexpr std::uint64_t most_files = 100;

  static void* work(void* self) {
    auto& owner = *static_cast<slow_call_writer*>(self);
    owner.capture_.log.guarded([&] { owner.write_all(); });
    owner.is_writing_ = false;
    return nullptr;
  }

  /// In containers, processes of different runs have the same id.
  [[nodiscard]] std::string path_of(std::uint64_t number) const {
    return concat({folder_, "/slow-", std::to_string(started_), "-", std::to_string(process_id()),
                   "-", std::to_string(number), ".json"});
  }

  void write_all() {
    vector<slow_call> calls;
    feed_.read([&](analyzer& analysis) { calls.swap(analysis.slow_calls()); });
    for (slow_call& call : calls) {
      report result = reports_.report_of(std::move(call.draft));
      explain_slow_call(call, result);
      make_folders();
      const status outcome = output::write_report(result, path_of(written_ + 1), {});
      if (!outcome) {
        if (is_first(has_complained_)) complain(outcome.error);
      } else if (++written_ > most_files) {
        ::unlink(path_of(written_ - most_files).c_str());
      }
    }
  }

  /// A failure shows when the file is written.
  void make_folders() const {
    for (std::size_t end = 0; end != std::string::npos;) {
      end = folder_.find('/', end + 1);
      ::mkdir(folder_.substr(0, end).c_str(), 0777);
    }
  }

  capture& capture_;
  feed& feed_;
  const report_reader& reports_;
  const std::string folder_;
  std::int64_t started_ = unix_time() / second;
  std::uint64_t written_ = 0;  ///< guarded by `is_writing_`
  std::atomic<bool> is_writing_{false}, is_finished_{false}, has_complained_{false};
};

BUSYTIME_END_DETAIL
