#pragma once

#include "../../../measurement.hpp"
#include "../../base/containers.hpp"
#include "../../records/records.hpp"
#include "../correlate/graphs.hpp"

BUSYTIME_BEGIN_DETAIL

/// An operation record joined to its launch, and linked to what it waited for.
struct operation {
  nanoseconds start, end;
  nanoseconds launched;   ///< when its API call began
  nanoseconds returned;   ///< when that call ended
  const graph* replayed;  ///< null outside graphs and for unknown ones
  std::uint64_t size;     ///< as in its record
  std::uint32_t node;     ///< `none` outside graphs
  std::uint32_t call;     ///< the innermost; `none` if unscoped
  std::uint32_t row, work, label, stream;
  std::uint32_t lane;    ///< the stream that it was launched into, which a graph's branches leave
  std::uint32_t window;  ///< how many pauses preceded its launch
  std::uint32_t green_context;  ///< `none` if it can use the whole device
  std::uint32_t context_share;  ///< the millionths of the device's SMs that its context has

  // Links to earlier operations in the history, as distances; 0 is none.
  std::uint32_t longer;           ///< the nearest that ends later than this one
  std::uint32_t after_in_stream;  ///< what its stream made it wait for
  std::uint32_t after;            ///< the last to end of all that it was ordered behind
  std::uint32_t after_run;        ///< along `after`, the first of another scope, name or stream

  std::uint16_t thread, device;
  work_kind kind;
  ordering via;  ///< how `after` came to precede it
  bool needs_multiprocessors;
  bool blocking;        ///< its stream is ordered against the legacy default stream
  bool folded, let_go;  ///< it has been added up; it no longer keeps its call alive
};

using operation_ring = ring<operation>;

/// The place that `link` leads to from `from`; below `first()` if there is none or it has gone.
constexpr place follow(place from, std::uint32_t link) { return link != 0 ? from - link : 0; }

BUSYTIME_END_DETAIL
