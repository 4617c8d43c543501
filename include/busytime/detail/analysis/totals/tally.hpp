// Running totals, for one call and for a row of calls.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "../../base/limits.hpp"
#include "blame_list.hpp"
#include "coverage.hpp"
#include "unrecorded.hpp"

BUSYTIME_BEGIN_DETAIL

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
  blame_list culprits;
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
    for (const culprit& each : call.culprits.entries()) culprits.add(each);
  }

  void merge_streams(const stream_merges& merges) {
    streams.merge(merges);
    for (stroke& each : strokes) each.stream = merges[each.stream];
    culprits.merge_streams(merges);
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
