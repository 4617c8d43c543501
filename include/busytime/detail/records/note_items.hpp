// What each kind of note says. A `text` is the number of a name in the batch's definitions, and a
// `stream` is a `stream_key`. The values of the flags are part of the recording format.
#pragma once

#include <cstdint>

#include "../base/time.hpp"

BUSYTIME_BEGIN_DETAIL

// Scopes

struct open_note {
  static constexpr std::uint8_t all_threads = 1;  ///< also owns the work of threads with no scope
  static constexpr std::uint8_t nested = 2;       ///< it has a `parent`
  static constexpr std::uint8_t detached = 8;     ///< it is on no thread's stack
  static constexpr std::uint8_t movable = 16;     ///< it stays open while it is on no stack
  std::uint64_t call;
  std::uint64_t parent;  ///< a call of another thread
  std::uint32_t site;
  std::uint8_t flags = 0;
};

struct close_note {
  static constexpr std::uint8_t ticket = 1;
  static constexpr std::uint8_t has_events = 2;       ///< the scope was given a stream
  static constexpr std::uint8_t events_recorded = 4;  ///< an `elapsed_note` will follow
  static constexpr std::uint8_t detached = 8;         ///< it was opened so
  static constexpr std::uint8_t movable = 16;         ///< the call only leaves this thread's stack
  std::uint64_t id;                                   ///< of a call or an adoption
  std::uint8_t flags = 0;
};

struct adopt_note {
  static constexpr std::uint8_t follows = 1;   ///< the note is a `follow_note`
  static constexpr std::uint8_t movable = 16;  ///< the adoption ends when the call closes
  std::uint64_t id;                            ///< a new one, for the adoption
  std::uint64_t call;
  std::uint32_t site;  ///< of the call
  std::uint8_t flags = 0;
};

/// From now on, while the thread has no scope, it uses those of `leader`, or none for `any_thread`.
struct follow_note {
  std::uint16_t leader;
};

/// The thread's number may now be used again.
struct thread_end_note {};

struct ticket_dropped_note {
  std::uint64_t call;
};

/// The reading of a call's events.
struct elapsed_note {
  static constexpr std::uint8_t unread = 1, before_reset = 2;
  std::uint64_t call;
  nanoseconds length;
  std::uint32_t site;
  std::uint8_t flags = 0;
};

struct declared_note {
  static constexpr std::uint8_t flops = 1, items = 2;  ///< without either, the amount is in bytes
  std::uint64_t call;                                  ///< 0 for the innermost
  std::uint64_t amount;
  std::uint8_t flags = 0;
};

/// Python has ended a garbage collection.
struct collection_note {
  nanoseconds length;
};

// API calls

/// An API call that may submit work has begun.
struct enter_note {
  static constexpr std::uint8_t submits = 1;     ///< known to launch, copy or set
  static constexpr std::uint8_t kernels = 2;     ///< may run kernels
  static constexpr std::uint8_t unrecorded = 4;  ///< submits GPU work that CUPTI has no record for
  static constexpr std::uint8_t bytes = 8;       ///< copies or sets at least one byte
  std::uint32_t graph;                           ///< that it launches, or 0
  std::uint32_t text;
  std::uint32_t correlation;
  std::uint8_t flags = 0;
};

/// That API call has returned.
struct leave_note {
  static constexpr std::uint8_t legacy = 1;    ///< its stream is the legacy default stream
  static constexpr std::uint8_t blocking = 2;  ///< its stream is ordered against that one
  static constexpr std::uint8_t nothing = 4;   ///< it failed, or was captured into a graph
  static constexpr std::uint8_t loaded = 8;    ///< a module was loaded during it
  static constexpr std::uint8_t failed = 16;
  /// The thread had waited for its results, and then slept until this launch.
  static constexpr std::uint8_t after_sleep = 32;
  std::uint64_t stream;  ///< 0 if it is unknown
  std::uint32_t error;   ///< a text, if it `failed`
  std::uint8_t flags = 0;
};

/// A slow API call that submits nothing has returned.
struct blocked_note {
  static constexpr std::uint8_t loaded = 8;  ///< a module was loaded during it
  nanoseconds began;
  std::uint32_t text;
  std::uint8_t flags = 0;
};

/// An API call that was timed for the API table has returned.
struct api_note {
  static constexpr std::uint8_t startup = 1;
  nanoseconds length;
  std::uint32_t text;
  std::uint8_t flags = 0;
};

// Events, streams, contexts and memory

struct event_record_note {
  std::uint64_t event, stream;
};

struct event_wait_note {
  std::uint64_t event, stream;
};

struct event_destroy_note {
  std::uint64_t event;
};

/// Its queued work may still run.
struct stream_destroyed_note {
  std::uint64_t stream;
};

/// Its streams are destroyed too.
struct context_destroyed_note {
  std::uint32_t context;
};

/// A context has ended in an error.
struct fault_note {
  std::uint32_t error;  ///< a text
};

struct allocated_note {
  std::uint64_t allocation;  ///< a number that is never used again
  std::uint64_t bytes;
  std::uint32_t device;
};

struct freed_note {
  std::uint64_t allocation;
};

// Graphs. A node's id has its graph in the high half, and its index in the low half.

struct capture_begin_note {};
struct capture_end_note {};

struct graph_created_note {
  std::uint32_t graph;
};

struct graph_destroyed_note {
  std::uint32_t graph;
};

struct graph_updated_note {
  std::uint32_t executable, original;
};

struct node_created_note {
  static constexpr std::uint8_t at_risk = 1;  ///< CUPTI may leave out its records
  std::uint64_t node;
  std::uint8_t flags = 0;
};

struct node_cloned_note {
  std::uint64_t node, original;
};

struct node_inlined_note {
  std::uint64_t node;
  std::uint64_t former;  ///< the id that it had in its child graph
};

struct edge_note {
  std::uint64_t node, after;
};

// Tracing

struct tracing_began_note {
  static constexpr std::uint8_t switches = 1;      ///< context switches are recorded
  static constexpr std::uint8_t long_records = 2;  ///< kernels that overlap can read too long
  std::uint8_t flags = 0;
};

/// No more operations will be recorded.
struct tracing_lost_note {};

/// It is repeated when its flags change.
struct pause_note {
  static constexpr std::uint8_t listening = 1;      ///< API calls are still being noted
  static constexpr std::uint8_t untraced_turn = 2;  ///< sampling is the pause's only reason
  static constexpr std::uint8_t restarted = 4;      ///< correlation ids begin anew
  std::uint8_t flags = 0;
};

struct resume_note {
  static constexpr std::uint8_t listening = 1;
  std::uint8_t flags = 0;
};

struct reset_note {
  static constexpr std::uint8_t forked = 1;  ///< the process is a new child
  std::uint8_t flags = 0;
};

/// What NVML says of other processes on a device.
struct neighbours_note {
  static constexpr std::uint8_t busy = 1, unknown = 2;
  nanoseconds length;  ///< for how long that has been so
  std::uint32_t device;
  std::uint8_t flags = 0;
};

BUSYTIME_END_DETAIL
