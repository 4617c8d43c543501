// When a row's figures amount to a finding. docs/reports.md lists the thresholds.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "../../base/unicode.hpp"
#include "../../formats/values/kernel_name.hpp"
#include "../../formats/values/names.hpp"
#include "../../formats/values/units.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// What a row is measured against, in milliseconds, like all times in the rules.
struct yardstick {
  const report& whole;
  double busy;  ///< of the row's busiest device
  double idle;  ///< the observed time in which its idlest device did nothing

  /// Whether `stake` is worth a reader's time, at this `share` of the device's work.
  [[nodiscard]] bool matters(double stake, double share = 0.05) const {
    return stake >= 0.5 && stake >= busy * share;
  }

  /// The host cannot have cost the GPU more time than the GPU stood idle.
  [[nodiscard]] double at_most_idle(double stake) const { return std::min(idle, stake); }
  [[nodiscard]] double at_most_busy(double stake) const { return std::min(busy, stake); }
};

inline double ms(const std::optional<duration>& time) { return time ? time->count() : 0; }
inline std::string ms_text(double time) { return time_text(duration{time}); }

/// Rules fill in a finding, or leave its kind empty.
BUSYTIME_COLD void state(finding& found, const char* kind, double stake, pieces evidence,
                         const char* remedy) {
  found.kind.append(kind);
  found.at_stake = duration{stake};
  put(found.evidence, evidence);
  found.remedy.append(remedy);
}

inline constexpr std::uint64_t many_operations = 100;
/// Host time an operation up to which launching alone explains it.
inline constexpr double launch_pace = 0.025;

BUSYTIME_COLD void state_launch_bound(finding& found, const scope_row& row, double stake,
                                      const char* what) {
  const auto operations = static_cast<double>(row.operations);
  state(found, "launch_bound", stake,
        {count(row.operations, "operation"), " ran for ", ms_text(ms(row.busy) / operations),
         " each on average, and ", what, " ", ms_text(stake / operations), " more."},
        "Launch fewer, larger kernels: fuse or batch them, or replay them as a CUDA graph.");
}

/// Calls with one operation each, and work outside scopes, have no gaps to show it.
BUSYTIME_COLD void slow_launching(finding& found, const scope_row& row, const yardstick& scale) {
  double launching = row.host.count() - ms(row.loading);
  for (const api_row& call : row.api) {
    if (row.calls == 0 && contains(call.name, "Launch")) launching += call.sum.count();
  }
  const double queued = row.delay_causes ? row.delay_causes->dependency.count() : 0;
  const double stake = scale.at_most_idle(launching - ms(row.busy));
  if (row.operations >= many_operations && stake >= ms(row.busy) && queued < launching &&
      launching < launch_pace * static_cast<double>(row.operations) && scale.matters(stake)) {
    state_launch_bound(found, row, stake, "launching each took");
  }
}

/// The part of a stall that is no waste: loading has a rule of its own, and a synchronise or a copy
/// that outlasts its own work was waiting while the GPU ran something else.
BUSYTIME_COLD double excused(const host_stall& stall, const scope_row& row) {
  double own = stall.time.count();
  if (stall.call == "module loading" || stall.call == "context creation") {
    own = 0;
  } else if (contains(stall.call, "Synchronize")) {
    own = 0.01 * static_cast<double>(row.operations);
  } else if (contains(stall.call, "Memcpy")) {
    own = 0;
    for (const copy_row& copy : row.copies) {
      own += 2 * copy.sum.count() + launch_pace * static_cast<double>(copy.calls);
    }
  }
  return stall.time.count() > own ? stall.time.count() - own : 0;
}

/// The GPU ran dry: launch-bound, a host stall, or a stall inside a copy.
BUSYTIME_COLD void starved(finding& found, const scope_row& row, const yardstick& scale) {
  if (!row.gap_causes || row.operations <= row.calls) return slow_launching(found, row, scale);
  double host = row.gap_causes->host.count();
  double launching = 0;
  double stalled = 0;
  std::string_view call;
  for (const host_stall& stall : row.host_stalls) {
    const double wasted = stall.time.count() - excused(stall, row);
    host -= stall.time.count() - wasted;
    if (contains(stall.call, "Launch")) {
      launching += wasted;
    } else if (wasted > stalled) {
      stalled = wasted;
      call = stall.call;
    }
  }
  const double between = scale.at_most_idle(host + row.gap_causes->launch.count());
  // A slow launch call is the driver's one-time set-up, which the program cannot move.
  host = scale.at_most_idle(host - launching);

  if (between < launch_pace * static_cast<double>(row.operations)) {
    if (row.operations >= many_operations && between >= ms(row.busy) && scale.matters(between)) {
      state_launch_bound(found, row, between, "the GPU waited before each for");
      if (stalled >= between / 4) {
        put(found.evidence, {" The host spent much of that in ", call, "."});
      }
    }
    return;
  }
  if (host < ms(row.span) / 5 || !scale.matters(host)) return;
  const std::string lead = concat({"It had no work queued for ", ms_text(host), " of a ",
                                   time_text(row.span), " span, because the host "});
  if (stalled < host / 2) {
    return state(found, "host_stall", host, {lead, "had not launched the next operation."},
                 "Move host work out from between the launches, or launch first and let it overlap "
                 "the GPU's work.");
  }
  const bool copy = contains(call, "Memcpy");
  const bool memory = contains(call, "lloc") || contains(call, "Free");
  state(found, copy ? "blocking_copy" : "host_stall", host,
        {lead, "was in ", call, " (", ms_text(stalled), ")."},
        copy     ? "Use cudaMemcpyAsync with pinned memory, and wait only where the data is needed."
        : memory ? "Allocate once and reuse the memory, or use cudaMallocAsync."
                 : "Take the blocking call out, or queue more work before making it.");
}

/// Whether work in `path` waits on an event for work in `other`.
BUSYTIME_COLD bool waits_for(const report& whole, const scope_path& path, const scope_path& other) {
  for (const scope_row& row : whole.scopes) {
    if (!within(row.path, path)) continue;
    for (const blocker& each : row.blockers) {
      if (each.via == ordering::event && within(each.path, other)) return true;
    }
  }
  return false;
}

/// The time that `other` cost `row`, leaving out what a healthy queue shows too.
BUSYTIME_COLD double unwanted_wait(const scope_row& row, const blocker& other,
                                   const yardstick& scale) {
  if (other.kernel.empty() || other.path.empty() || within(other.path, row.path)) return 0;
  if (other.cause == cause::contention) return other.time.count();
  // Ordered work shows up as delay whenever the host runs ahead, and stages of one outer scope
  // wait for each other by design.
  if (other.in_gaps.count() <= 0 || other.path[0] == row.path[0]) return 0;
  if (other.via == ordering::stream) return row.streams.size() == 1 ? other.in_gaps.count() : 0;
  return other.via == ordering::event && scale.idle >= scale.busy / 10 ? other.in_gaps.count() : 0;
}

BUSYTIME_COLD void blocked(finding& found, const scope_row& row, const yardstick& scale) {
  const auto is_long = [&](double wait) {
    return wait >= 2 * ms(row.busy) && scale.matters(wait, 0.01);
  };
  // `waits_for` reads every row, so it is asked only about the few that waited long enough.
  double at_most = 0;
  for (const blocker& other : row.blockers) at_most += unwanted_wait(row, other, scale);
  if (!is_long(at_most)) return;

  const blocker* worst = nullptr;
  double waited = 0;
  double longest = 0;
  for (const blocker& other : row.blockers) {
    const double time = unwanted_wait(row, other, scale);
    // The stages of a pipeline wait for each other's buffers.
    if (time > 0 && other.via == ordering::event && waits_for(scale.whole, other.path, row.path)) {
      continue;
    }
    waited += time;
    if (time <= longest) continue;
    worst = &other;
    longest = time;
  }
  if (worst == nullptr || !is_long(waited)) return;
  state(found, "blocked", scale.at_most_busy(waited),
        {"It ran for ", time_text(row.busy), " and waited ", ms_text(longest), " behind ",
         fitted(work_label(worst->path, worst->kernel), 160), " on ", stream_label(worst->stream),
         "."},
        worst->cause == cause::contention
            ? "Give it a stream of higher priority, or make the other kernel's blocks shorter or "
              "fewer."
        : worst->via == ordering::event
            ? "Record the event earlier, or queue independent work ahead of the wait."
            : "Give it a stream of its own.");
}

BUSYTIME_COLD void serialised(finding& found, const scope_row& row, const yardstick& scale) {
  // A copy that fetches results relies on this ordering.
  if (row.kernels.empty() && !row.copies.empty()) return;
  const blocker* worst = nullptr;
  double waited = 0;
  for (const blocker& other : row.blockers) {
    if (other.via != ordering::default_stream) continue;
    if (worst == nullptr) worst = &other;
    waited += other.time.count();
  }
  waited = scale.at_most_busy(waited);
  if (worst == nullptr || waited < ms(row.busy) / 5 || !scale.matters(waited)) return;
  state(found, "default_stream", waited,
        {"The legacy default stream ordered it behind ",
         fitted(work_label(worst->path, worst->kernel), 160), " on ", stream_label(worst->stream),
         "."},
        "If the two are independent, use cudaStreamNonBlocking streams, or compile with "
        "--default-stream per-thread.");
}

/// The stake is device time: a copy's host time includes waiting for earlier kernels.
BUSYTIME_COLD void blocking_copies(finding& found, const scope_row& row, const yardstick& scale) {
  const copy_row* worst = nullptr;
  double stake = 0;
  for (const copy_row& copy : row.copies) {
    if (copy.kind != "HtoD" && copy.kind != "DtoH") continue;
    const bool waited_for = copy.memory == "pinned" && copy.calls >= 4 &&
                            copy.average.count() >= 0.05 && copy.host >= copy.sum * 0.9;
    if (copy.memory != "pageable" && !waited_for) continue;
    if (worst == nullptr) worst = &copy;
    stake += copy.sum.count();
  }
  if (worst == nullptr || !scale.matters(stake, 0.1)) return;
  state(found, "blocking_copy", stake,
        {count(worst->calls), " ", worst->kind, worst->calls == 1 ? " copy" : " copies", " of ",
         worst->memory, " memory moved ", bytes_text(worst->bytes), " in ", time_text(worst->sum),
         " (", rate_text(worst->bytes_per_second), ") and held the host for ",
         time_text(worst->host), "."},
        worst->memory == "pageable"
            ? "Pin the buffer (cudaMallocHost or cudaHostRegister) and use cudaMemcpyAsync."
            : "Use cudaMemcpyAsync on a stream of its own, so that kernels overlap the copies.");
}

BUSYTIME_COLD void slow_first_call(finding& found, const scope_row& row, const yardstick& scale) {
  const double loading = ms(row.loading);
  if (loading >= 20 && scale.matters(loading)) {
    return state(found, "slow_first_call", loading,
                 {"Loading or compiling modules took ", ms_text(loading),
                  " of host time; the GPU work took ", time_text(row.busy), "."},
                 "Build for this GPU's architecture so that nothing is compiled at run time, or "
                 "warm up and call busytime::reset().");
  }
  const std::uint64_t timed = row.calls - row.replayed_calls;
  if (timed < 3 || row.operations == 0) return;
  const double first = row.first_call_host.count();
  const double usual = (row.host.count() - first) / static_cast<double>(timed - 1);
  // The first call may simply have waited for the GPU.
  double waiting = row.busy_per_call ? row.busy_per_call->max.count() : 0;
  if (row.delay_causes) {
    waiting += scale.at_most_busy(row.delay_causes->dependency.count());
  }
  const double stake = scale.at_most_idle(first - usual - waiting);
  if (stake < 50 || first < 10 * usual || !scale.matters(stake)) return;
  state(found, "slow_first_call", stake,
        {"The first call took ", ms_text(first), " on the host, and the others ", ms_text(usual),
         " on average."},
        "Do one-time set-up beforehand, or warm up and call busytime::reset().");
}

}  // namespace output
BUSYTIME_END_DETAIL
