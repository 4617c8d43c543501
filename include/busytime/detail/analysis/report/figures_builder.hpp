// Turns the totals of a scope call or a row into the public figures.
#pragma once

#include <string>

#include "../../../measurement.hpp"
#include "../../base/containers/vector.hpp"
#include "../history/stall_name.hpp"
#include "../names/catalog.hpp"
#include "../totals/call_totals.hpp"

BUSYTIME_BEGIN_DETAIL

class figures_builder {
 public:
  figures_builder(const catalog& names, label_cache& labels, const run_record& run)
      : names_{names}, labels_{labels}, run_{run} {}

  /// Fills in the figures that come from operations.
  void fill(figures& into, const call_totals& from) {
    fill_coverage(into, from.all);
    for (const summed_time& each : summed_times) into.*each.figure = to_duration(from.*each.sum);
    if (run_.switches) into.preempted = to_duration(from.all.preempted);

    into.gap_causes = causes_of(from.gap_causes);
    into.delay_causes = causes_of(from.delay_causes);
    nanoseconds delay = 0;
    for (const nanoseconds part : from.delay_causes) delay += part;
    into.delay = to_duration(delay);

    vector<coverage_parts::part> streams = from.streams.list(from.all);
    sort_by_key(streams, [this](const coverage_parts::part& part) {
      return names_.streams.sort_key(part.key);
    });
    for (const coverage_parts::part& part : streams) {
      stream_figures& stream = into.streams.emplace_back();
      static_cast<stream_id&>(stream) = names_.streams.id_of(part.key);
      fill_coverage(stream, part.covered);
    }
    for (const coverage_parts::part& part : from.devices.list(from.all)) {
      into.devices.emplace_back().id = static_cast<int>(part.key);
      fill_coverage(into.devices.back(), part.covered);
    }
    vector<blame_entry> blamed = from.blame.entries();
    sort_by_key(blamed, [](const blame_entry& each) { return -each.time; });
    for (const blame_entry& each : blamed) add_blame(into, each);
  }

  template <class Figures>
  static void fill_coverage(Figures& into, const coverage& from) {
    into.operations = from.operations;
    into.busy = to_duration(from.busy);
    into.sum = to_duration(from.sum);
    into.span = to_duration(from.span());
    into.gaps = to_duration(from.gaps);
  }

 private:
  static causes causes_of(const cause_times& times) {
    return {to_duration(times[0]), to_duration(times[1]), to_duration(times[2]),
            to_duration(times[3]), to_duration(times[4]), to_duration(times[5])};
  }

  void add_blame(figures& into, const blame_entry& entry) {
    const duration time = to_duration(entry.time);
    const bool others = entry.row == blame_entry::others;
    if (entry.kind == blame_entry::role::stall) {
      into.host_stalls.push_back({others ? overflow_name : stall_name(entry.label, names_), time});
      return;
    }
    scope_path path{others ? overflow_name : "(earlier work)"};
    std::string kernel;
    if (entry.label != none) {
      path = names_.path_of(entry.row);
      kernel = labels_.of(entry.label);
    }
    if (entry.kind == blame_entry::role::neighbour) {
      into.shared_with.push_back({path, kernel, time});
      return;
    }
    into.blockers.push_back(
        {path, kernel, time, to_duration(entry.in_gaps),
         entry.kind == blame_entry::role::contention ? cause::contention : cause::dependency,
         entry.via,
         entry.stream != none ? names_.streams.id_of(entry.stream)
                              : stream_id{0, 0, overflow_name}});
  }

  const catalog& names_;
  label_cache& labels_;
  const run_record& run_;
};

BUSYTIME_END_DETAIL
