// Notes how graphs are built, cloned, instantiated and destroyed, from CUPTI's resource callbacks.
#pragma once

#include <algorithm>
#include <atomic>

#include "../../threads/per_thread.hpp"
#include "../kernels/kernel_facts.hpp"
#include "../library/cupti_api.hpp"
#include "new_node_list.hpp"

BUSYTIME_BEGIN_DETAIL

class graph_watcher {
 public:
  graph_watcher(const driver_api& driver, const cupti_api& api, kernel_facts& kernels)
      : driver_{driver}, api_{api}, names_{kernels.names}, contexts_{kernels.contexts} {}

  void on_resource(thread_state& me, std::uint32_t event, const cupti::graph_data& data) {
    switch (event) {
      case cupti::graph_created: return create_graph(me, graph_id(data.graph));
      case cupti::graph_destroyed: return destroy_graph(me, graph_id(data.graph));
      case cupti::node_created: return create_node(me, data);
      case cupti::node_destroyed: return new_nodes_[me].remove(data.node);
      case cupti::node_cloned:
        return clone_node(me, node_id(data.node), node_id(data.original_node));
      case cupti::edge_created:
        return me.write(stamp(), edge_note{node_id(data.node), node_id(data.dependency)});
      default: return;
    }
  }

  void update(thread_state& me, void* executable, void* source) const {
    me.write(stamp(), graph_updated_note{executable_id(executable), graph_id(source)});
    edit(executable, true);
  }

  void end_instantiation(thread_state& me) {
    me.call.instantiates = false;
    new_nodes_[me] = {};
  }

  void use_conditionals() { conditionals_in_use_ = true; }

  /// `target` is an executable graph or a node, one of whose kernels may have been replaced.
  void edit(void* target, bool is_executable) const {
    if (!names_.records_may_be_stale()) return;
    names_.forget_graph(is_executable ? executable_id(target) : high_half(node_id(target)));
  }

  struct kernel {
    void* function;
    const char* name;  ///< null if unknown
  };

  /// After the API call that made a kernel node.
  [[nodiscard]] kernel kernel_of_new_node(thread_state& me) const {
    const own_calls ours{me};
    cu::kernel_node_parameters node{};
    kernel found{};
    if (driver_.get_kernel_name == nullptr ||
        driver_.get_kernel_node_parameters(me.call.made_node, &node) != cu::success)
      return found;
    found.function = node.function != nullptr ? node.function : node.kernel;
    node.kernel != nullptr ? driver_.get_kernel_name(&found.name, node.kernel)
                           : driver_.get_function_name(&found.name, node.function);
    return found;
  }

  void name_new_node(const thread_state& me, const char* name) const {
    names_.name_node(node_id(me.call.made_node), name);
  }

  [[nodiscard]] std::uint32_t executable_id(void* executable) const {
    std::uint32_t id = 0;
    if (executable == nullptr || api_.get_executable_id(executable, &id) != cupti::success)
      return none;
    return id;
  }

  /// The driver numbers all graphs of the process, so the id of one more tells whether there have
  /// been others. `none` if it can't be had.
  static constexpr std::uint32_t first_id = 1;
  [[nodiscard]] std::uint32_t next_id(thread_state& me) const {
    const own_calls ours{me};
    void* graph = nullptr;
    if (driver_.create_graph == nullptr || driver_.destroy_graph == nullptr ||
        driver_.create_graph(&graph, 0) != cu::success) {
      return none;
    }
    const std::uint32_t id = graph_id(graph);
    driver_.destroy_graph(graph);
    return id;
  }

  /// Whether the graph may hold a conditional node. A wrong yes costs only an event pair.
  [[nodiscard]] bool may_have_bodies(std::uint32_t id) const {
    return with_bodies_[id % with_bodies_.size()].load(std::memory_order_relaxed) != 0;
  }

  [[nodiscard]] bool predates_tracing(std::uint32_t id) const { return id < first_graph_; }
  [[nodiscard]] bool uses_conditionals() const { return conditionals_in_use_; }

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

  void create_graph(thread_state& me, std::uint32_t id) {
    std::uint32_t unset = none;
    first_graph_.compare_exchange_strong(unset, id);
    me.write(stamp(), graph_created_note{id});
  }

  void create_node(thread_state& me, const cupti::graph_data& data) {
    const std::uint64_t id = node_id(data.node);
    me.call.made_node = data.node;
    me.call.made_kernel_node = data.node_type == cupti::kernel_node;
    const bool may_be_peer_copy =
        data.node_type == cupti::copy_node && contexts_.has_several_devices;
    const bool at_risk = (me.call.made_kernel_node && conditionals_in_use_ &&
                          api_.release->has(cupti::loses_graph_nodes)) ||
                         (may_be_peer_copy && api_.release->has(cupti::no_peer_copies));
    me.write(stamp(),
             node_created_note{id, at_risk ? node_created_note::at_risk : std::uint8_t{0}});
    if (me.call.instantiates) new_nodes_[me].add(data.node, id);
  }

  void clone_node(thread_state& me, std::uint64_t id, std::uint64_t original) const {
    me.call.made_kernel_node = false;
    me.write(stamp(), node_cloned_note{id, original});
    if (names_.records_may_be_stale()) names_.copy_node(id, original);
  }

  /// Instantiation moves the nodes of a child graph or conditional body into its parent, under new
  /// ids and without a callback, and then destroys the emptied graph.
  void destroy_graph(thread_state& me, std::uint32_t id) {
    new_nodes_[me].extract(id, [&](void* node, std::uint64_t former) {
      const std::uint64_t moved = node_id(node);
      if (high_half(moved) == id) return;
      new_nodes_[me].add(node, moved);
      me.write(stamp(), node_inlined_note{moved, former});
      if (names_.records_may_be_stale()) names_.copy_node(moved, former);
      if (conditionals_in_use_) with_bodies_[high_half(moved) % with_bodies_.size()] = 1;
    });
    me.write(stamp(), graph_destroyed_note{id});
  }

  const driver_api& driver_;
  const cupti_api& api_;
  kernel_names& names_;
  const context_table& contexts_;
  per_thread<new_node_list> new_nodes_;
  std::atomic<bool> conditionals_in_use_{false};
  std::atomic<std::uint32_t> first_graph_{none};
  std::array<std::atomic<std::uint8_t>, 4096> with_bodies_{};
};

BUSYTIME_END_DETAIL
