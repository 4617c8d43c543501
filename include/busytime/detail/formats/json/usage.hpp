// Counters, energy, memory and the host's time in the JSON report, beyond a scope's figures.
#pragma once

#include "figures.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

BUSYTIME_COLD void json_part(json_writer& json, usage_part part, const scope_row& row) {
  json_figures(json, figures_where([part](const figure& each) { return each.part == part; }), row);
}

BUSYTIME_COLD void json_system_calls(json_writer& json, const std::optional<host_figures>& host) {
  json.objects("system_calls", host ? host->system_calls : std::vector<system_call_time>{},
               [](json_writer& to, const system_call_time& call) {
                 to.text("name", call.name);
                 to.time("ns", call.time);
               });
}

BUSYTIME_COLD void json_device_usage(json_writer& json, const device_row& device) {
  if (device.counters) json_part(json, usage_part::counters, usage_row(device.counters));
  if (device.energy) json_part(json, usage_part::energy, usage_row({}, device.energy));
  if (!device.memory) return;
  json.open("memory", '{');
  json.natural("held_bytes", device.memory->held_bytes);
  json.natural("peak_bytes", device.memory->peak_bytes);
  json.objects("at_peak", device.memory->at_peak, [](json_writer& to, const memory_holder& holder) {
    to.texts("path", holder.path);
    to.natural("bytes", holder.bytes);
  });
  json.close('}');
}

BUSYTIME_COLD void json_sources(json_writer& json, const report& result) {
  if (!asks_for_a_source(result)) return;
  json.open("sources", '{');
  const auto state = [&](const char* key, const source_state& source) {
    if (!source.asked) return;
    json.open(key, '{');
    json.text_or_null("reason", source.reason);
    json.close('}');
  };
  state("counters", result.sources.counters);
  state("energy", result.sources.energy);
  state("memory", result.sources.memory);
  state("host", result.sources.host);
  json.close('}');
  if (!result.sources.host.asked) return;
  if (const std::optional<host_figures>& threads = result.host_threads) {
    json.open("host_threads", '{');
    json.time("computing_ns", threads->computing);
    json.time("waiting_for_cpu_ns", threads->waiting_for_cpu);
    json.time("system_calls_ns", threads->in_system_calls);
    json.close('}');
  } else {
    json.null("host_threads");
  }
  json_system_calls(json, result.host_threads);
}

BUSYTIME_COLD void json_track(json_writer& json, const counter_track& track) {
  json.integer("device", track.device);
  json.text("name", track.name);
  json.text("unit", track.unit);
  json.objects("points", track.points, [](json_writer& to, const track_point& point) {
    to.time("start_ns", point.start);
    to.time("end_ns", point.end);
    to.real("value", point.value);
  });
}

}  // namespace output
BUSYTIME_END_DETAIL
