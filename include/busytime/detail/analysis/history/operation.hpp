// One kernel, copy or memset, as the analysis keeps it.
#pragma once

#include "../../../measurement.hpp"
#include "../../base/containers.hpp"
#include "../../records/records.hpp"
#include "graphs.hpp"
#include "switch_log.hpp"

BUSYTIME_BEGIN_DETAIL

/// How far CUPTI's GPU times may be off the host's clock before they count as wrong.
inline constexpr nanoseconds clock_slack = 10000000;

/// An operation record joined to its launch, and linked to what it waited for.
struct operation {
  nanoseconds start, end;
  nanoseconds launched;        ///< when its API call began
  nanoseconds returned;        ///< when its API call returned
  const graph* replayed;       ///< null outside graphs and for unknown ones
  const switch_log* switches;  ///< null unless another process can have held it up
  std::uint64_t size;          ///< as in its record
  std::uint32_t node;          ///< `none` outside graphs
  std::uint32_t scope_call;    ///< the innermost; `none` if unscoped
  std::uint32_t row, work, label, stream;
  /// The `stream_order` of the stream that it was launched into. A graph's branches run in others.
  std::uint32_t order;
  std::uint32_t pause_changes;  ///< pauses and resumptions before its launch
  std::uint32_t green_context;  ///< `none` if it can use the full device
  std::uint32_t context_share;  ///< the millionths of the device's SMs that its context has

  // Links to earlier operations in the history, as distances; 0 is none.
  std::uint32_t longer;           ///< the nearest that ends later than this one
  std::uint32_t after_in_stream;  ///< what its stream made it wait for
  std::uint32_t after;            ///< the last to end of all that it was ordered behind
  std::uint32_t also_after;       ///< the last but one, if that was not in its own stream
  std::uint32_t after_run;        ///< along `after`, the first of another scope, name or stream

  std::uint32_t collective_number;  ///< as in `collective_table::launched`
  std::uint16_t collective;         ///< an index of the `collective_table`; 0 for other work
  std::uint16_t thread, device;
  work_kind kind;
  ordering via, also_via;  ///< how `after` and `also_after` came to precede it
  bool after_sleep;        ///< as in its `leave_note`
  bool needs_multiprocessors, whole_graph;
  bool blocking;               ///< its stream is ordered against the legacy default stream
  bool accumulated, released;  ///< the latter: it no longer keeps its scope call alive
  bool in_intervals;           ///< it has been added to the intervals' devices

  /// The part of an interval in which the GPU ran another process in its place.
  [[nodiscard]] nanoseconds away(nanoseconds from, nanoseconds to) const {
    return switches != nullptr ? switches->away(from, to) : 0;
  }
  /// How long it executed from `time` on.
  [[nodiscard]] nanoseconds ran_after(nanoseconds time = -never) const {
    const nanoseconds from = time > start ? time : start;
    return from < end ? end - from - away(from, end) : 0;
  }
};

/// The end of something that is running, in a heap with the soonest on top.
struct ending {
  nanoseconds end;
  sequence at;
};
struct ends_sooner {
  template <class Item>
  bool operator()(const Item& a, const Item& b) const {
    return a.end < b.end;
  }
};

using operation_ring = ring<operation>;

/// Where `link` leads from `from`; below `first()` if there is no link or its target is forgotten.
constexpr sequence follow(sequence from, std::uint32_t link) { return link != 0 ? from - link : 0; }

BUSYTIME_END_DETAIL
