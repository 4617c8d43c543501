// The findings that rest on a device's account: why it had nothing to run.
#pragma once

#include <string>
#include <vector>

#include "../../base/containers/vector.hpp"
#include "framework_words.hpp"
#include "idle_share.hpp"
#include "yardstick.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// Includes what follows when cudaFree has waited for the device.
inline bool is_allocation(const idle_time& idle) { return allocates(idle.call); }

inline bool is_loading(const idle_time& idle) {
  return idle.call == "module loading" || idle.call == "context creation";
}

/// Time that the host spent on something of its own. A slow launch call is the driver's set-up, a
/// slow synchronise waits for another device, and the other calls have rules of their own.
BUSYTIME_COLD bool is_host_work(const idle_time& idle) {
  if (idle.cause != idle_cause::api_call)
    return idle.cause == idle_cause::host || idle.cause == idle_cause::collection;
  for (const char* part : {"Launch", "Synchronize", "Memcpy", "Memset"}) {
    if (contains(idle.call, part)) return false;
  }
  return !is_allocation(idle) && !is_loading(idle);
}

inline bool is_after_wait(const idle_time& idle) {
  return idle.cause == idle_cause::synchronization && !is_allocation(idle);
}

inline bool is_host_work_or_after_wait(const idle_time& idle) {
  return is_host_work(idle) || is_after_wait(idle);
}

class idle_rules {
 public:
  idle_rules(std::vector<finding>& all, const yardstick& scale, std::size_t device)
      : all_{all},
        device_{scale.result.devices[device]},
        detail_{scale.run.accounts[device]},
        scale_{scale} {}

  BUSYTIME_COLD void apply() {
    const bool by_launches = launch_bound();
    const double of_waits = synchronization();
    allocation();
    // Host work that follows a wait is the wait's problem, unless the queue could not hide it.
    if (host_stall(is_host_work, 0) || host_stall(is_host_work_or_after_wait, 1.5 * of_waits))
      return;
    if (by_launches || !nearly_hidden_host_stall()) single_host_stall();
  }

 private:
  static constexpr std::uint64_t many_gaps = 100, many_drains = 64;
  static constexpr const char* fewer_waits =
      "Remove the wait, wait less often, or queue the next work before it.";

  [[nodiscard]] idle_share share(idle_share::test wanted) const {
    return {*device_.account, detail_, wanted};
  }

  /// What `applied` gains of the idle time; 0 unless that is at least `least` of the run.
  [[nodiscard]] BUSYTIME_COLD double gain(
      const idle_share& idle, remedies applied, double least,
      run_stretch::entry::type what = run_stretch::entry::type::lost) const {
    if (!scale_.matters(idle.stake(), least / 2)) return 0;
    // A host that runs ahead hides other idle time too. Only what recurs can be counted on, and
    // what is far more than this time belongs to its own cause.
    const double most =
        std::clamp(ms(recurring_idle(detail_)), 1.5 * idle.stake(), 3 * idle.stake());
    const double stake = std::min(idle.replay(scale_.run, applied, what), most);
    return scale_.matters(stake, least) ? stake : 0;
  }

  /// "The GPU idled for 2.00 ms of 30.0 ms".
  [[nodiscard]] BUSYTIME_COLD std::string idled(double time) const {
    const std::string name = scale_.result.devices.size() > 1
                                 ? concat({"GPU ", count(static_cast<std::uint64_t>(device_.id))})
                                 : "The GPU";
    return concat({name, " idled for ", ms_text(time), " of ", time_text(device_.account->window)});
  }

  BUSYTIME_COLD void add(const idle_share& idle, const char* kind, double stake, pieces evidence,
                         pieces remedy) {
    finding found;
    state(found, kind, stake, evidence, remedy);
    for (const idle_share::part& each : idle.parts)
      rests_on(found, each.idle->lines, each.idle->time, each.stake);
    keep(all_, found, idle.home(scale_.result));
  }

  /// The time in brief gaps, whose number is added to `gaps`.
  [[nodiscard]] BUSYTIME_COLD idle_share brief_share(std::uint64_t& gaps) const {
    idle_share idle = share([](const idle_time& each) {
      return each.cause != idle_cause::synchronization && !is_allocation(each) && !is_loading(each);
    });
    for (idle_share::part& each : idle.parts) {
      each.stake = ms(each.detail->brief);
      gaps += each.detail->brief_gaps;
    }
    return idle;
  }

  /// Returns whether there is a finding.
  BUSYTIME_COLD bool launch_bound() {
    std::uint64_t gaps = 0;
    idle_share idle = brief_share(gaps);
    if (gaps < many_gaps) return false;
    const double lost = idle.stake();
    const double stake = gain(idle, remedy::fewer_launches, 0.1, run_stretch::entry::type::brief);
    if (stake <= 0) return false;
    double before_graphs = 0;
    for (idle_share::part& each : idle.parts) {
      before_graphs += ms(each.detail->brief_before_graphs);
      // The launch call itself tells best whose operations these are.
      each.stake = static_cast<double>(each.detail->brief_gaps);
    }
    const bool graphs = before_graphs > lost / 2;
    add(idle, "launch_bound", stake,
        {idled(lost), " because its work ends sooner than the host can launch more: it waited ",
         ms_text(lost / static_cast<double>(gaps)), " on average for each of ", count(gaps),
         " launches."},
        {graphs ? "The graphs are shorter than their launches: capture more steps in each."
                : "Launch fewer, larger kernels: fuse or batch them, or replay them as a CUDA "
                  "graph.",
         graphs ? "" : words_.launches});
    return true;
  }

  /// Returns the stake.
  BUSYTIME_COLD double synchronization() {
    idle_share idle = share(is_after_wait);
    std::uint64_t drains = 0;
    for (const idle_share::part& each : idle.parts) drains += each.detail->drains;
    if (drains < many_drains) idle.keep_recurring();
    const double stake = gain(idle, remedy::no_waits, 0.05);
    if (stake <= 0) return 0;
    add(idle, "synchronization", stake,
        {idled(idle.stake()), " after ", count(drains, "wait"),
         " had emptied its queue: ", idle.places(), "."},
        {fewer_waits, words_.waits});
    return stake;
  }

  BUSYTIME_COLD void allocation() {
    idle_share idle = share(is_allocation);
    idle.keep_recurring();
    const bool pool = idle.stake("Async") + idle.stake("FromPool") > idle.stake() / 2;
    if (pool) {
      // A pool frees its memory inside the next synchronise.
      idle = share([](const idle_time& each) {
        return is_allocation(each) ||
               (each.cause == idle_cause::api_call && contains(each.call, "Synchronize"));
      });
      idle.keep_recurring();
    }
    if (!pool && !frees_repeatedly()) return;
    const double stake = gain(idle, remedy::no_allocation | (pool ? remedy::no_release : 0), 0.05);
    if (stake <= 0) return;
    add(idle, "allocation", stake,
        {idled(idle.stake()),
         " because memory is allocated and freed again and again: ", idle.places(), "."},
        {pool ? "The pool returns its memory at every synchronisation: raise its "
                "cudaMemPoolAttrReleaseThreshold."
         : idle.stake("Host") > idle.stake() / 2 ? "Pin the host buffers once, and reuse them."
                                                 : words_.allocation});
  }

  /// A program that only allocates is still setting up.
  [[nodiscard]] BUSYTIME_COLD bool frees_repeatedly() const {
    std::uint64_t frees = 0;
    for (const idle_time& each : device_.account->idle_by) {
      for (const char* part : {"Free", "Unregister", "cuMemRelease", "cuMemUnmap"}) {
        if (contains(each.call, part)) frees += each.gaps;
      }
    }
    return frees >= 3;
  }

  BUSYTIME_COLD void add_host_stall(const idle_share& idle, double stake) {
    const bool in_calls = idle.stake("cu") > idle.stake() / 2;
    const scope_row* home = idle.home(scale_.result);
    double collecting = 0;
    for (const idle_share::part& each : idle.parts)
      collecting += each.idle->cause == idle_cause::collection ? each.stake : 0;
    const bool collects = collecting > idle.stake() / 2;
    const bool in_framework = !collects && (home == nullptr || home->operations > 0);
    add(idle, "host_stall", stake,
        {idled(idle.stake()), " while the host did other work: ", idle.places(), "."},
        {collects ? "Call gc.freeze() after start-up, or gc.disable() and then gc.collect() at "
                    "chosen steps."
         : in_calls
             ? "Take the slow call out of the loop, or queue more work before making it."
             : "Do that host work beforehand or on another thread, or launch first and let it "
               "overlap the GPU's work.",
         in_framework ? words_.overhead : ""});
  }

  /// Returns whether the waits explain most of the `stake` of this supposed host work. Without
  /// them, the GPU's work would hide as much of the true host work as it lasts.
  BUSYTIME_COLD bool waits_of_jax(const idle_share& idle, double stake) {
    finding found;
    for (const idle_share::part& each : idle.parts)
      rests_on(found, each.idle->lines, each.idle->time, each.stake);
    double waiting = 0, working = 0;
    for (source_line& line : found.lines) {
      const bool waits = is_wait_of_jax(line.callee);
      if (!line.file.empty()) (waits ? waiting : working) += line.time.count();
      if (!waits) line.time = {};
    }
    if (!(waiting > working / 4)) return false;
    // What has no line is the wait too: other threads copy the result.
    const double left = std::max(stake * working / idle.stake() - ms(detail_.busy), 0.0);
    if (left > stake * 2 / 3 || !scale_.matters(stake - left)) return false;
    found.lines.erase(
        std::remove_if(found.lines.begin(), found.lines.end(),
                       [](const source_line& line) { return line.time.count() <= 0; }),
        found.lines.end());
    state(found, "synchronization", stake - left,
          {idled(idle.stake()), " around waits for its results."}, {fewer_waits, words_.waits});
    keep(all_, found, idle.home(scale_.result));
    return true;
  }

  /// Returns whether there is a finding.
  BUSYTIME_COLD bool host_stall(idle_share::test wanted, double least) {
    idle_share idle = share(wanted);
    idle.keep_recurring();
    double stake = gain(idle, remedy::no_host_work, 0.1);
    // A thread sleeps while it waits for a DataLoader's workers, but those are the program's own.
    for (idle_share::part& each : idle.parts) {
      for (const source_line& line : each.idle->lines) {
        if (line.callee != data_loader_name) continue;
        const double asleep = std::min(ms(each.detail->input), line.time.count());
        each.stake += asleep;
        stake += asleep;
      }
    }
    if (!scale_.matters(stake, 0.1) || stake < least) return false;
    if (!words_.is_jax || !waits_of_jax(idle, stake)) add_host_stall(idle, stake);
    return true;
  }

  /// Long host work leaves only a brief gap if a kernel hides most of it. Returns whether there is
  /// a finding.
  BUSYTIME_COLD bool nearly_hidden_host_stall() {
    std::uint64_t gaps = 0;
    const idle_share idle = brief_share(gaps);
    if (gaps < many_gaps || !scale_.matters(idle.stake(), 0.1)) return false;
    const double in_long_gaps = share(is_host_work_or_after_wait).stake();
    const double gained =
        idle.replay(scale_.run, remedy::no_host_work, run_stretch::entry::type::brief);
    const double stake = std::min(gained - in_long_gaps, idle.stake());
    if (!scale_.matters(stake, 0.1)) return false;
    add_host_stall(idle, stake);
    // The stacks of brief gaps are those of their launches, and can't tell a wait from work.
    if (words_.is_jax) all_.back().remedy += words_.waits;
    return true;
  }

  /// A stall that does not recur counts only between the operations of one scope call. Elsewhere
  /// it is set-up, or a program that has nothing for the GPU to do.
  BUSYTIME_COLD void single_host_stall() {
    idle_share idle = share(is_host_work_or_after_wait);
    vector<const scope_row*> stalled;
    double gaps = 0;
    for (const scope_row& row : scale_.result.scopes) {
      const double own = row.gap_causes ? row.gap_causes->host.count() : 0;
      if (row.calls > 2 || own < ms(row.span) / 5 || !scale_.matters(own, 0.1)) continue;
      if (!stalled.empty() && within(row.path, stalled.back()->path)) continue;
      stalled.push_back(&row);
      gaps += own;
    }
    for (idle_share::part& each : idle.parts) {
      bool is_inside = false;
      for (const scope_row* row : stalled) is_inside |= within(each.idle->path, row->path);
      if (each.detail->drains > 2 || !is_inside) each.stake = 0;
    }
    const double all = idle.stake();
    for (idle_share::part& each : idle.parts) each.stake *= all > gaps ? gaps / all : 1;
    if (const double stake = gain(idle, remedy::no_host_work, 0.1); stake > 0)
      add_host_stall(idle, stake);
  }

  std::vector<finding>& all_;
  const device_row& device_;
  const account_detail& detail_;
  const yardstick& scale_;
  const framework_words words_ = words_for(scale_.result, scale_.run);
};

}  // namespace output
BUSYTIME_END_DETAIL
