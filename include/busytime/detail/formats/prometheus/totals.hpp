// Adds up intervals into the values of Prometheus series. A series is never dropped and a counter
// is only added to, so no reset, merged row or limit can make one fall.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "../../base/limits.hpp"
#include "metrics.hpp"
#include "syntax.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

struct scope_series {
  std::array<metric_value, count_figure_metrics()> figures;
  std::array<metric_value, cause_count> waits;
  std::array<std::uint64_t, exported_bounds + 1> calls_by_bound{};
  metric_value histogram_sum;
  std::vector<std::pair<int, metric_value>> busy_by_gpu;
};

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
    const std::vector<const figure*> exported = exported_figures();
    for (const scope_row& row : part.scopes) add_scope(row, exported);
  }

  static std::vector<const figure*> exported_figures() {
    return figures_where([](const figure& each) { return each.metric.name != nullptr; });
  }

  /// By their label as it is written, so that paths which come out alike share their series.
  std::map<std::string, scope_series> scopes;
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
    for (metric_value& each : gpu.idle) each.add({});
    for (const idle_time& idle : device.account->idle_by) {
      gpu.idle[std::min(static_cast<std::size_t>(idle.cause), idle_cause_count - 1)].add(idle.time);
    }
  }

  scope_series& overflow() { return scopes[label("scope", overflow_name)]; }

  scope_series& series_of(const scope_path& path) {
    text_.clear();
    for (const std::string& name : path) text_.append(&name == path.data() ? "" : "/").append(name);
    key_.assign(",scope=\"").append(label_value(text_)).push_back('"');
    const auto found = scopes.find(key_);
    if (found != scopes.end()) return found->second;
    if (text_ == overflow_name || text_ == "(unscoped)") return scopes[key_];
    if (named_scopes_ == metric_limit::scopes) return overflow();
    ++named_scopes_;
    return scopes[key_];
  }

  void add_scope(const scope_row& row, const std::vector<const figure*>& exported) {
    scope_series& scope = series_of(row.path);
    for (std::size_t i = 0; i < exported.size(); ++i) {
      // Without CUPTI, operations are not 0 but unknown.
      if (source != source::cupti && exported[i]->read == member<&scope_row::operations>) continue;
      if (exported[i]->part == usage_part::whole_graphs && row.whole_replays == 0) continue;
      scope.figures[i].update(exported[i]->metric.kind, exported[i]->read(row));
    }
    for (const std::optional<causes>* waits : {&row.gap_causes, &row.delay_causes}) {
      if (!*waits) continue;
      const std::array<duration, cause_count> parts = parts_of(**waits);
      for (std::size_t i = 0; i < cause_count; ++i) scope.waits[i].add(parts[i]);
    }
    if (row.busy_histogram) {
      const std::vector<std::uint64_t>& counts = row.busy_histogram->counts;
      for (std::size_t i = 0; i < counts.size(); ++i) {
        scope.calls_by_bound[std::min(i - std::min(i, first_bound), exported_bounds)] += counts[i];
      }
      scope.histogram_sum.add(row.busy_histogram->sum);
    }
    for (const device_figures& device : row.devices) {
      if (device.busy) add_on_gpu(scope, device.id, *device.busy);
    }
  }

  void add_on_gpu(scope_series& scope, int gpu, duration busy) {
    for (auto& [id, value] : scope.busy_by_gpu) {
      if (id == gpu) return value.add(busy);
    }
    if (scope.busy_by_gpu.size() == metric_limit::gpus) return;
    if (pairs_ >= metric_limit::scope_gpu_pairs && &scope != &overflow()) {
      return add_on_gpu(overflow(), gpu, busy);
    }
    ++pairs_;
    scope.busy_by_gpu.emplace_back(gpu, metric_value{}).second.add(busy);
  }

  std::size_t named_scopes_ = 0, pairs_ = 0;
  std::string text_, key_;
};

}  // namespace output
BUSYTIME_END_DETAIL
