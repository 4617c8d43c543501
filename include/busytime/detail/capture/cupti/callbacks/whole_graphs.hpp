// Traces graphs whole, and one replay in N by node.
#pragma once

#include <array>
#include <atomic>
#include <string>

#include "../../../../options.hpp"
#include "../activity/activity_reader.hpp"
#include "graph_watcher.hpp"

BUSYTIME_BEGIN_DETAIL

class whole_graphs {
 public:
  whole_graphs(const cupti_api& api, const graph_watcher& graphs, activity_reader& activity)
      : api_{api}, graphs_{graphs}, activity_{activity} {}

  /// After the other kinds of record. If the trace is `late`, the program may have graphs already,
  /// and CUPTI crashes at the launch of one that it did not see instantiated, or gives no record.
  void switch_on(thread_state& me, const options& settings, bool late) {
    std::string why;
    if (api_.release->has(cupti::no_whole_graphs)) {
      why = "this CUPTI can't trace them whole safely";
    } else if (late && graphs_.next_id(me) != graph_watcher::first_id) {
      why = "some may be older than the trace; call busytime::start() first";
    } else if (const cupti::result outcome = api_.enable(cupti::graph); outcome != cupti::success) {
      why = api_.describe("cuptiActivityEnable", outcome);
    }
    if (!why.empty()) return me.log.warn_for_good("graphs are traced by node: " + why);
    if (settings.graph_nodes_every == 0) return;
    if (api_.release->has(cupti::no_graph_switch)) {
      return me.log.warn_for_good(
          "no replay is traced by node: this CUPTI can't switch between that and whole graphs");
    }
    nodes_every_ = settings.graph_nodes_every;
  }

  [[nodiscard]] bool alternates() const {
    return nodes_every_.load(std::memory_order_relaxed) != 0;
  }

  /// A switch takes the times from some records of work in flight, so both wait for a launch that
  /// finds none, if that comes soon. `replayed` is null if the launch is not observed.
  void before_launch(thread_state& me, void* replayed) {
    const bool is_turn = replayed != nullptr && is_turn_of(replayed);
    if (by_node_) {
      if (!is_turn && (now() > whole_again_by_ || is_idle(me))) try_switch(me, false);
    } else if (is_turn && is_idle(me)) {
      try_switch(me, true);
    }
    barrier.pass(barrier.this_caller(), checkpoint::graph);
  }

  /// CUPTI must see each executable graph made with the kind enabled.
  void before_change(thread_state& me) {
    // Another thread's launch may be blocked on a full queue, behind work that needs this thread.
    call_barrier::caller& caller = barrier.this_caller();
    for (const nanoseconds limit = now() + second;; yield()) {
      barrier.pass(caller, checkpoint::graph);
      if (!by_node_) return;
      caller.leave(checkpoint::graph);
      try_switch(me, false, now() > limit);
    }
  }

 private:
  static constexpr std::size_t kept = 1024;

  bool is_turn_of(void* replayed) {
    return ++replays_[graphs_.executable_id(replayed) % kept] % nodes_every_ == 0;
  }

  bool is_idle(thread_state& me) {
    activity_.flush(me, flush_need::needed);
    return activity_.buffers.are_all_back();
  }

  void try_switch(thread_state& me, bool by_node, bool forced = false) {
    const call_barrier::hold held{barrier, checkpoint::graph};
    if (!held || by_node_ == by_node) return;
    if (!forced && barrier.is_another_inside(checkpoint::graph)) return;
    const own_calls ours{me};
    const cupti::result outcome = by_node ? api_.disable(cupti::graph) : api_.enable(cupti::graph);
    whole_again_by_ = now() + 100 * millisecond;
    by_node_ = by_node;
    if (outcome != cupti::success) me.log.warn(api_.describe("switching GRAPH_TRACE", outcome));
  }

  const cupti_api& api_;
  const graph_watcher& graphs_;
  activity_reader& activity_;
  std::atomic<bool> by_node_{false};
  std::atomic<nanoseconds> whole_again_by_{0};
  std::atomic<std::uint32_t> nodes_every_{0};
  std::array<std::atomic<std::uint32_t>, kept> replays_{};
};

BUSYTIME_END_DETAIL
