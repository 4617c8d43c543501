// The calls of PyTorch's modules on one thread: those of its forward pass, the autograd nodes that
// each has made, and those that a backward pass has opened again.
#pragma once

#include "python.hpp"

#include <algorithm>
#include <busytime/detail/base/framework_domains.hpp>
#include <deque>
#include <memory_resource>
#include <mutex>
#include <vector>

#include "contexts.hpp"

namespace python {

/// One call of a module, and the call around it. Null is outside every module.
struct module_call {
  std::shared_ptr<const module_call> outer;
  const std::string* row;
};
using place = std::shared_ptr<const module_call>;

/// Calls are kept for hundreds of steps. In the heap they would scatter PyTorch's own small
/// allocations, and slow each of them. std::pmr's synchronised pool can't be held across a fork.
class call_pool : public std::pmr::unsynchronized_pool_resource {
 public:
  place make(place outer, const std::string& row) {
    return std::allocate_shared<module_call>(std::pmr::polymorphic_allocator<module_call>{this},
                                             module_call{std::move(outer), &row});
  }

  std::mutex mutex;  ///< its holder takes no other

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    const std::lock_guard held{mutex};
    return unsynchronized_pool_resource::do_allocate(bytes, alignment);
  }

  void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override {
    const std::lock_guard held{mutex};
    unsynchronized_pool_resource::do_deallocate(memory, bytes, alignment);
  }
};

/// Where a thread's latest nodes were made.
class node_log {
 public:
  node_log(std::uint64_t first, call_pool& pool)
      : began_{first}, first_{first}, end_{first}, runs_{&pool} {}

  [[nodiscard]] std::uint64_t end() const { return end_; }

  /// The nodes from `end()` up to `next` were made `at`.
  void add(std::uint64_t next, place at) {
    constexpr std::size_t most_runs = 1U << 17U;
    runs_.push_back({next, std::move(at)});
    end_ = next;
    if (runs_.size() <= most_runs) return;
    first_ = runs_.front().end;
    runs_.pop_front();
  }

  [[nodiscard]] bool has_forgotten(std::uint64_t number) const {
    return began_ <= number && number < first_;
  }

  [[nodiscard]] place find(std::uint64_t number) {
    if (number < first_ || number >= end_) return nullptr;
    // A backward pass asks in falling order.
    if (!holds(found_, number) && !holds(--found_, number)) {
      const auto ended = [number](const run& each) { return each.end <= number; };
      const auto found = std::partition_point(runs_.begin(), runs_.end(), ended);
      found_ = static_cast<std::size_t>(found - runs_.begin());
    }
    return runs_[found_].at;
  }

 private:
  struct run {
    std::uint64_t end;
    place at;
  };

  [[nodiscard]] bool holds(std::size_t index, std::uint64_t number) const {
    return index < runs_.size() && number < runs_[index].end &&
           (index == 0 || runs_[index - 1].end <= number);
  }

  std::uint64_t began_, first_, end_;
  std::pmr::deque<run> runs_;
  std::size_t found_ = 0;  ///< the run of the latest node that was asked for
};

/// The scopes that a backward pass has open on one thread. It needs no GIL.
class backward_path {
 public:
  /// Only on its own thread.
  void move_to(const abi::table& engine, const place& wanted) {
    if ((open_.empty() ? nullptr : open_.back().at) == wanted) return;
    missing_.clear();
    std::size_t kept = 0;
    for (const place* each = &wanted; *each != nullptr && kept == 0; each = &(*each)->outer) {
      kept = depth_of(*each);
      if (kept == 0) missing_.push_back(each);
    }
    close_to(engine, kept);
    for (; !missing_.empty(); missing_.pop_back()) {
      const place& at = *missing_.back();
      const abi::movable call =
          engine.open_movable(top(), {at->row->data(), at->row->size()}, nullptr, nullptr, 0,
                              busytime::detail::pytorch_domain, false);
      if (call.scope.call == 0) break;  // past a limit
      open_.push_back({at, call});
    }
    stand_in_for(base, top());
  }

  /// On any thread.
  void close_to(const abi::table& engine, std::size_t depth) {
    for (; open_.size() > depth; open_.pop_back()) engine.close_movable(open_.back().call, false);
  }

  /// The scope of Python's that it lies in. Autograd's own threads have none.
  const call_link* base = nullptr;

 private:
  struct open_scope {
    place at;
    abi::movable call;
  };

  [[nodiscard]] std::size_t depth_of(const place& at) const {
    std::size_t depth = open_.size();
    while (depth > 0 && open_[depth - 1].at != at) --depth;
    return depth;
  }

  [[nodiscard]] abi::position top() const {
    if (open_.empty()) return own_position(base);
    return {open_.back().call.scope.call, open_.back().call.site};
  }

  std::vector<const place*> missing_;
  std::vector<open_scope> open_;
};

}  // namespace python
