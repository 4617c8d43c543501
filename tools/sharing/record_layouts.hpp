// Where each kind of record has its times and names.
#pragma once

#include <array>
#include <cstddef>

#include "real_cupti.hpp"

namespace sharing {

inline constexpr u32 external_correlation = 39;  // a kind

/// The times follow each other, and so do the names.
struct layout {
  u32 kind;
  std::size_t first_time = 0, times = 0, first_name = 0, names = 0;
};

inline constexpr std::array<layout, 12> layouts{{
    {cupti::kernel, offsetof(cupti::kernel_record, start), 3, offsetof(cupti::kernel_record, name),
     1},
    {cupti::copy, offsetof(cupti::copy_record, start), 2},
    {cupti::peer_copy, offsetof(cupti::peer_copy_record, start), 2},
    {cupti::memory_set, offsetof(cupti::memset_record, start), 2},
    {cupti::paging, offsetof(cupti::paging_record, start), 2},
    {cupti::graph, offsetof(cupti::graph_record, start), 2},
    {4, 8, 2},          // DRIVER
    {5, 8, 2},          // RUNTIME
    {12, 8, 1, 40, 2},  // MARKER
    {17, 24, 2},        // OVERHEAD
    {36, 40, 1},        // CUDA_EVENT, which ends before that time until CUPTI 12.8
    {38, 8, 2},         // SYNCHRONIZATION
}};

constexpr layout layout_of(u32 kind) {
  for (const layout& each : layouts) {
    if (each.kind == kind) return each;
  }
  return {kind};
}

}  // namespace sharing
