// How many ranks the job has, by its launcher's environment.
#pragma once

#include <optional>

#include "output_paths.hpp"

BUSYTIME_BEGIN_DETAIL

/// Launchers can be nested, so the size is from the one that gave this process its `rank`.
inline std::optional<int> job_size(std::optional<int> rank) {
  constexpr const char* variables[][2] = {{"RANK", "WORLD_SIZE"},
                                          {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                          {"PMI_RANK", "PMI_SIZE"},
                                          {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}};
  for (const auto& [own, all] : variables) {
    if (!rank || environment(own) != std::to_string(*rank)) continue;
    const auto size = static_cast<int>(parse_count(environment(all)).value_or(0));
    if (size > *rank) return size;
  }
  return std::nullopt;
}

BUSYTIME_END_DETAIL
