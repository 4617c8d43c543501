// Busy time, gaps and sums of a series of operations.
#pragma once

#include <algorithm>

#include "../../base/containers/vector.hpp"
#include "../history/operation.hpp"

BUSYTIME_BEGIN_DETAIL

/// The union and the sum of intervals that are added in order of their start.
struct coverage {
  nanoseconds busy = 0, sum = 0, gaps = 0, preempted = 0;
  nanoseconds end = -never;
  std::uint64_t operations = 0;
  std::uint32_t pause_changes = 0;

  /// What ran during a pause is unknown, so an interval that includes a pause is not a gap.
  [[nodiscard]] bool has_gap_before(const operation& op) const {
    return operations > 0 && op.start > end && op.pause_changes <= pause_changes;
  }

  [[nodiscard]] nanoseconds span() const { return busy + preempted + gaps; }

  void add(const operation& op) {
    if (has_gap_before(op)) gaps += op.start - end;
    // The second term matters only for a late operation: it is the least that the union can be.
    busy = std::max(busy + op.ran_after(end), op.start < end && preempted > 0 ? 0 : op.ran_after());
    preempted += op.away(std::max(op.start, end), op.end);
    sum += op.ran_after();
    end = std::max(end, op.end);
    pause_changes = std::max(pause_changes, op.pause_changes);
    ++operations;
  }

  void add_call(const coverage& other) {
    busy += other.busy;
    sum += other.sum;
    gaps += other.gaps;
    preempted += other.preempted;
    operations += other.operations;
  }

  /// Leaves what has been added since this was equal to `earlier`.
  void subtract(const coverage& earlier) {
    busy -= earlier.busy;
    sum -= earlier.sum;
    gaps -= earlier.gaps;
    preempted -= earlier.preempted;
    operations -= earlier.operations;
  }
};

/// Coverage per stream, or per device. Most scope calls use only one, whose coverage equals the
/// call's own and is not stored.
class coverage_parts {
 public:
  struct part {
    std::uint32_t key;
    coverage covered;
  };

  /// `all` is the call's coverage before `op`.
  void add(std::uint32_t key, const operation& op, const coverage& all) {
    if (parts_.empty()) {
      if (only_ == none || only_ == key) {
        only_ = key;
        return;
      }
      parts_.push_back({only_, all});
    }
    at(key).add(op);
  }

  /// `all` is the coverage of the other's call, and `own` that of this one before it.
  void add_call(const coverage_parts& other, const coverage& all, const coverage& own) {
    if (parts_.empty()) {
      if (other.parts_.empty() && (only_ == none || only_ == other.only_)) {
        only_ = other.only_;
        return;
      }
      if (only_ != none) parts_.push_back({only_, own});
    }
    if (other.parts_.empty() && other.only_ != none) at(other.only_).add_call(all);
    for (const part& each : other.parts_) at(each.key).add_call(each.covered);
  }

  [[nodiscard]] vector<part> list(const coverage& all) const {
    return parts_.empty() && only_ != none ? vector<part>{{only_, all}} : parts_;
  }

  [[nodiscard]] bool has_other_than(std::uint32_t key) const {
    return !parts_.empty() || (only_ != none && only_ != key);
  }

  /// Gives each part the key that `keys` holds for it, and adds up those that then share one.
  void merge(const vector<std::uint32_t>& keys) {
    if (only_ != none) only_ = keys[only_];
    vector<part> moved;
    std::size_t kept = 0;
    for (const part& each : parts_) {
      (keys[each.key] == each.key ? parts_[kept++] : moved.emplace_back()) = each;
    }
    parts_.resize(kept);
    for (const part& each : moved) at(keys[each.key]).add_call(each.covered);
  }

  void clear() {
    parts_.clear();
    only_ = none;
  }

 private:
  coverage& at(std::uint32_t key) {
    auto found = std::partition_point(parts_.begin(), parts_.end(),
                                      [key](const part& each) { return each.key < key; });
    if (found == parts_.end() || found->key != key) found = parts_.insert(found, {key, {}});
    return found->covered;
  }

  vector<part> parts_;
  std::uint32_t only_ = none;
};

BUSYTIME_END_DETAIL
