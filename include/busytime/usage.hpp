// How well the GPU was used: counters, energy, memory, the host's time and declared work.
// docs/usage.md defines the figures.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "duration.hpp"

BUSYTIME_BEGIN

/// How far figures that come from samples can be trusted. A sample covers the whole device, so one
/// that also holds other work has to be split by a guess.
struct sample_quality {
  duration time{};       ///< that the figures are about
  double alone = 0;      ///< the share of `time` in samples that held nothing else, 0 to 1
  bool estimate = true;  ///< `alone` is low, or samples or records are missing
};

/// What limited the speed of kernels.
enum class verdict : std::uint8_t {
  memory,        ///< the DRAM's bandwidth
  arithmetic,    ///< the rate at which SMs issue instructions
  tensor_cores,  ///< the tensor cores
  latency,       ///< the SMs had work, but none of those three was near its peak
  too_small,     ///< over half of the SMs had no work
  mixed,         ///< no one of these held for most of the time
};

/// Hardware counters, while kernels, memsets or copies within the device ran. Shares are 0 to 1.
struct counter_figures : sample_quality {
  std::optional<std::uint64_t> dram_read_bytes, dram_write_bytes;
  std::optional<double> dram_bytes_per_second;
  std::optional<double> dram;       ///< that bandwidth as a share of the peak
  std::optional<double> sm_active;  ///< the share of the SMs that had a warp
  std::optional<double> occupancy;  ///< achieved: the share of the active SMs' warp slots in use
  std::optional<double> issue;      ///< the share of all SMs' issue slots that were used
  std::optional<double> tensor;     ///< the share of all SMs' cycles with the tensor pipe active
  std::optional<busytime::verdict> verdict;
};

/// The whole board's energy. A scope gets that of its operations, and of the gaps between them.
struct energy_figures : sample_quality {
  std::optional<double> joules;  ///< absent for a row whose work is far shorter than the readings
  /// Leaving out nested scopes; for a device, outside all. Without `joules` it is only the row's
  /// share by time, which makes the rows add up.
  std::optional<double> self_joules;
  std::optional<double> watts;     ///< the mean over `time`
  std::optional<double> clock_hz;  ///< the SMs' mean clock
  std::optional<double> full_clock_hz;
  std::optional<duration> throttled;
  std::string throttle_reason;  ///< the main one, such as "power"; empty if not throttled
};

/// Device memory that was allocated in a scope, nested scopes included.
struct memory_figures {
  std::uint64_t allocations = 0, allocated_bytes = 0;
  std::uint64_t peak_bytes = 0;  ///< the most that one call held of its own allocations
};

struct system_call_time {
  std::string name;
  duration time{};
};

/// What host threads were doing. The four parts add up to `time`.
struct host_figures : sample_quality {
  duration computing{};  ///< on a CPU, which includes spinning in a CUDA call
  duration waiting_for_cpu{};
  duration in_system_calls{};
  duration unknown{};                          ///< there are no samples of it
  std::vector<system_call_time> system_calls;  ///< longest first
};

/// What `add_work` declared, nested scopes included, in the calls that were measured unbroken.
struct work_figures {
  double bytes = 0, flops = 0;
  duration busy{};                                           ///< of the calls that declared any
  std::optional<double> bytes_per_second, flops_per_second;  ///< over `busy`
  double items = 0;
  std::optional<double> items_per_second{};  ///< over `busy`
  std::optional<duration> busy_per_item{};
  std::optional<double> joules_per_item{};  ///< where there is `energy`, but not in an interval
};

BUSYTIME_END
