// A report's tables of kernels, copies, API calls and unified memory.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "../measurement.hpp"
#include "source_line.hpp"
#include "what_if.hpp"

BUSYTIME_BEGIN

// A template for the reason given in report.hpp.
template <class Unused>
struct summary_types {
  /// The durations of one kernel, kind of copy or API function. The median is within 1%; the rest
  /// is exact.
  struct statistics {
    std::uint64_t calls = 0;
    duration sum{}, average{}, median{}, min{}, max{}, stddev{};
  };

  /// One configuration that a kernel was launched with.
  struct launch_row {
    int device = 0;
    std::array<std::uint32_t, 3> grid{}, block{};
    std::uint32_t registers = 0;                          ///< per thread
    std::uint32_t static_shared = 0, dynamic_shared = 0;  ///< bytes per block
    std::uint64_t calls = 0;
    duration sum{};
    std::optional<double> waves;      ///< its blocks divided by those that fit the device at once
    std::optional<double> occupancy;  ///< the limit, 0 to 1; not what was reached
    /// "warps", "registers", "shared memory", "blocks" or "clusters", joined by ", " where they
    /// tie. Where occupancy is absent, the reason.
    std::string limiter;
    /// The SMs of the green context that it ran in; absent if it had the whole device.
    std::optional<std::uint32_t> multiprocessors{};
    /// It has many quick blocks, so tracing probably made it longer; see docs/performance.md.
    bool slowed_by_tracing = false;
  };

  struct kernel_row : statistics {
    std::string name;                           ///< demangled, in full
    double share = 0;                           ///< of the table's total time, 0 to 1
    std::vector<launch_row> launches;           ///< longest first
    std::optional<counter_figures> counters{};  ///< if it had enough samples alone
    bool whole_graph = false;  ///< not a kernel, but the replays of graphs that were traced whole
    std::vector<source_line> lines{};  ///< that launched it, with `options::lines`; largest first
    std::optional<what_if_figures> what_if{};  ///< only in the table of the whole program
    /// Such as "168 registers", if kernels with other code have the same name, as after autotuning.
    std::string variant{};
  };

  struct copy_row : statistics {
    std::string kind;    ///< "HtoD", "DtoH", "DtoD", "HtoH", "PtoP", "memset" or "unknown"
    std::string memory;  ///< "pageable", "pinned", "managed", "device" or "unknown"
    double share = 0;    ///< of the table's total time, 0 to 1
    std::uint64_t bytes = 0;
    std::optional<double> bytes_per_second;
    duration host{};                   ///< time that the launching threads spent in the calls
    std::vector<source_line> lines{};  ///< as for a kernel
  };

  struct api_row : statistics {
    std::string name;
    double share = 0;      ///< of the time of the rows that are not start-up; 0 for those that are
    bool startup = false;  ///< "context creation" or "module loading", taken out of the other rows
  };

  struct migration_row {
    std::string direction;  ///< "HtoD", "DtoH" or "DtoD"
    /// "user prefetch", "coherence", "speculation", "eviction", "access counters" or "unknown"
    std::string cause;
    std::uint64_t count = 0, bytes = 0;
    duration time{};
  };

  /// Page faults and migrations. Their time is never added to busy.
  struct unified_memory_figures {
    std::vector<migration_row> migrations;
    std::uint64_t gpu_fault_groups = 0;
    duration gpu_fault_time{};
    std::uint64_t cpu_faults = 0;
    std::uint64_t thrashing = 0;
    std::uint64_t evictions = 0;
  };

  /// The tables that exist for the program and for each scope (nested scopes included), each with
  /// the longest total first.
  struct summaries {
    std::vector<kernel_row> kernels;
    std::vector<copy_row> copies;
    std::vector<api_row> api;  ///< empty unless `options::api`
    /// For a scope, an estimate by overlap in time. Absent: see `report::unified_memory_reason`.
    std::optional<unified_memory_figures> unified_memory;
  };
};

using statistics = summary_types<void>::statistics;
using launch_row = summary_types<void>::launch_row;
using kernel_row = summary_types<void>::kernel_row;
using copy_row = summary_types<void>::copy_row;
using api_row = summary_types<void>::api_row;
using migration_row = summary_types<void>::migration_row;
using unified_memory_figures = summary_types<void>::unified_memory_figures;
using summaries = summary_types<void>::summaries;

/// How many of the operations in the tables are replays of graphs that were traced whole.
template <class Summaries = summaries>
std::uint64_t whole_replays(const Summaries& tables) {
  std::uint64_t replays = 0;
  for (const auto& row : tables.kernels) replays += row.whole_graph ? row.calls : 0;
  return replays;
}

BUSYTIME_END
