// The open scope calls that belong to a context, such as a Python task, and not to a thread.
#pragma once

#include <cstdint>

#include "../../base/containers.hpp"

BUSYTIME_BEGIN_DETAIL

class movable_calls {
 public:
  struct entry {
    std::uint64_t id;
    std::uint32_t scope_call;
    bool has_travelled;  ///< it has been on the stack of a thread that did not open it
  };

  void add(std::uint64_t id, std::uint32_t scope_call) {
    if (find(id) != nullptr) take(id);  // in a damaged recording
    places_.set(id, static_cast<std::uint32_t>(open_.size()));
    open_.push_back({id, scope_call, false});
  }

  /// Null if that call is not open.
  entry* find(std::uint64_t id) {
    const std::uint32_t place = open_.empty() ? none : places_.get(id);
    return place != none ? &open_[place] : nullptr;
  }

  /// The call must be open.
  entry take(std::uint64_t id) {
    const std::uint32_t place = places_.erase(id);
    const entry taken = open_[place];
    open_[place] = open_.back();
    open_.pop_back();
    if (place < open_.size()) places_.set(open_[place].id, place);
    return taken;
  }

  [[nodiscard]] const vector<entry>& entries() const { return open_; }

 private:
  vector<entry> open_;
  index_map places_;
};

BUSYTIME_END_DETAIL
