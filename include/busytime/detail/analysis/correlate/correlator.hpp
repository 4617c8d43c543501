// Follows each launch from its notes, which give it its scope call, until it has all its records.
#pragma once

#include <string>
#include <utility>

#include "../../formats/values/scope_paths.hpp"
#include "record_joiner.hpp"
#include "scope_stacks.hpp"

BUSYTIME_BEGIN_DETAIL

class correlator {
 public:
  correlator(catalog& names, scope_call_tree& tree, scope_stacks& stacks,
             operation_history& history)
      : names_{names}, tree_{tree}, stacks_{stacks}, history_{history} {}

  void enter(const note& event, const graph_store& graphs) {
    launch& added = launches.enter(event);
    added.scope_call = stacks_.owner_of_launch(event);
    added.pause_changes = tree_.pause_changes;
    if (added.flags == 0) history_.sharing.on_call(added.text);
    if ((added.flags & enter_note::kernels) != 0)
      added.collective = history_.collectives.take(event.thread);
    if (added.graph_id != 0) added.replayed = graphs.find(added.graph_id);
    if (added.scope_call != none) ++tree_.calls[added.scope_call].producers;
  }

  void leave(const note& event) {
    const leave_note outcome = event.leave();
    const std::uint32_t index = launches.end_api_call(event.thread, event.time, outcome.stream);
    if (index == none) return;
    launch& left = launches[index];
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
      missing_.on_submitted(left, index, replayed_scopes_);
    }
  }

  void on_fault(const note& event) { missing_.on_fault(event.time, event.fault().error); }

  void create_node(const note& event, graph_store& graphs) {
    const std::uint32_t maker = launches.current_api_call(event.thread);
    const bool unrecorded = maker != none && (launches[maker].flags & enter_note::unrecorded) != 0;
    const node_created_note made = event.node_created();
    graphs.add_node(
        made.node, stacks_.captured_on(event.thread, graphs.created(high_half(made.node))),
        unrecorded ? launches[maker].text : none, (made.flags & node_created_note::at_risk) != 0);
    if (maker != none) graphs.set_collective(made.node, launches[maker].collective.call);
  }

  /// Notes that a thread was inside an API call from `from` until the time of `event`.
  void stalled(const note& event, nanoseconds from, std::uint32_t text, bool loaded) {
    if (from >= event.time) return;

    history_.stalls.add(event.thread, {from, event.time, loaded ? stall_log::module_loading : text},
                        history_.settled);
    if (!loaded) return;
    for (std::uint32_t i = stacks_.top(event.thread); i != none; i = tree_.calls[i].parent) {
      tree_.calls.for_each_part(i, never, [&](call_part& part) {
        tree_.calls.edit_totals(part).loading += event.time - from;
      });
    }
  }

  /// Appends a batch's operations to `joined`. Returns a time: every operation launched before it
  /// has arrived.
  nanoseconds ingest(const batch& input, nanoseconds now, vector<operation>& joined) {
    if (std::exchange(names_.has_new_merges, false)) tree_.merge_rows(names_);
    launches.update_delivery(input);
    joiner_.join_all(input.operations, now, joined);
    for (period_totals& period : tree_.periods.all()) {
      period.lost.dropped += input.dropped;
      period.lost.unknown += input.unknown;
    }
    if (input.dropped > 0) launches.mark_all_lost();
    return launches.settle(input, [this](std::uint32_t index) { finish(index); });
  }

  launch_table launches;

 private:
  void warn_of_failure(const launch& failed, std::uint32_t error) {
    std::string place = " outside every scope";
    if (failed.scope_call != none) {
      place = " in " + output::joined(names_.path_of(tree_.calls[failed.scope_call].row));
    }
    names_.warnings.add(concat({names_.texts[failed.text], place, " failed with ",
                                names_.texts[error], ", so its work did not run"}));
  }

  void finish(std::uint32_t index) {
    launch& done = launches[index];
    missing_.on_settled(done);
    replayed_scopes_.finish(index);
    done.replayed = nullptr;
    tree_.drop_producer(done.scope_call);
  }

  catalog& names_;
  scope_call_tree& tree_;
  scope_stacks& stacks_;
  operation_history& history_;
  replayed_scopes replayed_scopes_{names_, tree_, launches};
  missing_work missing_{names_, tree_};
  record_joiner joiner_{names_, tree_, history_, launches, replayed_scopes_, missing_};
};

BUSYTIME_END_DETAIL
