// The Prometheus metrics of a scope, a GPU and a process. The lists of fields declare them, and
// docs/service.md describes them.
#pragma once

#include <algorithm>
#include <cstddef>

#include "../../fields/figures.hpp"
#include "../values/names.hpp"
#include "../values/rounding.hpp"

BUSYTIME_BEGIN_DETAIL
namespace output {

inline bool is_counter(fields::merge rule) {
  return rule == fields::merge::sum || rule == fields::merge::sum_of_known;
}

/// A series' value in base units. It is never negative, which leaves room for "absent".
class metric_value {
 public:
  metric_value() = default;
  explicit metric_value(double value) : value_{value} {}

  /// A sum only grows, a maximum keeps the largest value, and any other rule the latest.
  void update(fields::merge rule, double seen) {
    if (!(seen >= 0 && seen < 1e300)) return;
    if (is_counter(rule)) seen += std::max(value_, 0.0);
    value_ = rule == fields::merge::maximum ? std::max(value_, seen) : seen;
  }

  void add(double more) { update(fields::merge::sum, more); }
  void add(duration time) { add(time.count() / 1000); }
  void add(metric_value more) { add(*more); }

  explicit operator bool() const { return value_ >= 0; }
  double operator*() const { return value_; }

 private:
  double value_ = -1;
};

struct histogram_metric {
  const char *name, *help;
  fields::member_pointer<scope_row, std::optional<histogram>> of_row;
  std::size_t first_bound;  ///< of those in `histogram`
};

/// 10 us to 10 s for busy time, and 100 us to 100 s for latency.
inline constexpr histogram_metric histogram_metrics[] = {
    {"call_busy_seconds", "Busy time per call.", &scope_row::busy_histogram, 3},
    {"call_latency_seconds", "Time from a call's opening to the end of its last operation.",
     &scope_row::latency_histogram, 6}};
inline constexpr std::size_t histogram_count = std::size(histogram_metrics), exported_bounds = 19;

inline constexpr fields::figure_table scope_metrics{fields::type_of<scope_row>(), true};
inline constexpr fields::figure_table gpu_metrics{fields::type_of<device_row>(), true};
inline constexpr fields::figure_table process_metrics{fields::type_of<report>(), true};

inline constexpr const fields::type& loss_kinds = fields::type_of<losses>();

/// Takes the figures of `row` into `values`, which has one for each of `metrics`.
inline void update_metrics(const fields::figure_table& metrics, const void* row,
                           metric_value* values) {
  for (const fields::figure& each : metrics) {
    const double number = number_of(each.in(row)).value_or(-1);
    (values++)->update(each->rule, each->unit == fields::unit::time ? number / 1000 : number);
  }
}

/// docs/service.md states these.
namespace metric_limit {

inline constexpr std::size_t series = 100000;
inline constexpr std::size_t scopes = 1024;  ///< besides "(overflow)" and "(unscoped)"
inline constexpr std::size_t gpus = 64;
inline constexpr std::size_t scope_gpu_pairs = 4096;
inline constexpr std::size_t label_bytes = 240;

inline constexpr std::size_t per_scope =
    scope_metrics.size() + cause_count + histogram_count * (exported_bounds + 3);
inline constexpr std::size_t per_gpu = gpu_metrics.size() + idle_cause_count + 3;
static_assert((scopes + 2) * per_scope + scope_gpu_pairs + gpus * per_gpu + process_metrics.size() +
                  loss_kinds.count + 6 <=
              series);

}  // namespace metric_limit

}  // namespace output
BUSYTIME_END_DETAIL
