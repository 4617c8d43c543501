// The names of the metrics behind each counter, by chip. tests/package/abi checks with CUPTI's host
// API that each chip has them and collects them in one pass.
#pragma once

#include <array>
#include <string_view>

#include "../../../base/containers/vector.hpp"
#include "../../../base/strings.hpp"
#include "../../../records/samples.hpp"
#include "pm_abi.hpp"

BUSYTIME_BEGIN_DETAIL

namespace pm {

struct chip_family {
  const char* prefix;  ///< of the names of its chips
  trigger mode;
  /// Null on a system on a chip, whose DRAM has no counters in the GPU.
  const char *dram_read, *dram_write;
  const char* warps;
};

inline constexpr const char *reads = "dram__bytes_read", *writes = "dram__bytes_write",
                            *compute_warps = "tpc__warps_active_shader_cs_realtime",
                            *all_warps = "sm__warps_active_realtime";

/// The first match counts.
inline constexpr std::array<chip_family, 11> chip_families{{
    {"GA100", by_cycles, reads, writes, compute_warps},
    {"GA10B", by_time, nullptr, nullptr, compute_warps},
    {"GA10", by_time, reads, writes, compute_warps},
    {"AD10", by_time, reads, writes, compute_warps},
    {"GH100", by_time, reads, writes, compute_warps},
    {"GB10B", by_time, nullptr, nullptr, all_warps},
    {"GB10C", by_time, nullptr, nullptr, all_warps},
    {"GB1", by_time, reads, writes, all_warps},
    {"GB20B", by_time, nullptr, nullptr, compute_warps},
    {"GB20C", by_time, nullptr, nullptr, compute_warps},
    {"GB20", by_time, "dram__bytes_op_read", "dram__bytes_op_write", compute_warps},
}};

/// Null for an unknown chip.
inline const chip_family* family_of(std::string_view chip) {
  for (const chip_family& family : chip_families) {
    if (starts_with(chip, family.prefix)) return &family;
  }
  return nullptr;
}

struct metric {
  counter what;
  std::string name;
  double scale;  ///< to the unit of the record
};

inline vector<metric> metrics_of(const chip_family& family, std::uint32_t cupti_version) {
  constexpr std::uint32_t first_with_bytes = 27;  // 12.9
  const auto level = [](counter what, const char* name) {
    return metric{what, concat({name, ".avg.pct_of_peak_sustained_elapsed"}), 1e4};
  };
  vector<metric> metrics{level(counter::sm_active, "sm__cycles_active"),
                         level(counter::occupancy, family.warps),
                         level(counter::issue, "sm__inst_executed_realtime"),
                         level(counter::tensor, "sm__pipe_tensor_cycles_active_realtime")};
  if (family.dram_read == nullptr) return metrics;
  if (cupti_version < first_with_bytes) {
    metrics.push_back(level(counter::dram, "dram__throughput"));
    return metrics;
  }
  metrics.push_back({counter::dram_read, concat({family.dram_read, ".sum"}), 1});
  metrics.push_back({counter::dram_write, concat({family.dram_write, ".sum"}), 1});
  metrics.push_back(
      {counter::dram_capacity, concat({family.dram_read, ".sum.peak_sustained_elapsed"}), 1});
  return metrics;
}

}  // namespace pm

BUSYTIME_END_DETAIL
