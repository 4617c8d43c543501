// The live allocations of device memory, and what keeps each of them alive.
#pragma once

#include <atomic>
#include <cstdint>
#include <iterator>
#include <map>

#include "../../../base/containers.hpp"
#include "../../../base/mutex.hpp"

BUSYTIME_BEGIN_DETAIL

/// Safe on any thread. Allocations are numbered from 1, and a function appends the numbers of those
/// that it has ended to `ended`.
///
/// The driver may give a freed address to another thread before the freeing call has returned. So a
/// new entry replaces an old one, and a call removes only what is no later than the `mark` that was
/// taken when it began.
class allocation_table {
 public:
  using number = std::uint64_t;
  using numbers = vector<number>;

  [[nodiscard]] number mark() const { return last_; }

  /// `context` is the one whose end frees it, or null.
  number allocate(std::uint64_t address, const void* context, numbers& ended) {
    const lock held{mutex_};
    const number made = ++last_;
    put(addresses_, address, {made, made, 1, context}, ended);
    return made;
  }

  /// Removes the allocations and mappings that begin in a range.
  void free(std::uint64_t address, std::uint64_t bytes, number mark, numbers& ended) {
    const lock held{mutex_};
    for (auto at = addresses_.lower_bound(address);
         at != addresses_.end() && at->first - address < bytes;) {
      at = at->second.since <= mark ? remove(addresses_, at, ended) : std::next(at);
    }
  }

  void end_context(const void* context, numbers& ended) {
    const lock held{mutex_};
    for (auto at = addresses_.begin(); at != addresses_.end();) {
      at = at->second.context == context ? remove(addresses_, at, ended) : std::next(at);
    }
  }

  /// Physical memory, which lives until its last handle is released and its last mapping is gone.
  number create(std::uint64_t handle, numbers& ended) {
    const lock held{mutex_};
    const number made = ++last_;
    put(handles_, handle, {made, made}, ended);
    return made;
  }

  void map(std::uint64_t address, std::uint64_t bytes, std::uint64_t handle, numbers& ended) {
    const lock held{mutex_};
    const auto found = handles_.find(handle);
    if (found == handles_.end()) return;
    put(addresses_, address, {found->second.allocation, ++last_, bytes}, ended);
  }

  /// One more reference to the memory that is mapped at `address`.
  void retain(std::uint64_t handle, std::uint64_t address, numbers& ended) {
    const lock held{mutex_};
    const auto next = addresses_.upper_bound(address);
    if (next == addresses_.begin()) return;
    const auto& [start, mapping] = *std::prev(next);
    if (address - start >= mapping.extent) return;
    const auto found = handles_.find(handle);
    if (found != handles_.end() && found->second.allocation == mapping.allocation) {
      ++found->second.extent;
    } else {
      put(handles_, handle, {mapping.allocation, ++last_}, ended);
    }
  }

  void release(std::uint64_t handle, number mark, numbers& ended) {
    const lock held{mutex_};
    const auto found = handles_.find(handle);
    if (found == handles_.end() || found->second.since > mark) return;
    if (--found->second.extent == 0) remove(handles_, found, ended);
  }

 private:
  struct reference {
    number allocation, since;
    std::uint64_t extent = 1;  ///< a mapping's bytes, or how often a handle is held
    const void* context = nullptr;
  };
  using references = std::map<std::uint64_t, reference>;

  void put(references& into, std::uint64_t key, const reference& added, numbers& ended) {
    const std::uint32_t count = counts_.get(added.allocation);
    counts_.set(added.allocation, count == none ? 1 : count + 1);
    if (const auto old = into.find(key); old != into.end()) remove(into, old, ended);
    into.emplace(key, added);
  }

  references::iterator remove(references& from, references::iterator at, numbers& ended) {
    const number allocation = at->second.allocation;
    const std::uint32_t left = counts_.erase(allocation) - 1;
    left == 0 ? ended.push_back(allocation) : static_cast<void>(counts_.set(allocation, left));
    return from.erase(at);
  }

  mutex mutex_{lock_rank::leaf};
  references addresses_, handles_;
  index_map counts_;  ///< of the references to each allocation
  std::atomic<number> last_{0};
};

BUSYTIME_END_DETAIL
