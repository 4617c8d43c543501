// The paths of the files that a process writes, which must differ between the processes of a job.
#pragma once

#include <optional>
#include <string>

#include "../os/process.hpp"
#include "settings.hpp"

BUSYTIME_BEGIN_DETAIL

inline std::optional<int> mpi_rank() {
  const auto read = [](const char* name) -> std::optional<int> {
    const std::optional<std::uint32_t> rank = parse_count(environment(name));
    return rank ? std::optional{static_cast<int>(*rank)} : std::nullopt;
  };
  // torchrun, which sets both, runs inside whatever started it.
  const std::optional<int> own = read("RANK");
  const bool by_torchrun = !environment("TORCHELASTIC_RUN_ID").empty();
  if (own && (by_torchrun || (*own != 0 && read("LOCAL_RANK")))) return own;
  for (const char* name :
       {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK", "PALS_RANKID"}) {
    if (const std::optional<int> rank = read(name)) return rank;
  }
  // Either of these may have been set to 0 once, for a whole job.
  const std::optional<int> task = read("SLURM_PROCID");
  return own.value_or(0) != 0 || !task ? own : task;
}

inline std::string with_process_id(std::string path) {
  return path.insert(path.size() - report_ending(path).size(), '.' + std::to_string(process_id()));
}

/// The process that loaded the engine's module. By it, a child knows that it was forked even if the
/// engine had not started by then.
inline std::int64_t loaded_in = -1;

/// Fills in %p, %r and %h. A child process adds its id, so that it never takes its parent's file.
inline std::string expand_path(const std::string& pattern, bool forked) {
  const std::string process = std::to_string(process_id());
  bool needs_process = forked || ::getppid() == loaded_in || is_child(injected_options());
  std::string path;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char field = pattern[i] == '%' ? pattern[i + 1] : '\0';
    switch (field) {
      case 'p': path += process; break;
      case 'r': path += std::to_string(mpi_rank().value_or(0)); break;
      case 'h': path += host_name(); break;
      case '%': path += '%'; break;
      default: path += pattern[i]; continue;
    }
    needs_process = needs_process && field != 'p';
    ++i;
  }
  return needs_process ? with_process_id(path) : path;
}

BUSYTIME_END_DETAIL
