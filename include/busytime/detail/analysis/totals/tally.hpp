// Running totals, for one call and for a row of calls.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "../../base/limits.hpp"
#include "../attribute/operation.hpp"
#include "stream_table.hpp"
#include "unrecorded.hpp"

BUSYTIME_BEGIN_DETAIL

/// The union and the sum of intervals that are added in order of their start.
struct coverage {
  nanoseconds busy = 0, sum = 0, gaps = 0;
  nanoseconds end = -never;
  std::uint64_t operations = 0;
  std::uint32_t window = 0;

  /// What went on during a pause is unknown, so a stretch that holds one is no gap.
  [[nodiscard]] bool has_gap_before(const operation& op) const {
    return operations > 0 && op.start > end && op.window <= window;
  }

  void add(const operation& op) {
    if (has_gap_before(op)) gaps += op.start - end;
    // The second term matters only for a late operation: it is the least that the union can be.
    busy = std::max(busy + std::max<nanoseconds>(op.end - std::max(op.start, end), 0),
                    op.end - op.start);
    sum += op.end - op.start;
    end = std::max(end, op.end);
    window = std::max(window, op.window);
    ++operations;
  }

  void add_call(const coverage& call) {
    busy += call.busy;
    sum += call.sum;
    gaps += call.gaps;
    operations += call.operations;
  }
};

/// Coverage for each stream, or each device. Most calls use one, which then needs no copy: its
/// coverage is the call's own.
class coverage_parts {
 public:
  struct part {
    std::uint32_t key;
    coverage covered;
  };

  /// `whole` is the call's coverage before `op`.
  void add(std::uint32_t key, const operation& op, const coverage& whole) {
    if (parts_.empty()) {
      if (only_ == none || only_ == key) {
        only_ = key;
        return;
      }
      parts_.push_back({only_, whole});
    }
    at(key).add(op);
  }

  void add_call(const coverage_parts& call, const coverage& whole) {
    if (call.parts_.empty() && call.only_ != none) at(call.only_).add_call(whole);
    for (const part& each : call.parts_) at(each.key).add_call(each.covered);
  }

  [[nodiscard]] std::vector<part> list(const coverage& whole) const {
    return parts_.empty() && only_ != none ? std::vector<part>{{only_, whole}} : parts_;
  }

  [[nodiscard]] bool has_other_than(std::uint32_t key) const {
    return !parts_.empty() || (only_ != none && only_ != key);
  }

  /// Gives each part the key that `keys` holds for it, and adds up those that then share one.
  void merge(const std::vector<std::uint32_t>& keys) {
    if (only_ != none) only_ = keys[only_];
    std::vector<part> moved;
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

  std::vector<part> parts_;
  std::uint32_t only_ = none;
};

/// Something that took time from a scope: a blocker, a neighbour or a host stall.
struct culprit {
  enum class role : std::uint8_t { dependency, contention, neighbour, stall };

  /// For `row`: the part of a queue that was not walked, and the culprits there was no room for.
  static constexpr std::uint32_t earlier_work = none - 1, others = none;

  role kind;
  ordering via;
  std::uint32_t row, label, stream;  ///< a stall has only a label, which is a text
  nanoseconds time, in_gaps;

  [[nodiscard]] bool same(const culprit& other) const {
    return label == other.label && row == other.row && stream == other.stream &&
           kind == other.kind && via == other.via;
  }
};

/// When the list is full, the smallest entry makes room and its time goes to `others`.
inline void add_culprit(std::vector<culprit>& list, culprit added) {
  for (;;) {
    for (culprit& known : list) {
      if (!known.same(added)) continue;
      known.time += added.time;
      known.in_gaps += added.in_gaps;
      return;
    }
    if (list.size() < limit::culprits || added.row == culprit::others) break;
    culprit* smallest = &added;
    for (culprit& known : list) {
      if (known.row != culprit::others && known.time < smallest->time) smallest = &known;
    }
    std::swap(*smallest, added);
    added.row = culprit::others;
    added.label = added.stream = none;
  }
  list.push_back(added);
}

/// A slice of a picture, before its numbers are translated for a report.
struct stroke {
  nanoseconds start, end, launched;
  std::uint32_t row, stream;
  std::uint32_t label;  ///< `none` for a wait
  std::uint16_t thread;
  busytime::cause cause;
};

using cause_times = std::array<nanoseconds, 5>;

struct tally {
  coverage all;
  nanoseconds self_busy = 0, self_end = -never;
  nanoseconds shared = 0, loading = 0;
  /// Neighbours that started between the call's last operation and this have been counted in full.
  nanoseconds neighbours_from = -never;
  cause_times gap_causes{}, delay_causes{};
  coverage_parts streams, devices;
  std::vector<culprit> culprits;
  std::vector<stroke> strokes;
  bool strokes_cut = false;
  unrecorded_list unrecorded;

  void add(const operation& op, bool own) {
    streams.add(op.stream, op, all);
    devices.add(op.device, op, all);
    all.add(op);
    if (!own || op.end <= self_end) return;
    self_busy += op.end - std::max(op.start, self_end);
    self_end = op.end;
  }

  void draw(const stroke& next) {
    if (strokes.size() < limit::slices_a_call) {
      strokes.push_back(next);
    } else {
      strokes_cut = true;
    }
  }

  void add_call(const tally& call) {
    loading += call.loading;
    unrecorded.add(call.unrecorded);
    if (call.all.operations == 0) return;
    all.add_call(call.all);
    self_busy += call.self_busy;
    shared += call.shared;
    for (std::size_t i = 0; i < gap_causes.size(); ++i) {
      gap_causes[i] += call.gap_causes[i];
      delay_causes[i] += call.delay_causes[i];
    }
    streams.add_call(call.streams, call.all);
    devices.add_call(call.devices, call.all);
    for (const culprit& each : call.culprits) add_culprit(culprits, each);
  }

  void merge_streams(const stream_merges& merges) {
    streams.merge(merges);
    for (stroke& each : strokes) each.stream = merges[each.stream];
    const auto moves = [&](const culprit& each) {
      return each.stream != none && merges[each.stream] != each.stream;
    };
    if (std::none_of(culprits.begin(), culprits.end(), moves)) return;
    for (culprit each : std::exchange(culprits, {})) {
      if (moves(each)) each.stream = merges[each.stream];
      add_culprit(culprits, each);
    }
  }

  /// Keeps its allocations for the next call.
  void clear() {
    all = {};
    self_busy = shared = loading = 0;
    self_end = neighbours_from = -never;
    gap_causes = delay_causes = {};
    streams.clear();
    devices.clear();
    culprits.clear();
    unrecorded.clear();
    strokes.clear();
    strokes_cut = false;
  }
};

BUSYTIME_END_DETAIL
