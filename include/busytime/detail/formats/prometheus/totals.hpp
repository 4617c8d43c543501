// Adds up intervals into the values of Prometheus series. A counter is only added to,
// so no reset, merged row or limit can make one fall.
#pragma once

#include <cstdint>
#include <string>

#include "../../base/containers.hpp"
#include "../values/step_rows.hpp"
#include "metrics.hpp"
#include "scope_series.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

struct gpu_series {
  std::string name, uuid;
  metric_value figures[gpu_metrics.size()];
  metric_value idle[idle_cause_count];
};

class metric_totals {
 public:
  /// Takes the next interval, or the one report that there is.
  void add(const report& part) {
    source = part.source;
    rank = part.rank;
    started_unix_ms = part.started_unix_ms;
    update_metrics(process_metrics, &part, process);
    incomplete_updates.add(part.lossless() ? 0.0 : 1.0);
    for (std::size_t i = 0; i < loss_kinds.count; ++i) {
      const fields::field& kind = loss_kinds.members[i];
      if (is_counter(kind.rule)) lost[i].add(*number_of(read(kind, &part.lost)));
    }
    for (const device_row& device : part.devices) add_gpu(device);
    for (const scope_row& row : part.scopes) {
      if (!is_step_view(row.path)) scopes.add(row, source == source::cupti);
    }
  }

  scope_series_set scopes;
  sorted_map<int, gpu_series> gpus;
  metric_value process[process_metrics.size()], incomplete_updates, lost[loss_kinds.count];
  busytime::source source = busytime::source::none;
  std::optional<int> rank;
  std::int64_t started_unix_ms = 0;
  std::uint64_t failed_writes = 0;

 private:
  BUSYTIME_COLD void add_gpu(const device_row& device) {
    // A process that can see eight GPUs and uses one has series for that one.
    if (gpus.find(device.id) == nullptr &&
        (device.operations == 0 || gpus.size() == metric_limit::gpus))
      return;
    gpu_series& gpu = gpus[device.id];
    gpu.name = device.name;
    gpu.uuid = device.uuid;
    update_metrics(gpu_metrics, &device, gpu.figures);
    if (!device.account) return;
    for (metric_value& each : gpu.idle) each.add(duration{});
    for (const idle_time& idle : device.account->idle_by) {
      gpu.idle[std::min(static_cast<std::size_t>(idle.cause), idle_cause_count - 1)].add(idle.time);
    }
  }
};

}  // namespace output
BUSYTIME_END_DETAIL
