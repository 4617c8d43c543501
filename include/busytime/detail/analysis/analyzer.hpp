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
#include "ticket_table.hpp"
#include "totals/publisher.hpp"

BUSYTIME_BEGIN_DETAIL

class analyzer {
 public:
  explicit analyzer(const run_record& run) : run_{run}, now_{run.start} {
    period_.began = run.start;
  }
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
        if (event.start >= period_.began) tree_.paging.take(event);
      }
      tree_.paging.assign(known_, tree_.calls);
    }
    pipeline_.take(joined_, hurry ? -never : known_);
    pipeline_.make_room_for_streams(joiner_.launches, known_, now_);
  }

  void catch_up() { pipeline_.take(joined_, known_); }

  /// Whether the call has all its records, and its events have been read.
  [[nodiscard]] bool is_final(std::uint64_t ticket) const { return tickets_.is_final(ticket); }

  /// What is known of the scope call that was closed with a ticket. If tracing is off, `untraced`
  /// is the reason.
  [[nodiscard]] measurement measure(std::uint64_t ticket, const std::string& untraced) const {
    return tickets_.measure(ticket, now_, untraced);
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
    result.wall = to_duration(now_ - period_.began);
    result.observed = to_duration(period_.observed(now_, tree_.paused()));
    period_.report_losses(result, pending(), names_);
    result.complete = result.reason.empty() && !tree_.tracing_lost;
    result.findings = find_findings(result);
    return result;
  }

  warning_list& warnings() { return names_.warnings; }
  [[nodiscard]] std::size_t graphs_kept() const { return graphs_.size(); }

 private:
  void take(const note& event) {
    switch (event.kind) {
      case note_kind::open: tree_.open(event); break;
      case note_kind::close: close(event); break;
      case note_kind::adopt: tree_.adopt(event); break;
      case note_kind::thread_end:
        joiner_.launches.end_call(event.thread, event.time);
        tree_.end_thread(event);
        break;
      case note_kind::ticket_dropped: tickets_.drop(event.a); break;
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
    if (index != none && (event.flags & flag::ticket) != 0) tickets_.add(event, index);
  }

  void take_elapsed(const note& event) {
    tickets_.on_elapsed(event);
    if ((event.flags & (flag::unread | flag::before_reset)) != 0) return;
    row_totals& row = tree_.book.row(names_.site_rows[event.c]);
    row.elapsed += static_cast<nanoseconds>(event.b);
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
      period_.paused_at = time;
    } else {
      period_.paused_for += time - period_.paused_at;
      joiner_.launches.noting_began();
    }
  }

  void reset(nanoseconds time) {
    names_.reset(time);
    tree_.reset(time);
    period_ = {};
    period_.reset_at = period_.began = period_.paused_at = time;
  }

  run_record run_;
  catalog names_;
  call_tree tree_{names_, run_};
  graph_store graphs_;
  history past_;
  period period_;
  joiner joiner_{names_, tree_, past_, period_};
  pipeline pipeline_{names_, tree_, past_, period_};
  ticket_table tickets_{names_, tree_, period_, joiner_, pipeline_, run_};

  std::vector<operation> joined_;
  nanoseconds now_;
  nanoseconds known_ = -never;  ///< every operation that was launched before this has come
};

BUSYTIME_END_DETAIL
