// The limits that keep memory bounded. docs/limits.md states them for users.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../../version.hpp"

BUSYTIME_BEGIN_DETAIL

namespace limit {

inline constexpr std::uint32_t paths = 16384;
inline constexpr std::uint32_t depth = 64;
inline constexpr std::size_t name_length = 1024;
inline constexpr std::uint32_t threads = 4096;       // alive at once
inline constexpr std::uint32_t streams = 1024;       // alive, and used since the last reset
inline constexpr std::uint32_t stream_names = 4096;  // of live streams
inline constexpr std::uint32_t kernel_names = 8192;
inline constexpr std::size_t kernel_name_length = 16384;
inline constexpr std::uint32_t configurations = 16384;
inline constexpr std::uint32_t configurations_per_kernel = 64;
inline constexpr std::uint32_t summary_rows = 32768;   // pairs of a scope and a configuration
inline constexpr std::uint32_t started_ranges = 4096;  // NVTX start/end ranges, open at once
inline constexpr std::uint32_t tickets = 65536;
inline constexpr std::uint32_t intervals = 64;      // alive at once
inline constexpr std::uint32_t event_pairs = 4096;  // unread, per thread and context
inline constexpr std::uint32_t graph_nodes = 1U << 22U;
inline constexpr std::size_t blame_entries = 64;   // blockers, neighbours and stalls, per scope
inline constexpr std::size_t idle_entries = 4096;  // causes with a scope and a call, per device
inline constexpr std::size_t slices_per_call = 128;
inline constexpr std::size_t timeline = 1U << 18U;
/// Operations among which steps are looked for.
inline constexpr std::size_t step_operations = 1U << 17U;
inline constexpr std::size_t warnings = 32;
inline constexpr std::uint32_t stacks = 16384;  // distinct ones, for source lines
/// Of other processes, per device: some 20 minutes, which one kernel and its wait may span.
inline constexpr std::size_t time_slices = 1U << 18U;

inline constexpr std::size_t communicators = 256;
inline constexpr std::size_t collective_sizes = 16384;  // with a communicator and a name
inline constexpr std::size_t collective_rows = 512;     // per device
inline constexpr std::size_t collective_samples = 64;   // per row
inline constexpr std::size_t progress_marks = 32;       // per communicator

/// Operations that may wait for a delayed record before they are accumulated without it.
inline constexpr std::size_t waiting_operations = 98304;
/// Those and the ones that are kept to explain later waits.
inline constexpr std::size_t kept_operations = 122880;
/// Launches behind a delayed record that wait for more records although they have had some.
inline constexpr std::size_t unsettled_launches = 65536;
/// Stalls per thread and event waits per stream: before their operations arrive, and after.
inline constexpr std::size_t waiting_notes = 131072, settled_notes = 4096;

/// Per source and device: operations that wait for samples, and samples that wait for operations.
inline constexpr std::size_t operations_for_samples = 126976, waiting_samples = 16384;
inline constexpr std::size_t host_samples = 8192;  ///< per thread; equal neighbours count once

}  // namespace limit

inline constexpr const char* overflow_name = "(overflow)";

BUSYTIME_END_DETAIL
