// Notes how graphs are built, cloned, instantiated and destroyed, from CUPTI's resource callbacks.
#pragma once

#include <algorithm>
#include <atomic>

#include "../threads/thread_state.hpp"
#include "cupti_api.hpp"

BUSYTIME_BEGIN_DETAIL

class graph_watcher {
 public:
  explicit graph_watcher(const cupti_api& api) : api_{api} {}

  void take(thread_state& me, std::uint32_t event, const cupti::graph_data& data) {
    switch (event) {
      case cupti::graph_created:
        return me.write(note_kind::graph_created, stamp(), graph_id(data.graph));
      case cupti::graph_destroyed: return destroy_graph(me, graph_id(data.graph));
      case cupti::node_created: return create_node(me, data.node);
      case cupti::node_destroyed: return destroy_node(me, data.node);
      case cupti::node_cloned:
        return me.write(note_kind::node_cloned, stamp(), node_id(data.node),
                        node_id(data.original_node));
      case cupti::edge_created:
        return me.write(note_kind::edge, stamp(), node_id(data.node), node_id(data.dependency));
      default: return;
    }
  }

  void update(thread_state& me, void* executable, void* source) const {
    me.write(note_kind::graph_updated, stamp(), executable_id(executable), graph_id(source));
  }

  [[nodiscard]] std::uint32_t executable_id(void* executable) const {
    std::uint32_t id = 0;
    if (executable == nullptr || api_.get_executable_id(executable, &id) != cupti::success)
      return none;
    return id;
  }

  /// Whether the graph may hold a conditional node. A wrong yes costs only an event pair.
  [[nodiscard]] bool may_have_bodies(std::uint32_t id) const {
    return with_bodies_[id % with_bodies_.size()].load(std::memory_order_relaxed) != 0;
  }

  std::atomic<bool> conditionals_in_use{false};

 private:
  [[nodiscard]] std::uint32_t graph_id(void* graph) const {
    std::uint32_t id = 0;
    if (graph != nullptr) api_.get_graph_id(graph, &id);
    return id;
  }

  [[nodiscard]] std::uint64_t node_id(void* node) const {
    std::uint64_t id = 0;
    if (node != nullptr) api_.get_node_id(node, &id);
    return id;
  }

  void create_node(thread_state& me, void* node) const {
    const std::uint64_t id = node_id(node);
    me.made_node = true;
    me.write(note_kind::node_created, stamp(), id);
    if (me.instantiating) me.new_nodes.push_back({node, id});
  }

  static void destroy_node(thread_state& me, void* node) {
    for (thread_state::new_node& each : me.new_nodes) {
      if (each.handle == node) each.id = 0;
    }
  }

  /// Instantiation moves the nodes of a child graph or conditional body into its parent, under new
  /// ids and without a callback, and then destroys the emptied graph.
  void destroy_graph(thread_state& me, std::uint32_t id) {
    for (thread_state::new_node& each : me.new_nodes) {
      if (each.id == 0 || high_half(each.id) != id) continue;
      const std::uint64_t former = std::exchange(each.id, node_id(each.handle));
      if (high_half(each.id) == id) {
        each.id = 0;
        continue;
      }
      me.write(note_kind::node_inlined, stamp(), each.id, former);
      if (conditionals_in_use) with_bodies_[high_half(each.id) % with_bodies_.size()] = 1;
    }
    me.write(note_kind::graph_destroyed, stamp(), id);
  }

  const cupti_api& api_;
  std::array<std::atomic<std::uint8_t>, 4096> with_bodies_{};
};

BUSYTIME_END_DETAIL
