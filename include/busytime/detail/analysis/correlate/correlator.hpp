// Matches launches to the scope calls that were open, and operation records to their launches.
#pragma once

#include <algorithm>
#include <string>
#include <utility>

#include "../../base/containers/vector.hpp"
#include "../../formats/values/scope_paths.hpp"
#include "../attribute/history.hpp"
#include "../totals/period_totals.hpp"
#include "body_finder.hpp"
#include "graphs.hpp"
#include "launches.hpp"
#include "replayed_scopes.hpp"
#include "row_merges.hpp"
#include "scope_stacks.hpp"

BUSYTIME_BEGIN_DETAIL

class correlator {
 public:
  correlator(catalog& names, scope_call_tree& tree, scope_stacks& stacks,
             operation_history& history, period_totals& current)
      : names_{names}, tree_{tree}, stacks_{stacks}, history_{history}, period_{current} {}

  void enter(const note& event, const graph_store& graphs) {
    launch& added = launches.enter(event);
    added.scope_call = stacks_.owner_of_launch(event);
    added.pause_changes = tree_.pause_changes;
    if (added.flags == 0) history_.sharing.on_call(added.text);
    if (added.graph_id != 0) added.replayed = graphs.find(added.graph_id);
    if (added.scope_call != none) ++tree_.calls[added.scope_call].sources;
  }

  void leave(const note& event) {
    const std::uint32_t index = launches.end_api_call(event.thread, event.time);
    if (index == none) return;
    launch& left = launches[index];
    const leave_note outcome = event.leave();
    left.stream = outcome.stream;
    left.stream_flags = outcome.flags;
    // A launch that takes its usual few microseconds is no stall.
    const nanoseconds usual = (left.flags & enter_note::kernels) != 0 ? 50000 : 2000;
    const bool loaded = (outcome.flags & leave_note::loaded) != 0;
    if (loaded || event.time - left.entered > usual)
      stalled(event, left.entered, left.text, loaded);
    if ((outcome.flags & leave_note::failed) != 0) warn_of_failure(left, outcome.error);
    if ((outcome.flags & leave_note::nothing) != 0) {
      left.flags = 0;
    } else if (!left.in_pause()) {
      find_unrecorded(index);
    }
  }

  /// The launches so far may have been in flight.
  void on_fault(const note& event) {
    fault_ = {event.time, event.fault().error};
    tree_.add_everywhere(period_, true, [&](report_totals&, period_totals& period) {
      period.unrecorded.add({unrecorded_work::origin::fault, fault_.error});
    });
  }

  void create_node(const note& event, graph_store& graphs) {
    const std::uint32_t maker = launches.current_api_call(event.thread);
    const bool unrecorded = maker != none && (launches[maker].flags & enter_note::unrecorded) != 0;
    const node_created_note made = event.node_created();
    graphs.add_node(
        made.node, stacks_.captured_on(event.thread, graphs.created(high_half(made.node))),
        unrecorded ? launches[maker].text : none, (made.flags & node_created_note::at_risk) != 0);
  }

  /// Notes that a thread was inside an API call from `from` until the time of `event`.
  void stalled(const note& event, nanoseconds from, std::uint32_t text, bool loaded) {
    if (from >= event.time) return;

    history_.stalls.add(event.thread, {from, event.time, loaded ? stall_log::module_loading : text},
                        history_.settled);
    if (!loaded) return;
    for (std::uint32_t i = stacks_.top(event.thread); i != none; i = tree_.calls[i].parent) {
      tree_.calls.change_totals(i, never,
                                [&](call_totals& totals) { totals.loading += event.time - from; });
    }
  }

  /// Appends a batch's operations to `joined`, except those that have no times or were launched in
  /// a pause. Returns a time: every operation launched before it has arrived.
  nanoseconds ingest(const batch& input, nanoseconds now, vector<operation>& joined) {
    if (names_.has_new_merges) merge_totals(names_, tree_, period_);
    launches.update_delivery(input);
    retried_.swap(early_);
    for (const auto* records : {&input.operations, &std::as_const(retried_)}) {
      for (const operation_record& record : *records) {
        if (is_in_body(record)) {
          bodies_.push_back(record);
        } else {
          join(record, launches.find(record), now, joined);
        }
      }
    }
    retried_.clear();
    if (!bodies_.empty()) join_bodies(now, joined);

    tree_.add_everywhere(period_, true, [&](report_totals&, period_totals& period) {
      period.lost.dropped += input.dropped;
      period.lost.unknown += input.unknown;
    });
    if (input.dropped > 0) launches.mark_all_lost();
    return launches.settle(input, [this](std::uint32_t index) { finish(index); });
  }

  /// Counts the launches since the last reset and before `time` whose records may still arrive.
  [[nodiscard]] std::uint64_t pending(nanoseconds time) const {
    std::uint64_t count = 0;
    launches.for_each(
        [&](const launch& each) { count += is_awaited(each) && each.entered < time ? 1U : 0U; });
    return count;
  }

  /// The same for an interval, which no reset concerns.
  [[nodiscard]] std::uint64_t in_flight() const {
    std::uint64_t count = 0;
    launches.for_each([&](const launch& each) {
      count += (each.flags & enter_note::submits) != 0 && !each.in_pause() ? 1U : 0U;
    });
    return count;
  }

  /// Marks the scope calls that have such launches. `calls` is a snapshot's copy.
  void mark_pending(scope_call_pool& calls) const {
    launches.for_each([&](const launch& each) {
      if (!is_awaited(each)) return;
      for (std::uint32_t i = each.scope_call; i != none && !calls[i].pending; i = calls[i].parent) {
        calls[i].pending = true;
      }
    });
  }

  /// Whether a kernel whose record has not arrived could have run beside the scope call's
  /// operations. A kernel in the stream of the call's last operation could not.
  [[nodiscard]] bool may_have_neighbours(const scope_call_state& own) const {
    if (own.last_order == none) return false;
    const std::uint64_t stream = history_.dependencies.stream_of(own.last_order);
    bool found = false;
    launches.for_each([&](const launch& each) {
      const bool arrived = each.has_records && each.graph_id == 0;
      found |= (each.flags & enter_note::kernels) != 0 && !arrived && each.entered < own.last_end &&
               each.left != never && each.stream != stream;
    });
    return found;
  }

  launch_table launches;

 private:
  struct context_fault {
    nanoseconds time = -never;
    std::uint32_t error = 0;  ///< a text
  };

  void warn_of_failure(const launch& failed, std::uint32_t error) {
    std::string place = " outside every scope";
    if (failed.scope_call != none) {
      place = " in " + output::joined(names_.path_of(tree_.calls[failed.scope_call].row));
    }
    names_.warnings.add(concat({names_.texts[failed.text], place, " failed with ",
                                names_.texts[error], ", so its work did not run"}));
  }

  /// Returns whether the launch was made before the latest fault.
  bool blame_fault(const launch& source) {
    if (source.entered > fault_.time) return false;
    mark_unrecorded(source, source.scope_call, {unrecorded_work::origin::fault, fault_.error});
    return true;
  }

  [[nodiscard]] bool is_current(const launch& each) const {
    return each.entered >= period_.reset_at && !each.in_pause();
  }
  [[nodiscard]] bool is_awaited(const launch& each) const {
    return (each.flags & enter_note::submits) != 0 && is_current(each);
  }

  /// Calls `add` with the totals of each period that the launch counts in.
  template <class Add>
  void add_for(const launch& source, Add add) {
    if (!source.in_pause()) tree_.add_everywhere(period_, is_current(source), add);
  }

  /// Notes that `source` submitted `work` in the scope call `index`, which may be `none`.
  void mark_unrecorded(const launch& source, std::uint32_t index, const unrecorded_work& work) {
    tree_.mark_unrecorded(index, source.entered, work);
    add_for(source, [&](report_totals& overall, period_totals& period) {
      period.unrecorded.add(work);
      if (index == none) overall.row(catalog::root).totals.unrecorded.add(work);
    });
  }

  void find_unrecorded(std::uint32_t index) {
    constexpr auto api_call = unrecorded_work::origin::api_call;
    launch& source = launches[index];
    if ((source.flags & enter_note::unrecorded) != 0) {
      source.flags &= enter_note::submits;  // no kernel record is expected
      mark_unrecorded(source, source.scope_call, {api_call, source.text});
    }
    if (!source.replayed || !source.replayed->has_unrecorded) return;
    for (const graph_node& node : source.replayed->nodes) {
      if (node.unrecorded == none) continue;
      mark_unrecorded(source, replayed_scopes_.call_for(index, node.scope.get()),
                      {api_call, node.unrecorded});
    }
  }

  void join_bodies(nanoseconds now, vector<operation>& joined) {
    body_finder_.survey(launches);
    for (const operation_record& record : bodies_) {
      const body_finder::owner_guess found = body_finder_.find(record);
      if (found.must_wait) {
        launches.keep(found.launch);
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
      if (launches.began_untraced(record.correlation)) return;
      return tree_.add_everywhere(period_, true,
                                  [](report_totals&, period_totals& period) { ++period.orphans; });
    }
    launch& source = launches[index];
    // The launch's stream is known only once it has returned.
    if (source.left == never) return early_.push_back(record);
    const bool first = !std::exchange(source.has_records, true);
    if (source.in_pause()) return;
    if (record.end < record.start || record.start < source.entered - clock_slack ||
        record.end > now + clock_slack || record.end == 0) {
      add_for(source, [](report_totals&, period_totals& period) { ++period.lost.untimed; });
      source.lost_records = true;
      if (!blame_fault(source) || names_.works[record.work].kind != work_kind::kernel) return;
      return mark_unrecorded(source, source.scope_call,
                             {unrecorded_work::origin::in_flight, names_.labels[record.work]});
    }
    operation& op = joined.emplace_back();
    describe(op, record, source);
    if (record.node != 0) locate_in_graph(op, record, index);
    if (op.whole_graph && source.replayed) history_.pin(source.replayed, op.end);
    attach_to_calls(op);
    if (names_.works[op.work].launches_from_device) {
      mark_unrecorded(source, op.scope_call, {unrecorded_work::origin::device_launch, op.label});
    }
    if (first && op.kind != work_kind::kernel && record.node == 0) {
      add_for(source, [&](report_totals&, period_totals& period) {
        period.summaries.at(op.row, op.work, names_.warnings).host +=
            std::max<nanoseconds>(source.left - source.entered, 0);
      });
    }
  }

  void describe(operation& op, const operation_record& record, const launch& source) {
    const work_record& work = names_.works[record.work];
    const bool in_graph = record.node != 0;
    const std::uint64_t stream = in_graph && source.stream != 0 ? source.stream : record.stream;
    op.start = record.start;
    op.end = record.end;
    op.launched = source.entered;
    op.returned = source.left;
    op.node = none;
    op.scope_call = source.scope_call;
    op.work = record.work;
    op.label = names_.labels[record.work];
    op.size = record.size;
    op.stream = names_.streams.use(record.stream, work.device, source.entered);
    op.order = history_.dependencies.index_of(stream);
    op.pause_changes = source.pause_changes;
    op.green_context = work.multiprocessors != 0 ? high_half(record.stream) : none;
    op.context_share = names_.context_share(work);
    op.thread = source.thread;
    op.device = static_cast<std::uint16_t>(work.device);
    op.kind = work.kind;
    op.whole_graph = work.whole_graph;
    op.needs_multiprocessors = names_.needs_multiprocessors(work);
    op.switches = op.needs_multiprocessors ? history_.sharing.switches_of(work.device) : nullptr;
    if (stream == source.stream) history_.dependencies.describe(op.order, source.stream_flags);
    op.blocking = history_.dependencies.is_blocking(op.order);
    if (record.stream == source.stream && (source.stream_flags & leave_note::legacy) != 0) {
      names_.streams.set_legacy(op.stream);
    }
  }

  void attach_to_calls(operation& op) {
    op.row = catalog::root;
    if (op.scope_call == none) return;
    op.row = tree_.calls[op.scope_call].row;
    ++tree_.calls[op.scope_call].refs;
    for (std::uint32_t i = op.scope_call; i != none; i = tree_.calls[i].parent) {
      scope_call& owner = tree_.calls[i];
      // The time in a graph's launch belongs to the scope around it, not to each one inside.
      const nanoseconds launched = owner.replayed ? op.returned : op.launched;
      if (whole_call* whole = tree_.calls.whole(i, op.launched)) {
        whole->first_launch = std::min(whole->first_launch, launched);
        whole->last_end = std::max(whole->last_end, op.end);
      }
      if (op.launched < owner.since) continue;
      owner.first_launch = std::min(owner.first_launch, launched);
      owner.first_start = std::min(owner.first_start, op.start);
      if (op.end > owner.last_end) owner.last_order = op.order;
      owner.last_end = std::max(owner.last_end, op.end);
    }
  }

  void locate_in_graph(operation& op, const operation_record& record, std::uint32_t index) {
    launch& source = launches[index];
    op.node = low_half(record.node);
    if (record.correlation != 0) source.first_start = std::min(source.first_start, op.start);
    if (!source.replayed) {
      if (std::exchange(period_.warned_of_old_graph, true)) return;
      names_.warnings.add(
          "a graph was instantiated before tracing began: its nodes are charged only to the scopes "
          "around its launch; call busytime::start() first");
      return;
    }
    op.replayed = source.replayed.get();
    (is_in_body(record) ? source.replayed->had_body_records : source.replayed->had_other_records) =
        true;
    history_.pin(source.replayed, op.end);
    if (graph_node* node = source.replayed->find(op.node)) {
      node->ran = true;
      source.records_at_risk += node->at_risk ? 1U : 0U;
      op.scope_call = replayed_scopes_.call_for(index, node->scope.get());
    }
  }

  void finish(std::uint32_t index) {
    launch& done = launches[index];
    if (done.lacks_body_records()) {
      mark_unrecorded(done, done.scope_call, {unrecorded_work::origin::graph_body, done.text});
    }
    if (done.lacks_record()) {
      add_for(done, [](report_totals&, period_totals& period) { ++period.without_records; });
      done.lost_records = true;
      blame_fault(done);
    }
    if (done.lost_records && !done.in_pause()) {
      add_for(done, [&](report_totals& overall, period_totals&) {
        if (done.scope_call == none) ++overall.row(catalog::root).lost_records;
      });
      tree_.mark_lost_records(done.scope_call, done.entered);
    }
    replayed_scopes_.finish(index);
    done.replayed = nullptr;
    tree_.drop_source(done.scope_call);
  }

  catalog& names_;
  scope_call_tree& tree_;
  scope_stacks& stacks_;
  operation_history& history_;
  period_totals& period_;
  replayed_scopes replayed_scopes_{names_, tree_, launches, period_};
  body_finder body_finder_;
  context_fault fault_;
  vector<operation_record> early_, retried_, bodies_;
};

BUSYTIME_END_DETAIL
