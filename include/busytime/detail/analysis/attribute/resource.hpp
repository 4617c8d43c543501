// The SMs and copy engines that operations compete for.
#pragma once

#include <algorithm>

#include "../../base/containers/vector.hpp"
#include "../history/operation.hpp"

BUSYTIME_BEGIN_DETAIL

/// What an operation needs in order to start.
struct resource {
  std::uint16_t device;
  bool multiprocessors;
  std::uint32_t copy_label;     ///< the direction of a copy, or memset; `none` for a kernel
  std::uint32_t green_context;  ///< whose SMs it needs; `none` for those of the full device

  static resource needed_by(const operation& op) {
    return {op.device, op.needs_multiprocessors, op.kind != work_kind::kernel ? op.label : none,
            op.green_context};
  }

  bool operator==(const resource& other) const {
    return device == other.device && multiprocessors == other.multiprocessors &&
           copy_label == other.copy_label && green_context == other.green_context;
  }

  /// The millionths of the resource that `op` uses: a kernel uses its share of the SMs, and a copy
  /// all the engine of its direction.
  [[nodiscard]] std::uint64_t taken_by(const operation& op) const {
    if (op.device != device) return 0;
    if (op.kind != work_kind::kernel) return op.label == copy_label ? full_device : 0;
    if (!multiprocessors) return 0;
    const std::uint64_t of_its_context = std::min(op.size, full_device);
    // A kernel that has the full device is taken to spread evenly over all green contexts.
    if (op.green_context == green_context || op.green_context == none) return of_its_context;
    return green_context == none ? of_its_context * op.context_share / full_device : 0;
  }
};

/// The operations that use a resource at one moment.
class resource_users {
 public:
  struct user {
    nanoseconds end;
    std::uint64_t share;
    sequence at;
    std::uint32_t row, label, stream;
    /// If a green context confines it to a part of the resource: that context, and the part.
    std::uint32_t green_context, context_share;
  };

  void add(const user& added) {
    count(added, true);
    by_end_.push(added);
    by_share_.push(added);
  }

  void remove_ended(nanoseconds time) {
    while (!by_end_.empty() && by_end_.top().end <= time) count(by_end_.pop(), false);
    // Ended users stay in `by_share_` until they reach its top, or are half of it.
    while (!by_share_.empty() && by_share_.top().end <= time) by_share_.pop();
    if (by_share_.size() > 2 * by_end_.size()) by_share_.assign(by_end_.items());
  }

  [[nodiscard]] nanoseconds next_end() const { return by_end_.empty() ? never : by_end_.top().end; }
  [[nodiscard]] bool use_half() const { return 2 * total_ >= full_device; }
  /// Among equals, the one that started first.
  [[nodiscard]] const user& largest() const { return by_share_.top(); }

 private:
  struct takes_more {
    bool operator()(const user& a, const user& b) const {
      return a.share != b.share ? a.share > b.share : a.at < b.at;
    }
  };

  struct context_use {
    std::uint32_t context;
    std::uint64_t most, wanted;
  };

  /// The kernels of a green context together take no more than its SMs.
  void count(const user& each, bool begins) {
    const auto change = [&](std::uint64_t& sum) {
      sum = begins ? sum + each.share : sum - each.share;
    };
    if (each.green_context == none) return change(total_);
    auto use = std::find_if(contexts_.begin(), contexts_.end(),
                            [&](const context_use& u) { return u.context == each.green_context; });
    if (use == contexts_.end())
      use = contexts_.insert(use, {each.green_context, each.context_share, 0});
    total_ -= std::min(use->wanted, use->most);
    change(use->wanted);
    total_ += std::min(use->wanted, use->most);
    if (use->wanted == 0) contexts_.erase(use);
  }

  vector<context_use> contexts_;
  heap<user, ends_sooner> by_end_;
  heap<user, takes_more> by_share_;
  std::uint64_t total_ = 0;
};

BUSYTIME_END_DETAIL
