// Sends a recording through the analysis. It needs no GPU, driver or CUDA header.
#pragma once

#include <string>

#include "report/report.hpp"
#include "status.hpp"

#ifndef BUSYTIME_DECLARATIONS_ONLY
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

#include "detail/analysis/analyzer.hpp"
#include "detail/records/recording_reader.hpp"
#endif

BUSYTIME_BEGIN

struct replayed {
  status outcome;
  /// After a failure, what came before the fault, marked as incomplete.
  report result;
};

/// The report of a run that was recorded with BUSYTIME_RECORD or `options::record`.
[[nodiscard]] replayed replay(const std::string& path);

#ifndef BUSYTIME_DECLARATIONS_ONLY
BUSYTIME_DEFINITION replayed replay(const std::string& path) {
  replayed made;
  detail::loss_set lost;
  std::string error, at_exit;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file{std::fopen(path.c_str(), "re"),
                                                             &std::fclose};
  if (file) {
    detail::recording_reader reader{file.get()};
    if (reader.error().empty()) {
      detail::analyzer analysis{reader.run()};
      for (detail::batch next; reader.next(next);) analysis.ingest(next);
      made.result = analysis.totals().make_report(lost);
      if (!reader.run().traced) lost.add(detail::loss::replay_untraced);
    }
    error = reader.error();
    at_exit = reader.losses();
  } else {
    error = std::strerror(errno);
  }
  made.result.recording = true;
  if (!error.empty()) at_exit = made.outcome.error = "cannot replay " + path + ": " + error;
  if (!at_exit.empty()) lost.add(detail::loss::recording, at_exit);
  lost.conclude(made.result);
  return made;
}
#endif

BUSYTIME_END
