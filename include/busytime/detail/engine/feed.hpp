// Carries what capture has gathered to the analysis, and to a recording.
#pragma once

#include <atomic>
#include <cstdio>
#include <memory>
#include <mutex>
#include <string>

#include "../analysis/analyzer.hpp"
#include "../capture/cupti/tracer.hpp"
#include "../records/recording_writer.hpp"

BUSYTIME_BEGIN_DETAIL

/// Two locks, taken in this order: `delivery` is held while CUPTI's buffers are read, and
/// `analysis` is never held across a CUDA or CUPTI call, so a callback may take it.
class feed {
 public:
  feed(thread_registry& threads, tracer& cupti, definitions& out)
      : threads_{threads}, cupti_{cupti}, out_{out} {}

  void open(const run_record& run, const std::string& recording) {
    const lock held{analysis};
    analyzer_ = std::make_unique<analyzer>(run);
    if (recording.empty()) return;
    recording_ = std::fopen(recording.c_str(), "we");
    if (recording_ == nullptr) return recording_failed(recording);
    std::string lines;
    record_run(lines, run);
    std::fputs(lines.c_str(), recording_);
    std::fflush(recording_);
  }

  /// Analyses everything that has come. Returns whether there was anything.
  bool pump(thread_state& me, bool hurry = false) {
    const lock delivering{delivery};
    records_.clear();
    cupti_.deliver(me, records_);
    const lock held{analysis};
    return take(records_, hurry);
  }

  /// Analyses the notes alone.
  void pump_notes() {
    const lock held{analysis};
    notes_.clear();
    take(notes_, false);
  }

  /// Calls `reader` with the analyzer. False, without a call, if that has run out of memory.
  template <class Reader>
  bool read(Reader reader) {
    const lock held{analysis};
    if (!analyzer_ || taking_) return false;
    reader(*analyzer_);
    return true;
  }

  /// The parent goes on writing the file.
  void after_fork() { recording_ = nullptr; }

  std::mutex delivery, analysis;

 private:
  bool take(batch& input, bool hurry) {
    // If memory ran out in the middle of a batch, the analyzer's state can't be trusted.
    const bool trusted = analyzer_ && !std::exchange(taking_, true);
    input.now = threads_.drain(input.notes);
    out_.move_into(input);
    if (!trusted) return false;
    analyzer_->take(input, hurry);
    taking_ = false;
    if (recording_ != nullptr) {
      std::string lines;
      record_batch(lines, input);
      std::fputs(lines.c_str(), recording_);
      std::fflush(recording_);
      if (std::ferror(recording_) != 0) recording_failed("the recording");
    }
    return !input.notes.empty() || !input.operations.empty() || !input.holds.empty();
  }

  void recording_failed(const std::string& what) {
    const std::string message = "can't write " + printable(what) + ": " + std::strerror(errno);
    out_.warn(message);
    std::fprintf(stderr, "busytime: %s\n", message.c_str());
    if (recording_ != nullptr) std::fclose(std::exchange(recording_, nullptr));
  }

  thread_registry& threads_;
  tracer& cupti_;
  definitions& out_;
  std::unique_ptr<analyzer> analyzer_;
  batch records_, notes_;
  bool taking_ = false;
  std::FILE* recording_ = nullptr;
};

BUSYTIME_END_DETAIL
