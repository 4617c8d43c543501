// Adds up intervals into the values of Prometheus series. A counter is only added to,
// so no reset, merged row or limit can make one fall.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

#include "metrics.hpp"
#include "scope_series.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

struct gpu_series {
  std::string name, uuid;
  std::array<metric_value, std::size(gpu_metrics)> figures;
  std::array<metric_value, idle_cause_count> idle;
};

class metric_totals {
 public:
  /// Takes the next interval, or the one report that there is.
  void add(const report& part) {
    source = part.source;
    rank = part.rank;
    started_unix_ms = part.started_unix_ms;
    for (std::size_t i = 0; i < process.size(); ++i) {
      process[i].update(process_metrics[i].rule.kind, process_metrics[i].read(part));
    }
    for (std::size_t i = 0; i < lost.size(); ++i) {
      if (loss_figures[i].number == &losses::pending) continue;
      lost[i].update(metric_kind::counter, static_cast<double>(part.lost.*loss_figures[i].number));
    }
    for (const device_row& device : part.devices) add_gpu(device);
    for (const scope_row& row : part.scopes) scopes.add(row, source == source::cupti);
  }

  scope_series_set scopes;
  std::map<int, gpu_series> gpus;
  std::array<metric_value, std::size(process_metrics)> process;
  std::array<metric_value, std::size(loss_figures)> lost;
  busytime::source source = busytime::source::none;
  std::optional<int> rank;
  std::int64_t started_unix_ms = 0;
  std::uint64_t failed_writes = 0;

 private:
  BUSYTIME_COLD void add_gpu(const device_row& device) {
    // A process that can see eight GPUs and uses one has series for that one.
    if (gpus.count(device.id) == 0 && (device.operations == 0 || gpus.size() == metric_limit::gpus))
      return;
    gpu_series& gpu = gpus[device.id];
    gpu.name = device.name;
    gpu.uuid = device.uuid;
    for (std::size_t i = 0; i < gpu.figures.size(); ++i) {
      gpu.figures[i].update(gpu_metrics[i].rule.kind, gpu_metrics[i].read(device));
    }
    if (!device.account) return;
    for (metric_value& each : gpu.idle) each.add(duration{});
    for (const idle_time& idle : device.account->idle_by) {
      gpu.idle[std::min(static_cast<std::size_t>(idle.cause), idle_cause_count - 1)].add(idle.time);
    }
  }
};

}  // namespace output
BUSYTIME_END_DETAIL
