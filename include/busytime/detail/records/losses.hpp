// Why a report or a measurement is incomplete, or lacks a figure. The analysis and the engine each
// add what they know to one set, and only at the end is that put into words.
#pragma once

#include <cstdint>
#include <string>

#include "../../report/report.hpp"
#include "../base/containers/vector.hpp"
#include "../base/strings.hpp"

BUSYTIME_BEGIN_DETAIL

enum class harm : std::uint8_t {
  remark,   ///< a figure is absent, but nothing is missing that could have been measured
  pending,  ///< work is in flight
  lost,
};

struct loss_kind {
  constexpr loss_kind(harm does, const char* first = "", const char* last = "",
                      int line = __builtin_LINE())
      : effect{does}, place{line}, before{first}, after{last} {}

  harm effect;
  int place;
  const char *before, *after;  ///< an entry's text; its count comes first
};

/// A reason names them in this order.
namespace loss {

// Of a report, from the engine.
/// The text says why CUPTI is not used.
inline constexpr loss_kind untraced{harm::remark};
/// The text, if any, says why.
inline constexpr loss_kind tracing_lost{harm::lost};
/// The text, if any, says what capture has lost or what stopped the analysis.
inline constexpr loss_kind capture{harm::lost};
inline constexpr loss_kind interval_closed{harm::lost, "the interval is closed"};
/// The text has the number of calls.
inline constexpr loss_kind events_skipped{harm::lost,
                                          "some calls have no elapsed time, as the host was over ",
                                          " calls ahead of their stream"};
inline constexpr loss_kind events_crowded{
    harm::lost, "some calls have no elapsed time, as streams shared hardware queues"};

// Of a report, from the analysis. These have counts.
inline constexpr loss_kind dropped{harm::lost, "records were dropped"};
inline constexpr loss_kind without_records{
    harm::lost,
    "launches got no record: the device faulted, another CUPTI client took them, or "
    "they were peer copies under CUPTI 12.9 to 13.1"};
inline constexpr loss_kind untimed{harm::lost, "records had no usable times"};
inline constexpr loss_kind pending{harm::pending, "launches are pending"};
inline constexpr loss_kind late{harm::lost,
                                "records came late, so shared and device times may be too low"};
inline constexpr loss_kind orphans{harm::lost, "records came late or twice, and are left out"};

// Of one call.
inline constexpr loss_kind no_ticket{
    harm::lost, "the call has no ticket, as a limit was reached; see the report's warnings"};
inline constexpr loss_kind unobserved{
    harm::lost, "the call was not observed: gathering was paused, or between samples"};
inline constexpr loss_kind call_pending{
    harm::pending,
    "its records have not come: its work is still running or adopted, or CUPTI is "
    "holding them behind unfinished work from the same thread"};
inline constexpr loss_kind call_lost_records{harm::lost, "records of it were lost"};
inline constexpr loss_kind call_partial{harm::lost, "it was only partly observed"};
/// Also of a report; the text names the work.
inline constexpr loss_kind unrecorded{harm::lost};
inline constexpr loss_kind captured{
    harm::remark, "its work was captured into a graph; the replays are in the report"};
inline constexpr loss_kind call_beside_process{harm::lost,
                                               "busy may include another process's time slices"};
inline constexpr loss_kind call_long_records{harm::lost,
                                             "busy may be too long by several us per kernel"};
inline constexpr loss_kind shared_unknown{
    harm::remark, "shared is unknown while another stream's kernel is unfinished"};
/// The text says why CUPTI is not used.
inline constexpr loss_kind call_untraced{harm::remark};
inline constexpr loss_kind spans_reset{
    harm::lost, "reset() was called during it, so only what followed is counted"};
inline constexpr loss_kind events_pending{harm::pending,
                                          "its stream has not reached the closing event"};
inline constexpr loss_kind events_unread{
    harm::remark, "its events could not be recorded or read; see the report's warnings"};
/// The text says what stopped busytime.
inline constexpr loss_kind fault{harm::lost};
/// Another entry gives the reason.
inline constexpr loss_kind unworded{harm::lost};

// Of a report again.
inline constexpr loss_kind calls_lack_records{harm::lost, "some of its calls lack records"};
inline constexpr loss_kind beside_process{
    harm::lost,
    "another process used the GPU, and busy may include its time slices: CUPTI 13.4 "
    "and later let busytime take them out"};
inline constexpr loss_kind missing_switches{
    harm::lost,
    "another process used the GPU, and busy may include its time slices: CUPTI's records of them "
    "were missing or late"};
inline constexpr loss_kind long_records{
    harm::lost,
    "with CUPTI 12.9 and 13.0.48, kernels that overlap other streams' work can read "
    "several us too long: BUSYTIME_CUPTI can name another release"};
inline constexpr loss_kind window_never_opened{harm::lost, "the window never opened"};
inline constexpr loss_kind replay_untraced{harm::remark, "the run had no CUPTI"};
/// The text is that of its exit line, or says what is wrong with the file.
inline constexpr loss_kind recording{harm::lost};

}  // namespace loss

class loss_set {
 public:
  void add(const loss_kind& kind, const std::string& text = {}) { insert({kind, 0, text}); }

  void add_all(const loss_set& others) {
    for (const entry& each : others.entries_) insert(each);
  }

  /// Does nothing if `count` is 0.
  void add_count(const loss_kind& kind, std::uint64_t count) {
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
  struct entry {
    loss_kind kind;
    std::uint64_t count;
    std::string text;
  };

  void insert(const entry& added) {
    const entry* after = entries_.end();
    while (after != entries_.begin() && after[-1].kind.place > added.kind.place) --after;
    entries_.insert(after, added);
  }

  [[nodiscard]] harm worst() const {
    harm found = harm::remark;
    for (const entry& each : entries_) {
      if (each.kind.effect > found) found = each.kind.effect;
    }
    return found;
  }

  [[nodiscard]] std::string words_from(harm least) const {
    std::string all;
    for (const entry& each : entries_) {
      if (each.kind.effect < least) continue;
      const std::string count = each.count > 0 ? std::to_string(each.count) + ' ' : "";
      add_reason(all, concat({count, each.kind.before, each.text, each.kind.after}));
    }
    return all;
  }

  vector<entry> entries_;
};

BUSYTIME_END_DETAIL
