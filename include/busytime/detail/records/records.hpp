// What capture hands to analysis: plain data, with all times in nanoseconds on one clock.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "../base/containers/vector.hpp"
#include "../base/time.hpp"
#include "note.hpp"
#include "samples.hpp"

BUSYTIME_BEGIN_DETAIL

/// A scope call's id holds the thread number in its high bits and a per-thread counter in the low
/// bits.
inline constexpr int call_thread_shift = 48;

/// The site of the outermost level, where no scope is open.
inline constexpr std::uint32_t root_site = 0;

/// In the key of an event note, for cuCtxRecordEvent and cuCtxWaitEvent.
inline constexpr std::uint32_t all_streams = UINT32_MAX - 1;

constexpr std::uint64_t stream_key(std::uint32_t context, std::uint32_t stream) {
  return std::uint64_t{context} << 32U | stream;
}

/// A scope's name under a parent. Sites are numbered from 1 in the order of their definition.
struct site_record {
  std::uint32_t parent = root_site;
  std::string name, file;
  int line = 0;
  std::string domain{};  ///< of an imported NVTX range
};

enum class work_kind : std::uint8_t { kernel, copy, memset };

/// What an operation did: a kernel with its configuration, or a kind of copy. Numbered from 0.
struct work_record {
  work_kind kind = work_kind::kernel;
  std::uint32_t name = 0;    ///< a text: the kernel's name, or the direction of a copy
  std::uint32_t detail = 0;  ///< a text: what limits occupancy, or the kind of memory
  std::uint32_t device = 0;
  std::array<std::uint32_t, 3> grid{}, block{};  ///< zeros: one of too many configurations
  std::uint32_t registers = 0, static_shared = 0, dynamic_shared = 0;
  std::uint32_t resident_blocks = 0;     ///< per SM, at most; 0 if unknown
  std::uint32_t multiprocessors = 0;     ///< of its green context; 0 for the full device
  std::uint32_t blocks_in_clusters = 0;  ///< resident at once, if clusters limit that; else 0
  bool launches_from_device = false;     ///< it can launch kernels or graphs, which get no records
  bool whole_graph = false;              ///< no kernel, but a replay with the gaps in it
  std::uint32_t local_bytes = 0;         ///< per thread
};

struct device_record {
  std::uint32_t id = 0;
  std::string name;
  std::uint32_t multiprocessors = 0, resident_threads = 0;  ///< the latter per SM
  std::string uuid{};
};

struct stream_name_record {
  std::uint64_t stream = 0;
  std::string name;
};

/// One kernel, copy or memset as the GPU ran it.
struct operation_record {
  nanoseconds start, end;  ///< both 0 if it has no usable times
  std::uint64_t stream;
  std::uint64_t node;  ///< 0 outside graphs
  /// Bytes; for a kernel, the millionths of its context's SMs that it can fill.
  std::uint64_t size;
  std::uint32_t correlation;  ///< 0 in the body of a conditional node
  std::uint32_t work;
};

/// A device began or ceased to run one of this process's contexts. One that has only that context
/// to run makes none. They come no later than the operations that they interrupt.
struct switch_record {
  nanoseconds time;
  std::uint32_t device, context;
  bool in;
};

inline constexpr std::uint64_t full_device = 1000000;

/// This thread's API calls that returned at or after `since` may still get records.
struct delayed_thread {
  nanoseconds since;
  std::uint16_t thread;
};

inline constexpr std::uint16_t any_thread = UINT16_MAX;

/// One delivery. Definitions come no later than their use, and notes no later than their records.
struct batch {
  std::vector<std::string> texts;  ///< numbered from 0
  /// Patterns such as "step #". From now on, all scopes that match one share a row, under any
  /// parent.
  std::vector<std::string> merged_names;
  vector<site_record> sites;
  vector<work_record> works;
  vector<device_record> devices;
  vector<stream_name_record> stream_names;
  vector<line_record> lines;
  vector<note> notes;                   ///< in order of time
  vector<operation_record> operations;  ///< in any order
  vector<switch_record> switches;       ///< those of a device in order of time
  vector<sample_record> samples;
  vector<sampler_record> samplers;
  vector<delayed_thread> holds;
  nanoseconds delivered = 0;  ///< except for `holds`, earlier API calls have all their records
  nanoseconds now = 0;        ///< when the batch was made
  std::uint64_t dropped = 0, unknown = 0;

  void clear() {
    texts.clear();
    merged_names.clear();
    sites.clear();
    works.clear();
    devices.clear();
    stream_names.clear();
    lines.clear();
    notes.clear();
    operations.clear();
    switches.clear();
    samples.clear();
    samplers.clear();
    holds.clear();
    delivered = 0;
    dropped = unknown = 0;
  }
};

/// The settings of a run.
struct run_record {
  nanoseconds start = 0;
  bool traced = true;  ///< operations are being recorded
  bool api = false, paging = false, timeline = false;
  bool injected = false;  ///< busytime came from outside, so the program's source can't call it
  bool python = false;
  bool counters = false, energy = false, host = false, memory = false;  ///< were asked for
  bool switches = false, long_records = false;  ///< the analysis learns these from a note
};

BUSYTIME_END_DETAIL
