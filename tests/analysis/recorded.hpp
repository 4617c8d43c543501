// A recording's batches, for those who feed them to an analyzer themselves.
#pragma once

#include <busytime/detail/records/recording_reader.hpp>
#include <cstdio>
#include <stdexcept>

#include "record_writer.hpp"

namespace sim {

struct recorded {
  run_record run;
  std::vector<batch> batches;
};

/// Throws unless the file is a whole recording.
inline recorded read_recording(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "r");
  if (file == nullptr) throw std::runtime_error{"cannot open " + path};
  recording_reader reader{file};
  recorded whole{reader.run(), {}};
  for (batch next; reader.next(next);) whole.batches.push_back(next);
  std::fclose(file);
  if (!reader.error().empty()) throw std::runtime_error{path + ": " + reader.error()};
  return whole;
}

}  // namespace sim
