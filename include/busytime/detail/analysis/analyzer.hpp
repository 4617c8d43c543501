// The analysis as a whole: batches of plain records in, measurements and reports out. It knows
// nothing of CUDA, threads or clocks, so a recording gives what the live run gave.
#pragma once

#include <string>
#include <vector>

#include "../../report/report.hpp"
#include "../records/records.hpp"
#include "attribute/pipeline.hpp"
#include "correlate/call_tree.hpp"
#include "correlate/joiner.hpp"
#include "findings/findings.hpp"
#include "totals/publisher.hpp"

BUSYTIME_BEGIN_DETAIL

class analyzer {
 public:
  explicit analyzer(const run_record& run) : run_{run}, began_{run.start}, now_{run.start} {}
  analyzer(const analyzer&) = delete;
  analyzer& operator=(const analyzer&) = delete;
  ~analyzer() = default;

  /// In a `hurry`, adding operations up is left to `catch_up` or a later batch; no result depends
  /// on that.
  void take(const batch& input, bool hurry = false) {
    now_ = std::max(now_, input.now);
    names_.define(input);
    for (const note& event : input.notes) take(event);
    // After the notes, so that the names of destroyed streams don't count towards the limit.
    for (const stream_name_record& named : input.stream_names) names_.streams.set_name(named);
    known_ = std::max(known_, joiner_.take(input, now_, joined_));
    if (run_.paging) {
      for (const paging_record& event : input.paging) {
        if (event.start >= began_) tree_.paging.take(event);
      }
      tree_.paging.assign(known_, tree_.calls);
    }
    pipeline_.take(joined_, hurry ? -never : known_);
    pipeline_.make_room_for_streams(joiner_.launches, known_, now_);
  }

  void catch_up() { pipeline_.take(joined_, known_); }

  /// Whether the call has all its records, and its events have been read.
  [[nodiscard]] bool is_final(std::uint64_t ticket) const {
    const std::uint32_t slot = tickets_.get(ticket);
    return slot == none ||
           (tree_.calls[claims_[slot].call].sources == 0 && !claims_[slot].awaits_events);
  }

  /// What is known of the call that was closed with a ticket. If tracing is off, `untraced` is the
  /// reason.
  [[nodiscard]] measurement measure(std::uint64_t ticket, const std::string& untraced) const {
    measurement result;
    const std::uint32_t slot = tickets_.get(ticket);
    if (slot == none) {
      result.reason = "the call has no ticket, as a limit was reached; see the report's warnings";
      return result;
    }
    const claim& held = claims_[slot];
    const call& wanted = tree_.calls[held.call];
    result.host = to_duration(wanted.host(now_));
    if (held.elapsed >= 0) result.elapsed = to_duration(held.elapsed);
    result.complete = is_final(ticket) && !wanted.unobserved && !wanted.lacks_work() &&
                      tree_.calls.totals(held.call).unrecorded.empty();

    if (wanted.unobserved) {
      result.reason = "the call was not observed: gathering was paused, or between samples";
    } else if (!run_.traced) {
      result.reason = untraced;
    } else if (wanted.sources > 0) {
      result.reason =
          "its records have not come: its work is still running or adopted, or CUPTI is holding "
          "them behind unfinished work from the same thread";
    } else {
      measure_work(result, held.call);
      if (wanted.damaged) add_reason(result.reason, untraced);
    }
    if (wanted.spans_reset()) {
      add_reason(result.reason, "reset() was called during it, so only what followed is counted");
    }
    if (wanted.has_events && !result.elapsed) {
      add_reason(result.reason, held.awaits_events ? "its stream has not reached the closing event"
                                                   : "its events could not be recorded or read");
    }
    return result;
  }

  /// Launches made before `time` whose records have not come.
  [[nodiscard]] std::uint64_t pending(nanoseconds time = never) const {
    return joiner_.pending(time);
  }

  [[nodiscard]] report make_report() const {
    report result;
    ledger book = pipeline_.look_ahead_all(now_, joiner_);
    paging_book paging = tree_.paging;
    paging.assign(never, tree_.calls);
    publisher{names_, period_.summaries, run_}.fill(result, book, paging);

    result.source = run_.traced ? source::cupti : source::none;
    result.api_traced = run_.api;
    result.warnings = names_.warnings.texts();
    result.wall = to_duration(now_ - began_);
    result.observed =
        to_duration(now_ - began_ - paused_for_ - (tree_.paused() ? now_ - paused_at_ : 0));
    account_for_losses(result);
    result.findings = find_findings(result);
    return result;
  }

  warning_list& warnings() { return names_.warnings; }
  [[nodiscard]] std::size_t graphs_kept() const { return graphs_.size(); }

 private:
  struct claim {
    std::uint32_t call;
    bool awaits_events;
    nanoseconds elapsed;  ///< negative if there is none
  };

  void take(const note& event) {
    switch (event.kind) {
      case note_kind::open: tree_.open(event); break;
      case note_kind::close: close(event); break;
      case note_kind::adopt: tree_.adopt(event); break;
      case note_kind::thread_end:
        joiner_.launches.end_call(event.thread, event.time);
        tree_.end_thread(event);
        break;
      case note_kind::ticket_dropped: drop_ticket(event.a); break;
      case note_kind::elapsed: take_elapsed(event); break;
      case note_kind::enter: joiner_.enter(event, graphs_); break;
      case note_kind::leave: joiner_.leave(event); break;
      case note_kind::blocked:
        joiner_.stalled(event, static_cast<nanoseconds>(event.a), event.c);
        break;
      case note_kind::api: take_api_call(event); break;
      case note_kind::event_record:
      case note_kind::event_wait:
      case note_kind::event_destroy: past_.lanes.take(event, past_.settled); break;
      case note_kind::capture_begin:
      case note_kind::capture_end: tree_.set_capturing(event); break;
      case note_kind::node_created: joiner_.create_node(event, graphs_); break;
      case note_kind::graph_created:
      case note_kind::graph_destroyed:
      case note_kind::graph_updated:
      case note_kind::node_cloned:
      case note_kind::node_inlined:
      case note_kind::edge: graphs_.take(event); break;
      case note_kind::pause:
        if ((event.flags & flag::listening) == 0) joiner_.launches.noting_ended(event.time);
        set_paused(true, event.time);
        break;
      case note_kind::resume: set_paused(false, event.time); break;
      case note_kind::reset: reset(event.time); break;
      case note_kind::stream_destroyed: names_.streams.destroy(event.a, event.time); break;
      case note_kind::context_destroyed:
        names_.streams.destroy_context(low_half(event.a), event.time);
        past_.lanes.destroy_events_of(low_half(event.a));
        break;
      case note_kind::tracing_lost:
        tree_.tracing_lost = true;
        joiner_.launches.noting_ended(event.time);
        break;
    }
  }

  void close(const note& event) {
    const std::uint32_t index = tree_.close(event);
    if (index == none || (event.flags & flag::ticket) == 0) return;
    if (tickets_.size() >= limit::tickets) {
      if (!std::exchange(period_.warned_of_tickets, true)) {
        names_.warnings.add(
            "more than " + std::to_string(limit::tickets) +
            " tickets alive: further ones are empty; their calls are still counted");
      }
      return tree_.drop_ticket(index);
    }
    const std::uint32_t slot = claims_.acquire();
    claims_[slot] = {index, (event.flags & flag::events_recorded) != 0, -1};
    tickets_.set(event.a, slot);
  }

  void drop_ticket(std::uint64_t ticket) {
    const std::uint32_t slot = tickets_.erase(ticket);
    if (slot == none) return;
    tree_.drop_ticket(claims_[slot].call);
    claims_.release(slot);
  }

  void take_elapsed(const note& event) {
    const bool read = (event.flags & flag::unread) == 0;
    const auto elapsed = static_cast<nanoseconds>(event.b);
    if (const std::uint32_t slot = tickets_.get(event.a); slot != none) {
      claims_[slot].awaits_events = false;
      if (read) claims_[slot].elapsed = elapsed;
    }
    if (!read || (event.flags & flag::before_reset) != 0) return;
    row_totals& row = tree_.book.row(names_.site_rows[event.c]);
    row.elapsed += elapsed;
    ++row.elapsed_calls;
  }

  void take_api_call(const note& event) {
    if (tree_.paused()) return;
    const std::uint32_t owner = tree_.top(event.thread);
    const std::uint32_t kind = (event.flags & flag::startup) != 0 ? summary_book::startup : 0;
    period_.summaries
        .at(owner != none ? tree_.calls[owner].row : catalog::root,
            event.c | summary_book::api | kind, names_.warnings)
        .times.add(std::max<nanoseconds>(static_cast<nanoseconds>(event.a), 0));
  }

  void set_paused(bool paused, nanoseconds time) {
    if (paused == tree_.paused()) return;
    ++tree_.window;
    if (paused) {
      paused_at_ = time;
    } else {
      paused_for_ += time - paused_at_;
      joiner_.launches.noting_began();
    }
  }

  void reset(nanoseconds time) {
    names_.reset(time);
    tree_.reset(time);
    period_ = {};
    period_.reset_at = began_ = paused_at_ = time;
    paused_for_ = 0;
  }

  void measure_work(measurement& result, std::uint32_t index) const {
    const call& wanted = tree_.calls[index];
    const tally totals = pipeline_.look_ahead(index);
    if (wanted.damaged) add_reason(result.reason, "records of it were lost");
    if (wanted.partial) add_reason(result.reason, "it was only partly observed");
    totals.unrecorded.explain(result.reason, names_);
    if (totals.all.operations == 0 && (wanted.lacks_work() || !totals.unrecorded.empty())) return;
    if (totals.all.operations == 0 && wanted.in_capture) {
      result.reason = "its work was captured into a graph; the replays are in the report";
      return;
    }
    publisher{names_, period_.summaries, run_}.fill(result, totals);
    if (wanted.holds == 0 || !joiner_.may_have_neighbours(wanted)) return;
    result.shared.reset();
    add_reason(result.reason, "shared is unknown while another stream's kernel is unfinished");
  }

  void account_for_losses(report& result) const {
    losses& lost = result.lost = period_.lost;
    const auto mention = [&](std::uint64_t count, const char* what) {
      if (count > 0) add_reason(result.reason, std::to_string(count) + ' ' + what);
    };
    mention(lost.dropped, "records were dropped");
    if (period_.unanswered > lost.dropped) {
      mention(period_.unanswered - lost.dropped,
              "launches got no record: the device faulted, or another CUPTI client took them");
      lost.dropped = period_.unanswered;
    }
    lost.pending = pending();
    mention(lost.untimed, "records had no usable times");
    mention(lost.pending, "launches are pending");
    mention(lost.late, "records came late, so shared and device times may be too low");
    mention(period_.orphans, "records came late or twice, and are left out");
    lost.late += period_.orphans;
    period_.unrecorded.explain(result.reason, names_);
    result.complete = result.reason.empty() && !tree_.tracing_lost;
  }

  run_record run_;
  catalog names_;
  call_tree tree_{names_, run_};
  graph_store graphs_;
  history past_;
  period period_;
  joiner joiner_{names_, tree_, past_, period_};
  pipeline pipeline_{names_, tree_, past_, period_};

  index_map tickets_;
  pool<claim> claims_;
  std::vector<operation> joined_;
  nanoseconds began_, now_, known_ = -never;
  nanoseconds paused_at_ = 0, paused_for_ = 0;
};

BUSYTIME_END_DETAIL
