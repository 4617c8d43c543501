// The report as plain data.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "../measurement.hpp"
#include "communication.hpp"
#include "sources.hpp"
#include "summaries.hpp"
#include "timeline.hpp"

BUSYTIME_BEGIN

/// The best source of GPU times that was available.
enum class source : std::uint8_t { none, events, cupti };

/// Why a device had nothing to run. docs/figures.md defines the causes.
enum class idle_cause : std::uint8_t {
  host,             ///< the host was computing, and had not launched the next operation
  synchronization,  ///< a wait had emptied the queue, which would otherwise have hidden this time
  api_call,         ///< the host was inside a CUDA call
  launch,           ///< the next operation was being launched, or handed over
  other,            ///< it had been launched, and waited for another device or for something unseen
  other_process,    ///< the GPU ran another process, inside an operation or before it
  collection,       ///< Python was collecting garbage, which stops all its threads
};

// These are plain structs, known by the names at the end of the file. Inside a template, their
// vectors and optionals are compiled only in a file that uses them, which saves others a fifth.
template <class Unused>
struct report_types {
  using summaries = typename summary_types<Unused>::summaries;
  using communication_figures = typename communication_types<Unused>::communication_figures;
  using slowest_call = typename timeline_types<Unused>::slowest_call;
  using timeline_window = typename timeline_types<Unused>::timeline_window;

  /// A time per call. Min and max are exact, the rest within 1%.
  struct distribution {
    duration min{}, median{}, p95{}, p99{}, max{};
  };

  /// A time per call in fixed buckets, which can be added up over intervals and processes. A
  /// call within 1% of a bound may be on its other side.
  struct histogram {
    /// 1, 2.5 and 5 times each power of ten, from 1 us to 100 s.
    static constexpr std::array<std::int64_t, 25> bounds_ns = [] {
      std::array<std::int64_t, 25> bounds{1000, 2500, 5000};
      for (std::size_t i = 3; i < bounds.size(); ++i) bounds[i] = 10 * bounds[i - 3];
      return bounds;
    }();

    /// The calls up to each bound and above the one before, and then those above all bounds.
    std::vector<std::uint64_t> counts;
    duration sum{};
  };

  /// A row's totals over traced and untraced turns together.
  struct estimated_totals {
    /// Exact, but for replays of a captured scope. Absent for "(unscoped)".
    std::optional<std::uint64_t> calls;
    std::uint64_t operations = 0;
    duration busy{};
    /// The true busy time is within this of `busy` about 95% of the time. Absent unless the row was
    /// traced in two turns, or all of it was.
    std::optional<duration> margin{};
  };

  /// The calls of one path, added up. The row "(unscoped)" has no calls, and so only the figures
  /// that need none: busy, self busy, sum and its streams and devices.
  struct scope_row : figures, summaries {
    scope_path path;
    std::string file;  ///< where the scope was first opened; empty for an imported range
    int line = 0;
    std::uint64_t calls = 0;
    std::uint64_t open_calls = 0;      ///< of `calls`: still open, counted up to now
    std::uint64_t partial_calls = 0;   ///< of `calls`: partly in a pause or between traced turns
    std::uint64_t replayed_calls = 0;  ///< of `calls`: replays of a captured scope; no host time
    std::uint64_t elapsed_calls = 0;   ///< of `calls`: those that `elapsed` adds up
    duration first_call_host{};
    std::optional<distribution> busy_per_call;  ///< of the unbroken, finished calls
    std::optional<slowest_call> slowest;
    std::string domain;  ///< the NVTX domain of an imported range; empty for the default one
    std::optional<histogram> busy_histogram;  ///< of the calls in `busy_per_call`
    /// Of `operations`: replays of graphs that were traced whole. Busy includes the gaps in them.
    std::uint64_t whole_replays = 0;
    /// In a run with untraced turns, unless nothing like its work has been traced.
    std::optional<estimated_totals> estimated;
    /// The calls that lay entirely in untraced turns, which `calls` and `host` leave out.
    std::uint64_t untraced_calls = 0;
    duration untraced_host{};
    /// From a call's opening to the end of its last operation. Of the calls in `busy_per_call` that
    /// had one, and no reset.
    std::optional<distribution> latency_per_call;
    std::optional<histogram> latency_histogram;
    /// Absent if the replayed stretch of the run has none of it.
    std::optional<what_if_figures> what_if{};
  };

  /// The part of a device's idle time that has one cause, scope and CUDA call.
  struct idle_time {
    idle_cause cause = idle_cause::other;
    scope_path path;   ///< the scope that the host was in, or had waited in; empty for none
    std::string call;  ///< the CUDA call that the host was in, or had waited in; may be empty
    duration time{};
    std::uint64_t gaps = 0;  ///< that it has a part in
    /// With `options::lines`: the CUDA call, or the code that the host ran. Largest first.
    std::vector<source_line> lines{};
  };

  /// What a device did from its first operation to its last, leaving out the gaps that hold a
  /// pause. Kernels, copies and idle add up to `window`, and `idle_by` to idle. If there is a row
  /// "(warm-up)", it begins just after that.
  struct device_account {
    duration window{};
    duration kernels{};  ///< at least one kernel ran
    duration copies{};   ///< only copies or memsets ran
    duration idle{};
    std::vector<idle_time> idle_by;  ///< longest first
  };

  struct device_row {
    int id = 0;  ///< the CUDA ordinal
    std::string name;
    std::uint32_t multiprocessors = 0;
    std::uint64_t operations = 0;
    std::optional<duration> busy;  ///< the union of all this process's work on the device
    std::optional<device_account> account{};    ///< absent if it had no operations
    std::string uuid{};                         ///< as nvidia-smi shows it; empty if unknown
    std::optional<counter_figures> counters{};  ///< while this process's kernels ran
    std::optional<energy_figures> energy{};     ///< all that the board used, idle or not
    std::optional<device_memory> memory{};
    std::optional<communication_figures> communication{};  ///< if it ran collectives
  };

  /// Counts of the records that the figures are missing, or that were irregular.
  struct losses {
    std::uint64_t dropped = 0;     ///< records that CUPTI or busytime had no room for
    std::uint64_t untimed = 0;     ///< records without usable times
    std::uint64_t pending = 0;     ///< launches whose records have not come yet
    std::uint64_t late = 0;        ///< records that came after their neighbours were added up
    std::uint64_t duplicated = 0;  ///< records that came twice; each is counted once
    std::uint64_t unknown = 0;     ///< records of a kind that this release does not read
  };

  /// Something worth fixing, in plain words.
  struct finding {
    /// Such as "launch_bound" or "fp32_products"; docs/findings.md lists them.
    std::string kind;
    scope_path path;  ///< empty when it concerns the whole program
    std::string file;
    int line = 0;
    duration at_stake{};  ///< an estimate of what the remedy can gain in an untraced run
    std::string evidence;
    std::string remedy;
    std::vector<source_line> lines{};  ///< with `options::lines`; they share `at_stake` out
    bool latency = false;   ///< the stake is that scope's latency, and not the run's time
    std::string kernel{};   ///< the name of the kernel that it is about, if any
    std::string command{};  ///< has Nsight Compute examine that kernel
  };

  /// Where a report of `interval::next` lies, and what it leaves to later ones. The launches in
  /// flight are in `losses::pending`.
  struct interval_facts {
    std::uint64_t number = 0;           ///< counts from 1
    duration start{};                   ///< since tracing began; its length is `report::wall`
    std::uint64_t calls_in_flight = 0;  ///< still open, or with work that is not all known yet
    /// Finished, but not yet counted for their devices, as work launched before them is in flight.
    std::uint64_t unsettled_operations = 0;
    bool last = false;  ///< no later one follows, so it counts open calls too
  };

  /// What busytime has cost the program since it started, by its own measurement.
  struct cost_figures {
    double budget = 0;        ///< the share of the wall time that it may cost, such as 0.02
    double share = 0;         ///< the share that it has cost
    duration time{};          ///< the same, as a time
    std::uint64_t turns = 0;  ///< the traced turns that have begun
    std::string reason;       ///< why the budget could not be held; empty if it was
  };

  struct report : summaries {
    busytime::source source = busytime::source::none;
    std::string reason;    ///< why the source is not CUPTI, or the report is not complete
    bool complete = true;  ///< nothing is missing that the source could have measured
    losses lost;
    std::vector<std::string> warnings;  ///< misuse, limits reached and other things to know

    duration wall{};           ///< since the start or the last reset
    duration observed{};       ///< the part of `wall` that was neither paused nor between samples
    std::uint32_t sample = 1;  ///< above 1, totals cover one in this many turns
    bool recording = false;    ///< made by `replay`, not by this process
    std::string host;
    std::int64_t process = 0;
    std::optional<int> rank;  ///< from the MPI launcher's environment

    std::vector<device_row> devices;
    std::vector<scope_row> scopes;  ///< depth first: each row is followed by its descendants
    std::vector<finding> findings;  ///< at most five, the most time at stake first
    bool api_traced = false;
    /// Why `unified_memory` is absent although it was asked for; empty when it was not asked for.
    std::string unified_memory_reason;

    std::optional<timeline_window> timeline;  ///< only with `options::timeline`
    std::vector<std::string> names;           ///< of the operations in slices
    std::vector<stream_id> streams;           ///< of slices

    // These are empty, or 0, where they are unknown.
    std::int64_t started_unix_ms = 0;  ///< when tracing began
    std::vector<std::string> command_line;
    std::string driver_version;       ///< the CUDA version that the driver supports, such as "13.0"
    std::uint32_t cupti_version = 0;  ///< CUPTI's API version

    bool only_pending = false;               ///< it is incomplete only because work is in flight
    std::optional<interval_facts> interval;  ///< only from `interval::next`
    /// The time of all turns over that of the traced ones; absent unless there were both kinds.
    /// `scope_row::estimated` is a better estimate than a total times this.
    std::optional<double> scale;

    usage_sources sources;
    /// What the launching threads did. Each moment counts once, for the thread that launched next.
    std::optional<host_figures> host_threads;
    std::optional<detachments> detached;  ///< only with `options::detach`
    std::string preempted_reason;         ///< why rows that have busy time lack `preempted`
    std::optional<cost_figures> cost;     ///< only with a budget
    std::optional<int> ranks;             ///< of the job, from the same environment as `rank`
    /// An estimate of the time from the first operation to the last without busytime. It leaves out
    /// a "(warm-up)".
    std::optional<duration> untraced;

    /// Whether nothing has been lost. Unlike `complete`, work in flight does not make it false.
    [[nodiscard]] bool lossless() const { return complete || only_pending; }

    /// What the run would gain if a scope, or else a kernel, were twice as fast. A kernel's name
    /// needs no parameter list.
    [[nodiscard]] std::optional<what_if_figures> what_if(std::string_view name) const {
      if (const scope_row* row = find(name)) return row->what_if;
      for (const auto& kernel : this->kernels) {
        const std::string_view full = kernel.name;
        if (full.substr(0, name.size()) == name && (full == name || full[name.size()] == '('))
          return kernel.what_if;
      }
      return std::nullopt;
    }

    /// The row whose names, joined by '/', spell `path`; null if there is none.
    [[nodiscard]] const scope_row* find(std::string_view path) const {
      for (const scope_row& row : scopes) {
        std::string joined;
        for (const std::string& name : row.path) joined.append(name).push_back('/');
        if (!joined.empty()) joined.pop_back();
        if (joined == path) return &row;
      }
      return nullptr;
    }
  };
};

using distribution = report_types<void>::distribution;
using histogram = report_types<void>::histogram;
using estimated_totals = report_types<void>::estimated_totals;
using scope_row = report_types<void>::scope_row;
using idle_time = report_types<void>::idle_time;
using device_account = report_types<void>::device_account;
using device_row = report_types<void>::device_row;
using losses = report_types<void>::losses;
using finding = report_types<void>::finding;
using interval_facts = report_types<void>::interval_facts;
using cost_figures = report_types<void>::cost_figures;
using report = report_types<void>::report;

BUSYTIME_END
