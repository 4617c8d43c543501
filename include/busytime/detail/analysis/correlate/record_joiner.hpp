// Joins operation records to their launches, and so to the scope calls that own them.
#pragma once

#include <algorithm>
#include <utility>

#include "../history/history.hpp"
#include "body_finder.hpp"
#include "missing_work.hpp"

BUSYTIME_BEGIN_DETAIL

class record_joiner {
 public:
  record_joiner(catalog& names, scope_call_tree& tree, operation_history& history,
                launch_table& table, replayed_scopes& scopes, missing_work& missing)
      : names_{names},
        tree_{tree},
        history_{history},
        launches_{table},
        replayed_scopes_{scopes},
        missing_{missing} {}

  /// Appends operations to `joined`, except those that have no times or were launched in a pause.
  /// One whose launch is not known well enough yet is kept for the next time.
  void join_all(const vector<operation_record>& arrived, nanoseconds now,
                vector<operation>& joined) {
    retried_.swap(early_);
    for (const auto* records : {&arrived, &std::as_const(retried_)}) {
      for (const operation_record& record : *records) {
        if (is_in_body(record)) {
          bodies_.push_back(record);
        } else {
          join(record, launches_.find(record), now, joined);
        }
      }
    }
    retried_.clear();
    if (!bodies_.empty()) join_bodies(now, joined);
  }

 private:
  void join_bodies(nanoseconds now, vector<operation>& joined) {
    body_finder_.survey(launches_);
    for (const operation_record& record : bodies_) {
      const body_finder::owner_guess found = body_finder_.find(record);
      if (found.must_wait) {
        launches_.keep(found.launch);
        early_.push_back(record);
      } else {
        join(record, found.launch, now, joined);
      }
    }
    bodies_.clear();
  }

  void join(const operation_record& record, std::uint32_t index, nanoseconds now,
            vector<operation>& joined) {
    if (index == none) {
      if (launches_.began_untraced(record.correlation)) return;
      for (period_totals& period : tree_.periods.all()) ++period.orphans;
      return;
    }
    launch& submitted = launches_[index];
    // The launch's stream is known only once it has returned.
    if (submitted.left == never) return early_.push_back(record);
    const bool first = !std::exchange(submitted.has_records, true);
    if (submitted.in_pause()) return;
    if (record.end < record.start || record.start < submitted.entered - clock_slack ||
        record.end > now + clock_slack || record.end == 0) {
      return missing_.on_untimed_record(submitted, record.work);
    }
    operation& op = joined.emplace_back();
    describe(op, record, submitted);
    if (record.node != 0) locate_in_graph(op, record, index);
    if (op.whole_graph && submitted.replayed) history_.pin(submitted.replayed, op.end);
    attach_to_calls(op);
    if (names_.works[op.work].launches_from_device) missing_.on_device_launch(submitted, op);
    if (!first || op.kind == work_kind::kernel || record.node != 0) return;
    for (period_totals& period : periods_of(submitted, tree_.periods)) {
      period.summaries.at(op.row, op.work, names_.warnings).host +=
          std::max<nanoseconds>(submitted.left - submitted.entered, 0);
    }
  }

  void describe(operation& op, const operation_record& record, const launch& submitted) {
    const work_record& work = names_.works[record.work];
    const bool in_graph = record.node != 0;
    const std::uint64_t stream =
        in_graph && submitted.stream != 0 ? submitted.stream : record.stream;
    op.start = record.start;
    op.end = record.end;
    op.launched = submitted.entered;
    op.returned = submitted.left;
    op.node = none;
    op.scope_call = submitted.scope_call;
    op.work = record.work;
    op.label = names_.labels[record.work];
    op.size = record.size;
    op.stream = names_.streams.use(record.stream, work.device, submitted.entered);
    op.order = history_.orders.index_of(stream);
    op.pause_changes = submitted.pause_changes;
    op.green_context = work.multiprocessors != 0 ? high_half(record.stream) : none;
    op.context_share = names_.context_share(work);
    op.thread = submitted.thread;
    op.after_sleep = (submitted.stream_flags & leave_note::after_sleep) != 0;
    op.device = static_cast<std::uint16_t>(work.device);
    op.kind = work.kind;
    op.collective = history_.collectives.index_for(record.work, submitted.collective.call);
    op.collective_number = submitted.collective.number;
    op.whole_graph = work.whole_graph;
    op.needs_multiprocessors = names_.needs_multiprocessors(work);
    op.switches = op.needs_multiprocessors ? history_.sharing.switches_of(work.device) : nullptr;
    if (stream == submitted.stream) history_.orders.describe(op.order, submitted.stream_flags);
    op.blocking = history_.orders.is_blocking(op.order);
    if (record.stream == submitted.stream && (submitted.stream_flags & leave_note::legacy) != 0) {
      names_.streams.set_legacy(op.stream);
    }
  }

  void attach_to_calls(operation& op) {
    op.row = catalog::root;
    if (op.scope_call == none) return;
    op.row = tree_.calls[op.scope_call].row;
    ++tree_.calls[op.scope_call].refs;
    for (std::uint32_t i = op.scope_call; i != none; i = tree_.calls[i].parent) {
      // The time in a graph's launch belongs to the scope around it, not to each one inside.
      const nanoseconds launched = tree_.calls[i].replayed ? op.returned : op.launched;
      tree_.calls.for_each_part(i, op.launched, [&](call_part& part) {
        part.first_launch = std::min(part.first_launch, launched);
        part.first_start = std::min(part.first_start, op.start);
        if (op.end > part.last_end) part.last_order = op.order;
        part.last_end = std::max(part.last_end, op.end);
      });
    }
  }

  void locate_in_graph(operation& op, const operation_record& record, std::uint32_t index) {
    launch& submitted = launches_[index];
    op.node = low_half(record.node);
    if (record.correlation != 0) submitted.first_start = std::min(submitted.first_start, op.start);
    if (!submitted.replayed) {
      if (std::exchange(tree_.periods.current().warned_of_old_graph, true)) return;
      names_.warnings.add(
          "a graph was instantiated before tracing began: its nodes are charged only to the scopes "
          "around its launch; call busytime::start() first");
      return;
    }
    op.replayed = submitted.replayed.get();
    (is_in_body(record) ? submitted.replayed->had_body_records
                        : submitted.replayed->had_other_records) = true;
    history_.pin(submitted.replayed, op.end);
    if (graph_node* node = submitted.replayed->find(op.node)) {
      node->ran = true;
      op.collective = history_.collectives.index_for(record.work, node->collective);
      submitted.records_at_risk += node->at_risk ? 1U : 0U;
      op.scope_call = replayed_scopes_.call_for(index, node->scope.get());
    }
  }

  catalog& names_;
  scope_call_tree& tree_;
  operation_history& history_;
  launch_table& launches_;
  replayed_scopes& replayed_scopes_;
  missing_work& missing_;
  body_finder body_finder_;
  vector<operation_record> early_, retried_, bodies_;
};

BUSYTIME_END_DETAIL
