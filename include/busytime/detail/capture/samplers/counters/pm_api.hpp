// The table through which CUPTI's PM sampling is called.
#pragma once

#include "../../cupti/library/cupti_api.hpp"
#include "pm_abi.hpp"

BUSYTIME_BEGIN_DETAIL

struct pm_api {
  using result = cupti::result;

  result (*initialize)(pm::initialize*);
  result (*get_chip_name)(pm::chip_name*);
  result (*create_host)(pm::host_initialize*);
  result (*add_metrics)(pm::add_metrics*);
  result (*get_config_size)(pm::config_size*);
  result (*get_config)(pm::image*);
  result (*evaluate)(pm::evaluate*);
  result (*enable)(pm::enable*);
  result (*disable)(pm::object*);
  result (*configure)(pm::configure*);
  result (*get_data_size)(pm::data_size*);
  result (*clear_data)(pm::image*);
  result (*start)(pm::object*);
  result (*stop)(pm::object*);
  result (*decode)(pm::decode*);
  result (*get_data_info)(pm::data_info*);
  result (*get_sample_info)(pm::sample_info*);

  /// False for a CUPTI before 12.6.
  bool bind(const library& file) {
    if (!file.find(initialize, "cuptiProfilerInitialize")) return false;
    load_own_libraries();
    return file.find(get_chip_name, "cuptiDeviceGetChipName") &&
           file.find(create_host, "cuptiProfilerHostInitialize") &&
           file.find(add_metrics, "cuptiProfilerHostConfigAddMetrics") &&
           file.find(get_config_size, "cuptiProfilerHostGetConfigImageSize") &&
           file.find(get_config, "cuptiProfilerHostGetConfigImage") &&
           file.find(evaluate, "cuptiProfilerHostEvaluateToGpuValues") &&
           file.find(enable, "cuptiPmSamplingEnable") &&
           file.find(disable, "cuptiPmSamplingDisable") &&
           file.find(configure, "cuptiPmSamplingSetConfig") &&
           file.find(get_data_size, "cuptiPmSamplingGetCounterDataSize") &&
           file.find(clear_data, "cuptiPmSamplingCounterDataImageInitialize") &&
           file.find(start, "cuptiPmSamplingStart") && file.find(stop, "cuptiPmSamplingStop") &&
           file.find(decode, "cuptiPmSamplingDecodeData") &&
           file.find(get_data_info, "cuptiPmSamplingGetCounterDataInfo") &&
           file.find(get_sample_info, "cuptiPmSamplingCounterDataGetSampleInfo");
  }

 private:
  /// CUPTI opens these by name alone, and would get another release's, or none, unless its folder
  /// is on the loader's path.
  void load_own_libraries() const {
    std::string folder = library::path_of(reinterpret_cast<void*>(initialize));
    if (folder.empty()) return;
    folder.erase(folder.rfind('/') + 1);
    for (const char* name : {"libnvperf_host.so", "libnvperf_target.so"}) {
      if (!library::open(folder + name)) library::last_error();
    }
  }
};

BUSYTIME_END_DETAIL
