// Why a report or a measurement is incomplete, or lacks a figure. The analysis and the engine each
// add what they know to one set, and only at the end is that put into words.
#pragma once

#include <cstdint>
#include <string>

#include "../../report/report.hpp"
#include "../base/containers/vector.hpp"
#include "../base/strings.hpp"

BUSYTIME_BEGIN_DETAIL

/// In the order in which a reason names them. `wording_of` has their words.
enum class loss : std::uint8_t {
  // Of a report, from the engine.
  untraced,      ///< the text says why CUPTI is not used
  tracing_lost,  ///< the text, if any, says why
  capture,       ///< the text, if any, says what capture has lost or what stopped the analysis
  interval_closed,
  events_skipped,  ///< the text has the number of calls
  events_crowded,
  // Of a report, from the analysis. These have counts.
  dropped,
  without_records,
  untimed,
  pending,
  late,
  orphans,
  // Of one call.
  no_ticket,
  unobserved,
  call_pending,
  call_lost_records,
  call_partial,
  unrecorded,  ///< also of a report; the text names the work
  captured,
  call_beside_process,
  call_long_records,
  shared_unknown,
  call_untraced,  ///< the text says why CUPTI is not used
  spans_reset,
  events_pending,
  events_unread,
  fault,     ///< the text says what stopped busytime
  unworded,  ///< another entry gives the reason
  // Of a report again.
  calls_lack_records,
  beside_process,
  long_records,
  window_never_opened,
  replay_untraced,
  recording,  ///< the text is that of its exit line, or says what is wrong with the file
};

class loss_set {
 public:
  void add(loss kind, const std::string& text = {}) { insert({kind, 0, text}); }

  /// Does nothing if `count` is 0.
  void add_count(loss kind, std::uint64_t count) {
    if (count > 0) insert({kind, count, {}});
  }

  [[nodiscard]] bool is_complete() const { return worst() == harm::remark; }
  /// Whether nothing is missing but work in flight.
  [[nodiscard]] bool is_lossless() const { return worst() != harm::lost; }

  [[nodiscard]] std::string words() const { return words_from(harm::remark); }
  /// Leaves out the entries that only say why a figure is absent.
  [[nodiscard]] std::string words_of_losses() const { return words_from(harm::pending); }

  void conclude(measurement& result) const {
    result.complete = is_complete();
    result.reason = words();
  }
  void conclude(report& result) const {
    result.complete = is_complete();
    result.only_pending = worst() == harm::pending;
    result.reason = words();
  }

 private:
  enum class harm : std::uint8_t { remark, pending, lost };
  struct entry {
    loss kind;
    std::uint64_t count;
    std::string text;
  };
  /// The words go after an entry's count, and before and after its text.
  struct wording {
    harm effect;
    const char *before = "", *after = "";
  };

  static wording wording_of(loss kind) {
    switch (kind) {
      case loss::untraced:
      case loss::call_untraced: return {harm::remark};
      case loss::tracing_lost:
      case loss::capture:
      case loss::unrecorded:
      case loss::fault:
      case loss::unworded:
      case loss::recording: break;
      case loss::interval_closed: return {harm::lost, "the interval is closed"};
      case loss::events_skipped:
        return {harm::lost, "some calls have no elapsed time, as the host was over ",
                " calls ahead of their stream"};
      case loss::events_crowded:
        return {harm::lost, "some calls have no elapsed time, as streams shared hardware queues"};
      case loss::dropped: return {harm::lost, "records were dropped"};
      case loss::without_records:
        return {harm::lost,
                "launches got no record: the device faulted, another CUPTI client took them, or "
                "they were peer copies under CUPTI 12.9 to 13.1"};
      case loss::untimed: return {harm::lost, "records had no usable times"};
      case loss::pending: return {harm::pending, "launches are pending"};
      case loss::late:
        return {harm::lost, "records came late, so shared and device times may be too low"};
      case loss::orphans: return {harm::lost, "records came late or twice, and are left out"};
      case loss::no_ticket:
        return {harm::lost,
                "the call has no ticket, as a limit was reached; see the report's warnings"};
      case loss::unobserved:
        return {harm::lost, "the call was not observed: gathering was paused, or between samples"};
      case loss::call_pending:
        return {harm::pending,
                "its records have not come: its work is still running or adopted, or CUPTI is "
                "holding them behind unfinished work from the same thread"};
      case loss::call_lost_records: return {harm::lost, "records of it were lost"};
      case loss::call_partial: return {harm::lost, "it was only partly observed"};
      case loss::captured:
        return {harm::remark, "its work was captured into a graph; the replays are in the report"};
      case loss::call_beside_process:
        return {harm::lost, "busy may include another process's time slices"};
      case loss::call_long_records:
        return {harm::lost, "busy may be too long by several us per kernel"};
      case loss::shared_unknown:
        return {harm::remark, "shared is unknown while another stream's kernel is unfinished"};
      case loss::spans_reset:
        return {harm::lost, "reset() was called during it, so only what followed is counted"};
      case loss::events_pending:
        return {harm::pending, "its stream has not reached the closing event"};
      case loss::events_unread:
        return {harm::remark,
                "its events could not be recorded or read; see the report's warnings"};
      case loss::calls_lack_records: return {harm::lost, "some of its calls lack records"};
      case loss::beside_process:
        return {harm::lost,
                "another process used the GPU, and busy may include its time slices: CUPTI 13.4 "
                "and later let busytime take them out"};
      case loss::long_records:
        return {harm::lost,
                "with CUPTI 12.9 and 13.0.48, kernels that overlap other streams' work can read "
                "several us too long: BUSYTIME_CUPTI can name another release"};
      case loss::window_never_opened: return {harm::lost, "the window never opened"};
      case loss::replay_untraced: return {harm::remark, "the run had no CUPTI"};
    }
    return {harm::lost};
  }

  void insert(const entry& added) {
    const entry* after = entries_.end();
    while (after != entries_.begin() && after[-1].kind > added.kind) --after;
    entries_.insert(after, added);
  }

  [[nodiscard]] harm worst() const {
    harm found = harm::remark;
    for (const entry& each : entries_) {
      if (const harm effect = wording_of(each.kind).effect; effect > found) found = effect;
    }
    return found;
  }

  [[nodiscard]] std::string words_from(harm least) const {
    std::string all;
    for (const entry& each : entries_) {
      const wording said = wording_of(each.kind);
      if (said.effect < least) continue;
      const std::string count = each.count > 0 ? std::to_string(each.count) + ' ' : "";
      add_reason(all, concat({count, said.before, each.text, said.after}));
    }
    return all;
  }

  vector<entry> entries_;
};

BUSYTIME_END_DETAIL
