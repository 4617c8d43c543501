// The analysis: batches of plain records go in, and measurements and reports come out. It
// does not use CUDA, threads or clocks, so a recording gives the same results as the live run.
#pragma once

#include <optional>
#include <string>

#include "../../report/report.hpp"
#include "../base/containers.hpp"
#include "../records/records.hpp"
#include "attribute/interval_feeder.hpp"
#include "attribute/pipeline.hpp"
#include "correlate/correlator.hpp"
#include "correlate/scope_stacks.hpp"
#include "report_draft.hpp"
#include "slow_call_finder.hpp"
#include "ticket_table.hpp"
#include "usage/usage_tracker.hpp"

BUSYTIME_BEGIN_DETAIL

class analyzer {
 public:
  /// With `takes_turns`, intervals have estimates from the start, ahead of the first untraced turn.
  explicit analyzer(const run_record& run, bool takes_turns = false)
      : run_{run}, now_{run.start}, takes_turns_{takes_turns} {
    history_.host.times_api_calls = run.api;
    history_.host.runs_python = run.python;
    if (usage_tracker::is_wanted(run)) {
      usage_ = make_owned<usage_tracker>(run_, names_, tree_, pipeline_);
    }
  }
  analyzer(const analyzer&) = delete;
  analyzer& operator=(const analyzer&) = delete;
  ~analyzer() = default;

  /// With `hurry`, operations are accumulated later, by `catch_up` or the next batch. The results
  /// are the same either way.
  void ingest(const batch& input, bool hurry = false) {
    now_ = std::max(now_, input.now);
    names_.define(input);
    // A library's ranges have a domain, and the program's own scopes have none.
    for (const site_record& site : input.sites) {
      if (site.domain.empty() && tree_.periods.current().steps.is_wanted)
        tree_.periods.current().steps = {};
    }
    history_.host.define(input, names_.texts);
    history_.sharing.define(input);
    history_.collectives.define(input, names_.texts);
    for (const note& event : input.notes) on_note(event);
    // After the notes, so that the names of destroyed streams don't count towards the limit.
    for (const stream_name_record& named : input.stream_names) names_.streams.set_name(named);
    history_.sharing.ingest(input, names_);
    known_ = std::max(known_, correlator_.ingest(input, now_, joined_));
    pipeline_.ingest(joined_, hurry ? -never : known_);
    pipeline_.make_room_for_streams(correlator_.launches, known_, now_);
    if (usage_) usage_->ingest(input, known_, now_);
  }

  void catch_up() { pipeline_.ingest(joined_, known_); }

  /// Whether the scope call has all its records, and its events and samples have been read.
  [[nodiscard]] bool is_final(std::uint64_t ticket) const {
    return tickets_.is_final(ticket) && !tickets_.awaits_samples(ticket, now_);
  }

  /// The same, but false for a ticket whose note has not come yet.
  [[nodiscard]] bool has_final(std::uint64_t ticket) const {
    return tickets_.knows(ticket) && is_final(ticket);
  }

  /// Whether all that it can still lack is its events and samples.
  [[nodiscard]] bool has_records(std::uint64_t ticket) const {
    return tickets_.has_records(ticket);
  }

  /// What is known of the scope call that was closed with a ticket. If tracing is off, `untraced`
  /// is the reason. Adds to `lost`, and leaves it to the caller to conclude.
  [[nodiscard]] measurement measure(std::uint64_t ticket, const std::string& untraced,
                                    loss_set& lost) const {
    return tickets_.measure(ticket, now_, untraced, lost);
  }

  [[nodiscard]] measurement measure(std::uint64_t ticket, const std::string& untraced) const {
    loss_set lost;
    measurement result = measure(ticket, untraced, lost);
    lost.conclude(result);
    return result;
  }

  /// The number of launches made before `time` whose records have not arrived.
  [[nodiscard]] std::uint64_t pending(nanoseconds time = never) const {
    return count_awaited(correlator_.launches, tree_.periods.current().since, time);
  }

  /// A copy of the totals since the last reset, as they would be if every scope call ended now.
  [[nodiscard]] report_draft totals() const {
    report_draft made = draft_of(tree_.periods.current(), true);
    made.pending = pending();
    made.estimates = made.period.untraced_turns > 0;
    return made;
  }

  [[nodiscard]] report make_report() const { return totals().make_report(); }

  /// Adds the source lines that have been looked up since the draft was made.
  void renew_lines(report_draft& draft) const {
    draft.names.texts = names_.texts;
    draft.names.lines = names_.lines;
  }

  /// Returns its id, or `none` if there are too many.
  std::uint32_t open_interval(bool only_metrics = false) {
    interval_feeder_.run(correlator_.launches, known_, now_);
    tree_.count_open_calls(now_);
    const std::uint32_t id = tree_.periods.open_interval(now_);
    if (id == none) return id;
    period_totals& opened = *tree_.periods.find_interval(id);
    tree_.count_calls_going_on(opened);
    opened.turns.begin_period();
    opened.only_metrics = only_metrics;
    opened.turns.is_unused = only_metrics && !takes_turns_;
    return id;
  }

  void close_interval(std::uint32_t id) { tree_.periods.close_interval(id); }

  /// Takes what has finished since the interval was opened or last read. The `last` reading takes
  /// the rest too, as `totals` would, and closes the interval.
  std::optional<report_draft> next_interval(std::uint32_t id, bool last = false) {
    period_totals* wanted = tree_.periods.find_interval(id);
    if (wanted == nullptr) return std::nullopt;
    interval_facts facts = interval_feeder_.run(correlator_.launches, known_, now_);
    const bool estimates = takes_turns_ || wanted->turns.has_untraced_turns();
    tree_.count_open_calls(now_);
    if (!last) tree_.count_calls_going_on(*wanted);
    report_draft made = draft_of(wanted->take(now_, estimates), last);
    made.estimates = estimates;
    if (last) {
      facts = {};
      facts.last = true;
      close_interval(id);
    }
    facts.number = made.period.number;
    facts.start = to_duration(made.period.began - run_.start);
    made.run.timeline = false;
    made.pending = count_awaited(correlator_.launches, -never);
    made.interval = facts;
    return made;
  }

  void find_slow_calls() {
    slow_calls_ = make_owned<slow_call_finder>(run_, names_, tree_, history_);
  }

  /// Those that have been found since that call, and not been taken out.
  vector<slow_call>& slow_calls() { return slow_calls_->found; }

  [[nodiscard]] std::size_t graphs_kept() const { return graphs_.size(); }

 private:
  /// With `ends_calls`, it adds what the period would get if every scope call ended now.
  [[nodiscard]] report_draft draft_of(period_totals period, bool ends_calls) const {
    if (ends_calls && usage_) {
      usage_->finish_period(period, correlator_.launches, pending() > 0, now_);
    } else if (ends_calls) {
      look_ahead{pipeline_}.finish_period(period, correlator_.launches, now_);
    }
    if (usage_) usage_->finish_memory(period.usage);
    // Only now, as NVML may have seen a neighbour before its first switch was delivered.
    bool beside_another_process = false;
    for (std::uint32_t i = 0; i < period.devices.size(); ++i) {
      const nanoseconds seen = period.devices[i].neighbour_seen;
      beside_another_process |= seen != never && history_.sharing.lacks_switches(i, seen);
    }
    if (tree_.paused()) period.count_pause(now_, tree_.clock.is_in_untraced_turn());
    return {run_,
            names_,
            std::move(period),
            now_,
            0,
            tree_.tracing_lost,
            std::nullopt,
            usage_ ? usage_->sources() : usage_sources{},
            pipeline_.accumulated_before(known_),
            beside_another_process};
  }

  void on_note(const note& event) {
    switch (event.kind) {
      case note_kind::open: stacks_.open(event); break;
      case note_kind::close: close(event); break;
      case note_kind::adopt: stacks_.adopt(event); break;
      case note_kind::thread_end:
        correlator_.launches.end_api_call(event.thread, event.time);
        stacks_.end_thread(event);
        break;
      case note_kind::ticket_dropped: tickets_.drop(event.ticket_dropped().call); break;
      case note_kind::elapsed: on_elapsed(event.elapsed()); break;
      case note_kind::enter: correlator_.enter(event, graphs_); break;
      case note_kind::leave: correlator_.leave(event); break;
      case note_kind::blocked: on_blocked(event); break;
      case note_kind::api: on_api_call(event); break;
      case note_kind::event_record:
        history_.orders.record_event(event.event_record(), event.time);
        break;
      case note_kind::event_wait:
        history_.orders.wait_for_event(event.event_wait(), event.time, history_.settled);
        break;
      case note_kind::event_destroy:
        history_.orders.destroy_event(event.event_destroy().event);
        break;
      case note_kind::capture_begin: stacks_.captures.begin(event.thread, event.time); break;
      case note_kind::capture_end: stacks_.captures.end(event.thread); break;
      case note_kind::node_created: correlator_.create_node(event, graphs_); break;
      case note_kind::graph_created: graphs_.create(event.graph_created().graph, event.time); break;
      case note_kind::graph_destroyed: graphs_.destroy(event.graph_destroyed().graph); break;
      case note_kind::graph_updated: graphs_.update(event.graph_updated()); break;
      case note_kind::node_cloned: graphs_.clone(event.node_cloned()); break;
      case note_kind::node_inlined: graphs_.inline_node(event.node_inlined()); break;
      case note_kind::edge: graphs_.add_edge(event.edge()); break;
      case note_kind::collective:
        history_.collectives.on_note(event.thread, event.collective());
        break;
      case note_kind::pause:
        if ((event.pause().flags & pause_note::listening) == 0)
          correlator_.launches.on_callbacks_off(event.time);
        if ((event.pause().flags & pause_note::restarted) != 0) correlator_.launches.on_restart();
        set_paused(true, event);
        break;
      case note_kind::resume: set_paused(false, event); break;
      case note_kind::reset:
        reset(event.time);
        if ((event.reset().flags & reset_note::forked) != 0)
          interval_feeder_.forget_parent(event.time);
        break;
      case note_kind::stream_destroyed:
        names_.streams.destroy(event.stream_destroyed().stream, event.time);
        break;
      case note_kind::context_destroyed:
        names_.streams.destroy_context(event.context_destroyed().context, event.time);
        history_.orders.destroy_events_of(event.context_destroyed().context);
        break;
      case note_kind::collection:
        history_.collections.add(event.collection().length, event.time, history_.settled);
        break;
      case note_kind::declared: stacks_.declare(event); break;
      case note_kind::allocated:
      case note_kind::freed:
        if (usage_) usage_->on_memory_note(event, stacks_.top(event.thread));
        break;
      case note_kind::tracing_lost:
        tree_.tracing_lost = true;
        correlator_.launches.on_callbacks_off(event.time);
        break;
      case note_kind::tracing_began:
        run_.switches = (event.tracing_began().flags & tracing_began_note::switches) != 0;
        history_.sharing.expects_switches = run_.switches;
        run_.long_records = (event.tracing_began().flags & tracing_began_note::long_records) != 0;
        break;
      case note_kind::stack:
        history_.stacks.add(event.time, event.stack(), history_.host.needed_from, history_.settled);
        break;
      case note_kind::neighbours: on_neighbours(event); break;
      case note_kind::fault: correlator_.on_fault(event); break;
    }
    if (event.kind <= note_kind::thread_end) log_scope(event);
  }

  /// For the notes that change a thread's innermost scope, which come first among the kinds.
  void log_scope(const note& event) {
    const std::uint32_t top = stacks_.top(event.thread);
    history_.host.add(event.thread,
                      {event.time, top != none ? tree_.calls[top].row : catalog::root},
                      history_.settled);
  }

  void on_blocked(const note& event) {
    const blocked_note call = event.blocked();
    correlator_.stalled(event, call.began, call.text, (call.flags & blocked_note::loaded) != 0);
    if (!run_.timeline || tree_.paused() ||
        history_.host.kind_of(call.text) != host_log::call_kind::synchronize) {
      return;
    }
    period_totals& period = tree_.periods.current();
    period.waits.push_within(
        limit::timeline, {std::max(call.began, period.began), event.time, call.text, event.thread});
  }

  void on_neighbours(const note& event) {
    const neighbours_note seen = event.neighbours();
    history_.sharing.on_neighbours(seen, event.time);
    if ((seen.flags & neighbours_note::busy) == 0) return;
    for (period_totals& period : tree_.periods.all()) {
      if (seen.device >= period.devices.size()) continue;
      device_totals& device = period.devices[seen.device];
      if (device.all.end > event.time - seen.length)
        device.neighbour_seen = std::min(device.neighbour_seen, event.time);
    }
  }

  void close(const note& event) {
    const std::uint32_t index = stacks_.close(event);
    if (index != none && (event.close().flags & close_note::ticket) != 0)
      tickets_.add(event.close(), index);
  }

  void on_elapsed(const elapsed_note& reading) {
    tickets_.on_elapsed(reading);
    const std::uint32_t index = names_.site_rows[reading.site];
    for (period_totals& period : tree_.periods.intervals()) ++period.row(index).with_events;
    if ((reading.flags & elapsed_note::unread) != 0) return;
    const bool current = (reading.flags & elapsed_note::before_reset) == 0;
    for (period_totals& period : current ? tree_.periods.all() : tree_.periods.intervals()) {
      period.row(index).elapsed += reading.length;
      ++period.row(index).elapsed_calls;
    }
  }

  void on_api_call(const note& event) {
    if (tree_.paused()) return;
    const api_note call = event.api();
    if (history_.host.kind_of(call.text) == host_log::call_kind::synchronize) {
      const nanoseconds began = event.time - call.length;
      history_.stalls.add_timed_call(event.thread, {began, event.time, call.text},
                                     history_.settled);
    }
    const std::uint32_t owner = stacks_.top(event.thread);
    const std::uint32_t kind = (call.flags & api_note::startup) != 0 ? summary_totals::startup : 0;
    const std::uint32_t row = owner != none ? tree_.calls[owner].row : catalog::root;
    for (period_totals& period : tree_.periods.all()) {
      if (period.only_metrics) continue;
      period.summaries.at(row, call.text | summary_totals::api | kind, names_.warnings)
          .times.add(std::max<nanoseconds>(call.length, 0));
    }
  }

  void set_paused(bool paused, const note& event) {
    if (!paused && tree_.paused()) correlator_.launches.on_callbacks_on();
    tree_.set_paused(event.time, paused,
                     paused && (event.pause().flags & pause_note::untraced_turn) != 0);
  }

  void reset(nanoseconds time) {
    names_.reset(time);
    stacks_.reset(time);
    if (usage_) usage_->follow_reset();
  }

  run_record run_;
  catalog names_;
  scope_call_tree tree_{run_};
  scope_stacks stacks_{names_, tree_};
  graph_store graphs_;
  operation_history history_;

  correlator correlator_{names_, tree_, stacks_, history_};
  pipeline pipeline_{names_, tree_, history_};
  interval_feeder interval_feeder_{tree_, history_, pipeline_};
  owned<usage_tracker> usage_;
  owned<slow_call_finder> slow_calls_;
  ticket_table tickets_{names_, tree_, correlator_.launches, pipeline_, history_, usage_, run_};

  vector<operation> joined_;
  nanoseconds now_;
  nanoseconds known_ = -never;  ///< every operation that was launched before this has come
  bool takes_turns_;
};

BUSYTIME_END_DETAIL
