// How options, measurements and reports pass between a module and the engine, which may have been
// built from another release or standard library. A struct is its length and then its fields in
// order. Fields are only ever appended: a reader skips those it doesn't know and leaves defaults
// for those that weren't sent.
#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "../../options.hpp"
#include "../../report/report.hpp"
#include "../../status.hpp"
#include "table.hpp"

BUSYTIME_BEGIN_DETAIL

/// Encodes if default-constructed and decodes if given bytes, so one field list serves both.
class wire {
 public:
  wire() = default;
  explicit wire(abi::text bytes) : input_{bytes.data, bytes.length}, reading_{true} {}

  template <class... Fields>
  void operator()(Fields&... values) {
    (pass(values), ...);
  }

  [[nodiscard]] abi::text bytes() const { return {output_.data(), output_.size()}; }

 private:
  void raw(void* data, std::size_t size) {
    if (!reading_) {
      output_.append(static_cast<const char*>(data), size);
    } else if (size <= input_.size()) {
      input_.remove_prefix(input_.copy(static_cast<char*>(data), size));
    }
  }

  std::size_t count(std::size_t size) {
    raw(&size, sizeof size);
    return size;
  }

  void pass(duration& value) { raw(&value, sizeof value); }

  void pass(std::string& value) {
    value.resize(count(value.size()));
    raw(value.data(), value.size());
  }

  void pass(std::array<std::uint32_t, 3>& value) { raw(&value, sizeof value); }

  template <class T>
  void pass(std::vector<T>& values) {
    const std::size_t size = count(values.size());
    if (reading_) values = std::vector<T>(size);
    for (T& value : values) pass(value);
  }

  template <class T>
  void pass(std::optional<T>& value) {
    if (count(value ? 1 : 0) != 0) pass(value ? *value : value.emplace());
  }

  template <class T>
  void pass(T& value) {
    if constexpr (std::is_class_v<T>) {
      const std::size_t start = output_.size();
      const std::size_t length = count(0);
      const std::string_view rest = input_.substr(length);
      input_ = input_.substr(0, length);
      fields(*this, value);
      input_ = rest;
      if (reading_) return;
      const std::size_t written = output_.size() - start - sizeof written;
      std::memcpy(&output_[start], &written, sizeof written);
    } else {
      raw(&value, sizeof value);
    }
  }

  std::string output_;
  std::string_view input_;
  bool reading_ = false;
};

template <class Base, class Derived>
Base& as(Derived& value) {
  return value;
}

// Each list names every member of its struct, in order; tests/report/wire_test.cpp checks that.
// clang-format off
inline void fields(wire& w, status& v) { w(v.error); }
inline void fields(wire& w, text_options& v) { w(v.full, v.depth, v.filter, v.domain); }
inline void fields(wire& w, options& v) {
  w(v.mode, v.report, v.timeout, v.import_nvtx, v.api, v.unified_memory, v.timeline, v.sample,
    v.cupti, v.record, v.window, v.text, v.every_ms, v.graphs, v.detach, v.counters,
    v.counters_interval_us, v.energy, v.memory, v.host, v.graph_nodes_every, v.detach_records,
    v.arguments);
}
inline void fields(wire& w, causes& v) {
  w(v.host, v.dependency, v.contention, v.launch, v.other, v.other_process);
}
inline void fields(wire& w, stream_id& v) { w(v.device, v.id, v.name); }
inline void fields(wire& w, blocker& v) {
  w(v.path, v.kernel, v.time, v.in_gaps, v.cause, v.via, v.stream);
}
inline void fields(wire& w, neighbour& v) { w(v.path, v.kernel, v.time); }
inline void fields(wire& w, host_stall& v) { w(v.call, v.time); }
inline void fields(wire& w, stream_figures& v) {
  w(as<stream_id>(v), v.operations, v.busy, v.sum, v.span, v.gaps);
}
inline void fields(wire& w, device_figures& v) {
  w(v.id, v.operations, v.busy, v.sum, v.span, v.gaps);
}
inline void fields(wire& w, sample_quality& v) { w(v.time, v.alone, v.estimate); }
inline void fields(wire& w, counter_figures& v) {
  w(as<sample_quality>(v), v.dram_read_bytes, v.dram_write_bytes, v.dram_bytes_per_second, v.dram,
    v.sm_active, v.occupancy, v.issue, v.tensor, v.verdict);
}
inline void fields(wire& w, energy_figures& v) {
  w(as<sample_quality>(v), v.joules, v.self_joules, v.watts, v.clock_hz, v.full_clock_hz,
    v.throttled, v.throttle_reason);
}
inline void fields(wire& w, memory_figures& v) {
  w(v.allocations, v.allocated_bytes, v.peak_bytes);
}
inline void fields(wire& w, system_call_time& v) { w(v.name, v.time); }
inline void fields(wire& w, host_figures& v) {
  w(as<sample_quality>(v), v.computing, v.waiting_for_cpu, v.in_system_calls, v.unknown,
    v.system_calls);
}
inline void fields(wire& w, work_figures& v) {
  w(v.bytes, v.flops, v.busy, v.bytes_per_second, v.flops_per_second);
}
inline void fields(wire& w, figures& v) {
  w(v.busy, v.self_busy, v.sum, v.span, v.gaps, v.delay, v.shared, v.elapsed, v.host, v.loading,
    v.operations, v.gap_causes, v.delay_causes, v.blockers, v.shared_with, v.host_stalls,
    v.streams, v.devices, v.reason, v.counters, v.energy, v.memory, v.host_gaps, v.work,
    v.usage_reason, v.preempted);
}
inline void fields(wire& w, measurement& v) { w(as<figures>(v), v.complete); }
inline void fields(wire& w, statistics& v) {
  w(v.calls, v.sum, v.average, v.median, v.min, v.max, v.stddev);
}
inline void fields(wire& w, launch_row& v) {
  w(v.device, v.grid, v.block, v.registers, v.static_shared, v.dynamic_shared, v.calls, v.sum,
    v.waves, v.occupancy, v.limiter, v.multiprocessors, v.slowed_by_tracing);
}
inline void fields(wire& w, kernel_row& v) {
  w(as<statistics>(v), v.name, v.share, v.launches, v.counters, v.whole_graph);
}
inline void fields(wire& w, copy_row& v) {
  w(as<statistics>(v), v.kind, v.memory, v.share, v.bytes, v.bytes_per_second, v.host);
}
inline void fields(wire& w, api_row& v) { w(as<statistics>(v), v.name, v.share, v.startup); }
inline void fields(wire& w, migration_row& v) { w(v.direction, v.cause, v.count, v.bytes, v.time); }
inline void fields(wire& w, unified_memory_figures& v) {
  w(v.migrations, v.gpu_fault_groups, v.gpu_fault_time, v.cpu_faults, v.thrashing, v.evictions);
}
inline void fields(wire& w, summaries& v) { w(v.kernels, v.copies, v.api, v.unified_memory); }
inline void fields(wire& w, slice& v) {
  w(v.kind, v.cause, v.start, v.end, v.launched, v.thread, v.name, v.stream, v.scope, v.grid,
    v.block, v.bytes);
}
inline void fields(wire& w, host_wait& v) { w(v.start, v.end, v.thread, v.name); }
inline void fields(wire& w, host_range& v) { w(v.start, v.end, v.thread, v.scope); }
inline void fields(wire& w, slowest_call& v) { w(v.busy, v.span, v.slices, v.truncated); }
inline void fields(wire& w, track_point& v) { w(v.start, v.end, v.value); }
inline void fields(wire& w, counter_track& v) { w(v.device, v.name, v.unit, v.points); }
inline void fields(wire& w, timeline_window& v) {
  w(v.slices, v.ranges, v.truncated, v.waits, v.tracks);
}
inline void fields(wire& w, distribution& v) { w(v.min, v.median, v.p95, v.p99, v.max); }
inline void fields(wire& w, histogram& v) { w(v.counts, v.sum); }
inline void fields(wire& w, estimated_totals& v) { w(v.calls, v.operations, v.busy); }
inline void fields(wire& w, scope_row& v) {
  w(as<figures>(v), as<summaries>(v), v.path, v.file, v.line, v.calls, v.open_calls,
    v.partial_calls, v.replayed_calls, v.elapsed_calls, v.first_call_host, v.busy_per_call,
    v.slowest, v.domain, v.busy_histogram, v.whole_replays, v.estimated);
}
inline void fields(wire& w, idle_time& v) { w(v.cause, v.path, v.call, v.time, v.gaps); }
inline void fields(wire& w, device_account& v) {
  w(v.window, v.kernels, v.copies, v.idle, v.idle_by);
}
inline void fields(wire& w, memory_holder& v) { w(v.path, v.bytes); }
inline void fields(wire& w, device_memory& v) { w(v.held_bytes, v.peak_bytes, v.at_peak); }
inline void fields(wire& w, source_state& v) { w(v.asked, v.reason); }
inline void fields(wire& w, usage_sources& v) { w(v.counters, v.energy, v.memory, v.host); }
inline void fields(wire& w, device_row& v) {
  w(v.id, v.name, v.multiprocessors, v.operations, v.busy, v.account, v.uuid, v.counters,
    v.energy, v.memory);
}
inline void fields(wire& w, losses& v) {
  w(v.dropped, v.untimed, v.pending, v.late, v.duplicated, v.unknown);
}
inline void fields(wire& w, finding& v) {
  w(v.kind, v.path, v.file, v.line, v.at_stake, v.evidence, v.remedy);
}
inline void fields(wire& w, interval_facts& v) {
  w(v.number, v.start, v.calls_in_flight, v.unsettled_operations, v.last);
}
inline void fields(wire& w, detachments& v) { w(v.finalized, v.records_disabled); }
inline void fields(wire& w, report& v) {
  w(as<summaries>(v), v.source, v.reason, v.complete, v.lost, v.warnings, v.wall, v.observed,
    v.sample, v.recording, v.host, v.process, v.rank, v.devices, v.scopes, v.findings,
    v.api_traced, v.unified_memory_reason, v.timeline, v.names, v.streams, v.started_unix_ms,
    v.command_line, v.driver_version, v.cupti_version, v.only_pending, v.interval, v.scale,
    v.sources, v.host_threads, v.detached, v.preempted_reason);
}
// clang-format on

template <class T>
void send(T value, abi::receiver to) {
  wire out;
  out(value);
  to.take(to.target, out.bytes());
}

template <class T>
abi::receiver into(T& value) {
  const auto take = [](void* target, abi::text bytes) {
    T received;
    wire{bytes}(received);
    *static_cast<T*>(target) = std::move(received);
  };
  return {take, &value};
}

BUSYTIME_END_DETAIL
