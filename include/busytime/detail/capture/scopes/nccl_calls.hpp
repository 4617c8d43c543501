// Reads the communicator and the size of each collective from the payloads of NCCL's NVTX ranges.
#pragma once

#include <algorithm>
#include <cstring>
#include <string_view>

#include "../threads/thread_state.hpp"
#include "nvtx_abi.hpp"

BUSYTIME_BEGIN_DETAIL

/// A group's calls become one kernel per communicator, which the outermost ncclGroupEnd launches.
class nccl_calls {
 public:
  /// The thread opens a range in the domain "NCCL".
  static void on_range(thread_state& me, std::string_view name, const nvtx::attributes& range) {
    static thread_local nccl_calls group;
    if (name == "ncclGroupStart") {
      ++group.depth_;
    } else if (name == "ncclGroupEnd" || name == "ncclGroupSimulateEnd") {
      group.depth_ -= group.depth_ > 0 ? 1 : 0;
    } else if (starts_with(name, "nccl")) {
      group.add(me, name.substr(4), range);
    }
    if (group.depth_ > 0 || !group.has_calls_) return;
    group.write(me);
    group = {};
  }

 private:
  void add(thread_state& me, std::string_view name, const nvtx::attributes& range) {
    const bool receives = name == "Recv";
    const std::uint32_t kind = receives || name == "Send" ? send_or_receive : collective_kind(name);
    if (kind == mixed_collectives) return;
    const collective_note call = read(kind, range);
    // Sends and receives get a kernel of their own.
    if (has_calls_ && (call.communicator != all_.communicator ||
                       (kind == send_or_receive) != (all_.kind == send_or_receive))) {
      all_.flags = collective_note::unordered;
      write(me);
    }
    all_.kind = has_calls_ && kind != all_.kind ? mixed_collectives : kind;
    all_.communicator = call.communicator;
    (receives ? received_ : all_.bytes) += call.bytes;
    has_calls_ = true;
  }

  /// A payload has the communicator from NCCL 2.25 on, then the bytes, and for most kinds more.
  static collective_note read(std::uint32_t kind, const nvtx::attributes& range) {
    collective_note call{0, 0, kind};
    if (range.payload_type != nvtx::extended_payload || range.payloads == nullptr) return call;
    const nvtx::payload& given = *range.payloads;
    const bool is_short = starts_with_any(collective_names[kind], {"AllGather", "AlltoAll"});
    const std::size_t size = is_short ? 16 : 24, word = sizeof call.bytes;
    if (given.data == nullptr || (given.size != size && given.size != size - word)) return call;
    if (given.size == size) std::memcpy(&call.communicator, given.data, word);
    std::memcpy(&call.bytes, given.data + (given.size == size ? word : 0), word);
    return call;
  }

  /// An exchange counts with its larger direction, which is the same for both sides.
  void write(thread_state& me) {
    all_.bytes = std::max(all_.bytes, received_);
    me.write(quick_stamp(), all_);
    all_.bytes = received_ = 0;
    has_calls_ = false;
  }

  collective_note all_{};
  std::uint64_t received_ = 0;
  int depth_ = 0;
  bool has_calls_ = false;
};

BUSYTIME_END_DETAIL
