// Writes the recording that BUSYTIME_RECORD asks for.
#pragma once

#include <algorithm>
#include <atomic>
#include <string>

#include "../base/unicode.hpp"
#include "../capture/diagnostics.hpp"
#include "../os/growing_file.hpp"
#include "../records/recording_writer.hpp"
#include "own_files.hpp"

BUSYTIME_BEGIN_DETAIL

class recorder {
 public:
  explicit recorder(diagnostics& log) : log_{log} {}

  /// A child process that has inherited the variable gets a file of its own.
  void open(const std::string& pattern, const run_record& run) {
    path_ = expand_path(pattern, false);
    const bool is_free = claim_.take(path_, std::min(loaded_at, job_start("BUSYTIME_RECORD")));
    std::string why = is_free ? file_.open(path_) : growing_file::in_use;
    if (why == growing_file::in_use) {
      const std::string taken = std::exchange(path_, expand_path(pattern, true));
      complain(printable(
          concat({"another process is writing ", taken, ", so this one records to ", path_})));
      why = file_.open(path_);
    }
    on_ = true;
    if (!why.empty()) return fail(why);
    std::string text;
    record_run(text, run);
    if (why = file_.append(text); !why.empty()) fail(why);
  }

  /// Batches are to be added in the order in which they were analysed.
  void add(const batch& input) {
    if (!on_) return;
    const lock held{mutex_};
    record_batch(unwritten_, input);
  }

  void add_exit(const loss_set& losses) {
    if (!on_) return;
    const lock held{mutex_};
    record_exit(unwritten_, losses);
  }

  /// One thread at a time, and not under the analysis's lock: a write may take long.
  void write() {
    if (!on_) return;
    std::string text;
    {
      const lock held{mutex_};
      text.swap(unwritten_);
    }
    if (const std::string why = file_.append(text); !why.empty()) fail(why);
  }

  /// The parent goes on writing the file.
  void after_fork() {
    claim_.release();
    if (on_.exchange(false)) file_.close();
  }

 private:
  void fail(const std::string& why) {
    on_ = false;
    const std::string message = concat({"can't write the recording ", printable(path_), ": ", why});
    log_.warn(message);
    complain(message);
  }

  diagnostics& log_;
  std::string path_;
  file_claim claim_;
  growing_file file_;
  std::atomic<bool> on_{false};
  mutex mutex_{lock_rank::leaf};
  std::string unwritten_;
};

BUSYTIME_END_DETAIL
