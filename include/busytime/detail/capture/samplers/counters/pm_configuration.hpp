// What CUPTI's host API needs to collect and evaluate one chip's metrics. It needs no GPU.
#pragma once

#include <utility>

#include "../../../base/containers/vector.hpp"
#include "pm_api.hpp"
#include "pm_metrics.hpp"

BUSYTIME_BEGIN_DETAIL

/// The first of a series of calls that failed.
struct pm_failure {
  const char* call = nullptr;
  cupti::result error = cupti::success;

  /// Returns whether the call succeeded.
  bool check(const char* name, cupti::result outcome) {
    if (outcome != cupti::success) *this = {name, outcome};
    return outcome == cupti::success;
  }
};

class pm_configuration {
 public:
  bool create(const pm_api& api, const char* chip, vector<pm::metric> wanted, pm_failure& failure) {
    metrics = std::move(wanted);
    for (const pm::metric& each : metrics) names.push_back(each.name.c_str());
    pm::host_initialize created;
    created.chip = chip;
    if (!failure.check("cuptiProfilerHostInitialize", api.create_host(&created))) return false;
    host = created.host;
    pm::add_metrics added;
    added.host = host;
    added.names = names.data();
    added.count = names.size();
    pm::config_size size;
    size.host = host;
    if (!failure.check("cuptiProfilerHostConfigAddMetrics", api.add_metrics(&added)) ||
        !failure.check("cuptiProfilerHostGetConfigImageSize", api.get_config_size(&size))) {
      return false;
    }
    image.resize(size.bytes);
    pm::image filled = pm::image_of(host, image);
    return failure.check("cuptiProfilerHostGetConfigImage", api.get_config(&filled));
  }

  void* host = nullptr;  ///< is kept for the life of the process
  vector<pm::metric> metrics;
  vector<const char*> names;  ///< of `metrics`
  vector<std::uint8_t> image;
};

BUSYTIME_END_DETAIL
