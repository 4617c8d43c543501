// Traces graphs whole, and one replay in N by node.
#pragma once

#include <array>
#include <atomic>
#include <string>

#include "../../../../options.hpp"
#include "../activity/activity_source.hpp"
#include "graph_watcher.hpp"

BUSYTIME_BEGIN_DETAIL

class whole_graphs {
 public:
  whole_graphs(const cupti_api& api, const graph_watcher& graphs, activity_source& activity) : api_{api}, graphs_{graphs}, activity_{activity} {}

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

  /// Before a call that uses an executable graph. `replayed` is null unless it is a launch that is
  /// observed. The kind is off for that one call alone, while no other thread is in such a call.
  void enter(thread_state& me, void* replayed) {
    if (replayed != nullptr && try_by_node(me, replays_[graphs_.executable_id(replayed) % kept]))
      return;
    me.graph_call = inside_graph_call::whole;
    // The other thread's launch may be blocked on a full queue, behind work that needs this one.
    for (const nanoseconds limit = now() + second; ++inside_, by_node_; yield()) {
      if (now() >= limit) return set_whole(me, true);
      --inside_;
    }
  }

  void leave(thread_state& me) {
    const inside_graph_call was = std::exchange(me.graph_call, inside_graph_call::no);
    if (was == inside_graph_call::whole) --inside_;
    if (was != inside_graph_call::by_node) return;
    set_whole(me, true);
    by_node_ = false;
  }

 private:
  static constexpr std::size_t kept = 1024;

  /// Disabling the kind takes the times from the records of work in flight.
  bool try_by_node(thread_state& me, std::atomic<std::uint32_t>& replays) {
    if (++replays < nodes_every_) return false;
    replays = 0;
    activity_.flush(me);
    if (by_node_.exchange(true)) return false;
    if (inside_ != 0 || activity_.buffers.in_use().since != never) return by_node_ = false;
    me.graph_call = inside_graph_call::by_node;
    set_whole(me, false);
    return true;
  }

  void set_whole(thread_state& me, bool whole) const {
    const own_calls ours{me};
    const cupti::result outcome = whole ? api_.enable(cupti::graph) : api_.disable(cupti::graph);
    if (outcome != cupti::success) me.log.warn(api_.describe("switching GRAPH_TRACE", outcome));
  }

  const cupti_api& api_;
  const graph_watcher& graphs_;
  activity_source& activity_;
  std::atomic<bool> by_node_{false};
  std::atomic<std::uint32_t> nodes_every_{0};
  std::atomic<int> inside_{0};
  std::array<std::atomic<std::uint32_t>, kept> replays_{};  ///< since the last one by node
};

BUSYTIME_END_DETAIL
