// What each CUPTI release can't do. docs/limits.md has the same table for users.
#pragma once

#include <array>
#include <cstdint>

#include "../../../../version.hpp"

BUSYTIME_BEGIN_DETAIL

namespace cupti {

enum limitation : unsigned {
  /// Kernels in the body of a conditional graph node get no records. 12.6 Update 2 has them, but
  /// has the version number of 12.6.
  no_conditional_bodies = 1U << 0U,
  /// Buffers per thread are not safe, so one thread's unfinished work holds back all records.
  /// Every other release needs the `flush_guard`.
  shared_buffers = 1U << 1U,
  /// Some 350,000 graph nodes crash the process unless the GPU writes its timestamps to pinned host
  /// memory. That setting misses the contexts that exist when CUPTI is first called.
  needs_pinned_memory = 1U << 2U,
  /// Once an executable graph with a conditional node has been destroyed, kernel nodes of later
  /// graphs may get no records, and instantiating one may crash inside CUPTI, even if nothing is
  /// traced.
  loses_graph_nodes = 1U << 3U,
  /// Under GRAPH_TRACE, a flush hands over a running graph's record without times. Before 12.8, the
  /// launch of a graph that may be launched from the device also corrupts the heap.
  no_whole_graphs = 1U << 4U,
  /// cuptiActivityDisable waits for running kernels.
  disabling_waits = 1U << 6U,
  /// With the records of both copies and peer copies on, a flush after a copy within a device makes
  /// a later launch of a large graph hang or crash in the driver.
  no_peer_copies = 1U << 7U,
  /// Once a graph has been instantiated, each launch of a kernel keeps 32 bytes until
  /// cuptiFinalize, even if nothing is traced.
  leaks = 1U << 8U,
  /// Context switches have no records, or from 13.1 to 13.3 have them at the cost of a whole core.
  no_switches = 1U << 9U,
};

struct release {
  std::uint32_t first, last;  ///< values of cuptiGetVersion
  unsigned limitations;

  [[nodiscard]] constexpr bool has(limitation which) const { return (limitations & which) != 0; }

  /// `capability` is ten times the compute capability, or 0 if that is unknown.
  [[nodiscard]] constexpr bool supports(int capability) const {
    constexpr int turing = 75, blackwell = 100;
    if (first >= 130000) return capability == 0 || capability >= turing;
    return first >= 26 || capability < blackwell;
  }

  /// What can crash the program weighs most, then wrong figures, then a leak. The rest are extras,
  /// of which a later release lacks fewer.
  [[nodiscard]] constexpr unsigned harm() const {
    return (has(loses_graph_nodes) ? 4U : 0U) + (has(needs_pinned_memory) ? 2U : 0U) +
           (has(leaks) ? 1U : 0U);
  }
};

inline constexpr unsigned of_cuda_12 = no_whole_graphs | disabling_waits | no_switches;

inline constexpr std::array<release, 7> releases{{
    {22, 25, of_cuda_12 | no_conditional_bodies | shared_buffers | loses_graph_nodes},  // to 12.6
    {26, 26, of_cuda_12},                                                               // 12.8
    {27, 99, of_cuda_12 | needs_pinned_memory | no_peer_copies},                        // 12.9
    {130000, 130000, leaks | no_switches | needs_pinned_memory | no_peer_copies},       // 13.0.48
    {130001, 130199, leaks | no_switches | no_peer_copies},  // 13.0 Update 1 and 13.1
    {130200, 130399, leaks | no_switches},
    {130400, 139999, 0},
}};

/// The first driver, 565, with which any release records the bodies of conditional nodes.
inline constexpr int driver_for_bodies = 12070;

/// Several subscribers need these: 13.3 Update 1, as 13.3 can crash with them, and driver 610.
inline constexpr std::uint32_t first_to_share = 130301;
inline constexpr int driver_for_sharing = 13030;

/// Null for a version whose records may have another layout.
constexpr const release* release_of(std::uint32_t version) {
  for (const release& each : releases) {
    if (version >= each.first && version <= each.last) return &each;
  }
  return nullptr;
}

/// From 13.2, the requested and the executed value are swapped, although the header is the same.
constexpr std::uint8_t requested_cache_config(std::uint32_t version, std::uint8_t both) {
  return static_cast<std::uint8_t>(version >= 130200 ? both / 16 : both % 16);
}

}  // namespace cupti

BUSYTIME_END_DETAIL
