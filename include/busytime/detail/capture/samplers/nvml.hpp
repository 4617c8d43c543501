// NVML, opened with dlopen. It holds only calls that read: none changes a setting of the card.
// tests/package/abi compares the declarations with nvml.h.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "../../base/strings.hpp"
#include "../driver.hpp"

BUSYTIME_BEGIN_DETAIL

namespace nvml {

using result = int;
using device = void*;

inline constexpr result success = 0, not_supported = 3, not_found = 6;
inline constexpr int sm_clock = 1;

enum field : unsigned { instant_power = 186 };

struct field_value {
  field id;
  unsigned scope;
  long long timestamp, latency;
  int type;
  result outcome;
  std::uint64_t value;
};

/// Why the clocks are below their maximum.
enum clock_event : std::uint64_t {
  power_cap = 0x4,
  hardware_slowdown = 0x8,
  software_thermal = 0x20,
  hardware_thermal = 0x40,
  power_brake = 0x80,
  board_limit = 0x200,
  reliability = 0x400,
};

/// Of a MIG instance, which is one compute instance within a GPU instance.
struct instance_attributes {
  std::array<unsigned, 6> engines;
  unsigned gpu_slices, compute_slices;
  unsigned long long megabytes;
};

struct process_info {
  unsigned process;
  unsigned long long bytes;
  unsigned gpu_instance, compute_instance;
};

struct process_sample {
  unsigned process;
  unsigned long long unix_microseconds;
  unsigned sm_percent, memory_percent, encoder_percent, decoder_percent;
};

enum gpm_id : unsigned { gpm_sm_active = 2, gpm_occupancy = 3, gpm_tensor = 5, gpm_dram = 10 };

struct gpm_metric {
  gpm_id id;
  result outcome;
  double percent;
  std::array<const char*, 3> names;
};

struct gpm_request {
  unsigned version = 1, count = 0;
  void *earlier = nullptr, *later = nullptr;
  std::array<gpm_metric, 1024> metrics{};  ///< each release has room for more
};

}  // namespace nvml

struct nvml_api {
  using result = nvml::result;

  result (*init)();
  const char* (*get_error_text)(result);
  result (*get_device)(const char*, nvml::device*);
  result (*get_energy)(nvml::device, unsigned long long*);
  result (*get_fields)(nvml::device, int, nvml::field_value*);
  result (*get_clock)(nvml::device, int, unsigned*);
  result (*get_max_clock)(nvml::device, int, unsigned*);
  result (*get_clock_events)(nvml::device, unsigned long long*);
  result (*allocate_gpm_sample)(void**);
  result (*get_gpm_sample)(nvml::device, void*);
  result (*get_gpm_metrics)(nvml::gpm_request*);
  result (*get_device_count)(unsigned*);
  result (*get_instance_attributes)(nvml::device, nvml::instance_attributes*);
  result (*get_gpu_instance)(nvml::device, unsigned*);
  result (*get_instance_gpm_sample)(nvml::device, unsigned, void*);
  result (*shutdown)();
  result (*get_device_by_index)(unsigned, nvml::device*);
  result (*get_capability)(nvml::device, int*, int*);
  result (*get_compute_processes)(nvml::device, unsigned*, nvml::process_info*);
  result (*get_graphics_processes)(nvml::device, unsigned*, nvml::process_info*);
  result (*get_process_samples)(nvml::device, nvml::process_sample*, unsigned*, unsigned long long);

  /// Returns why NVML can't be used, or nothing.
  std::string load() {
    const library file = library::open("libnvidia-ml.so.1");
    if (!file) {
      return "NVML could not be loaded (" + library::last_error() +
             "): it comes with the driver, and a container needs the driver capability \"utility\"";
    }
    const bool has_all =
        file.find(init, "nvmlInit_v2") && file.find(get_error_text, "nvmlErrorString") &&
        file.find(get_device, "nvmlDeviceGetHandleByUUID") &&
        file.find(get_energy, "nvmlDeviceGetTotalEnergyConsumption") &&
        file.find(get_fields, "nvmlDeviceGetFieldValues") &&
        file.find(get_clock, "nvmlDeviceGetClockInfo") &&
        file.find(get_max_clock, "nvmlDeviceGetMaxClockInfo") &&
        file.find(get_clock_events, "nvmlDeviceGetCurrentClocksEventReasons") &&
        file.find(allocate_gpm_sample, "nvmlGpmSampleAlloc") &&
        file.find(get_gpm_sample, "nvmlGpmSampleGet") &&
        file.find(get_gpm_metrics, "nvmlGpmMetricsGet") &&
        file.find(get_device_count, "nvmlDeviceGetCount_v2") &&
        file.find(get_instance_attributes, "nvmlDeviceGetAttributes_v2") &&
        file.find(get_gpu_instance, "nvmlDeviceGetGpuInstanceId") &&
        file.find(get_instance_gpm_sample, "nvmlGpmMigSampleGet") &&
        file.find(shutdown, "nvmlShutdown") &&
        file.find(get_device_by_index, "nvmlDeviceGetHandleByIndex_v2") &&
        file.find(get_capability, "nvmlDeviceGetCudaComputeCapability") &&
        file.find(get_compute_processes, "nvmlDeviceGetComputeRunningProcesses_v3") &&
        file.find(get_graphics_processes, "nvmlDeviceGetGraphicsRunningProcesses_v3") &&
        file.find(get_process_samples, "nvmlDeviceGetProcessUtilization");
    if (!has_all) return "NVML is older than that of driver 535 (" + library::last_error() + ')';
    // Each nvmlInit counts, so a program's own nvmlShutdown leaves ours in force.
    return failure("nvmlInit", init());
  }

  /// Loads NVML, and finds the card of a CUDA device: for a MIG instance, the whole card. Returns
  /// why that failed, or nothing.
  std::string open(const driver_api& driver, std::uint32_t ordinal, nvml::device& found) {
    const std::string why = load();
    return why.empty() ? find(driver.uuid(ordinal), found) : why;
  }

  /// By UUID, as CUDA and NVML number devices differently.
  std::string find(const std::string& uuid, nvml::device& found) const {
    return failure("nvmlDeviceGetHandleByUUID", get_device(uuid.c_str(), &found));
  }

  /// Nothing if the call succeeded.
  [[nodiscard]] std::string failure(const char* call, result outcome) const {
    if (outcome == nvml::success) return {};
    return concat(
        {call, " gave \"", get_error_text(outcome), "\" (", std::to_string(outcome), ")"});
  }
};

BUSYTIME_END_DETAIL
