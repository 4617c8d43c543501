// The report as JSON. docs/report.schema.json describes it; fields are only ever added.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "../../os/clock.hpp"
#include "../values/names.hpp"
#include "figures.hpp"
#include "operation_size.hpp"
#include "summaries.hpp"
#include "writer.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

BUSYTIME_COLD void json_stream_id(json_writer& json, const stream_id& stream) {
  json.integer("device", stream.device);
  json.natural("id", stream.id);
  stream.name ? json.text("name", *stream.name) : json.null("name");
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

BUSYTIME_COLD void json_host_wait(json_writer& json, const host_wait& wait) {
  json.time("start_ns", wait.start);
  json.time("end_ns", wait.end);
  json.natural("thread", wait.thread);
  json.natural("name", wait.name);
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
  json_operation_size(json, part);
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

BUSYTIME_COLD void json_scope(json_writer& json, const json_layout& layout, const scope_row& row) {
  json.texts("path", row.path);
  json_location(json, row.file, row.line);
  json.text_or_null("domain", row.domain);
  json_figures(json, layout.totals, row);
  json.text_or_null("reason", row.reason);
  if (layout.has_sources) json.text_or_null("usage_reason", row.usage_reason);
  if (layout.has_host) json_system_calls(json, row.host_gaps);
  json_figures(json, layout.by_cause, row);
  json.objects("blockers", row.blockers, json_blocker);
  json.objects("shared_with", row.shared_with, json_neighbour);
  json.objects("host_stalls", row.host_stalls, json_stall);
  json.objects("streams", row.streams, [&](json_writer& to, const stream_figures& stream) {
    json_stream_id(to, stream);
    json_figures(to, layout.per_stream, as_row(stream));
  });
  json.objects("devices", row.devices, [&](json_writer& to, const device_figures& device) {
    to.integer("id", device.id);
    json_figures(to, layout.per_stream, as_row(device));
  });
  json_summaries(json, row, true);
  if (!row.slowest) return json.null("slowest");
  json.open("slowest", '{');
  json.time("busy_ns", row.slowest->busy);
  json.time("span_ns", row.slowest->span);
  json.flag("truncated", row.slowest->truncated);
  json.objects("slices", row.slowest->slices, json_slice);
  json.close('}');
}

BUSYTIME_COLD void json_account(json_writer& json, const device_account& account) {
  const std::int64_t window = whole_ns(account.window);
  const std::int64_t rest = window - whole_ns(account.kernels) - whole_ns(account.copies);
  const bool adds_up = rest >= 0 && is_rounding(rest - whole_ns(account.idle), window);
  const std::int64_t idle = adds_up ? rest : whole_ns(account.idle);
  json.integer("window_ns", window);
  json.time("kernels_ns", account.kernels);
  json.time("copies_ns", account.copies);
  json.integer("idle_ns", idle);
  // The first part, which is the longest, absorbs the rounding error.
  std::int64_t error = idle;
  for (const idle_time& part : account.idle_by) error -= whole_ns(part.time);
  if (!is_rounding(error, idle)) error = 0;
  json.objects("idle_by", account.idle_by, [&](json_writer& to, const idle_time& part) {
    to.text("cause", name_of(part.cause));
    to.texts("path", part.path);
    to.text_or_null("call", part.call);
    to.integer("ns", whole_ns(part.time) + std::exchange(error, 0));
    to.natural("gaps", part.gaps);
  });
}

BUSYTIME_COLD void json_device(json_writer& json, const device_row& row) {
  json.integer("id", row.id);
  json.text("name", row.name);
  json.natural("multiprocessors", row.multiprocessors);
  json.natural("operations", row.operations);
  json.time("busy_ns", row.busy);
  json.text_or_null("uuid", row.uuid);
  json_device_usage(json, row);
  if (!row.account) return json.null("account");
  json.open("account", '{');
  json_account(json, *row.account);
  json.close('}');
}

BUSYTIME_COLD void json_finding(json_writer& json, const finding& row) {
  json.text("kind", row.kind);
  json.texts("path", row.path);
  json_location(json, row.file, row.line);
  json.time("at_stake_ns", row.at_stake);
  json.text("evidence", row.evidence);
  json.text("remedy", row.remedy);
}

BUSYTIME_COLD void json_interval(json_writer& json, const interval_facts& interval) {
  json.open("interval", '{');
  json.natural("number", interval.number);
  json.time("start_ns", interval.start);
  json.natural("calls_in_flight", interval.calls_in_flight);
  json.natural("unsettled_operations", interval.unsettled_operations);
  json.flag("last", interval.last);
  json.close('}');
}

BUSYTIME_COLD void json_header(json_writer& json, const report& result) {
  json.natural("schema", 1);
  json.text("version", BUSYTIME_VERSION);
  json.text("source", name_of(result.source));
  json.text_or_null("reason", result.reason);
  json.flag("complete", result.complete);
  json.flag("lossless", result.lossless());
  json.open("lost", '{');
  for (const loss_figure& each : loss_figures) json.natural(each.key, result.lost.*each.number);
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
  json.text_or_null("preempted_reason", result.preempted_reason);
  const auto unless_zero = [](std::int64_t value) {
    return value != 0 ? optional_ns{value} : std::nullopt;
  };
  json.integer("started_unix_ms", unless_zero(result.started_unix_ms));
  json.text_or_null("driver_version", result.driver_version);
  json.integer("cupti_version", unless_zero(result.cupti_version));
  if (result.interval) json_interval(json, *result.interval);
  if (result.scale) json.real("scale", result.scale);
  if (whole_replays(result) > 0) json.natural("whole_replays", whole_replays(result));
  if (!result.detached) return;
  json.open("detached", '{');
  json.natural("finalized", result.detached->finalized);
  json.natural("records_disabled", result.detached->records_disabled);
  json.close('}');
}

BUSYTIME_COLD void json_members(json_writer& json, const report& result) {
  json_header(json, result);
  result.command_line.empty() ? json.null("command_line")
                              : json.texts("command_line", result.command_line);
  json.objects("devices", result.devices, json_device);
  json.objects("findings", result.findings, json_finding);
  const json_layout layout{result};
  json.objects("scopes", result.scopes,
               [&](json_writer& to, const scope_row& row) { json_scope(to, layout, row); });
  json_summaries(json, result, false);
  json_sources(json, result);
  json.texts("names", result.names);
  json.objects("streams", result.streams, json_stream_id);
  if (result.timeline) {
    json.open("timeline", '{');
    json.flag("truncated", result.timeline->truncated);
    json.objects("slices", result.timeline->slices, json_slice);
    json.objects("ranges", result.timeline->ranges, json_range);
    json.objects("waits", result.timeline->waits, json_host_wait);
    if (!result.timeline->tracks.empty())
      json.objects("tracks", result.timeline->tracks, json_track);
    json.close('}');
  } else {
    json.null("timeline");
  }
}

BUSYTIME_COLD std::string json_report(const report& result) {
  std::string out;
  json_writer json{out, 3};
  json.open(nullptr, '{');
  json_members(json, result);
  json.close('}');
  return out;
}

/// The same document on one line, with the time.
BUSYTIME_COLD std::string json_line(const report& result) {
  std::string out;
  json_writer json{out, 0};
  json.open(nullptr, '{');
  json.integer("written_unix_ms", unix_time() / millisecond);
  json_members(json, result);
  json.close('}');
  return out;
}

}  // namespace output
BUSYTIME_END_DETAIL
