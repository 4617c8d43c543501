// Turns CUPTI's activity records into plain ones.
#pragma once

#include <algorithm>
#include <atomic>
#include <optional>

#include "../library/cupti_api.hpp"
#include "buffer_pool.hpp"
#include "work_table.hpp"

BUSYTIME_BEGIN_DETAIL

/// One thread at a time.
class decoder {
 public:
  decoder(const driver_api& driver, const cupti_api& api, kernel_facts& kernels,
          definitions& defined)
      : api_{api}, contexts_{kernels.contexts}, works_{driver, api, kernels, defined} {}

  /// `offset` is CUPTI's clock less the analysis's. Without it, operations have no times and other
  /// records are left out.
  void decode(buffer_pool::filled buffer, std::optional<nanoseconds> offset, batch& into) {
    offset_ = offset;
    cupti::activity* record = nullptr;
    cupti::result outcome = cupti::no_more_records;
    while (buffer.used > 0 &&
           (outcome = api_.next_record(buffer.data, buffer.used, &record)) == cupti::success) {
      switch (*record) {
        case cupti::kernel: add_kernel(as<cupti::kernel_record>(record), into); break;
        case cupti::copy: add_copy(as<cupti::copy_record>(record), into); break;
        case cupti::peer_copy: add_copy(as<cupti::peer_copy_record>(record), into); break;
        case cupti::memory_set: add_memset(as<cupti::memset_record>(record), into); break;
        case cupti::graph: add_graph(as<cupti::graph_record>(record), into); break;
        case cupti::paging: add_unified_memory(as<cupti::paging_record>(record), into); break;
        case cupti::context_switch: add_switch(as<cupti::switch_record>(record), into); break;
        default: into.unknown += buffer.is_shared ? 0 : 1;
      }
    }
    if (outcome != cupti::no_more_records) ++into.dropped;  // at least one
  }

  std::atomic<std::uint64_t> evictions{0};

 private:
  template <class Record>
  static const Record& as(const cupti::activity* record) {
    return *static_cast<const Record*>(static_cast<const void*>(record));
  }

  [[nodiscard]] nanoseconds our_time(std::uint64_t time) const {
    return static_cast<nanoseconds>(time) - offset_.value_or(0);
  }

  template <class Record>
  void add(const Record& record, std::uint64_t size, std::uint32_t work, std::uint64_t node,
           batch& into) const {
    const bool timed =
        offset_ && record.start != 0 && record.end >= record.start && record.end < never;
    into.operations.push_back({timed ? our_time(record.start) : 0, timed ? our_time(record.end) : 0,
                               stream_key(record.context, record.stream), node, size,
                               record.correlation, work});
  }

  void add_kernel(const cupti::kernel_record& kernel, batch& into) {
    const work_table::kernel_work found = works_.kernel(kernel);
    add(kernel, found.fill, found.work, kernel.node, into);
  }

  /// The CPU makes a host-to-host copy, and its record also covers the wait for the stream. It
  /// takes none of the GPU's time, so it is placed at its end.
  template <class Record>
  void add_copy(const Record& copy, batch& into) {
    add(copy, copy.bytes,
        works_.copy(copy.direction, copy.source_memory, copy.target_memory, copy.device), copy.node,
        into);
    operation_record& added = into.operations.back();
    if (copy.direction == cupti::host_to_host) added.start = added.end;
  }

  void add_memset(const cupti::memset_record& set, batch& into) {
    add(set, set.bytes, works_.memset(set.memory, set.device), set.node, into);
  }

  /// How much of the device it fills is unknown, so it is never blamed for contention.
  void add_graph(const cupti::graph_record& replay, batch& into) {
    add(replay, 0, works_.whole_graph(replay.device), 0, into);
  }

  void add_switch(const cupti::switch_record& event, batch& into) const {
    if (!offset_) return;
    into.switches.push_back({our_time(event.time), contexts_.device_of(event.context),
                             event.context, event.direction == cupti::switched_in});
  }

  void add_unified_memory(const cupti::paging_record& event, batch& into) {
    if (!offset_) return;
    sample_record plain{our_time(event.start),
                        our_time(std::max(event.start, event.end)),
                        event.value,
                        every_subject,
                        0,
                        counter::thrashing};
    switch (event.counter) {
      case cupti::to_device: plain.what = counter::to_device; break;
      case cupti::to_host: plain.what = counter::to_host; break;
      case cupti::between_devices: plain.what = counter::between_devices; break;
      case cupti::gpu_fault: plain.what = counter::gpu_fault; break;
      case cupti::cpu_fault: plain.what = counter::cpu_fault; break;
      case cupti::thrashing: break;
      default: ++into.unknown; return;
    }
    // For a CPU fault the value is a program counter, and the flags of faults are no cause.
    if (plain.what > counter::gpu_fault) plain.value = 1;
    const auto last_cause = static_cast<std::uint32_t>(paging_cause::counters);
    if (is_migration(plain.what) && event.flags <= last_cause) plain.text = event.flags;
    if (static_cast<paging_cause>(plain.text) == paging_cause::eviction) ++evictions;
    into.samples.push_back(plain);
  }

  const cupti_api& api_;
  const context_table& contexts_;
  work_table works_;
  std::optional<nanoseconds> offset_;
};

BUSYTIME_END_DETAIL
