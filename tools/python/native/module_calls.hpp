// The calls of PyTorch's modules on one thread: those of its forward pass, the autograd nodes that
// each has made, and those that a backward pass has opened again.
#pragma once

#include "python.hpp"

#include <algorithm>
#include <busytime/detail/base/framework_domains.hpp>
#include <deque>
#include <vector>

#include "contexts.hpp"

namespace python {

/// One call of a module, and the call around it. Null is outside every module.
struct module_call {
  std::shared_ptr<const module_call> outer;
  const std::string* row;
};
using place = std::shared_ptr<const module_call>;

/// Where a thread's latest nodes were made.
class node_log {
 public:
  explicit node_log(std::uint64_t first) : first_{first}, end_{first} {}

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

  [[nodiscard]] place find(std::uint64_t number) const {
    const auto ended = [number](const run& each) { return each.end <= number; };
    const auto found = std::partition_point(runs_.begin(), runs_.end(), ended);
    return number >= first_ && found != runs_.end() ? found->at : nullptr;
  }

 private:
  struct run {
    std::uint64_t end;
    place at;
  };

  std::uint64_t first_, end_;
  std::deque<run> runs_;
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
