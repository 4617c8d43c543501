// The open scope calls that also own the work of threads that have no scope of their own.
#pragma once

#include "../../base/containers/vector.hpp"
#include "../names/catalog.hpp"
#include "../totals/scope_call.hpp"

BUSYTIME_BEGIN_DETAIL

class shared_scopes {
 public:
  struct entry {
    std::uint64_t id;
    std::uint32_t scope_call;
    bool detached;
    std::uint16_t except;  ///< a thread whose work it takes only from its stack, or `any_thread`
  };

  void add(const entry& opened) { open_.push_back(opened); }

  void remove(std::uint64_t id) {
    if (const entry* found = find(id)) open_.erase(open_.begin() + (found - open_.data()));
  }

  /// Null if that call is not open.
  [[nodiscard]] const entry* find(std::uint64_t id) const {
    for (std::size_t i = open_.size(); i-- > 0;) {
      if (open_[i].id == id) return &open_[i];
    }
    return nullptr;
  }

  /// The last to open of those that take this thread's work, or `none`.
  [[nodiscard]] std::uint32_t latest(std::uint16_t thread) const {
    for (std::size_t i = open_.size(); i-- > 0;) {
      if (open_[i].except != thread) return open_[i].scope_call;
    }
    return none;
  }

  [[nodiscard]] const vector<entry>& entries() const { return open_; }

  /// Warns, once per reset, if a launch that is charged to `owner` could be another call's. For a
  /// thread that is `in_own_scope`, only the calls that were opened on it compete.
  void check_owner(std::uint32_t owner, bool in_own_scope, const scope_call_pool& calls,
                   catalog& names) {
    if (warned_ || open_.empty()) return;
    while (owner != none && !calls[owner].all_threads) owner = calls[owner].parent;
    if (owner == none) return;
    const std::uint32_t rival = rival_of(owner, in_own_scope, calls);
    if (rival == none) return;
    warned_ = true;
    constexpr const char* outcome =
        " overlap, and both take the work of all threads; it is charged to the later one, and to "
        "the scopes that were around that when it began";
    names.warnings.add(
        concat({"the owner of some work is unclear: \"", names.name_of(calls[rival].row),
                "\" and \"", names.name_of(calls[owner].row), "\"", outcome}));
  }

  void reset() { warned_ = false; }

 private:
  /// An open call that is not around `owner`, or one around it that has ended before it.
  [[nodiscard]] std::uint32_t rival_of(std::uint32_t owner, bool in_own_scope,
                                       const scope_call_pool& calls) const {
    for (std::uint32_t i = calls[owner].parent; i != none; i = calls[i].parent) {
      if (calls[i].all_threads && calls[i].closed != never) return i;
    }
    for (const entry& each : open_) {
      if (in_own_scope && calls[each.scope_call].thread != calls[owner].thread) continue;
      std::uint32_t around = owner;
      while (around != none && around != each.scope_call) around = calls[around].parent;
      if (around == none) return each.scope_call;
    }
    return none;
  }

  vector<entry> open_;  ///< oldest first
  bool warned_ = false;
};

BUSYTIME_END_DETAIL
