// The nodes that an instantiation has made so far, by graph and by handle.
#pragma once

#include <cstdint>

#include "../../../base/containers.hpp"

BUSYTIME_BEGIN_DETAIL

class new_node_list {
 public:
  void add(void* handle, std::uint64_t id) {
    const std::uint32_t index = size32(nodes_);
    nodes_.push_back({handle, id, last_of_graph_.get(high_half(id))});
    last_of_graph_.set(high_half(id), index);
    by_handle_.set(reinterpret_cast<std::uintptr_t>(handle), index);
  }

  void remove(void* handle) {
    const std::uint32_t index = by_handle_.erase(reinterpret_cast<std::uintptr_t>(handle));
    if (index != none) nodes_[index].handle = nullptr;
  }

  /// Takes a graph's nodes off the list, and calls `visit(handle, id)` for each, oldest first.
  template <class Visit>
  void extract(std::uint32_t graph, Visit visit) {
    vector<node> found;
    for (std::uint32_t i = last_of_graph_.erase(graph); i != none; i = nodes_[i].previous) {
      if (nodes_[i].handle != nullptr) found.push_back(nodes_[i]);
    }
    for (; !found.empty(); found.pop_back()) visit(found.back().handle, found.back().id);
  }

 private:
  struct node {
    void* handle;
    std::uint64_t id;
    std::uint32_t previous;  ///< in the same graph
  };

  vector<node> nodes_;
  index_map last_of_graph_, by_handle_;
};

BUSYTIME_END_DETAIL
