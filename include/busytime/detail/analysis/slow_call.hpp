// The evidence of one slow call, and the report that is made of it.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "../formats/values/kernel_name.hpp"
#include "../formats/values/names.hpp"
#include "../formats/values/units.hpp"
#include "history/stall_name.hpp"
#include "report_draft.hpp"

BUSYTIME_BEGIN_DETAIL

struct slow_call {
  /// A CUDA call of the call's thread, or a garbage collection.
  struct stall {
    nanoseconds from, to;
    std::string name;
  };

  report_draft draft;  ///< an interval that has only this call, and the timeline around it
  nanoseconds run_start, opened, first_launch, latency, usual;
  std::uint16_t thread;
  vector<stall> stalls;
};

/// Splits a slow call's latency by what it went to.
class latency_parts {
 public:
  latency_parts(const slow_call& call, const scope_row& row) {
    const causes gaps = row.gap_causes.value_or(causes{});
    const causes delay = row.delay_causes.value_or(causes{});
    add(host_code, to_duration(call.first_launch - call.opened) + gaps.host + delay.host);
    for (const host_stall& each : row.host_stalls) add_stall(each.call, each.time);
    for (const slow_call::stall& each : call.stalls) {
      const nanoseconds before_launch = std::min(each.to, call.first_launch) - each.from;
      if (before_launch > 0) add_stall(each.name, to_duration(before_launch));
    }
    for (const blocker& each : row.blockers) {
      add(concat({"waiting behind ", output::work_label(each.path, each.kernel), " on ",
                  output::stream_label(each.stream), " (", output::name_of(each.cause), ")"}),
          each.time);
    }
    const duration busy = row.busy.value_or(duration{});
    std::string own = "running its own operations";
    if (!row.shared_with.empty() && row.shared_with[0].time > busy / 4) {
      put(own,
          {" beside ", output::work_label(row.shared_with[0].path, row.shared_with[0].kernel)});
    }
    add(own, busy);
    add("another process",
        row.preempted.value_or(duration{}) + gaps.other_process + delay.other_process);
    add("launch latency", gaps.launch + delay.launch);
    add("waits that nothing in sight explains", gaps.other + delay.other);
  }

  /// "50.0 ms went to garbage collection, 2.00 ms to host code": up to three, the largest first.
  [[nodiscard]] std::string largest() const {
    std::string list;
    const vector<std::size_t> order = largest_first(times_);
    for (std::size_t i = 0; i < 3 && times_[order[i]] > times_[order[0]] / 20; ++i) {
      put_item(list, ", ",
               {output::time_text(duration{times_[order[i]]}), i == 0 ? " went to " : " to ",
                names_[static_cast<std::uint32_t>(order[i])]});
    }
    return list;
  }

  [[nodiscard]] bool is_mostly_collection() const {
    return names_.find(collection_name) == largest_first(times_)[0];
  }

 private:
  static constexpr const char* host_code = "host code";

  void add(const std::string& name, duration time) {
    const std::size_t index = names_.add(name);
    times_.resize(names_.size());
    times_[index] += time.count();
  }

  void add_stall(const std::string& name, duration time) {
    add(name, time);
    add(host_code, -time);
  }

  text_index names_;
  vector<double> times_;  ///< in ms
};

/// Completes the report of `call.draft`, whose only finding then names the causes.
BUSYTIME_COLD void explain_slow_call(const slow_call& call, report& result) {
  result.devices.clear();  // nothing was added up for them
  result.findings.clear();
  const nanoseconds start = call.run_start;
  for (const slow_call::stall& each : call.stalls) {
    result.timeline->waits.push_back({to_duration(each.from - start), to_duration(each.to - start),
                                      call.thread, size32(result.names)});
    result.names.push_back(each.name);
  }
  for (const scope_row& row : result.scopes) {
    if (row.calls == 0) continue;
    const latency_parts parts{call, row};
    finding& found = result.findings.emplace_back();
    found.kind = "slow_call";
    found.path = row.path;
    found.file = row.file;
    found.line = row.line;
    found.at_stake = to_duration(call.latency - call.usual);
    found.evidence =
        concat({"Its latency was ", output::time_text(to_duration(call.latency)), ", where ",
                output::time_text(to_duration(call.usual)), " is usual: ", parts.largest(), "."});
    found.remedy = parts.is_mostly_collection()
                       ? "Call gc.freeze() after start-up, or collect between requests."
                       : "busytime-report FILE -o call.html shows its timeline.";
  }
}

BUSYTIME_END_DETAIL
