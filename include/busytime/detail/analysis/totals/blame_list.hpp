// What took time from a scope, and how much.
#pragma once

#include <string>
#include <utility>

#include "../../../measurement.hpp"
#include "../../base/containers/vector.hpp"
#include "../../base/limits.hpp"
#include "../names/catalog.hpp"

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

  /// A hash of what `same` compares.
  [[nodiscard]] char tag() const {
    return static_cast<char>(stream + 67 * label + 29 * row + 101 * static_cast<unsigned>(kind));
  }
};

/// At most `limit::blame_entries` entries, and the sums of the smaller ones that had no room.
class blame_list {
 public:
  void add(blame_entry added) {
    for (;;) {
      if (blame_entry* known = find(added)) {
        known->time += added.time;
        known->in_gaps += added.in_gaps;
        return;
      }
      if (entries_.size() < limit::blame_entries || added.row == blame_entry::others) break;
      if (added.time > least_) swap_with_smallest(added);
      added.row = blame_entry::others;
      added.label = added.stream = none;
    }
    entries_.push_back(added);
    if (entries_.size() < few) return;
    while (tags_.size() < entries_.size()) tags_.push_back(entries_[tags_.size()].tag());
  }

  void merge_streams(const stream_merges& merges) {
    vector<blame_entry> moved = entries_;
    for (blame_entry& each : moved) each.stream = each.stream != none ? merges[each.stream] : none;
    replace_with(moved);
  }

  void merge_rows(const catalog& names) {
    vector<blame_entry> moved = entries_;
    for (blame_entry& each : moved) {
      if (each.kind == blame_entry::role::stall || each.row >= names.rows.size()) continue;
      each.row = names.current_row(each.row);
    }
    replace_with(moved);
  }

  void clear() {
    entries_.clear();
    tags_.clear();
    least_ = -never;
  }

  [[nodiscard]] const vector<blame_entry>& entries() const { return entries_; }

 private:
  static constexpr std::size_t few = 6;

  /// `moved` has the entries in their order, some with other keys.
  void replace_with(const vector<blame_entry>& moved) {
    std::size_t same = 0;
    while (same < moved.size() && moved[same].same(entries_[same])) ++same;
    if (same == moved.size()) return;
    clear();
    for (const blame_entry& each : moved) add(each);
  }

  blame_entry* find(const blame_entry& like) {
    if (entries_.size() < few) {
      for (blame_entry& known : entries_) {
        if (known.same(like)) return &known;
      }
      return nullptr;
    }
    const char tag = like.tag();
    for (std::size_t at = 0; (at = tags_.find(tag, at)) != std::string::npos; ++at) {
      if (entries_[at].same(like)) return &entries_[at];
    }
    return nullptr;
  }

  void swap_with_smallest(blame_entry& added) {
    std::size_t smallest = none;
    least_ = added.time;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      if (entries_[i].row == blame_entry::others || entries_[i].time >= least_) continue;
      least_ = entries_[i].time;
      smallest = i;
    }
    if (smallest == none) return;
    std::swap(entries_[smallest], added);
    tags_[smallest] = entries_[smallest].tag();
  }

  vector<blame_entry> entries_;
  std::string tags_;            ///< of the entries, unless they are few
  nanoseconds least_ = -never;  ///< of a full list: no entry that can be replaced is smaller
};

BUSYTIME_END_DETAIL
