// The scope calls that other threads have adopted, which stay alive even after they have closed.
#pragma once

#include "../../base/containers.hpp"

BUSYTIME_BEGIN_DETAIL

class adopted_calls {
 public:
  /// The index of the call `id`, or `none` if no thread has adopted it.
  [[nodiscard]] std::uint32_t find(std::uint64_t id) const { return calls_.get(id); }

  void add(std::uint64_t id, std::uint32_t scope_call) {
    adoptions_.set(id, calls_.set(id, scope_call) == none ? 1 : adoptions_.get(id) + 1);
  }

  void remove(std::uint64_t id) {
    if (const std::uint32_t left = adoptions_.erase(id) - 1; left > 0) {
      adoptions_.set(id, left);
    } else {
      calls_.erase(id);
    }
  }

 private:
  index_map calls_, adoptions_;  ///< by id: the call, and how many threads have adopted it
};

BUSYTIME_END_DETAIL
