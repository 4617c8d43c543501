// What is known of CUDA graphs: each node's edges, and the scopes it was captured under.
#pragma once

#include <memory>

#include "../../base/containers.hpp"
#include "../../base/limits.hpp"
#include "../../records/records.hpp"
#include "declared_work.hpp"

BUSYTIME_BEGIN_DETAIL

/// A scope call during a capture. Every replay of the graph makes a new scope call from it.
struct captured_scope {
  std::shared_ptr<const captured_scope> parent;
  std::uint32_t row, serial;
  mutable declared_work declared{};  ///< it may be declared after the first node is made
  bool is_of_xla = false;
};

struct graph_node {
  std::shared_ptr<const captured_scope> scope;
  vector<std::uint32_t> after;
  std::uint32_t origin = none;      ///< its index in the graph that it was cloned from
  std::uint32_t unrecorded = none;  ///< the text of the API call, if its work gets no record
  std::uint16_t collective = 0;     ///< an index of the `collective_table`
  bool ran = false;                 ///< it has had a record, so it is a kernel, copy or memset
  bool at_risk = false;             ///< each replay is checked for its record
  bool inlined = false;             ///< it came from a child graph or a conditional body
};

struct graph {
  vector<graph_node> nodes;
  index_map slots;               ///< from a node's index to its position in `nodes`
  nanoseconds created = -never;  ///< a graph that we never saw created is older than every scope
  bool has_inlined = false, has_unrecorded = false;  ///< of its nodes
  /// Where its records have come from: conditional bodies, or nodes that run in every replay.
  bool had_body_records = false, had_other_records = false;
  nanoseconds last_end = -never;  ///< of its operations
  std::uint32_t nodes_at_risk = 0;
  bool pinned = false;  ///< the history refers to it

  /// Null for a node that we never saw created.
  graph_node* find(std::uint32_t index) {
    const std::uint32_t slot = slots.get(index);
    return slot != none ? &nodes[slot] : nullptr;
  }
  [[nodiscard]] const graph_node* find(std::uint32_t index) const {
    const std::uint32_t slot = slots.get(index);
    return slot != none ? &nodes[slot] : nullptr;
  }

  /// Gathers in `found` the nodes that `node` depends on, looking through nodes that have no
  /// records. Returns false if the known edges are not enough to tell.
  bool find_parents(std::uint32_t node, std::size_t most_steps,
                    vector<std::uint32_t>& found) const {
    const graph_node* own = find(node);
    if (own == nullptr) return false;
    found = own->after;
    if (own->inlined) return false;
    for (std::size_t i = 0, steps = 0; i < found.size(); ++steps) {
      const graph_node* parent = find(found[i]);
      if (parent == nullptr || steps > most_steps) return false;
      if (parent->ran) {
        ++i;
        continue;
      }
      if (has_inlined) return false;
      found[i] = found.back();
      found.pop_back();
      found.append(parent->after);
    }
    return true;
  }
};

class graph_store {
 public:
  /// Null for a graph from before tracing began.
  [[nodiscard]] std::shared_ptr<graph> find(std::uint32_t id) const {
    const std::uint32_t slot = slots_.get(id);
    return slot != none ? graphs_[slot] : nullptr;
  }

  [[nodiscard]] nanoseconds created(std::uint32_t id) const {
    const std::uint32_t slot = slots_.get(id);
    return slot != none ? graphs_[slot]->created : -never;
  }

  void add_node(std::uint64_t id, std::shared_ptr<const captured_scope> scope,
                std::uint32_t unrecorded, bool at_risk) {
    if (graph_node* node = edit_node(id)) {
      node->scope = std::move(scope);
      node->unrecorded = unrecorded;
      node->at_risk = at_risk;
      if (at_risk) ++edit(high_half(id)).nodes_at_risk;
      if (unrecorded != none) edit(high_half(id)).has_unrecorded = true;
    }
  }

  void set_collective(std::uint64_t id, std::uint16_t collective) {
    if (graph_node* node = edit_node(id)) node->collective = collective;
  }

  void create(std::uint32_t id, nanoseconds time) { edit(id).created = time; }

  void add_edge(const edge_note& edge) {
    if (high_half(edge.node) != high_half(edge.after)) return;
    if (graph_node* node = edit_node(edge.node)) node->after.push_back(low_half(edge.after));
  }

  void clone(const node_cloned_note& cloned) {
    if (graph_node* node = edit_node(cloned.node)) {
      inherit(edit(high_half(cloned.node)), *node, cloned.original);
      node->origin = low_half(cloned.original);
    }
  }

  void inline_node(const node_inlined_note& moved) {
    if (graph_node* node = edit_node(moved.node)) {
      graph& owner = edit(high_half(moved.node));
      vector<std::uint32_t> after = std::move(node->after);  // CUDA may report these first
      *node = {};
      node->after = std::move(after);
      inherit(owner, *node, moved.former);
      node->inlined = owner.has_inlined = true;
    }
  }

  /// CUDA pairs the nodes of the two graphs by the order of their creation.
  void update(const graph_updated_note& updated) {
    if (slots_.get(updated.executable) == none) return;
    graph& owner = edit(updated.executable);
    for (graph_node& node : owner.nodes) {
      if (node.origin != none) inherit(owner, node, pair_key(updated.original, node.origin));
    }
  }

  void destroy(std::uint32_t id) {
    const std::uint32_t slot = slots_.erase(id);
    if (slot == none) return;
    graphs_[slot] = nullptr;
    graphs_.release(slot);
  }

  [[nodiscard]] std::size_t size() const { return graphs_.size(); }

 private:
  /// Copies on write, so that launches in flight keep the version that they were launched with.
  graph& edit(std::uint32_t id) {
    if (slots_.get(id) == none) slots_.set(id, graphs_.acquire());
    std::shared_ptr<graph>& stored = graphs_[slots_.get(id)];
    if (stored.use_count() != 1) {
      stored = std::make_shared<graph>(stored ? *stored : graph{});
      stored->pinned = false;
    }
    return *stored;
  }

  graph_node* edit_node(std::uint64_t id) {
    graph& owner = edit(high_half(id));
    if (graph_node* known = owner.find(low_half(id))) return known;
    if (owner.nodes.size() >= limit::graph_nodes) return nullptr;
    owner.slots.set(low_half(id), size32(owner.nodes));
    return &owner.nodes.emplace_back();
  }

  /// Gives `node`, of the graph `owner`, what was noted when the node `original` was created.
  void inherit(graph& owner, graph_node& node, std::uint64_t original) const {
    const std::shared_ptr<graph> holder = find(high_half(original));
    const graph_node* like = holder ? holder->find(low_half(original)) : nullptr;
    node.scope = like != nullptr ? like->scope : nullptr;
    node.collective = like != nullptr ? like->collective : std::uint16_t{0};
    node.unrecorded = like != nullptr ? like->unrecorded : none;
    owner.has_unrecorded |= node.unrecorded != none;
  }

  index_map slots_;
  pool<std::shared_ptr<graph>> graphs_;
};

BUSYTIME_END_DETAIL
