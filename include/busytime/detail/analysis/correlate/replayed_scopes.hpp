// Each replay of a graph makes one scope call per captured scope in which a node ran.
#pragma once

#include "../history/graphs.hpp"
#include "launches.hpp"
#include "scope_call_tree.hpp"

BUSYTIME_BEGIN_DETAIL

class replayed_scopes {
 public:
  replayed_scopes(catalog& names, scope_call_tree& tree, launch_table& launches)
      : names_{names}, tree_{tree}, launches_{launches} {}

  /// The scope call that owns a node of `scope` in the launch `index`. It is made at first need.
  // NOLINTNEXTLINE(misc-no-recursion): bounded by limit::depth
  std::uint32_t call_for(std::uint32_t index, const captured_scope* scope) {
    launch& submitted = launches_[index];
    if (scope == nullptr) return submitted.scope_call;
    const std::uint32_t known = calls_.get(pair_key(index, scope->serial));
    if (known != none) return known;
    const std::uint32_t parent = call_for(index, scope->parent.get());
    if (scope->is_of_xla && parent == submitted.scope_call && is_open_in_xla(parent, scope->row))
      return parent;
    const std::uint32_t above = parent != none ? tree_.calls[parent].row : catalog::root;
    const std::uint32_t made =
        tree_.begin(parent, names_.child_like(above, scope->row), submitted.entered);
    tree_.calls[made].closed = submitted.entered;
    tree_.calls[made].replayed = true;
    tree_.calls[made].before_reset = submitted.entered < tree_.periods.current().since;
    tree_.calls[made].declared = scope->declared;
    if (scope->declared.any() && !scope->parent) tree_.add_declared(parent, scope->declared);
    calls_.set(pair_key(index, scope->serial), made);
    submitted.scopes.push_back(scope->serial);
    return made;
  }

  /// The launch `index` has all its records.
  void finish(std::uint32_t index) {
    launch& done = launches_[index];
    for (const std::uint32_t serial : done.scopes) {
      const std::uint32_t replayed = calls_.erase(pair_key(index, serial));
      tree_.calls[replayed].lost_records |= done.lost_records;
      tree_.drop_producer(replayed);
    }
    done.scopes.clear();
  }

 private:
  /// XLA launches a graph inside some of the ranges that it built the graph in.
  [[nodiscard]] bool is_open_in_xla(std::uint32_t call, std::uint32_t like) const {
    for (; call != none && names_.is_of_xla(tree_.calls[call].row);
         call = tree_.calls[call].parent) {
      if (names_.rows[tree_.calls[call].row].name == names_.rows[like].name) return true;
    }
    return false;
  }

  catalog& names_;
  scope_call_tree& tree_;
  launch_table& launches_;

  index_map calls_;  ///< by launch and the serial number of the captured scope
};

BUSYTIME_END_DETAIL
