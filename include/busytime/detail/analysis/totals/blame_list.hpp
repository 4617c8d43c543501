// What took time from a scope, and how much.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "../../../measurement.hpp"
#include "../../base/limits.hpp"
#include "../names/stream_table.hpp"

BUSYTIME_BEGIN_DETAIL

/// Something that took time from a scope: a blocker, a neighbour or a host stall.
struct blame_entry {
  enum class role : std::uint8_t { dependency, contention, neighbour, stall };

  /// Values of `row`: the blockers that were not walked, and the entries that had no room.
  static constexpr std::uint32_t earlier_work = none - 1, others = none;

  role kind;
  ordering via;
  std::uint32_t row, label, stream;  ///< a stall has only a label, which is a text
  nanoseconds time, in_gaps;

  [[nodiscard]] bool same(const blame_entry& other) const {
    return label == other.label && row == other.row && stream == other.stream &&
           kind == other.kind && via == other.via;
  }
};

/// At most `limit::blame_entries` entries, and the sums of the smaller ones that had no room.
class blame_list {
 public:
  void add(blame_entry added) {
    for (;;) {
      for (blame_entry& known : entries_) {
        if (!known.same(added)) continue;
        known.time += added.time;
        known.in_gaps += added.in_gaps;
        return;
      }
      if (entries_.size() < limit::blame_entries || added.row == blame_entry::others) break;
      blame_entry* smallest = &added;
      for (blame_entry& known : entries_) {
        if (known.row != blame_entry::others && known.time < smallest->time) smallest = &known;
      }
      std::swap(*smallest, added);
      added.row = blame_entry::others;
      added.label = added.stream = none;
    }
    entries_.push_back(added);
  }

  void merge_streams(const stream_merges& merges) {
    const auto moves = [&](const blame_entry& each) {
      return each.stream != none && merges[each.stream] != each.stream;
    };
    if (std::none_of(entries_.begin(), entries_.end(), moves)) return;
    for (blame_entry each : std::exchange(entries_, {})) {
      if (moves(each)) each.stream = merges[each.stream];
      add(each);
    }
  }

  void clear() { entries_.clear(); }
  [[nodiscard]] const std::vector<blame_entry>& entries() const { return entries_; }

 private:
  std::vector<blame_entry> entries_;
};

BUSYTIME_END_DETAIL
