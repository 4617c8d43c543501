// Carries what capture has gathered to the analysis, and to a recording.
#pragma once

#include <string>

#include "../analysis/analyzer.hpp"
#include "../base/containers.hpp"
#include "../capture/capture.hpp"
#include "drift_correction.hpp"
#include "recorder.hpp"

BUSYTIME_BEGIN_DETAIL

class feed {
 public:
  explicit feed(capture& watched) : capture_{watched}, recorder_{watched.log} {}

  /// `recording` is a path with %p and the like, or empty.
  void open(const run_record& run, const std::string& recording) {
    if (!recording.empty()) recorder_.open(recording, run);
    const lock held{analysis_};
    analyzer_ = make_owned<analyzer>(run, capture_.trace.plan.has_turns());
  }

  /// Analyses everything that has come. Returns whether there was anything.
  bool pump(thread_state& me, bool hurry = false) {
    activity_reader& activity = capture_.cupti.activity;
    const lock delivering{delivery_};
    if (capture_.samplers.any()) capture_.samplers.follow_trace(capture_.why_untraced(), hurry);
    bool any = false;
    for (std::size_t parts = activity.buffers.readings_due(); parts > 0; --parts) {
      records_.clear();
      const nanoseconds drift = activity.deliver(me, records_);
      {
        const lock held{analysis_};
        drift_ = drift;
        any |= analyse(records_, hurry);
      }
      capture_.samplers.follow_work(records_);
      capture_.neighbours.follow_work(records_);
      recorder_.write();
    }
    return any;
  }

  /// Analyses the notes alone. A callback may do this.
  void pump_notes() {
    const lock held{analysis_};
    notes_.clear();
    analyse(notes_, false);
  }

  /// Calls `reader` with the analyzer. False, without a call, if an exception has broken that.
  template <class Reader>
  bool read(Reader reader) {
    const lock held{analysis_};
    if (analysing_) capture_.log.analysis_stopped();
    if (!analyzer_ || analysing_) return false;
    reader(*analyzer_);
    return true;
  }

  /// Whether `read` would have to wait.
  bool is_busy() { return !lock{analysis_, std::try_to_lock}; }

  /// The launches from before `time` whose records have not come.
  std::uint64_t pending(nanoseconds time = never) {
    std::uint64_t count = 0;
    read([&](analyzer& analysis) { count = analysis.pending(clock_.corrected(time)); });
    return count;
  }

  /// Brings the analysis's knowledge of other processes up to date, unless it is `fresh`.
  void look_for_neighbours(thread_state& me, nanoseconds fresh) {
    if (capture_.look_for_neighbours(me, fresh)) pump(me, true);
  }

  /// `losses` are those that the analysis does not know of.
  void end_recording(const loss_set& losses) {
    const lock delivering{delivery_};
    recorder_.add_exit(losses);
    recorder_.write();
  }

  void after_fork() { recorder_.after_fork(); }

 private:
  bool analyse(batch& input, bool hurry) {
    // After an exception in the middle of a batch, the analyzer's state can't be trusted.
    const bool trusted = analyzer_ && !std::exchange(analysing_, true);
    capture_.samplers.move_into(input);
    input.now = capture_.threads.drain(input.notes);
    capture_.defined.move_into(input);
    if (!trusted) return false;
    clock_.apply(input, drift_);
    capture_.trace.plan.charge(input);
    analyzer_->ingest(input, hurry);
    recorder_.add(input);
    analysing_ = false;
    return !input.notes.empty() || !input.operations.empty() || !input.holds.empty();
  }

  capture& capture_;
  recorder recorder_;
  mutex delivery_{lock_rank::delivery};
  batch records_;

  mutex analysis_{lock_rank::analysis};
  owned<analyzer> analyzer_;
  drift_correction clock_;
  nanoseconds drift_ = 0;
  batch notes_;
  bool analysing_ = false;
};

BUSYTIME_END_DETAIL
