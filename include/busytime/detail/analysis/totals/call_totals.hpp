// Running totals, for one scope call or for a row of them.
#pragma once

#include <array>

#include "../../base/containers/vector.hpp"
#include "../../base/limits.hpp"
#include "../../formats/values/rounding.hpp"
#include "blame_list.hpp"
#include "coverage.hpp"
#include "unrecorded.hpp"

BUSYTIME_BEGIN_DETAIL

/// A `slice` with the analysis's indices, before they are translated for a report.
struct raw_slice {
  nanoseconds start, end, launched;
  std::uint64_t size;  ///< as in an operation's record
  std::uint32_t row, stream;
  std::uint32_t work;  ///< `none` for a wait
  std::uint16_t thread;
  busytime::cause cause;
};

using cause_times = std::array<nanoseconds, output::cause_count>;

/// The figures that are plain sums of time. A line in `summed_times` takes one from a call into its
/// row, and into measurements and reports.
struct call_times {
  nanoseconds self_busy = 0, shared = 0, loading = 0;
};

struct summed_time {
  // Without the aliases, nvcc hands the host compiler declarations that it warns of.
  using of_call = nanoseconds call_times::*;
  using of_figures = std::optional<duration> figures::*;

  of_call sum;
  of_figures figure;
  bool needs_calls;  ///< the work outside every scope does not have it
};

inline constexpr summed_time summed_times[]{
    {&call_times::self_busy, &figures::self_busy, false},
    {&call_times::shared, &figures::shared, true},
    {&call_times::loading, &figures::loading, true},
};

struct call_totals : call_times {
  coverage all;
  nanoseconds self_end = -never;
  /// Where the search for later neighbours resumes: those that started before are fully counted.
  nanoseconds neighbours_from = -never;
  cause_times gap_causes{}, delay_causes{};
  coverage_parts streams, devices;
  blame_list blame;
  vector<raw_slice> slices;
  bool slices_truncated = false;
  bool beside_another_process = false;  ///< whose time slices are not known
  unrecorded_list unrecorded;

  void add(const operation& op, bool own) {
    streams.add(op.stream, op, all);
    devices.add(op.device, op, all);
    all.add(op);
    if (!own || op.end <= self_end) return;
    self_busy += op.ran_after(self_end);
    self_end = op.end;
  }

  void add_slice(const raw_slice& next) {
    if (slices.size() < limit::slices_per_call) {
      slices.push_back(next);
    } else {
      slices_truncated = true;
    }
  }

  /// The details are its streams and its blame.
  void add_call(const call_totals& other, bool with_details) {
    for (const summed_time& each : summed_times) this->*each.sum += other.*each.sum;
    unrecorded.add(other.unrecorded);
    if (other.all.operations == 0) return;
    devices.add_call(other.devices, other.all, all);
    if (with_details) streams.add_call(other.streams, other.all, all);
    all.add_call(other.all);

    beside_another_process |= other.beside_another_process;
    for (std::size_t i = 0; i < gap_causes.size(); ++i) {
      gap_causes[i] += other.gap_causes[i];
      delay_causes[i] += other.delay_causes[i];
    }
    if (!with_details) return;
    for (const blame_entry& each : other.blame.entries()) blame.add(each);
  }

  void merge_streams(const stream_merges& merges) {
    streams.merge(merges);
    for (raw_slice& each : slices) each.stream = merges[each.stream];
    blame.merge_streams(merges);
  }

  /// Keeps its allocations for the next scope call.
  void clear() {
    all = {};
    static_cast<call_times&>(*this) = {};
    self_end = neighbours_from = -never;
    gap_causes = delay_causes = {};
    streams.clear();
    devices.clear();
    blame.clear();
    unrecorded.clear();
    slices.clear();
    slices_truncated = beside_another_process = false;
  }
};

BUSYTIME_END_DETAIL
