// The reports that BUSYTIME_REPORT asks for.
#pragma once

#include <cstdio>
#include <string>

#include "../../report/write.hpp"
#include "output_paths.hpp"
#include "settings.hpp"

BUSYTIME_BEGIN_DETAIL

/// A page among the reports is given a timeline, although it can do without one.
inline bool keeps_timeline(const options& chosen) {
  bool kept = chosen.timeline;
  for (const std::string& target : report_targets(chosen.report)) kept |= shows_timeline(target);
  return kept;
}

inline void write_exit_reports(const report& result, const std::string& targets,
                               const text_options& text, bool forked) {
  for (const std::string& target : report_targets(targets)) {
    const bool is_stream = target == "stderr" || target == "stdout";
    const status outcome = is_stream ? print(result, text, target == "stderr" ? stderr : stdout)
                                     : write(result, expand_path(target, forked), text);
    if (outcome) continue;
    complain(outcome.error);
    // This is how busytime-run learns of it.
    const std::string marker = environment("BUSYTIME_RUN_FAILED");
    if (std::FILE* file = marker.empty() ? nullptr : std::fopen(marker.c_str(), "we"))
      std::fclose(file);
  }
}

BUSYTIME_END_DETAIL
