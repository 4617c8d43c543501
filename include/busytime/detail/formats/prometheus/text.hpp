// Prometheus's text format, for node_exporter's textfile collector.
#pragma once

#include <string>
#include <string_view>

#include "../../../options.hpp"
#include "../../base/containers/vector.hpp"
#include "../../os/clock.hpp"
#include "../values/names.hpp"
#include "totals.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

BUSYTIME_COLD void put_process_metrics(metric_writer& out, const metric_totals& totals,
                                       bool running) {
  const auto single = [&](const char* name, const char* type, const char* help, double value,
                          std::string_view labels = "") {
    out.family(name, type, help);
    out.series(labels, metric_value{value});
  };
  single("info", "gauge", "The release, and the source of GPU times.", 1,
         label("version", BUSYTIME_VERSION) + label("source", name_of(totals.source)));
  single("running", "gauge", "1 if another update is to come, 0 after the last.", running ? 1 : 0);
  single("last_update_timestamp_seconds", "gauge", "When this was written.",
         static_cast<double>(unix_time()) / 1e9);
  if (totals.started_unix_ms > 0) {
    single("start_timestamp_seconds", "gauge", "When tracing began.",
           static_cast<double>(totals.started_unix_ms) / 1e3);
  }
  single("failed_writes", "counter", "Reports that could not be written.",
         static_cast<double>(totals.failed_writes));
  for (std::size_t i = 0; i < process_metrics.size(); ++i) {
    out.family("", process_metrics[i]);
    out.series("", totals.process[i]);
  }
  out.family("incomplete_updates", "counter",
             "Updates in which something was lost. Work in flight is no loss.");
  out.series("", totals.incomplete_updates);
  out.family("lost_records", "counter", "Records that were lost or irregular.");
  for (std::size_t i = 0; i < loss_kinds.count; ++i) {
    out.series(label("kind", loss_kinds.members[i].key), totals.lost[i]);
  }
}

BUSYTIME_COLD void put_gpu_metrics(metric_writer& out, const metric_totals& totals) {
  out.family("gpu_info", "gauge", "The GPU that has this CUDA ordinal in the process.");
  for (const auto& [id, gpu] : totals.gpus) {
    out.series(label("gpu", decimal(id)) + label("name", gpu.name) + label("uuid", gpu.uuid),
               metric_value{1});
  }
  for (std::size_t i = 0; i < gpu_metrics.size(); ++i) {
    out.family("gpu_", gpu_metrics[i]);
    for (const auto& [id, gpu] : totals.gpus) out.series(label("gpu", decimal(id)), gpu.figures[i]);
  }
  out.family("gpu_idle_seconds", "counter", "Time between the process's operations, by cause.");
  for (const auto& [id, gpu] : totals.gpus) {
    for (std::size_t i = 0; i < idle_cause_count; ++i) {
      out.series(label("gpu", decimal(id)) + label("cause", name_of(static_cast<idle_cause>(i))),
                 gpu.idle[i]);
    }
  }
}

inline void put_scope_metrics(metric_writer& out, const metric_totals& totals) {
  for (std::size_t i = 0; i < scope_metrics.size(); ++i) {
    out.family("scope_", scope_metrics[i]);
    for (const auto& [labels, scope] : totals.scopes.by_label) out.series(labels, scope.figures[i]);
  }
  last_label cause_labels[cause_count];
  for (std::size_t i = 0; i < cause_count; ++i) {
    cause_labels[i] = {"cause", name_of(static_cast<cause>(i))};
  }
  out.family("scope_wait_seconds", "counter", "Gaps and delay, by cause.");
  for (const auto& [labels, scope] : totals.scopes.by_label) {
    out.series(labels, cause_labels, scope.waits, cause_count);
  }
  out.family("scope_gpu_busy_seconds", "counter", "Busy time on one GPU.");
  sorted_map<int, last_label> gpu_labels;
  for (const auto& [labels, scope] : totals.scopes.by_label) {
    for (const auto& [id, busy] : scope.busy_by_gpu) {
      last_label& gpu = gpu_labels[id];
      if (gpu.size == 0) gpu = {"gpu", decimal(id)};
      out.series(labels, &gpu, &busy, 1);
    }
  }
}

inline void put_histograms(metric_writer& out, const metric_totals& totals, std::size_t kind) {
  const histogram_metric& metric = histogram_metrics[kind];
  last_label bounds[exported_bounds + 1];
  for (std::size_t i = 0; i < exported_bounds; ++i) {
    char digits[32];
    const double bound = static_cast<double>(histogram::bounds_ns[metric.first_bound + i]) / 1e9;
    bounds[i] = {"le", std::string{digits, metric_digits(digits, bound)}};
  }
  bounds[exported_bounds] = {"le", "+Inf"};
  out.family(metric.name, "histogram", metric.help);
  for (const auto& [labels, scope] : totals.scopes.by_label) {
    const histogram_series& counted = scope.histograms[kind];
    if (!counted.sum) continue;
    std::uint64_t calls = 0;
    metric_value up_to[exported_bounds + 1];
    for (std::size_t i = 0; i <= exported_bounds; ++i) {
      up_to[i] = metric_value{static_cast<double>(calls += counted.calls_by_bound[i])};
    }
    out.series(labels, bounds, up_to, exported_bounds + 1, "_bucket");
    out.series(labels, counted.sum, "_sum");
    out.series(labels, up_to[exported_bounds], "_count");
  }
}

/// Replaces the contents of `text`, which is only a buffer if there is a `file`. Unless `name` is
/// empty, it is the label "report" of every series.
inline void write_metrics(std::string& text, const metric_totals& totals, std::string_view name,
                          bool running, new_file* file = nullptr) {
  metric_writer out{text,
                    (name.empty() ? "" : label("report", name)) +
                        (totals.rank ? label("rank", decimal(*totals.rank)) : ""),
                    file};
  put_process_metrics(out, totals, running);
  put_gpu_metrics(out, totals);
  put_scope_metrics(out, totals);
  for (std::size_t kind = 0; kind < histogram_count; ++kind) put_histograms(out, totals, kind);
  out.finish();
}

/// "api.3" for "/metrics/api.3.prom". node_exporter refuses a series that two of its files have,
/// and names are what must differ within a folder.
inline std::string_view report_label(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.substr(0, name.rfind('.'));
}

/// The metrics of one report, for a file at `path`, which may be empty.
BUSYTIME_COLD std::string prometheus_report(const report& result, std::string_view path,
                                            const text_options& /*options*/) {
  metric_totals totals;
  totals.add(result);
  std::string text;
  write_metrics(text, totals, report_label(path), false);
  return text;
}

}  // namespace output
BUSYTIME_END_DETAIL
