// The reports that BUSYTIME_REPORT asks for.
#pragma once

#include <cstdio>
#include <optional>
#include <string>

#include "../../report/write.hpp"
#include "../os/process.hpp"
#include "settings.hpp"

BUSYTIME_BEGIN_DETAIL

inline void complain(const std::string& message) {
  std::fprintf(stderr, "busytime: %s\n", message.c_str());
}

inline std::optional<int> mpi_rank() {
  for (const char* name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK",
                           "PALS_RANKID", "SLURM_PROCID", "RANK"}) {
    if (const auto rank = whole_number(environment(name))) return static_cast<int>(*rank);
  }
  return std::nullopt;
}

/// Fills in %p, %r and %h. A child process adds its id, so that it never takes its parent's file.
inline std::string expand_path(const std::string& pattern, bool forked) {
  const std::string process = std::to_string(process_id());
  const std::string launched = environment("BUSYTIME_RUN_PID");
  bool needs_process = forked || (!launched.empty() && launched != process);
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
  if (needs_process) path.insert(path.size() - report_ending(path).size(), '.' + process);
  return path;
}

inline void write_exit_reports(const report& result, const std::string& targets, bool forked) {
  for (const std::string& target : report_targets(targets)) {
    const bool is_stream = target == "stderr" || target == "stdout";
    const status outcome = is_stream ? print(result, target == "stderr" ? stderr : stdout)
                                     : write(result, expand_path(target, forked));
    if (outcome) continue;
    complain(outcome.error);
    // This is how busytime-run learns of it.
    const std::string marker = environment("BUSYTIME_RUN_FAILED");
    if (std::FILE* file = marker.empty() ? nullptr : std::fopen(marker.c_str(), "we"))
      std::fclose(file);
  }
}

BUSYTIME_END_DETAIL
