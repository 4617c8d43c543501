// Turns the totals of a scope call or a row into the public figures.
#pragma once

#include <string>
#include <vector>

#include "../../../measurement.hpp"
#include "../attribute/stalls.hpp"
#include "catalog.hpp"
#include "longest_first.hpp"
#include "tally.hpp"

BUSYTIME_BEGIN_DETAIL

class figures_builder {
 public:
  figures_builder(const catalog& names, label_cache& labels) : names_{names}, labels_{labels} {}

  /// Fills in the figures that come from operations.
  void fill(figures& into, const tally& from) {
    fill_coverage(into, from.all);
    into.self_busy = to_duration(from.self_busy);
    into.shared = to_duration(from.shared);
    into.loading = to_duration(from.loading);
    into.gap_causes = causes_of(from.gap_causes);
    into.delay_causes = causes_of(from.delay_causes);
    nanoseconds delay = 0;
    for (const nanoseconds part : from.delay_causes) delay += part;
    into.delay = to_duration(delay);

    const std::vector<coverage_parts::part> streams = from.streams.list(from.all);
    std::vector<double> keys;
    for (const coverage_parts::part& part : streams) {
      keys.push_back(-static_cast<double>(names_.streams.sort_key(part.key)));
    }
    for (const std::size_t index : longest_first(keys)) {
      const coverage_parts::part& part = streams[index];
      stream_figures& stream = into.streams.emplace_back();
      static_cast<stream_id&>(stream) = names_.streams.id_of(part.key);
      fill_coverage(stream, part.covered);
    }
    for (const coverage_parts::part& part : from.devices.list(from.all)) {
      into.devices.emplace_back().id = static_cast<int>(part.key);
      fill_coverage(into.devices.back(), part.covered);
    }
    keys.clear();
    const std::vector<culprit>& blamed = from.culprits.entries();
    for (const culprit& each : blamed) keys.push_back(static_cast<double>(each.time));
    for (const std::size_t index : longest_first(keys)) add_blame(into, blamed[index]);
  }

 private:
  template <class Figures>
  static void fill_coverage(Figures& into, const coverage& from) {
    into.operations = from.operations;
    into.busy = to_duration(from.busy);
    into.sum = to_duration(from.sum);
    into.span = to_duration(from.busy + from.gaps);
    into.gaps = to_duration(from.gaps);
  }

  static causes causes_of(const cause_times& times) {
    return {to_duration(times[0]), to_duration(times[1]), to_duration(times[2]),
            to_duration(times[3]), to_duration(times[4])};
  }

  void add_blame(figures& into, const culprit& who) {
    const duration time = to_duration(who.time);
    const bool others = who.row == culprit::others;
    if (who.kind == culprit::role::stall) {
      const bool loading = who.label == stall_log::module_loading;
      std::string call = others ? overflow_name : "module loading";
      if (!others && !loading) call = names_.texts[who.label];
      into.host_stalls.push_back({call, time});
      return;
    }
    scope_path path{others ? overflow_name : "(earlier work)"};
    std::string kernel;
    if (who.label != none) {
      path = names_.path_of(who.row);
      kernel = labels_.of(who.label);
    }
    if (who.kind == culprit::role::neighbour) {
      into.shared_with.push_back({path, kernel, time});
      return;
    }
    into.blockers.push_back(
        {path, kernel, time, to_duration(who.in_gaps),
         who.kind == culprit::role::contention ? cause::contention : cause::dependency, who.via,
         who.stream != none ? names_.streams.id_of(who.stream) : stream_id{0, 0, overflow_name}});
  }

  const catalog& names_;
  label_cache& labels_;
};

BUSYTIME_END_DETAIL
