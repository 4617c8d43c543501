// The fields of a report, beyond those of one call. field.hpp says what an entry can do. Each list
// names every member of its struct; tests/report/wire_test.cpp checks that.
#pragma once

#include "communication.hpp"
#include "measurement.hpp"

// clang-format off
BUSYTIME_BEGIN_FIELDS

BUSYTIME_WORDS(source, "none", "events", "cupti");
BUSYTIME_WORDS(slice::type, "kernel", "copy", "memset", "wait");
BUSYTIME_WORDS(idle_cause,
  "host", "synchronization", "api_call", "launch", "other", "other_process", "collection");

BUSYTIME_FIELDS(source_line,
  BUSYTIME_FIELD(file, "file").merged(merge::identity),
  BUSYTIME_FIELD(line, "line").or_null().merged(merge::identity),
  BUSYTIME_FIELD(function, "function").or_null(),
  BUSYTIME_FIELD(callee, "callee").or_null(),
  BUSYTIME_FIELD(caller_file, "caller_file").or_null().merged(merge::identity),
  BUSYTIME_FIELD(caller_line, "caller_line").or_null().merged(merge::identity),
  BUSYTIME_FIELD(time, "ns").ranks());

BUSYTIME_FIELDS(statistics,
  BUSYTIME_FIELD(calls, "calls"),
  BUSYTIME_FIELD(sum, "sum_ns").ranks(),
  BUSYTIME_FIELD(average, "average_ns").merged(merge::any_one),
  BUSYTIME_FIELD(median, "median_ns").merged(merge::any_one),
  BUSYTIME_FIELD(min, "min_ns").merged(merge::any_one),
  BUSYTIME_FIELD(max, "max_ns").merged(merge::any_one),
  BUSYTIME_FIELD(stddev, "stddev_ns").merged(merge::any_one));

BUSYTIME_FIELDS(launch_row,
  BUSYTIME_FIELD(device, "device"),
  BUSYTIME_FIELD(grid, "grid"),
  BUSYTIME_FIELD(block, "block"),
  BUSYTIME_FIELD(registers, "registers"),
  BUSYTIME_FIELD(static_shared, "static_shared_bytes"),
  BUSYTIME_FIELD(dynamic_shared, "dynamic_shared_bytes"),
  BUSYTIME_FIELD(calls, "calls"),
  BUSYTIME_FIELD(sum, "sum_ns"),
  BUSYTIME_FIELD(waves, "waves"),
  BUSYTIME_FIELD(occupancy, "occupancy"),
  BUSYTIME_FIELD(limiter, "limiter"),
  BUSYTIME_FIELD(multiprocessors, "multiprocessors"),
  BUSYTIME_FIELD(slowed_by_tracing, "slowed_by_tracing").added());

BUSYTIME_FIELDS(what_if_figures,
  BUSYTIME_FIELD(critical, "critical_ns"), BUSYTIME_FIELD(gain, "gain_ns"));

BUSYTIME_FIELDS(kernel_row,
  BUSYTIME_FIELD(name, "name").merged(merge::identity),
  BUSYTIME_FIELD(variant, "variant").or_omitted().merged(merge::identity),
  BUSYTIME_BASE(statistics, calls),
  BUSYTIME_FIELD(share, "share").merged(merge::any_one),
  BUSYTIME_FIELD(lines, "lines").or_omitted(),
  BUSYTIME_FIELD(launches, "launches").merged(merge::dropped),
  BUSYTIME_FIELD(whole_graph, "whole_graph").or_omitted(),
  BUSYTIME_FIELD(what_if, "what_if").or_omitted().merged(merge::dropped),
  BUSYTIME_FIELD(counters, "counters").or_omitted().merged(merge::dropped));

BUSYTIME_FIELDS(copy_row,
  BUSYTIME_FIELD(kind, "kind").merged(merge::identity),
  BUSYTIME_FIELD(memory, "memory").merged(merge::identity),
  BUSYTIME_BASE(statistics, calls),
  BUSYTIME_FIELD(share, "share").merged(merge::any_one),
  BUSYTIME_FIELD(bytes, "bytes"),
  BUSYTIME_FIELD(lines, "lines").or_omitted(),
  BUSYTIME_FIELD(bytes_per_second, "bytes_per_second").merged(merge::any_one),
  BUSYTIME_FIELD(host, "host_ns"));

BUSYTIME_FIELDS(api_row,
  BUSYTIME_FIELD(name, "name").merged(merge::identity),
  BUSYTIME_BASE(statistics, calls),
  BUSYTIME_FIELD(share, "share").merged(merge::any_one),
  BUSYTIME_FIELD(startup, "startup"));

BUSYTIME_FIELDS(migration_row,
  BUSYTIME_FIELD(direction, "direction"),
  BUSYTIME_FIELD(cause, "cause"),
  BUSYTIME_FIELD(count, "count"),
  BUSYTIME_FIELD(bytes, "bytes"),
  BUSYTIME_FIELD(time, "ns"));

BUSYTIME_FIELDS(unified_memory_figures,
  BUSYTIME_FIELD(migrations, "migrations"),
  BUSYTIME_FIELD(gpu_fault_groups, "gpu_fault_groups"),
  BUSYTIME_FIELD(gpu_fault_time, "gpu_fault_ns"),
  BUSYTIME_FIELD(cpu_faults, "cpu_faults"),
  BUSYTIME_FIELD(thrashing, "thrashing"),
  BUSYTIME_FIELD(evictions, "evictions"));

BUSYTIME_FIELDS(summaries,
  BUSYTIME_FIELD(kernels, "kernels"),
  BUSYTIME_FIELD(copies, "copies"),
  BUSYTIME_FIELD(api, "api"),
  BUSYTIME_FIELD(unified_memory, "unified_memory").merged(merge::dropped));

BUSYTIME_FIELDS(slice,
  BUSYTIME_FIELD(kind, "kind"),
  BUSYTIME_FIELD(start, "start_ns"),
  BUSYTIME_FIELD(end, "end_ns"),
  BUSYTIME_FIELD(stream, "stream"),
  BUSYTIME_FIELD(scope, "scope"),
  BUSYTIME_FIELD(cause, "cause").or_omitted(is_wait),
  BUSYTIME_FIELD(name, "name").or_omitted(is_operation),
  BUSYTIME_FIELD(launched, "launched_ns").or_omitted(is_operation),
  BUSYTIME_FIELD(thread, "thread").or_omitted(is_operation),
  BUSYTIME_FIELD(grid, "grid").or_omitted(),
  BUSYTIME_FIELD(block, "block").or_omitted(),
  BUSYTIME_FIELD(bytes, "bytes").or_omitted());

BUSYTIME_FIELDS(slowest_call,
  BUSYTIME_FIELD(busy, "busy_ns"),
  BUSYTIME_FIELD(span, "span_ns"),
  BUSYTIME_FIELD(truncated, "truncated"),
  BUSYTIME_FIELD(slices, "slices"));

BUSYTIME_FIELDS(host_range,
  BUSYTIME_FIELD(start, "start_ns"), BUSYTIME_FIELD(end, "end_ns"),
  BUSYTIME_FIELD(thread, "thread"), BUSYTIME_FIELD(scope, "scope"));

BUSYTIME_FIELDS(host_wait,
  BUSYTIME_FIELD(start, "start_ns"), BUSYTIME_FIELD(end, "end_ns"),
  BUSYTIME_FIELD(thread, "thread"), BUSYTIME_FIELD(name, "name"));

BUSYTIME_FIELDS(track_point,
  BUSYTIME_FIELD(start, "start_ns"), BUSYTIME_FIELD(end, "end_ns"), BUSYTIME_FIELD(value, "value"));

BUSYTIME_FIELDS(counter_track,
  BUSYTIME_FIELD(device, "device"), BUSYTIME_FIELD(name, "name"),
  BUSYTIME_FIELD(unit, "unit"), BUSYTIME_FIELD(points, "points"));

BUSYTIME_FIELDS(timeline_window,
  BUSYTIME_FIELD(truncated, "truncated"),
  BUSYTIME_FIELD(slices, "slices"),
  BUSYTIME_FIELD(ranges, "ranges"),
  BUSYTIME_FIELD(waits, "waits").added(),
  BUSYTIME_FIELD(tracks, "tracks").or_omitted());

BUSYTIME_FIELDS(distribution,
  BUSYTIME_FIELD(min, "min_ns"),
  BUSYTIME_FIELD(median, "median_ns")
    .text({"median", 60, when::calls_at_least<2>, nullptr, 6}).page(html_place::column),
  BUSYTIME_FIELD(p95, "p95_ns"),
  BUSYTIME_FIELD(p99, "p99_ns").text({"p99", 70, when::calls_at_least<100>, nullptr, 1}),
  BUSYTIME_FIELD(max, "max_ns"));

BUSYTIME_FIELDS(histogram, BUSYTIME_FIELD(counts, "counts"), BUSYTIME_FIELD(sum, "sum_ns"));

BUSYTIME_FIELDS(estimated_totals,
  BUSYTIME_FIELD(calls, "calls").reduced(&job::estimated_calls)
    .metric("estimated_calls", "Calls in traced and untraced turns."),
  BUSYTIME_FIELD(operations, "operations"),
  BUSYTIME_FIELD(busy, "busy_ns").reduced(&job::estimated_busy)
    .metric("estimated_busy_seconds", "An estimate of busy time in traced and untraced turns."),
  BUSYTIME_FIELD(margin, "margin_ns"));

BUSYTIME_FIELDS(scope_row,
  BUSYTIME_FIELD(path, "path").merged(merge::identity),
  BUSYTIME_FIELD(file, "file").or_null(),
  BUSYTIME_FIELD(line, "line").or_null(has_file<record>).json_only().merged(merge::any_one),
  BUSYTIME_FIELD(domain, "domain").or_null(),
  // MPI reduces the calls separately, because they tell which ranks have the scope.
  BUSYTIME_FIELD(calls, "calls").text({"calls", 10, when::always, when::called})
    .page(html_place::column).metric("calls", "Calls of the scope."),
  BUSYTIME_FIELD(open_calls, "open_calls").json_only(),
  BUSYTIME_FIELD(partial_calls, "partial_calls").json_only(),
  BUSYTIME_FIELD(replayed_calls, "replayed_calls").json_only(),
  BUSYTIME_FIELD(elapsed_calls, "elapsed_calls").json_only(),
  BUSYTIME_FIELD(first_call_host, "first_call_host_ns").json_only().merged(merge::any_one),
  BUSYTIME_FIELD(busy_per_call, "busy_per_call").group("busy_").page(html_place::none)
    .merged(merge::dropped),
  BUSYTIME_FIELD(latency_per_call, "latency_per_call").group("latency_").page(html_place::none)
    .merged(merge::dropped),
  BUSYTIME_FIELD(latency_histogram, "latency_histogram").unwritten().merged(merge::dropped),
  BUSYTIME_FIELD(busy_histogram, "busy_histogram").unwritten().merged(merge::dropped),
  BUSYTIME_BASE(figures, busy),
  BUSYTIME_FIELD(estimated, "estimated").only_with(part::estimated).group("estimated_"),
  BUSYTIME_FIELD(untraced_calls, "untraced_calls").only_with(part::estimated)
    .page(html_place::none).metric("untraced_calls", "Calls that lay in untraced turns."),
  BUSYTIME_FIELD(untraced_host, "untraced_host_ns").only_with(part::estimated)
    .page(html_place::none).metric("untraced_host_seconds", "The host time of untraced calls."),
  BUSYTIME_FIELD(whole_replays, "whole_replays").only_with(part::whole_graphs)
    .page(html_place::none)
    .metric("whole_replays", "Replays of graphs whose busy time includes their inner gaps."),
  BUSYTIME_FIELD(what_if, "what_if").or_omitted().json_only().merged(merge::dropped),
  BUSYTIME_BASE(summaries, kernels),
  BUSYTIME_FIELD(slowest, "slowest").merged(merge::dropped));

BUSYTIME_FIELDS(idle_time,
  BUSYTIME_FIELD(cause, "cause").merged(merge::identity),
  BUSYTIME_FIELD(path, "path").merged(merge::identity),
  BUSYTIME_FIELD(call, "call").or_null().merged(merge::identity),
  BUSYTIME_FIELD(time, "ns").ranks(),
  BUSYTIME_FIELD(lines, "lines").or_omitted(),
  BUSYTIME_FIELD(gaps, "gaps"));

BUSYTIME_FIELDS(device_account,
  BUSYTIME_FIELD(window, "window_ns"),
  BUSYTIME_FIELD(kernels, "kernels_ns"),
  BUSYTIME_FIELD(copies, "copies_ns"),
  BUSYTIME_FIELD(idle, "idle_ns"),
  BUSYTIME_FIELD(idle_by, "idle_by"));

BUSYTIME_FIELDS(memory_holder, BUSYTIME_FIELD(path, "path"), BUSYTIME_FIELD(bytes, "bytes"));

BUSYTIME_FIELDS(device_memory,
  BUSYTIME_FIELD(held_bytes, "held_bytes"),
  BUSYTIME_FIELD(peak_bytes, "peak_bytes"),
  BUSYTIME_FIELD(at_peak, "at_peak"));

BUSYTIME_FIELDS(device_row,
  BUSYTIME_FIELD(id, "id"),
  BUSYTIME_FIELD(name, "name"),
  BUSYTIME_FIELD(multiprocessors, "multiprocessors"),
  BUSYTIME_FIELD(operations, "operations")
    .metric("operations", "The process's kernels, copies and memsets."),
  BUSYTIME_FIELD(busy, "busy_ns")
    .metric("busy_seconds", "Time in which any work of the process executed."),
  BUSYTIME_FIELD(uuid, "uuid").or_null(),
  BUSYTIME_FIELD(counters, "counters").or_omitted(),
  BUSYTIME_FIELD(energy, nullptr).or_omitted(),
  BUSYTIME_FIELD(memory, "memory").or_omitted(),
  BUSYTIME_FIELD(communication, "communication").or_omitted().group("communication_"),
  BUSYTIME_FIELD(account, "account"));

BUSYTIME_FIELDS(finding,
  BUSYTIME_FIELD(kind, "kind"),
  BUSYTIME_FIELD(path, "path"),
  BUSYTIME_FIELD(file, "file").or_null(),
  BUSYTIME_FIELD(line, "line").or_null(has_file<record>),
  BUSYTIME_FIELD(at_stake, "at_stake_ns"),
  BUSYTIME_FIELD(latency, "latency").added(),
  BUSYTIME_FIELD(kernel, "kernel").or_omitted(),
  BUSYTIME_FIELD(command, "command").or_omitted(),
  BUSYTIME_FIELD(lines, "lines").or_omitted(),
  BUSYTIME_FIELD(evidence, "evidence"),
  BUSYTIME_FIELD(remedy, "remedy"));

BUSYTIME_FIELDS(losses,
  BUSYTIME_FIELD(dropped, "dropped"),
  BUSYTIME_FIELD(untimed, "untimed"),
  BUSYTIME_FIELD(pending, "pending").merged(merge::any_one)
    .metric("pending_launches", "Launches whose records have not come yet."),
  BUSYTIME_FIELD(late, "late"),
  BUSYTIME_FIELD(duplicated, "duplicated"),
  BUSYTIME_FIELD(unknown, "unknown").titled("of an unknown kind"));

BUSYTIME_FIELDS(interval_facts,
  BUSYTIME_FIELD(number, "number"),
  BUSYTIME_FIELD(start, "start_ns"),
  BUSYTIME_FIELD(calls_in_flight, "calls_in_flight").merged(merge::any_one)
    .metric("calls_in_flight", "Calls that a later update will count."),
  BUSYTIME_FIELD(unsettled_operations, "unsettled_operations"),
  BUSYTIME_FIELD(last, "last"));

BUSYTIME_FIELDS(detachments,
  BUSYTIME_FIELD(finalized, "finalized"), BUSYTIME_FIELD(records_disabled, "records_disabled"));

BUSYTIME_FIELDS(cost_figures,
  BUSYTIME_FIELD(budget, "budget").in(unit::share).merged(merge::any_one)
    .metric("cost_budget_ratio", "The share of the wall time that busytime may cost."),
  BUSYTIME_FIELD(share, "share").in(unit::share).merged(merge::any_one)
    .metric("cost_ratio", "The share of the wall time that it has cost since it started."),
  BUSYTIME_FIELD(time, "ns").merged(merge::any_one)
    .metric("cost_seconds", "What it has cost since it started."),
  BUSYTIME_FIELD(turns, "turns").merged(merge::any_one)
    .metric("traced_turns", "The traced turns since it started."),
  BUSYTIME_FIELD(reason, "reason").or_null());

// In JSON, a sampler was asked for if its object is there.
BUSYTIME_FIELDS(source_state,
  BUSYTIME_FIELD(asked, "asked").unwritten(), BUSYTIME_FIELD(reason, "reason").or_null());

BUSYTIME_FIELDS(usage_sources,
  BUSYTIME_FIELD(counters, "counters").only_with(part::counters),
  BUSYTIME_FIELD(energy, "energy").only_with(part::energy),
  BUSYTIME_FIELD(memory, "memory").only_with(part::memory),
  BUSYTIME_FIELD(host, "host").only_with(part::host));

/// The part of a report that is small enough for the HTML page to hold as it is.
struct report_header : report {};

BUSYTIME_FIELDS(report_header,
  BUSYTIME_FIELD(source, "source"),
  BUSYTIME_FIELD(reason, "reason").or_null(),
  BUSYTIME_FIELD(complete, "complete"),
  BUSYTIME_FIELD(only_pending, "only_pending").unwritten(),  // JSON has "lossless"
  BUSYTIME_FIELD(warnings, "warnings"),
  BUSYTIME_FIELD(wall, "wall_ns").metric("wall_seconds", "Time that the counters cover."),
  BUSYTIME_FIELD(observed, "observed_ns")
    .metric("observed_seconds", "The part of that time outside pauses and untraced turns."),
  BUSYTIME_FIELD(lost, "lost").group("lost_"),
  BUSYTIME_FIELD(sample, "sample"),
  BUSYTIME_FIELD(recording, "recording"),
  BUSYTIME_FIELD(host, "host"),
  BUSYTIME_FIELD(process, "process"),
  BUSYTIME_FIELD(rank, "rank"),
  BUSYTIME_FIELD(ranks, "ranks").or_omitted(),
  BUSYTIME_FIELD(api_traced, "api_traced"),
  BUSYTIME_FIELD(unified_memory_reason, "unified_memory_reason").or_null(),
  BUSYTIME_FIELD(preempted_reason, "preempted_reason").or_null(),
  BUSYTIME_FIELD(started_unix_ms, "started_unix_ms").or_null(),
  BUSYTIME_FIELD(driver_version, "driver_version").or_null(),
  BUSYTIME_FIELD(cupti_version, "cupti_version").or_null(),
  BUSYTIME_FIELD(interval, "interval").or_omitted().group("interval_"),
  BUSYTIME_FIELD(scale, "scale").or_omitted(),
  BUSYTIME_FIELD(untraced, "untraced_ns").or_omitted().merged(merge::dropped),
  BUSYTIME_FIELD(detached, "detached").or_omitted(),
  BUSYTIME_FIELD(cost, "cost").or_omitted().group("cost_"));

BUSYTIME_FIELDS(report,
  BUSYTIME_BASE(report_header, wall),
  BUSYTIME_FIELD(command_line, "command_line").or_null(),
  BUSYTIME_FIELD(devices, "devices"),
  BUSYTIME_FIELD(findings, "findings"),
  BUSYTIME_FIELD(scopes, "scopes"),
  BUSYTIME_BASE(summaries, kernels),
  BUSYTIME_FIELD(sources, "sources").only_with(part::samplers),
  BUSYTIME_FIELD(host_threads, "host_threads").unwritten(),  // JSON has `host_threads_type`
  BUSYTIME_FIELD(names, "names"),
  BUSYTIME_FIELD(streams, "streams"),
  BUSYTIME_FIELD(timeline, "timeline"));

BUSYTIME_END_FIELDS
// clang-format on
