// The JSON report's tables of kernels, copies, API calls and unified memory.
#pragma once

#include "../../../report/summaries.hpp"
#include "../values/kernel_name.hpp"
#include "operation_size.hpp"
#include "usage.hpp"
#include "writer.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

BUSYTIME_COLD void json_statistics(json_writer& json, const statistics& row, double share) {
  json.natural("calls", row.calls);
  json.time("sum_ns", row.sum);
  json.real("share", share);
  json.time("average_ns", row.average);
  json.time("median_ns", row.median);
  json.time("min_ns", row.min);
  json.time("max_ns", row.max);
  json.time("stddev_ns", row.stddev);
}

BUSYTIME_COLD void json_launch(json_writer& json, const launch_row& row) {
  json.integer("device", row.device);
  json_dimensions(json, "grid", row.grid);
  json_dimensions(json, "block", row.block);
  json.natural("registers", row.registers);
  json.natural("static_shared_bytes", row.static_shared);
  json.natural("dynamic_shared_bytes", row.dynamic_shared);
  json.natural("calls", row.calls);
  json.time("sum_ns", row.sum);
  json.real("waves", row.waves);
  json.real("occupancy", row.occupancy);
  json.text("limiter", row.limiter);
  json.integer("multiprocessors", row.multiprocessors);
  json.flag("slowed_by_tracing", row.slowed_by_tracing);
}

BUSYTIME_COLD void json_kernel(json_writer& json, const kernel_row& row) {
  json.text("name", row.name);
  json.text("short_name", short_kernel_name(row.name));
  json_statistics(json, row, row.share);
  json.objects("launches", row.launches, json_launch);
  if (row.whole_graph) json.flag("whole_graph", true);
  if (row.counters) json_part(json, usage_part::counters, usage_row(row.counters));
}

BUSYTIME_COLD void json_copy(json_writer& json, const copy_row& row) {
  json.text("kind", row.kind);
  json.text("memory", row.memory);
  json_statistics(json, row, row.share);
  json.natural("bytes", row.bytes);
  json.real("bytes_per_second", row.bytes_per_second);
  json.time("host_ns", row.host);
}

BUSYTIME_COLD void json_api(json_writer& json, const api_row& row) {
  json.text("name", row.name);
  json_statistics(json, row, row.share);
  json.flag("startup", row.startup);
}

BUSYTIME_COLD void json_migration(json_writer& json, const migration_row& row) {
  json.text("direction", row.direction);
  json.text("cause", row.cause);
  json.natural("count", row.count);
  json.natural("bytes", row.bytes);
  json.time("ns", row.time);
}

BUSYTIME_COLD void json_summaries(json_writer& json, const summaries& tables, bool of_scope) {
  json.objects("kernels", tables.kernels, json_kernel);
  json.objects("copies", tables.copies, json_copy);
  json.objects("api", tables.api, json_api);
  if (!tables.unified_memory) return json.null("unified_memory");
  const unified_memory_figures& memory = *tables.unified_memory;
  json.open("unified_memory", '{');
  json.flag("estimate", of_scope);
  json.objects("migrations", memory.migrations, json_migration);
  json.natural("gpu_fault_groups", memory.gpu_fault_groups);
  json.time("gpu_fault_ns", memory.gpu_fault_time);
  json.natural("cpu_faults", memory.cpu_faults);
  json.natural("thrashing", memory.thrashing);
  json.natural("evictions", memory.evictions);
  json.close('}');
}

}  // namespace output
BUSYTIME_END_DETAIL
