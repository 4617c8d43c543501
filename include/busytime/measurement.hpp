// The figures of one call of a scope. docs/figures.md defines them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "usage.hpp"

BUSYTIME_BEGIN

/// Scope names from the outermost inwards.
using scope_path = std::vector<std::string>;

/// What an operation was waiting for.
enum class cause : std::uint8_t { host, dependency, contention, launch, other, other_process };

/// What ordered an operation behind another.
enum class ordering : std::uint8_t { none, stream, event, default_stream, graph };

/// A wait split by cause, with nothing left over.
struct causes {
  duration host{};           ///< the operation had not been launched yet
  duration dependency{};     ///< it was ordered behind unfinished work
  duration contention{};     ///< it was free to run, but other streams' work held the device
  duration launch{};         ///< the usual latency of a few microseconds before any operation
  duration other{};          ///< nothing that busytime sees explains it
  duration other_process{};  ///< the GPU ran another process; known where `preempted` is

  [[nodiscard]] duration total() const {
    return host + dependency + contention + launch + other + other_process;
  }
};

struct stream_id {
  int device = 0;
  std::uint32_t id = 0;             ///< CUPTI's number, as in Nsight; 0 for the overflow row
  std::optional<std::string> name;  ///< from `name_stream`, or "default" for the legacy stream
};

/// Work that was in the way. `kernel` is a demangled name, or a label such as "[copy HtoD]".
struct blocker {
  scope_path path;
  std::string kernel;
  duration time{};                                      ///< of gaps and delay together
  duration in_gaps{};                                   ///< the part of `time` that lies in gaps
  busytime::cause cause = busytime::cause::dependency;  ///< dependency or contention
  ordering via = ordering::none;                        ///< `none` for contention
  stream_id stream;                                     ///< where the blocker ran
};

/// Another scope's kernel that ran beside this scope's work.
struct neighbour {
  scope_path path;
  std::string kernel;
  duration time{};
};

/// The part of the host cause that the thread spent in one CUDA call, or in "module loading".
struct host_stall {
  std::string call;
  duration time{};
};

/// A scope's work on one stream.
struct stream_figures : stream_id {
  std::uint64_t operations = 0;
  std::optional<duration> busy, sum, span, gaps;
};

/// A scope's work on one device.
struct device_figures {
  int id = 0;
  std::uint64_t operations = 0;
  std::optional<duration> busy, sum, span, gaps;
};

/// What a call and a report row have in common. A figure that could not be measured is absent.
struct figures {
  std::optional<duration> busy;       ///< the union of the times in which its operations ran
  std::optional<duration> self_busy;  ///< the same, leaving out nested scopes
  std::optional<duration> sum;        ///< its operations' durations added up
  std::optional<duration> span;       ///< first start to last end
  std::optional<duration> gaps;       ///< span - busy - preempted
  std::optional<duration> delay;      ///< first launch to first start
  std::optional<duration> shared;     ///< the part of busy spent beside others' kernels
  std::optional<duration> elapsed;    ///< the event pair's reading, for a scope given a stream
  duration host{};                    ///< wall time from opening to closing
  std::optional<duration> loading;    ///< the part of host spent loading modules
  std::uint64_t operations = 0;       ///< kernels, copies and memsets

  std::optional<causes> gap_causes, delay_causes;
  std::vector<blocker> blockers;        ///< longest first
  std::vector<neighbour> shared_with;   ///< longest first
  std::vector<host_stall> host_stalls;  ///< longest first
  std::vector<stream_figures> streams;
  std::vector<device_figures> devices;

  /// Why figures are absent or partial; empty when none is.
  std::string reason;

  // How well the GPU was used. Each is absent unless it was asked for, and applies.
  std::optional<counter_figures> counters{};
  std::optional<energy_figures> energy{};
  std::optional<memory_figures> memory{};
  std::optional<host_figures> host_gaps{};  ///< the host's part of `gaps`, split
  std::optional<work_figures> work{};
  /// Why one that was asked for is absent. In a row, only what `report::sources` does not say.
  std::string usage_reason{};

  /// The time within its operations in which the GPU ran another process. It is no part of busy.
  /// Absent unless CUPTI records context switches; `report::preempted_reason` says why.
  std::optional<duration> preempted{};
};

/// One call of a scope.
struct measurement : figures {
  /// False when waiting timed out or some of the call's work went unmeasured; see `reason`.
  bool complete = false;
  /// From the scope's opening to the end of its last operation. Absent if it had none.
  std::optional<duration> latency{};
  /// From a series: the number that the call was added with.
  std::int64_t number = 0;
};

BUSYTIME_END
