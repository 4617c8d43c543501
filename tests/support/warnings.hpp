// Looking for a warning in a report.
#pragma once

#include <busytime/report/report.hpp>
#include <cstddef>
#include <string>

namespace support {

inline std::size_t warnings_with(const busytime::report& from, const std::string& text) {
  std::size_t count = 0;
  for (const std::string& each : from.warnings) count += each.find(text) != std::string::npos;
  return count;
}

}  // namespace support
