// The report as JSON. docs/report.schema.json describes it; fields are only ever added.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "../values/names.hpp"
#include "summaries.hpp"
#include "writer.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

BUSYTIME_COLD void json_stream_id(json_writer& json, const stream_id& stream) {
  json.integer("device", stream.device);
  json.natural("id", stream.id);
  stream.name ? json.text("name", *stream.name) : json.null("name");
}

/// For `figures`, `stream_figures` and `device_figures`.
template <class Figures>
void json_work(json_writer& json, const Figures& work) {
  json.natural("operations", work.operations);
  json.time("busy_ns", work.busy);
  json.time("sum_ns", work.sum);
  json.time("span_ns", work.span);
  json.integer("gaps_ns", gaps_ns(work.busy, work.gaps, work.span));
}

BUSYTIME_COLD void json_stream(json_writer& json, const stream_figures& stream) {
  json_stream_id(json, stream);
  json_work(json, stream);
}

BUSYTIME_COLD void json_scope_device(json_writer& json, const device_figures& device) {
  json.integer("id", device.id);
  json_work(json, device);
}

BUSYTIME_COLD void json_causes(json_writer& json, const char* key,
                               const std::optional<causes>& split, optional_ns total) {
  if (!split) return json.null(key);
  const causes_ns parts = split_ns(*split, total);
  const char* const keys[] = {"host_ns", "dependency_ns", "contention_ns", "launch_ns", "other_ns"};
  json.open(key, '{');
  for (std::size_t i = 0; i < cause_count; ++i) json.integer(keys[i], parts[i]);
  json.close('}');
}

BUSYTIME_COLD void json_blocker(json_writer& json, const blocker& row) {
  json.texts("path", row.path);
  json.text("kernel", row.kernel);
  json.time("ns", row.time);
  json.time("in_gaps_ns", row.in_gaps);
  json.text("cause", name_of(row.cause));
  row.via == ordering::none ? json.null("via") : json.text("via", name_of(row.via));
  json.open("stream", '{');
  json_stream_id(json, row.stream);
  json.close('}');
}

BUSYTIME_COLD void json_neighbour(json_writer& json, const neighbour& row) {
  json.texts("path", row.path);
  json.text("kernel", row.kernel);
  json.time("ns", row.time);
}

BUSYTIME_COLD void json_stall(json_writer& json, const host_stall& row) {
  json.text("call", row.call);
  json.time("ns", row.time);
}

BUSYTIME_COLD void json_slice(json_writer& json, const slice& part) {
  json.text("kind", name_of(part.kind));
  json.time("start_ns", part.start);
  json.time("end_ns", part.end);
  json.natural("stream", part.stream);
  json.natural("scope", part.scope);
  if (part.kind == slice::type::wait) return json.text("cause", name_of(part.cause));
  json.natural("name", part.name);
  json.time("launched_ns", part.launched);
  json.natural("thread", part.thread);
}

BUSYTIME_COLD void json_range(json_writer& json, const host_range& range) {
  json.time("start_ns", range.start);
  json.time("end_ns", range.end);
  json.natural("thread", range.thread);
  json.natural("scope", range.scope);
}

BUSYTIME_COLD void json_location(json_writer& json, const std::string& file, int line) {
  json.text_or_null("file", file);
  file.empty() ? json.null("line") : json.integer("line", line);
}

BUSYTIME_COLD void json_calls(json_writer& json, const scope_row& row) {
  json.natural("calls", row.calls);
  json.natural("open_calls", row.open_calls);
  json.natural("partial_calls", row.partial_calls);
  json.natural("replayed_calls", row.replayed_calls);
  json.natural("elapsed_calls", row.elapsed_calls);
  if (!row.busy_per_call) return json.null("busy_per_call");
  json.open("busy_per_call", '{');
  json.time("min_ns", row.busy_per_call->min);
  json.time("median_ns", row.busy_per_call->median);
  json.time("p95_ns", row.busy_per_call->p95);
  json.time("p99_ns", row.busy_per_call->p99);
  json.time("max_ns", row.busy_per_call->max);
  json.close('}');
}

BUSYTIME_COLD void json_scope(json_writer& json, const scope_row& row) {
  json.texts("path", row.path);
  json_location(json, row.file, row.line);
  json_calls(json, row);
  json_work(json, row);
  json.time("self_busy_ns", row.self_busy);
  json.time("delay_ns", row.delay);
  json.time("shared_ns", row.shared);
  json.time("elapsed_ns", row.elapsed);
  json.time("host_ns", row.host);
  json.time("first_call_host_ns", row.first_call_host);
  json.time("loading_ns", row.loading);
  json.text_or_null("reason", row.reason);
  json_causes(json, "gap_causes", row.gap_causes, gaps_ns(row.busy, row.gaps, row.span));
  json_causes(json, "delay_causes", row.delay_causes, whole_ns_if(row.delay));
  json.objects("blockers", row.blockers, json_blocker);
  json.objects("shared_with", row.shared_with, json_neighbour);
  json.objects("host_stalls", row.host_stalls, json_stall);
  json.objects("streams", row.streams, json_stream);
  json.objects("devices", row.devices, json_scope_device);
  json_summaries(json, row, true);
  if (!row.slowest) return json.null("slowest");
  json.open("slowest", '{');
  json.time("busy_ns", row.slowest->busy);
  json.time("span_ns", row.slowest->span);
  json.flag("truncated", row.slowest->truncated);
  json.objects("slices", row.slowest->slices, json_slice);
  json.close('}');
}

BUSYTIME_COLD void json_device(json_writer& json, const device_row& row) {
  json.integer("id", row.id);
  json.text("name", row.name);
  json.natural("multiprocessors", row.multiprocessors);
  json.natural("operations", row.operations);
  json.time("busy_ns", row.busy);
}

BUSYTIME_COLD void json_finding(json_writer& json, const finding& row) {
  json.text("kind", row.kind);
  json.texts("path", row.path);
  json_location(json, row.file, row.line);
  json.time("at_stake_ns", row.at_stake);
  json.text("evidence", row.evidence);
  json.text("remedy", row.remedy);
}

BUSYTIME_COLD void json_header(json_writer& json, const report& result) {
  json.natural("schema", 1);
  json.text("version", BUSYTIME_VERSION);
  json.text("source", name_of(result.source));
  json.text_or_null("reason", result.reason);
  json.flag("complete", result.complete);
  json.open("lost", '{');
  json.natural("dropped", result.lost.dropped);
  json.natural("untimed", result.lost.untimed);
  json.natural("pending", result.lost.pending);
  json.natural("late", result.lost.late);
  json.natural("duplicated", result.lost.duplicated);
  json.natural("unknown", result.lost.unknown);
  json.close('}');
  json.texts("warnings", result.warnings);
  json.time("wall_ns", result.wall);
  json.time("observed_ns", result.observed);
  json.natural("sample", result.sample);
  json.flag("recording", result.recording);
  json.text("host", result.host);
  json.integer("process", result.process);
  result.rank ? json.integer("rank", *result.rank) : json.null("rank");
  json.flag("api_traced", result.api_traced);
  json.text_or_null("unified_memory_reason", result.unified_memory_reason);
}

BUSYTIME_COLD std::string json_report(const report& result, bool with_timeline = true) {
  std::string out;
  json_writer json{out, 3};
  json.open(nullptr, '{');
  json_header(json, result);
  json.objects("devices", result.devices, json_device);
  json.objects("findings", result.findings, json_finding);
  json.objects("scopes", result.scopes, json_scope);
  json_summaries(json, result, false);
  json.texts("names", result.names);
  json.objects("streams", result.streams, json_stream_id);
  if (with_timeline && result.timeline) {
    json.open("timeline", '{');
    json.flag("truncated", result.timeline->truncated);
    json.objects("slices", result.timeline->slices, json_slice);
    json.objects("ranges", result.timeline->ranges, json_range);
    json.close('}');
  } else {
    json.null("timeline");
  }
  json.close('}');
  return out;
}

}  // namespace output
BUSYTIME_END_DETAIL
