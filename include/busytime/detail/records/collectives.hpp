// NCCL's collectives: their names, and the note that describes one.
#pragma once

#include <cstdint>
#include <iterator>
#include <string_view>

#include "../base/strings.hpp"

BUSYTIME_BEGIN_DETAIL

/// The positions are part of the recording format.
inline constexpr std::string_view collective_names[] = {
    "Group",         "SendRecv", "AllReduce", "AllGather", "AlltoAll",
    "ReduceScatter", "Reduce",   "Broadcast", "Gather",    "Scatter"};
inline constexpr std::uint32_t collective_kinds = std::size(collective_names);
inline constexpr std::uint32_t mixed_collectives = 0, send_or_receive = 1;

/// The kind whose name `text` begins with; `mixed_collectives` if there is none.
inline std::uint32_t collective_kind(std::string_view text) {
  for (std::uint32_t kind = send_or_receive; kind < collective_kinds; ++kind) {
    if (starts_with(text, collective_names[kind])) return kind;
  }
  return mixed_collectives;
}

/// "AllReduce_Sum_f32..." for "ncclDevKernel_AllReduce_Sum_f32...", mangled or not. Empty for a
/// kernel that is no collective.
inline std::string_view collective_in(std::string_view kernel) {
  constexpr std::string_view tag = "Kernel_";
  const std::size_t start = kernel.find_first_not_of("_Z0123456789"), end = kernel.find(tag);
  if (end == std::string_view::npos || !starts_with(kernel.substr(start), "nccl")) return {};
  return kernel.substr(end + tag.size());
}

/// Sizes between the same two powers of 2 share a row.
inline std::uint32_t size_class_of(std::uint64_t bytes) {
  std::uint32_t size_class = 0;
  for (; bytes != 0; bytes /= 2) ++size_class;
  return size_class;
}

/// The thread's next kernel is this call of NCCL's, or this group of calls.
struct collective_note {
  /// The group has several communicators, and the order of their kernels is not known.
  static constexpr std::uint8_t unordered = 1;
  std::uint64_t communicator;  ///< 0 if it is unknown
  std::uint64_t bytes;
  std::uint32_t kind;
  std::uint8_t flags = 0;
};

BUSYTIME_END_DETAIL
