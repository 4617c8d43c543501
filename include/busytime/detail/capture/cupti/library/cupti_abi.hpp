// The part of CUPTI's binary interface that busytime uses, so that no CUPTI header is needed to
// build. Each struct is a prefix that CUPTI 12.4 to 13.x share; the tests check them against the
// headers of each release.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "../../driver.hpp"

BUSYTIME_BEGIN_DETAIL

namespace cupti {

using result = int;
using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

inline constexpr result success = 0, invalid_parameter = 1, no_more_records = 12,
                        another_subscriber = 39;

inline constexpr u32 host_pinned_memory = 8, per_thread_buffers = 9;  // activity attributes
inline constexpr u32 forced_flush = 1;

enum activity : u32 {
  copy = 1,
  memory_set = 2,
  kernel = 10,
  peer_copy = 22,
  paging = 25,
  graph = 51,
  context_switch = 57,
};

/// The kinds above, which only busytime switches on and off.
constexpr bool is_own_kind(u32 kind) {
  return kind == copy || kind == memory_set || kind == kernel || kind == peer_copy ||
         kind == paging || kind == graph || kind == context_switch;
}

enum domain : u32 { driver_api = 1, runtime_api = 2, resource = 3, state = 6 };

inline constexpr u32 callback_domains = 7, callback_ids = 2048;  // bounds

inline constexpr u32 fatal_error = 1;  // in the state domain

enum resource_event : u32 {
  context_created = 1,
  context_destroyed = 2,
  stream_created = 3,
  stream_destroyed = 4,
  cuda_initialized = 5,
  module_loaded = 6,
  module_unloaded = 7,
  graph_created = 9,
  graph_destroyed = 10,
  node_created = 13,
  node_destroyed = 14,
  edge_created = 15,
  node_cloned = 20,
};

/// CUpti_ActivityKernel9
struct kernel_record {
  activity kind;
  u8 cache_config, shared_memory_config;
  u16 registers;
  u32 cache_requested, cache_executed;
  u64 start, end, completed;
  u32 device, context, stream;
  std::array<u32, 3> grid, block;
  u32 static_shared, dynamic_shared, local_per_thread, local_total, correlation;
  u64 grid_id;
  const char* name;
  void* reserved;
  u64 queued, submitted;
  u8 launch_type, carveout_is_requested, carveout, padding;
  u32 shared_executed;
  u64 node;
  u32 shared_limit, graph;
  void* access_policy;
  u32 channel, channel_type;
  std::array<u32, 3> cluster;
  u32 cluster_policy;
  u64 local_total_wide;
  u32 largest_cluster, resident_clusters;
};

inline constexpr u8 host_to_host = 9;  // a direction

/// CUpti_ActivityMemcpy5
struct copy_record {
  activity kind;
  u8 direction, source_memory, target_memory, flags;
  u64 bytes, start, end;
  u32 device, context, stream, correlation, runtime_correlation, padding;
  void* reserved;
  u64 node;
};

/// CUpti_ActivityMemcpyPtoP4
struct peer_copy_record {
  activity kind;
  u8 direction, source_memory, target_memory, flags;
  u64 bytes, start, end;
  u32 device, context, stream;
  u32 source_device, source_context, target_device, target_context, correlation;
  void* reserved;
  u64 node;
};

/// CUpti_ActivityMemset4
struct memset_record {
  activity kind;
  u32 value;
  u64 bytes, start, end;
  u32 device, context, stream, correlation;
  u16 flags, memory;
  u32 padding;
  void* reserved;
  u64 node;
};

/// CUpti_ActivityGraphTrace2
struct graph_record {
  activity kind;
  u32 correlation;
  u64 start, end;
  u32 device, graph, context, stream;
};

inline constexpr u32 switched_in = 1;  // a direction

/// CUpti_ActivityComputeEngineCtxSwitch
struct switch_record {
  activity kind;
  u32 context;
  u64 time;
  u32 direction;
};

enum paging_counter : u32 {
  to_device = 1,
  to_host = 2,
  cpu_fault = 3,
  gpu_fault = 4,
  thrashing = 5,
  between_devices = 8,
};

/// CUpti_ActivityUnifiedMemoryCounter2
struct paging_record {
  activity kind;
  paging_counter counter;
  u64 value, start, end, address;
  u32 source, target, stream, process, flags;
};

inline constexpr u32 all_devices = 2;

/// CUpti_ActivityUnifiedMemoryCounterConfig
struct paging_config {
  u32 scope;
  paging_counter counter;
  u32 device, enable;
};

/// CUpti_CallbackData
struct api_call {
  u32 is_exit;
  const char* name;
  const void* parameters;
  const void* returned;
  const char* symbol;
  cu::context context;
  u32 context_id;
  u64* memo;  ///< ours, from a call's entry to its exit
  u32 correlation;
};

/// CUpti_ResourceData
struct resource_data {
  cu::context context;
  cu::stream stream;
  const void* descriptor;
};

/// CUpti_ModuleResourceData
struct module_data {
  u32 id;
  std::size_t size;
  const char* cubin;
};

inline constexpr u32 kernel_node = 0, copy_node = 1;  // node types

/// CUpti_GraphData
struct graph_data {
  void *graph, *original_graph, *node, *original_node;
  u32 node_type;
  void* dependency;
};

/// CUpti_StateData
struct state_data {
  result error;
  const char* message;
};

/// CUpti_SubscriberParams
struct subscriber_parameters {
  std::size_t size;
  const char* name;
  char* holder;
  std::size_t holder_size;
};

/// The same from CUPTI 13.2.
struct sharing_parameters {
  subscriber_parameters named;
  u8 allows_others;
  std::array<u8, 7> padding;
};

using callback = void (*)(void*, domain, u32, const void*);
using request_buffer = void (*)(u8**, std::size_t*, std::size_t*);
using complete_buffer = void (*)(cu::context, u32, u8*, std::size_t, std::size_t);
using request_buffer_v2 = void (*)(u8**, std::size_t*, std::size_t*, void*);
using complete_buffer_v2 = void (*)(u8*, std::size_t, std::size_t, void*);

}  // namespace cupti

BUSYTIME_END_DETAIL
