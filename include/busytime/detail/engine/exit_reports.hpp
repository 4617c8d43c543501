// The reports that BUSYTIME_REPORT asks for.
#pragma once

#include <cstdio>
#include <string>

#include "../../report/write.hpp"
#include "output_paths.hpp"

BUSYTIME_BEGIN_DETAIL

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
