// The fields of one call, which a report's rows have too. field.hpp says what an entry can do. Each
// list names every member of its struct; tests/report/wire_test.cpp checks that.
#pragma once

#include "rules.hpp"

// clang-format off
BUSYTIME_BEGIN_FIELDS

using job = mpi::job_row;

BUSYTIME_WORDS(cause, "host", "dependency", "contention", "launch", "other", "other_process");
BUSYTIME_WORDS(ordering, "none", "stream", "event", "default_stream", "graph");
BUSYTIME_WORDS(verdict, "memory", "arithmetic", "tensor_cores", "latency", "too_small", "mixed");

BUSYTIME_FIELDS(causes,
  BUSYTIME_FIELD(host, "host_ns"),
  BUSYTIME_FIELD(dependency, "dependency_ns"),
  BUSYTIME_FIELD(contention, "contention_ns"),
  BUSYTIME_FIELD(launch, "launch_ns"),
  BUSYTIME_FIELD(other, "other_ns"),
  BUSYTIME_FIELD(other_process, "other_process_ns").added());

BUSYTIME_FIELDS(stream_id,
  BUSYTIME_FIELD(device, "device").merged(merge::identity),
  BUSYTIME_FIELD(id, "id").merged(merge::identity),
  BUSYTIME_FIELD(name, "name"));

BUSYTIME_FIELDS(blocker,
  BUSYTIME_FIELD(path, "path").merged(merge::identity),
  BUSYTIME_FIELD(kernel, "kernel").merged(merge::identity),
  BUSYTIME_FIELD(time, "ns").ranks(),
  BUSYTIME_FIELD(in_gaps, "in_gaps_ns"),
  BUSYTIME_FIELD(cause, "cause").merged(merge::any_one),
  BUSYTIME_FIELD(via, "via").or_null().merged(merge::identity),
  BUSYTIME_FIELD(stream, "stream").merged(merge::identity));

BUSYTIME_FIELDS(neighbour,
  BUSYTIME_FIELD(path, "path").merged(merge::identity),
  BUSYTIME_FIELD(kernel, "kernel").merged(merge::identity),
  BUSYTIME_FIELD(time, "ns").ranks());

BUSYTIME_FIELDS(host_stall,
  BUSYTIME_FIELD(call, "call").merged(merge::identity),
  BUSYTIME_FIELD(time, "ns").ranks());

BUSYTIME_FIELDS(stream_figures,
  BUSYTIME_BASE(stream_id, id).merged(merge::identity),
  BUSYTIME_FIELD(operations, "operations"),
  BUSYTIME_FIELD(busy, "busy_ns").ranks(),
  BUSYTIME_FIELD(sum, "sum_ns"),
  BUSYTIME_FIELD(span, "span_ns"),
  BUSYTIME_FIELD(gaps, "gaps_ns"));

BUSYTIME_FIELDS(device_figures,
  BUSYTIME_FIELD(id, "id").merged(merge::identity),
  BUSYTIME_FIELD(operations, "operations"),
  BUSYTIME_FIELD(busy, "busy_ns"),
  BUSYTIME_FIELD(sum, "sum_ns"),
  BUSYTIME_FIELD(span, "span_ns"),
  BUSYTIME_FIELD(gaps, "gaps_ns"));

BUSYTIME_FIELDS(counter_figures,
  BUSYTIME_FIELD(time, "ns").unwritten().ranks(),
  BUSYTIME_FIELD(dram_read_bytes, "dram_read_bytes").in(unit::bytes).titled("read")
    .reduced(&job::dram_read_bytes)
    .metric("dram_read_bytes", "Bytes that the scope's kernels read from DRAM."),
  BUSYTIME_FIELD(dram_write_bytes, "dram_write_bytes").in(unit::bytes).titled("written")
    .reduced(&job::dram_write_bytes)
    .metric("dram_write_bytes", "Bytes that the scope's kernels wrote to DRAM."),
  BUSYTIME_FIELD(dram_bytes_per_second, "dram_bytes_per_second").in(unit::rate)
    .merged(merge::mean, by::time<record>),
  BUSYTIME_FIELD(dram, "dram").in(unit::share).titled("DRAM")
    .merged(merge::mean, by::time<record>).reduced(&job::dram)
    .metric("dram_ratio", "The share of the DRAM's peak bandwidth."),
  BUSYTIME_FIELD(sm_active, "sm_active").in(unit::share).titled("SMs")
    .merged(merge::mean, by::time<record>).reduced(&job::sm_active)
    .metric("sm_active_ratio", "The share of the SMs that had a warp."),
  BUSYTIME_FIELD(occupancy, "occupancy").in(unit::share).titled("occup")
    .merged(merge::mean, by::active_time).reduced(&job::occupancy)
    .metric("occupancy_ratio", "Achieved occupancy of the active SMs."),
  BUSYTIME_FIELD(issue, "issue").in(unit::share).titled("issue")
    .merged(merge::mean, by::time<record>).reduced(&job::issue)
    .metric("issue_ratio", "The share of all SMs' issue slots that were used."),
  BUSYTIME_FIELD(tensor, "tensor").in(unit::share).titled("tensor")
    .merged(merge::mean, by::time<record>).reduced(&job::tensor)
    .metric("tensor_ratio", "The share of all SMs' cycles with the tensor pipe active."),
  BUSYTIME_FIELD(alone, "alone").in(unit::share).titled("alone")
    .merged(merge::mean, by::time<record>).reduced(&job::counters_alone)
    .metric("counters_alone_ratio", "Below 0.75, the counters are an estimate."),
  BUSYTIME_FIELD(verdict, "verdict").titled("verdict").merged(merge::common),
  BUSYTIME_FIELD(estimate, "estimate").reduced(&job::counters_estimate));

BUSYTIME_FIELDS(energy_figures,
  BUSYTIME_FIELD(joules, "energy_j").in(unit::joules).titled("used").ranks().reduced(&job::joules)
    .metric("energy_joules", "The board's energy from each call's first operation to its last."),
  BUSYTIME_FIELD(self_joules, "self_energy_j").in(unit::joules),
  BUSYTIME_FIELD(time, "energy_time_ns").titled("over"),
  BUSYTIME_FIELD(watts, "power_w").in(unit::watts).titled("power")
    .merged(merge::mean, by::time<record>).reduced(&job::watts),
  BUSYTIME_FIELD(clock_hz, "clock_hz").in(unit::hertz).titled("clock")
    .merged(merge::mean, by::time<record>).reduced(&job::clock_hz),
  BUSYTIME_FIELD(full_clock_hz, "full_clock_hz").unwritten().merged(merge::mean, by::time<record>),
  BUSYTIME_FIELD(throttled, "throttled_ns").titled("throttled").reduced(&job::throttled)
    .metric("throttled_seconds", "Time in which the GPU was throttled."),
  BUSYTIME_FIELD(throttle_reason, "throttle_reason").unwritten(),
  BUSYTIME_FIELD(alone, "energy_alone").in(unit::share).titled("alone")
    .merged(merge::mean, by::time<record>).reduced(&job::energy_alone)
    .metric("energy_alone_ratio", "Below 0.9, the energy is an estimate."),
  BUSYTIME_FIELD(estimate, "energy_estimate").reduced(&job::energy_estimate));

BUSYTIME_FIELDS(memory_figures,
  BUSYTIME_FIELD(allocations, "allocations").titled("allocations").reduced(&job::allocations)
    .metric("allocations", "Allocations of device memory."),
  BUSYTIME_FIELD(allocated_bytes, "allocated_bytes").in(unit::bytes).titled("allocated")
    .reduced(&job::allocated_bytes)
    .metric("allocated_bytes", "Device memory that was allocated."),
  BUSYTIME_FIELD(peak_bytes, "peak_bytes").in(unit::bytes).titled("peak/call").ranks()
    .merged(merge::maximum).reduced(&job::peak_bytes)
    .metric("memory_peak_bytes", "The most that one call held of its own allocations."));

BUSYTIME_FIELDS(system_call_time,
  BUSYTIME_FIELD(name, "name").merged(merge::identity),
  BUSYTIME_FIELD(time, "ns").ranks());

// `host_threads_type` takes the first three.
BUSYTIME_FIELDS(host_figures,
  BUSYTIME_FIELD(computing, "computing_ns").titled("computing").reduced(&job::host_computing)
    .metric("host_computing_seconds", "Host gaps in which the thread was on a CPU."),
  BUSYTIME_FIELD(waiting_for_cpu, "waiting_for_cpu_ns").titled("waiting for a CPU")
    .reduced(&job::host_waiting_for_cpu)
    .metric("host_waiting_for_cpu_seconds", "Host gaps in which it waited for a CPU."),
  BUSYTIME_FIELD(in_system_calls, "system_calls_ns").titled("system calls")
    .reduced(&job::host_system_calls)
    .metric("host_system_call_seconds", "Host gaps in which it was in a system call."),
  BUSYTIME_FIELD(unknown, "unknown_ns").titled("unknown"),
  BUSYTIME_FIELD(alone, "alone").in(unit::share).titled("alone")
    .merged(merge::mean, by::time<record>),
  BUSYTIME_FIELD(estimate, "estimate").reduced(&job::host_estimate),
  BUSYTIME_FIELD(time, "ns").unwritten().ranks(),
  BUSYTIME_FIELD(system_calls, "system_calls").unwritten());  // JSON has it beside this object

BUSYTIME_FIELDS(work_figures,
  BUSYTIME_FIELD(bytes, "bytes").in(unit::bytes).titled("bytes")
    .metric("declared_bytes", "Bytes that were passed to add_work."),
  BUSYTIME_FIELD(flops, "flops").in(unit::flops).titled("operations")
    .metric("declared_flops", "Floating-point operations that were passed to add_work."),
  BUSYTIME_FIELD(busy, "busy_ns").titled("busy").ranks()
    .metric("declared_busy_seconds", "The busy time of the calls that declared work."),
  BUSYTIME_FIELD(bytes_per_second, "bytes_per_second").in(unit::rate).titled("bandwidth")
    .merged(merge::derived, by::rate<&record::bytes>).reduced(&job::bytes_per_second),
  BUSYTIME_FIELD(flops_per_second, "flops_per_second").in(unit::flop_rate).titled("rate")
    .merged(merge::derived, by::rate<&record::flops>).reduced(&job::flops_per_second),
  BUSYTIME_FIELD(items, "items").added().or_omitted(has_items).titled("items")
    .metric("declared_items", "Items that were passed to add_work."),
  BUSYTIME_FIELD(items_per_second, "items_per_second").or_omitted(has_items)
    .in(unit::item_rate).titled("throughput").merged(merge::derived, by::rate<&record::items>),
  BUSYTIME_FIELD(busy_per_item, "busy_per_item_ns").or_omitted(has_items).titled("busy/item")
    .merged(merge::derived, by::busy_per_item),
  BUSYTIME_FIELD(joules_per_item, "joules_per_item").or_omitted(has_items)
    .in(unit::joules).titled("energy/item").merged(merge::mean, by::items));

BUSYTIME_FIELDS(figures,
  BUSYTIME_FIELD(operations, "operations")
    .text({"ops", 20, when::operations_counted, when::always, 4}).page(html_place::column)
    .reduced(&job::operations, when::traced)
    .metric("operations", "Kernels, copies and memsets."),
  BUSYTIME_FIELD(busy, "busy_ns")
    .text({"busy", 30, when::always, when::always}).page(html_place::column).reduced(&job::busy)
    .metric("busy_seconds", "Time in which the scope's work executed on a GPU."),
  BUSYTIME_FIELD(self_busy, "self_busy_ns")
    .text({"self", 40, when::partly_nested, when::always, 2}).page(html_place::column)
    .reduced(&job::self_busy)
    .metric("self_busy_seconds", "Busy time, leaving out nested scopes."),
  BUSYTIME_FIELD(sum, "sum_ns")
    .text({"sum", 50, when::operations_overlap, when::always, 5}).reduced(&job::sum),
  BUSYTIME_FIELD(span, "span_ns").reduced(&job::span),
  BUSYTIME_FIELD(gaps, "gaps_ns").text({"gaps", 80}).page(html_place::column).reduced(&job::gaps)
    .metric("gaps_seconds", "Time between the operations of a call."),
  BUSYTIME_FIELD(delay, "delay_ns")
    .text({"delay", 90, nullptr, nullptr, 7, per_call::only}).page(html_place::column)
    .reduced(&job::delay)
    .metric("delay_seconds", "Time from a call's first launch to its first operation."),
  BUSYTIME_FIELD(shared, "shared_ns")
    .text({"shared", 100, when::above_zero<&record::shared>}).page(html_place::column)
    .reduced(&job::shared)
    .metric("shared_seconds", "Busy time spent beside other scopes' kernels."),
  // `elapsed_calls` says how many calls it covers.
  BUSYTIME_FIELD(elapsed, "elapsed_ns").merged(merge::sum_of_known, by::nothing)
    .text({"elapsed", 110}).page(html_place::column).reduced(&job::elapsed)
    .metric("elapsed_seconds", "Time between the events of a scope with a stream."),
  BUSYTIME_FIELD(loading, "loading_ns"),
  BUSYTIME_FIELD(host, "host_ns")
    .text({"host", 120, when::always, when::called_on_host, 3, per_call::also})
    .page(html_place::column).reduced(&job::host, when::called_on_host)
    .metric("host_seconds", "Wall time from opening to closing."),
  BUSYTIME_FIELD(preempted, "preempted_ns")
    .text({"preempted", 75, when::above_zero<&record::preempted>}).page(html_place::details_if_any)
    .reduced(&job::preempted)
    .metric("preempted_seconds", "Time within operations in which another process ran."),
  BUSYTIME_FIELD(reason, "reason").or_null(),

  BUSYTIME_FIELD(gap_causes, "gap_causes").group("gap_").page(html_place::none),
  BUSYTIME_FIELD(delay_causes, "delay_causes").group("delay_").page(html_place::none),
  BUSYTIME_FIELD(blockers, "blockers"),
  BUSYTIME_FIELD(shared_with, "shared_with"),
  BUSYTIME_FIELD(host_stalls, "host_stalls"),
  BUSYTIME_FIELD(streams, "streams"),
  BUSYTIME_FIELD(devices, "devices").merged(merge::dropped),

  BUSYTIME_FIELD(counters, "counters").only_with(part::counters).group("counters_")
    .merged(merge::sum_of_known, by::operations),
  BUSYTIME_FIELD(energy, nullptr).only_with(part::energy).group("")
    .merged(merge::sum_of_known, by::operations),
  BUSYTIME_FIELD(memory, "memory").only_with(part::memory).group("memory_")
    .merged(merge::sum_of_known, by::nothing),
  BUSYTIME_FIELD(host_gaps, "host_gaps").only_with(part::host).group("host_gaps_")
    .merged(merge::sum_of_known, by::host_gaps),
  BUSYTIME_FIELD(work, "work").only_with(part::work).group("work_")
    .merged(merge::sum_of_known, by::nothing),
  BUSYTIME_FIELD(usage_reason, "usage_reason").only_with(part::samplers).or_null());

BUSYTIME_FIELDS(measurement,
  BUSYTIME_BASE(figures, busy),
  BUSYTIME_FIELD(complete, "complete"),
  BUSYTIME_FIELD(latency, "latency_ns"),
  BUSYTIME_FIELD(number, "number"));

BUSYTIME_END_FIELDS
// clang-format on
