// Individual operations and waits, for timelines. Times count from the start of tracing.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "../measurement.hpp"

BUSYTIME_BEGIN

// A template for the reason given in report.hpp.
template <class Unused>
struct timeline_types {
  /// An interval on one stream: an operation, or a part of the wait before one.
  struct slice {
    enum class type : std::uint8_t { kernel, copy, memset, wait };

    type kind = type::kernel;
    busytime::cause cause = busytime::cause::other;  ///< of a wait
    duration start{}, end{};
    duration launched{};       ///< of an operation: when its API call began
    std::uint32_t thread = 0;  ///< of an operation: the thread that launched it
    std::uint32_t name = 0;    ///< of an operation: an index into `report::names`
    std::uint32_t stream = 0;  ///< an index into `report::streams`
    std::uint32_t scope = 0;   ///< an index into `report::scopes`
    std::array<std::uint32_t, 3> grid{}, block{};  ///< of a kernel; zeros if unknown
    std::uint64_t bytes = 0;                       ///< of a copy or memset
  };

  /// A CUDA call in which a thread waited for the device.
  struct host_wait {
    duration start{}, end{};
    std::uint32_t thread = 0;
    std::uint32_t name = 0;  ///< an index into `report::names`
  };

  /// One call of a scope on the host.
  struct host_range {
    duration start{}, end{};
    std::uint32_t thread = 0;
    std::uint32_t scope = 0;  ///< an index into `report::scopes`
  };

  /// The call of a scope that had the longest span.
  struct slowest_call {
    duration busy{}, span{};
    std::vector<slice> slices;  ///< its delay, operations and gaps, in order
    bool truncated = false;     ///< the call had more slices than are kept
  };

  /// A sample's mean. For memory, `start` and `end` are equal, and the value holds until the next.
  struct track_point {
    duration start{}, end{};
    double value = 0;
  };

  /// One counter of one device over time.
  struct counter_track {
    int device = 0;
    std::string name, unit;
    std::vector<track_point> points;
  };

  /// The latest activity. Its waits are the gaps of the innermost scope that spans each, and the
  /// delays of outermost scopes.
  struct timeline_window {
    std::vector<slice> slices;
    std::vector<host_range> ranges;
    bool truncated = false;  ///< older activity has been discarded
    std::vector<host_wait> waits{};
    std::vector<counter_track> tracks{};
  };
};

using slice = timeline_types<void>::slice;
using host_wait = timeline_types<void>::host_wait;
using host_range = timeline_types<void>::host_range;
using slowest_call = timeline_types<void>::slowest_call;
using track_point = timeline_types<void>::track_point;
using counter_track = timeline_types<void>::counter_track;
using timeline_window = timeline_types<void>::timeline_window;

BUSYTIME_END
