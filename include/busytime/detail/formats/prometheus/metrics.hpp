// The Prometheus metrics of a scope, a GPU and a process. docs/service.md describes them. Those of
// a scope's figures are declared with the figures, in figures/table.hpp.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <optional>

#include "../figures/table.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

/// A series' value in base units. It is never negative, which leaves room for "absent".
class metric_value {
 public:
  void update(metric_kind kind, double seen) {
    if (!(seen >= 0 && seen < 1e300)) return;
    if (kind == metric_kind::counter) seen += std::max(value_, 0.0);
    value_ = kind == metric_kind::peak ? std::max(value_, seen) : seen;
  }

  void update(metric_kind kind, const figure_value& seen) {
    const std::optional<double> number = number_of(seen);
    if (number) update(kind, std::holds_alternative<duration>(seen) ? *number / 1000 : *number);
  }

  void add(duration time) { update(metric_kind::counter, time.count() / 1000); }

  void add(metric_value more) { update(metric_kind::counter, *more); }

  explicit operator bool() const { return value_ >= 0; }
  double operator*() const { return value_; }

 private:
  double value_ = -1;
};

/// The bounds of `histogram` that are exported: 10 us to 10 s.
inline constexpr std::size_t first_bound = 3, exported_bounds = 19;

/// A metric of a GPU or of the process, which is read from `Row`.
template <class Row>
struct row_metric {
  metric_rule rule;
  figure_value (*read)(const Row&);
};

template <auto... Members>
figure_value of_gpu(const device_row& row) {
  return follow(row, Members...);
}

template <auto... Members>
figure_value of_report(const report& whole) {
  return follow(whole, Members...);
}

inline figure_value has_losses(const report& whole) { return std::uint64_t{!whole.lossless()}; }

/// Each name follows "busytime_gpu_".
inline constexpr row_metric<device_row> gpu_metrics[] = {
    {{"operations", "The process's kernels, copies and memsets."}, of_gpu<&device_row::operations>},
    {{"busy_seconds", "Time in which any work of the process executed."},
     of_gpu<&device_row::busy>},
};

/// Each name follows "busytime_".
inline constexpr row_metric<report> process_metrics[] = {
    {{"wall_seconds", "Time that the counters cover."}, of_report<&report::wall>},
    {{"observed_seconds", "The part of that time outside pauses and inside sampled windows."},
     of_report<&report::observed>},
    {{"incomplete_updates", "Updates in which something was lost. Work in flight is no loss."},
     has_losses},
    {{"pending_launches", "Launches whose records have not come yet.", metric_kind::gauge},
     of_report<&report::lost, &losses::pending>},
    {{"calls_in_flight", "Calls that a later update will count.", metric_kind::gauge},
     of_report<&report::interval, &interval_facts::calls_in_flight>},
};

constexpr std::size_t count_figure_metrics() {
  std::size_t number = 0;
  for (const figure& each : scope_figures) number += each.metric.name != nullptr ? 1 : 0;
  return number;
}

/// docs/service.md states these.
namespace metric_limit {

inline constexpr std::size_t series = 65536;
inline constexpr std::size_t scopes = 1024;  ///< besides "(overflow)" and "(unscoped)"
inline constexpr std::size_t gpus = 64;
inline constexpr std::size_t scope_gpu_pairs = 4096;
inline constexpr std::size_t label_bytes = 240;

inline constexpr std::size_t per_scope = count_figure_metrics() + cause_count + exported_bounds + 3;
inline constexpr std::size_t per_gpu = std::size(gpu_metrics) + idle_cause_count + 3;
static_assert((scopes + 2) * per_scope + scope_gpu_pairs + gpus * per_gpu +
                  std::size(process_metrics) + std::size(loss_figures) + 5 <=
              series);

}  // namespace metric_limit

}  // namespace output
BUSYTIME_END_DETAIL
